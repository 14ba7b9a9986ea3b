"""The requests that a generator would send, with none sent."""

import json
import threading
from collections.abc import Mapping
from typing import Any

from ..benchmark.types import Brief
from ..capture.interception import intercepting
from ..capture.protocol import Owner
from ..client.log import ModelFunction
from ..client.options import merge_parameters
from ..client.types import Messages
from ..errors import NoAnswerError
from ..recording.matching import request_for_http
from ..recording.requests import RequestOrigin
from ..secrets.fields import hide_sensitive_fields
from ..secrets.masking import KnownSecrets
from ..wire.exchange import HttpRequest
from .running import call_generator, error_for_crash
from .types import Generator

PLACEHOLDER = "[the model's answer]"
_MOST_REQUESTS = 20


def preview(generator: Generator, brief: Brief, defaults: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Run a generator and return its requests. `defaults` are the run's request parameters.

    `model` answers with a placeholder, so follow-up requests show too, for as long as the generator accepts it.
    """
    in_order: list[dict[str, Any]] = []
    from_threads: list[dict[str, Any]] = []  # Their order changes from run to run, so they are sorted.
    calling_thread = threading.current_thread()

    def note(request: dict[str, Any]) -> None:
        if threading.current_thread() is calling_thread:
            in_order.append(request)
        else:
            from_threads.append(request)

    def answer(messages: Messages, parameters: Mapping[str, Any]) -> str:
        if len(in_order) + len(from_threads) >= _MOST_REQUESTS:
            raise NoAnswerError
        all_parameters = merge_parameters(defaults, parameters)
        note({"messages": messages, **hide_sensitive_fields(all_parameters)})
        return PLACEHOLDER

    def refuse(caught: HttpRequest) -> None:
        request = request_for_http(caught, RequestOrigin(""), KnownSecrets())
        content = hide_sensitive_fields(request.content)
        body = content["body"]
        if not isinstance(body, dict):
            body = {"body": body}
        note({"http": f"{content['method']} {content['path']}", **body})
        raise NoAnswerError

    try:
        with intercepting(Owner(refuse)):
            call_generator(generator, brief, ModelFunction(answer))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        # After its first request, a generator is expected to fail on the placeholder or the refusal.
        if not (in_order or from_threads):
            raise error_for_crash(error) from None
    return in_order + sorted(from_threads, key=json.dumps)

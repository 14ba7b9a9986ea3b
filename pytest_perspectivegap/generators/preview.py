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
from ..errors import NoAnswerError
from ..recording.matching import request_for_http
from ..recording.requests import RequestOrigin
from ..secrets.fields import hide_sensitive_fields
from ..secrets.masking import KnownSecrets
from ..wire.exchange import HttpRequest
from .running import call, crash
from .types import Generator, Messages

PLACEHOLDER = "[the model's answer]"
_MOST_REQUESTS = 20


def preview(generator: Generator, brief: Brief, defaults: Mapping[str, Any]) -> list[dict[str, Any]]:
    """`model` answers with a placeholder, so follow-up requests show too, for as long as the generator accepts it."""
    in_order: list[dict[str, Any]] = []
    from_threads: list[dict[str, Any]] = []
    home = threading.current_thread()

    def note(request: dict[str, Any]) -> None:
        (in_order if threading.current_thread() is home else from_threads).append(request)

    def answer(messages: Messages, parameters: Mapping[str, Any]) -> str:
        if len(in_order) + len(from_threads) >= _MOST_REQUESTS:
            raise NoAnswerError
        note({"messages": messages, **hide_sensitive_fields(merge_parameters(defaults, parameters))})
        return PLACEHOLDER

    def refuse(caught: HttpRequest) -> None:
        content = hide_sensitive_fields(request_for_http(caught, RequestOrigin(""), KnownSecrets()).content)
        body = content["body"] if isinstance(content["body"], dict) else {"body": content["body"]}
        note({"http": f"{content['method']} {content['path']}", **body})
        raise NoAnswerError

    try:
        with intercepting(Owner(refuse)):
            call(generator, brief, ModelFunction(answer))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if not (in_order or from_threads):
            raise crash(error) from None
    return in_order + sorted(from_threads, key=json.dumps)

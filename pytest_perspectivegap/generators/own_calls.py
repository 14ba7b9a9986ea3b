"""Recording and replaying the HTTP calls that a generator makes with a client of its own."""

import asyncio
import re
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from ..calls.faults import Fault, http_fault, is_refusal
from ..calls.interactions import decoded, parse_json, playable, request_content, scrubbed, sent_secrets
from ..calls.options import endpoint_digest
from ..calls.pricing import Size
from ..calls.secrets import redact_message
from ..calls.types import NOT_A_MODEL, Answer, AnswerStatus, Completion, Request
from .item_model import Ledger

_MODEL_IN_PATH = re.compile(r"/models/([^/:]+):")
_INPUT_TOKENS = re.compile(r'"(?:prompt_tokens|input_tokens|promptTokenCount)":\s*(\d{1,12})')
_OUTPUT_TOKENS = re.compile(r'"(?:completion_tokens|output_tokens|candidatesTokenCount)":\s*(\d{1,12})')
_ENDING = re.compile(r'"(?:finish_reason|stop_reason|finishReason|reason)":\s*"(\w+)"')
_STATUS_OF_ENDING: dict[str, AnswerStatus] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "truncated"),
    **dict.fromkeys(("content_filter", "refusal", "safety"), "refused"),
}


class OwnCall:
    """One request, from the moment that vcrpy catches it."""

    def __init__(self, ledger: Ledger, caught: Any) -> None:
        self._ledger, self._caught = ledger, caught
        content, address = request_content(caught), urlsplit(caught.uri)
        body = content["body"] if isinstance(content["body"], dict) else {}
        model = body.get("model") or next(iter(_MODEL_IN_PATH.findall(address.path)), None)
        self._size = Size.of(body, body) if isinstance(model, str) else None
        self._asked = Request(
            str(model) if self._size else NOT_A_MODEL,
            # Items never share these recordings: two could be sending one request at once, and get different answers.
            content | {"item": ledger.asker.label},
            endpoint_digest(f"{address.scheme}://{address.hostname}:{address.port}"),
            ledger.asker.repeat,
            label=ledger.asker.label,
        )

    def begin(self) -> dict[str, Any] | None:
        """The recorded response, or None if the request may go out."""
        ledger, asked = self._ledger, self._asked
        if ledger.fault:
            raise ledger.fault
        # A client's retry takes the place of the attempt that failed, so that a replay finds it. A broken connection
        # is never reported here; but a thread or task that asks again has no attempt still open.
        asker = (_thread_or_task(), asked)
        if (last := ledger.last_attempt.get(asker)) and last in ledger.unanswered:
            self._request = last
        else:
            self._request = ledger.last_attempt[asker] = replace(asked, occurrence=ledger.occurrence(asked.digest))
        found = ledger.answers.begin_own_call(self._request, self._size)
        if isinstance(found, tuple):
            ledger.calls.append(found[1])
            return playable(found[0])
        ledger.unanswered[self._request] = "no response came"
        self._set_aside, self._started = found, time.monotonic()
        return None

    def end(self, response: Mapping[str, Any]) -> None:
        ledger, outcome = self._ledger, self._outcome(decoded(response))
        if call := ledger.answers.end_own_call(self._request, self._set_aside, outcome):
            ledger.calls.append(call)
            ledger.unanswered.pop(self._request, None)
        elif isinstance(outcome, Fault):
            ledger.unanswered[self._request] = outcome.message

    def _outcome(self, response: dict[str, Any]) -> Completion | Fault:
        code, text = response["status"]["code"], response["body"]["string"].decode(errors="replace")
        sent = sent_secrets(self._caught)
        refused = self._size is not None and is_refusal(code, text)
        if refused:
            response["body"] = {"string": redact_message(text, sent).encode()}
        elif not 200 <= code < 300 or (self._size and not _is_model_answer(text, response)):
            return http_fault(response, sent)
        interaction = scrubbed(self._caught, response)
        endings = (_STATUS_OF_ENDING.get(ending.lower()) for ending in _ENDING.findall(text))
        answer = Answer(
            "".join(interaction["response"]["body"].values()),
            "refused" if refused else next(filter(None, endings), "ok"),
            input_tokens=max(map(int, _INPUT_TOKENS.findall(text)), default=0),
            output_tokens=max(map(int, _OUTPUT_TOKENS.findall(text)), default=0),
            cost=None if self._size else 0.0,
            latency=round(time.monotonic() - self._started, 3),
        )
        return Completion(answer, [interaction])


def _thread_or_task() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return threading.current_thread()


def _is_model_answer(text: str, response: Mapping[str, Any]) -> bool:
    """A proxy's page, a broken body or an error may all come with status 200."""
    if "content-encoding" in response["headers"]:  # One that vcrpy cannot undo, so the body is not ours to judge.
        return True
    if text.lstrip().startswith(("data:", "event:", ":")):
        return re.search(r'^(event: ?error|data: ?\{"error")', text, re.MULTILINE) is None
    body = parse_json(text) or parse_json(text.partition("\n")[0])
    if isinstance(body, dict):
        return not body.get("error") and body.get("choices") != [] and "error" not in _ENDING.findall(text)
    return bool(body)

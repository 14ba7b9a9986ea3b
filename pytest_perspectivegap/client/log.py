"""The calls of one item or test, in the process where it runs, and the `model` that it is given."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .._support.digests import digest
from ..errors import NoAnswerError
from ..recording.normalizing import RecordingHooks
from ..secrets.detection import environment_secrets, remember, remember_headers
from ..secrets.masking import KnownSecrets, Withheld
from .options import check_parameters
from .service import CallService, Question, Reply
from .types import Answer, AnswerStatus, Call, HttpRequest, HttpResponse, Messages, Purpose, Request, RequestOrigin


class UnownedCallError(NoAnswerError):
    """An HTTP call came from a thread that belongs to no log, while several logs were catching calls."""


@dataclass(frozen=True, repr=False)
class LoggedCall:
    """One answered call, live or replayed, with nothing redacted. A call of `model()` looks like a chat completion."""

    call: Call
    answer: Answer
    request: HttpRequest
    response: HttpResponse

    @property
    def purpose(self) -> Purpose:
        return self.call.purpose


@dataclass(frozen=True, repr=False)
class FinishedCalls:
    """What a log holds once its code has finished. Unlike the log, it can go to another process."""

    entries: list[LoggedCall]
    occurrences: Counter[str]
    withheld: dict[str, Withheld]
    fault: NoAnswerError | None


class ModelFunction:
    """A `Model` over a function of the messages and the parameters."""

    def __init__(self, answer: Callable[[Messages, Mapping[str, Any]], str]) -> None:
        self._answer = answer

    def __call__(self, prompt: str | Messages, /, **parameters: Any) -> str:
        check_parameters(parameters)
        if isinstance(prompt, str):
            return self._answer([{"role": "user", "content": str(prompt)}], parameters)
        if not (isinstance(prompt, list | tuple) and prompt and all(_is_message(each) for each in prompt)):
            raise TypeError("model() takes a string, or a list of messages like {'role': 'user', 'content': '...'}")
        return self._answer([dict(message) for message in prompt], parameters)

    async def acall(self, prompt: str | Messages, /, **parameters: Any) -> str:
        import asyncio

        return await asyncio.to_thread(self, prompt, **parameters)

    def __repr__(self) -> str:
        return "<model>"


class CallLog:
    """What one item asked for and got. A fault stays on it even if the user's code catches the exception."""

    def __init__(self, origin: RequestOrigin, service: CallService, hooks: RecordingHooks | None = None) -> None:
        self.origin, self.service, self.hooks = origin, service, hooks or RecordingHooks()
        self.model = ModelFunction(partial(self._ask, "model"))
        self.judge = ModelFunction(partial(self._ask, "judge"))
        """Its calls are logged, but are not among the item's `calls`."""
        self.fault: NoAnswerError | None = None
        """The first one."""
        self.unanswered: dict[Request, str] = {}
        """Why each request of the user's own client has no answer so far. The client may yet try again."""
        self.detoured: set[Request] = set()
        """The requests to models that got a 404 or a redirect. They stay unanswered until a later one is answered."""
        self.unrecorded: list[HttpRequest] = []
        """The requests to models that went to a host which the user's hook leaves alone."""
        self._lock = threading.Lock()
        self._occurrences: Counter[str] = Counter()
        self._entries: list[LoggedCall | None] = []
        self._withheld: dict[str, Withheld] = {}

    @property
    def entries(self) -> list[LoggedCall]:
        """The answered calls, in the order in which they were made."""
        return [entry for entry in self._entries if entry]

    @property
    def calls(self) -> tuple[Call, ...]:
        """The item's own calls, in the order in which they were made."""
        return tuple(entry.call for entry in self.entries if entry.purpose != "judge")

    def status(self, answer: str) -> AnswerStatus:
        """Say how the model calls that gave `answer` ended: those that it quotes, or else the last one."""
        said = [entry.answer for entry in self.entries if entry.purpose == "model"]
        quoted = [each for each in said if (text := each.text.strip()) and text in answer]
        statuses = {each.status for each in quoted or said[-1:]}
        return "refused" if "refused" in statuses else "truncated" if "truncated" in statuses else "ok"

    def failure(self) -> NoAnswerError | None:
        """Return why a call went without an answer, if one did. Ask only once the user's code has finished."""
        unanswered = self.unanswered.copy()
        for request in self.detoured & unanswered.keys() if not self.fault else ():
            # The model or its address is wrong, as every other item would find.
            advice = f"The application's own client got this for {request.model}, and no answer after it."
            self.fail(self.service.stop(f"{unanswered[request]}\n{advice}"))
        causes = (NoAnswerError(f"A request of the application's own client failed: {x}") for x in unanswered.values())
        return self.fault or next(causes, None)

    def check(self) -> None:
        """Raise `NoAnswerError` if any call went without an answer."""
        if error := self.failure():
            raise error from None

    def check_replay_is_exact(self, text: str, sought: str) -> None:
        """Raise if `text` holds a placeholder, for a credential that was not recorded, that may hide `sought`."""
        for placeholder, withheld in self._withheld.copy().items():
            if placeholder in text and withheld.value is None and (not withheld.one_word or withheld.may_be_in(sought)):
                raise NoAnswerError(
                    f"A recorded response held a credential, which was not stored. The replay has {placeholder} in its "
                    f"place, and the result may depend on what it was, so this can be checked only in a live run."
                )

    def finish(self) -> FinishedCalls:
        return FinishedCalls(self.entries, self._occurrences, self._withheld, self.fault)

    def take_over(self, calls: FinishedCalls) -> None:
        """Go on as if these calls, which were made ahead of the test, had been made through this log."""
        with self._lock:
            self._entries += calls.entries
            self._occurrences += calls.occurrences
            self._withheld |= calls.withheld
        self.fault = self.fault or calls.fault

    # What the two transports use.

    def secrets(self) -> KnownSecrets:
        return KnownSecrets(environment_secrets(), self._known_credentials())

    def _known_credentials(self) -> dict[str, str]:
        return {placeholder: each.value for placeholder, each in self._withheld.copy().items() if each.value}

    def occurrence(self, request: object) -> int:
        """Count a request, and return how often this item has now made it."""
        with self._lock:
            self._occurrences[key := digest(request)] += 1
            return self._occurrences[key]

    def next_place(self) -> int:
        with self._lock:
            self._entries.append(None)
            return len(self._entries) - 1

    def add(self, place: int, reply: Reply, request: HttpRequest, response: HttpResponse | None = None) -> LoggedCall:
        """Log an answer. `response` is the live one, if the user's own client has it."""
        with self._lock:
            for placeholder, withheld in reply.withheld.items():
                # An echo of the key in an answer of `model()` stays a placeholder, as it will be in a replay.
                if placeholder not in self._withheld or (withheld.value and reply.response):
                    self._withheld[placeholder] = withheld if reply.response else replace(withheld, value=None)
        secrets = KnownSecrets(withheld=self._known_credentials())
        remember(secrets.withheld.values())
        answer = replace(reply.answer, text=secrets.reveal_withheld(reply.answer.text))
        if response is None and reply.response:
            body = secrets.reveal_withheld(reply.response.body.decode(errors="surrogateescape"), in_json=True)
            headers = {name: secrets.reveal_withheld(value) for name, value in reply.response.headers.items()}
            response = replace(reply.response, headers=headers, body=body.encode(errors="surrogateescape"))
        entry = self._entries[place] = LoggedCall(reply.call, answer, request, response or _as_chat_response(answer))
        return entry

    def fail(self, error: NoAnswerError) -> None:
        self.fault = self.fault or error

    def _ask(self, purpose: Purpose, messages: Messages, parameters: Mapping[str, Any]) -> str:
        if self.fault:  # The item is lost already, so nothing more is paid for it.
            raise self.fault
        remember_headers(parameters.get("extra_headers"))
        place, occurrence = self.next_place(), self.occurrence([messages, parameters, purpose])
        try:
            reply = self.service.ask(Question(self.origin, messages, parameters, occurrence, purpose, self.secrets()))
        except NoAnswerError as error:
            self.fail(error)
            raise
        body = json.dumps({"messages": messages, **parameters}).encode()
        return self.add(place, reply, HttpRequest("POST", "/chat/completions", _JSON, body)).answer.text


_JSON = {"content-type": "application/json"}


def _as_chat_response(answer: Answer) -> HttpResponse:
    choice = {"index": 0, "message": {"role": "assistant", "content": answer.text}}
    return HttpResponse(200, _JSON, json.dumps({"choices": [choice]}).encode())


def _is_message(message: object) -> bool:
    return isinstance(message, Mapping) and "role" in message

"""The calls of one item or test, in the process where it runs, and the `model` that it is given."""

import contextlib
import copy
import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from .._support.digests import digest
from .._support.setting_names import setting
from ..errors import NoAnswerError
from ..recording.calls import Call, Reply
from ..recording.normalizing import RecordingHooks
from ..recording.requests import Purpose, Request, RequestOrigin
from ..secrets.masking import KnownSecrets, Withheld, name_of_placeholder
from ..secrets.redactor import REDACTOR
from ..wire.answers import Answer, AnswerStatus
from ..wire.exchange import HttpRequest, HttpResponse
from .options import check_parameters
from .service import CallService, Question
from .types import Messages

if TYPE_CHECKING:
    from ..wire.call import ModelCall


class UnownedCallError(NoAnswerError):
    """An HTTP call came from a thread or process that belongs to no log, while several logs were catching calls."""


@dataclass(frozen=True, repr=False)
class LoggedCall:
    """One answered call, live or replayed, with nothing redacted."""

    call: Call
    answer: Answer
    request: HttpRequest | None = None
    """None for a call of `model()`, which has `messages` and `parameters` instead."""
    response: HttpResponse | None = None
    messages: Messages = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def model_call(self) -> "ModelCall | None":
        """What the model got and wrote, or None if the request has nothing to do with a model."""
        from ..wire.reading import read_chat, read_exchange  # Most xdist workers never need the protocols.

        if self.request is None:
            return read_chat(self.messages, self.parameters, self.answer.text)
        return read_exchange(self.request, self.response)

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
    """The `model` that a generator or test is given. It checks its arguments, and passes them to `answer`."""

    def __init__(self, answer: Callable[[Messages, Mapping[str, Any]], str]) -> None:
        self._answer = answer

    def __call__(self, prompt: str | Messages, /, **parameters: Any) -> str:
        """Ask the model.

        Args:
            prompt: The text of one user message, or a list of chat messages.
            **parameters: Request parameters, such as `temperature`. They replace those of the run.

        Returns:
            The text of the model's answer, live or replayed.

        Example:
            model([{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}], max_tokens=500)
        """
        check_parameters(parameters)
        if isinstance(prompt, str):
            return self._answer([{"role": "user", "content": str(prompt)}], parameters)
        if not _is_list_of_messages(prompt):
            raise TypeError("model() takes a string, or a list of messages like {'role': 'user', 'content': '...'}")
        return self._answer([dict(message) for message in prompt], parameters)

    async def acall(self, prompt: str | Messages, /, **parameters: Any) -> str:
        """Ask the model as a call does, without holding up the event loop."""
        import asyncio  # It is slow to import, and most runs never need it.

        return await asyncio.to_thread(self, prompt, **parameters)

    def __repr__(self) -> str:
        return "<model>"


class CallLog:
    """What one item asked for and got. A fault stays on it even if the user's code catches the exception."""

    def __init__(self, origin: RequestOrigin, service: CallService, hooks: RecordingHooks | None = None) -> None:
        self.origin = origin
        self.service = service
        self.hooks = hooks or RecordingHooks()
        self.model = ModelFunction(partial(self._ask, "model"))
        self.judge = ModelFunction(partial(self._ask, "judge"))
        """Its calls are logged, but are not among the item's `calls`."""
        self.fault: NoAnswerError | None = None
        """The first error that left a call without an answer."""
        self.unanswered: dict[Request, str] = {}
        """Why each request of the user's own client has no answer so far. The client may yet try again."""
        self.detoured: set[Request] = set()
        """The requests to models that got a 404 or a redirect. They stay unanswered until a later one is answered."""
        self.unrecorded: list[HttpRequest] = []
        """The requests that went out untouched: to a host that the user's hook leaves alone, or outside a block."""
        self._process_id = os.getpid()
        self._lock = threading.Lock()
        self._occurrences: Counter[str] = Counter()
        self._entries: list[LoggedCall | None] = []
        """A place for each call that was made, which holds None until it is answered."""
        self._withheld: dict[str, Withheld] = {}
        """By placeholder, the credentials that responses held and their recordings do not."""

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
        model_answers = [entry.answer for entry in self.entries if entry.purpose == "model"]
        sources = []
        for model_answer in model_answers:
            text = model_answer.text.strip()
            if text and text in answer:
                sources.append(model_answer)
        if not sources:
            sources = model_answers[-1:]

        statuses = {source.status for source in sources}
        if "refused" in statuses:
            return "refused"
        if "truncated" in statuses:
            return "truncated"
        return "ok"

    def failure(self) -> NoAnswerError | None:
        """Return why a call went without an answer, if one did. Ask only once the user's code has finished."""
        if self.fault:
            return self.fault
        unanswered = self.unanswered.copy()
        for request, cause in unanswered.items():
            if request in self.detoured:
                # The model or its address is wrong, as every other item would find, so the whole run stops.
                advice = f"The application's own client got this for {request.model}, and no answer after it."
                self.fail(self.service.stop(f"{cause}\n{advice}"))
                return self.fault
        if unanswered:
            first_cause = next(iter(unanswered.values()))
            return NoAnswerError(f"A request of the application's own client failed: {first_cause}")
        return None

    def check(self) -> None:
        """Raise `NoAnswerError` if any call went without an answer."""
        error = self.failure()
        if error:
            raise error from None

    def check_replay_is_exact(self, text: str, sought: str) -> None:
        """Raise if `text` holds a placeholder, for a credential that was not recorded, that may hide `sought`."""
        for placeholder, withheld in self._withheld.copy().items():
            if withheld.value is not None or placeholder not in text:
                continue
            if withheld.one_word and not withheld.may_be_in(sought):
                continue
            raise NoAnswerError(
                f"A recorded response held a credential, which was not stored. The replay has {placeholder} in its "
                f"place, and the result may depend on what it was, so this can be checked only in a live run."
            )

    def note_test_failed(self) -> None:
        """If this run has seen credentials that a replay will lack, have their recordings say that the test failed."""
        if not self._known_credentials():
            return
        made_now = [entry.call.recording for entry in self.entries if entry.request and not entry.call.replayed]
        with contextlib.suppress(NoAnswerError):  # The run has then been stopped, and says why.
            self.service.mark_test_failed(made_now)

    def doubt_about_a_pass(self) -> NoAnswerError | None:
        """Return an error if the test failed live with a credential for which this run had only a placeholder.

        No rule can tell what the test's own code does with a value, so that credential may be why it failed.
        """
        for placeholder, withheld in self._withheld.copy().items():
            if withheld.test_failed and withheld.value is None:
                return NoAnswerError(
                    f"This test failed when it was recorded. A response then held a secret as "
                    f"{name_of_placeholder(placeholder)!r}, for which a replay has only a placeholder, so a pass "
                    f"proves nothing. Run it again with {setting('record', 'missing')}, or with "
                    f"{setting('record', 'all')} if a model wrote that secret."
                )
        return None

    def finish(self) -> FinishedCalls:
        """Return what the log holds, for another log to take over."""
        return FinishedCalls(self.entries, self._occurrences, self._withheld, self.fault)

    def take_over(self, calls: FinishedCalls) -> None:
        """Go on as if these calls, which were made ahead of the test, had been made through this log."""
        with self._lock:
            self._entries += calls.entries
            self._occurrences += calls.occurrences
            self._withheld |= calls.withheld
        self.fault = self.fault or calls.fault

    # What `model()` and the user's own client both use.

    def secrets(self) -> KnownSecrets:
        """Return the secrets to mask in this item's recordings, and to put back in its replays."""
        return KnownSecrets(REDACTOR.environment(), self._known_credentials())

    def occurrence(self, request: object) -> int:
        """Count a request, and return how often this item has now made it."""
        key = digest(request)
        with self._lock:
            self._occurrences[key] += 1
            return self._occurrences[key]

    def next_place(self) -> int:
        """Keep a place for a call that is being made, so that calls are listed in that order and not as answered."""
        with self._lock:
            self._entries.append(None)
            return len(self._entries) - 1

    def add(self, place: int, reply: Reply, request: HttpRequest, response: HttpResponse | None = None) -> LoggedCall:
        """Log an answer to the user's own client. `response` is the live one, if that client has it."""
        answer = self._answer_in(reply)
        if response is None and reply.response:
            response = _with_credentials(reply.response, KnownSecrets(withheld=self._known_credentials()))
        entry = LoggedCall(reply.call, answer, request, response)
        self._entries[place] = entry
        return entry

    def fail(self, error: NoAnswerError) -> None:
        """Note that a call went without an answer. The first error stands."""
        if self.fault is None:
            self.fault = error

    def _answer_in(self, reply: Reply) -> Answer:
        """Return a reply's answer, with the credentials that this run has seen in place of their placeholders."""
        self._note_withheld(reply)
        secrets = KnownSecrets(withheld=self._known_credentials())
        REDACTOR.remember_withheld(self._withheld.copy().values())
        return replace(reply.answer, text=secrets.reveal_withheld(reply.answer.text))

    def _note_withheld(self, reply: Reply) -> None:
        with self._lock:
            for placeholder, withheld in reply.withheld.items():
                if reply.response is None:
                    # An echo of the key in an answer of `model()` stays a placeholder, as it will be in a replay.
                    self._withheld.setdefault(placeholder, replace(withheld, value=None))
                elif withheld.value or placeholder not in self._withheld:
                    self._withheld[placeholder] = withheld

    def _known_credentials(self) -> dict[str, str]:
        """Return, by placeholder, the withheld credentials whose values this run has seen."""
        known = {}
        for placeholder, withheld in self._withheld.copy().items():
            if withheld.value:
                known[placeholder] = withheld.value
        return known

    def _ask(self, purpose: Purpose, messages: Messages, parameters: Mapping[str, Any]) -> str:
        if os.getpid() != self._process_id:  # The threads that would answer do not run in a fork.
            raise NoAnswerError("model() cannot be called in a forked process. Use threads, or a client of your own.")
        if self.fault:  # The item is lost already, so nothing more is paid for it.
            raise self.fault
        REDACTOR.remember_headers(parameters.get("extra_headers"))
        messages, parameters = copy.deepcopy((messages, parameters))  # The caller may go on to change them.
        place = self.next_place()
        occurrence = self.occurrence([messages, parameters, purpose])
        question = Question(self.origin, messages, parameters, occurrence, purpose, self.secrets())
        try:
            reply = self.service.ask(question)
        except NoAnswerError as error:
            self.fail(error)
            raise
        answer = self._answer_in(reply)
        self._entries[place] = LoggedCall(reply.call, answer, messages=messages, parameters=parameters)
        return answer.text


def _with_credentials(response: HttpResponse, secrets: KnownSecrets) -> HttpResponse:
    """Return a recorded response with the known credentials in place of their placeholders."""
    text = response.body.decode(errors="surrogateescape")
    body = secrets.reveal_withheld(text, in_json=True).encode(errors="surrogateescape")
    headers = {name: secrets.reveal_withheld(value) for name, value in response.headers.items()}
    return replace(response, headers=headers, body=body)


def _is_list_of_messages(prompt: object) -> bool:
    if not isinstance(prompt, list | tuple) or not prompt:
        return False
    return all(isinstance(message, Mapping) and "role" in message for message in prompt)

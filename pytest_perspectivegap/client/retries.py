"""When a request is tried again, when it is given up, and when a fault is the whole run's."""

import random
import threading
from dataclasses import dataclass

from .._support.setting_names import setting
from .._support.text import plural
from ..errors import NoAnswerError, RunStoppedError
from ..recording.requests import CaughtRequest, ChatRequest, Request
from .limits import Limits
from .options import ModelOptions
from .types import Fault

FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_RETRY_AFTER = 600.0
_MOST_BILLED_ATTEMPTS = 3
# Before any answer has come, the endpoint is dead once every open request has failed this often.
_DEAD_AFTER = {"unreachable": 3, "transient": 5}
_MOST_REJECTIONS = 3
_MOST_GIVEN_UP_IN_A_ROW = 10
_FAULTS_OF_ONE_PROMPT = ("too_long", "blocked")
_NOT_CURED_BY_RETRYING = ("rejected", "rename_limit", *_FAULTS_OF_ONE_PROMPT)


@dataclass
class _Attempts:
    """The failed attempts at one request."""

    failed: int = 0
    maybe_billed: int = 0
    endpoint_failures: int = 0
    last_message: str = ""


class Retries:
    """Keeps count of one endpoint's failed attempts, and decides what follows each."""

    def __init__(self, options: ModelOptions, limits: Limits) -> None:
        self._options = options
        self._limits = limits
        self._lock = threading.Lock()
        self._open: dict[Request, _Attempts] = {}
        """The requests that have been sent, and are neither answered nor given up."""
        self._given_up_in_a_row = 0
        self._has_answered = False

    def check_attempts_left(self, request: Request) -> None:
        """Raise if the user's own client is about to repeat a request that may have been billed too often."""
        attempts = self._open.get(request)
        if attempts and attempts.maybe_billed >= _MOST_BILLED_ATTEMPTS:
            raise _given_up(attempts)

    def begin_attempt(self, request: Request) -> bool:
        """Note that a request is being sent, and return whether that is a retry."""
        with self._lock:
            attempts = self._open.setdefault(request, _Attempts())
            return attempts.failed > 0

    def after_answer(self, request: Request) -> None:
        """Note that a request was answered, which shows that the endpoint works."""
        with self._lock:
            self._open.pop(request, None)
            if request.to_model:
                self._has_answered = True
                self._given_up_in_a_row = 0

    def after_fault(self, request: Request, fault: Fault) -> float:
        """Return the seconds to wait before the next attempt. Raise if there is to be none."""
        with self._lock:
            attempts = self._open.setdefault(request, _Attempts())
            attempts.failed += 1
            attempts.last_message = fault.message
            if fault.maybe_billed:
                attempts.maybe_billed += 1
            if fault.kind in _DEAD_AFTER:
                attempts.endpoint_failures += 1

            gives_up = self._should_give_up(request, fault, attempts)
            if gives_up and fault.kind not in _FAULTS_OF_ONE_PROMPT:
                self._given_up_in_a_row += 1
            if self._should_stop_run(request, fault, gives_up):
                advice = self._advice(request, fault)
                raise RunStoppedError(f"{_given_up(attempts)}\n{advice}")
            if gives_up:
                del self._open[request]

        delay = _delay(fault, attempts.failed)
        if delay > _LONGEST_RETRY_AFTER:
            raise RunStoppedError(f"{fault.message}\nThe provider asks for {delay / 60:,.0f} minutes' rest.")
        if fault.kind == "rate_limit":
            self._limits.pause(request, delay)
        if gives_up:
            raise _given_up(attempts)
        return delay

    def _should_give_up(self, request: Request, fault: Fault, attempts: _Attempts) -> bool:
        if isinstance(request, CaughtRequest):  # The user's own client decides for itself whether to try again.
            return False
        if fault.kind in _NOT_CURED_BY_RETRYING:
            return True
        return attempts.failed > self._options.retries or attempts.maybe_billed >= _MOST_BILLED_ATTEMPTS

    def _should_stop_run(self, request: Request, fault: Fault, gives_up: bool) -> bool:
        """Say whether no other request would fare better than this one."""
        if fault.kind in ("fatal", "unauthorized"):
            return True
        if self._given_up_in_a_row >= _MOST_GIVEN_UP_IN_A_ROW:
            return True
        if fault.kind == "unreachable" and gives_up:
            return True
        if self._has_answered or isinstance(request, CaughtRequest):
            return False

        # No answer has come yet, so less evidence is enough.
        keeps_failing = self._given_up_in_a_row >= _MOST_REJECTIONS
        if fault.kind == "rejected":
            return keeps_failing or _blames_what_requests_share(fault, request)
        if gives_up and keeps_failing and fault.maybe_billed and self._options.retries:
            return True
        if fault.kind not in _DEAD_AFTER:
            return False
        for open_request, attempts in self._open.items():
            if isinstance(open_request, ChatRequest) and attempts.endpoint_failures < _DEAD_AFTER[fault.kind]:
                return False
        return True

    def _advice(self, request: Request, fault: Fault) -> str:
        if isinstance(request, CaughtRequest):
            return f"The application's own client got this for {request.model}."
        if fault.advice:
            return fault.advice
        if fault.kind == "unauthorized":
            return f"Check the key in {self._options.api_key_env or 'the environment'}, and its rights."
        if fault.kind in ("rejected", "fatal"):
            return f"Check {setting('model')}, {setting('param')}, {setting('api_base')} and the account."
        return f"Check {setting('api_base')} and the provider's status. What is recorded stays: run again to resume."


def _blames_what_requests_share(fault: Fault, request: Request) -> bool:
    """Say whether a rejection names the model or a parameter. Any other may be this one prompt's doing."""
    shared_words = ["model", "parameter", *request.content["parameters"]]
    message = fault.message.lower()
    return any(word.lower() in message for word in shared_words)


def _delay(fault: Fault, failed_attempts: int) -> float:
    """Return the seconds until the next attempt. Chance spreads them, so that requests do not all retry at once."""
    if fault.retry_after is not None:
        return fault.retry_after + random.uniform(0, FIRST_BACKOFF / 2)
    doublings = min(failed_attempts - 1, 16)
    backoff: float = min(FIRST_BACKOFF * 2**doublings, _LONGEST_BACKOFF)
    return backoff * random.uniform(0.5, 1)


def _given_up(attempts: _Attempts) -> NoAnswerError:
    if attempts.failed > 1:
        return NoAnswerError(f"{attempts.last_message} (after {plural(attempts.failed, 'attempt')})")
    return NoAnswerError(attempts.last_message)

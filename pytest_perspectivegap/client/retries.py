"""When a request is tried again, when it is given up, and when a fault is the whole run's."""

import random
import re
import threading
from dataclasses import dataclass

from .._support.setting_names import setting
from .._support.text import plural
from ..errors import NoAnswerError, RunStoppedError
from .limits import Limits
from .options import ModelOptions
from .types import Fault, Request

FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_RETRY_AFTER = 600.0
_MOST_BILLED_ATTEMPTS = 3
# Before any answer has come, the endpoint is dead once every open request has failed this often.
_DEAD_AFTER = {"unreachable": 3, "transient": 5}
_MOST_REJECTIONS = 3
_MOST_GIVEN_UP_IN_A_ROW = 10
_THE_PROMPTS_OWN = ("too_long", "blocked")


@dataclass
class _Attempts:
    failed: int = 0
    maybe_billed: int = 0
    endpoint_failures: int = 0
    last_message: str = ""


class Retries:
    """Keeps count of one endpoint's failed attempts, and decides what follows each."""

    def __init__(self, options: ModelOptions, limits: Limits) -> None:
        self._options, self._limits = options, limits
        self._lock = threading.Lock()
        self._open: dict[Request, _Attempts] = {}
        self._given_up_in_a_row = 0
        self._answered = False

    def check_attempts_left(self, request: Request) -> None:
        """Raise if the user's own client is about to repeat a request that may have been billed too often."""
        attempts = self._open.get(request)
        if attempts and attempts.maybe_billed >= _MOST_BILLED_ATTEMPTS:
            raise _given_up(attempts)

    def begin_attempt(self, request: Request) -> bool:
        """Note that a request is being sent, and return whether that is a retry."""
        with self._lock:
            return self._open.setdefault(request, _Attempts()).failed > 0

    def after_answer(self, request: Request) -> None:
        with self._lock:
            self._open.pop(request, None)
            if request.purpose != "http":
                self._answered, self._given_up_in_a_row = True, 0

    def after_fault(self, request: Request, fault: Fault) -> float:
        """Return the seconds to wait before the next attempt. Raise if there is to be none."""
        with self._lock:
            attempts = self._open.setdefault(request, _Attempts())
            attempts.failed += 1
            attempts.maybe_billed += fault.maybe_billed
            attempts.endpoint_failures += fault.kind in _DEAD_AFTER
            attempts.last_message = fault.message
            # The user's own client decides for itself whether to try again.
            gives_up = not request.intercepted and (
                attempts.failed > self._options.retries
                or attempts.maybe_billed >= _MOST_BILLED_ATTEMPTS
                or fault.kind in ("rejected", "rename_limit", *_THE_PROMPTS_OWN)
            )
            self._given_up_in_a_row += gives_up and fault.kind not in _THE_PROMPTS_OWN
            if self._should_abort_run(request, fault, gives_up):
                raise self._abort(request, fault, str(_given_up(attempts)))
            if gives_up:
                del self._open[request]
        delay = min(FIRST_BACKOFF * 2 ** min(attempts.failed - 1, 16), _LONGEST_BACKOFF) * random.uniform(0.5, 1)
        if fault.retry_after is not None:
            delay = fault.retry_after + random.uniform(0, FIRST_BACKOFF / 2)
        if delay > _LONGEST_RETRY_AFTER:
            raise RunStoppedError(f"{fault.message}\nThe provider asks for {delay / 60:,.0f} minutes' rest.")
        if fault.kind == "rate_limit":
            self._limits.pause(request, delay)
        if gives_up:
            raise _given_up(attempts)
        return delay

    def _should_abort_run(self, request: Request, fault: Fault, gives_up: bool) -> bool:
        if fault.kind in ("fatal", "unauthorized") or self._given_up_in_a_row >= _MOST_GIVEN_UP_IN_A_ROW:
            return True
        if fault.kind == "unreachable" and gives_up:
            return True
        if self._answered or request.intercepted:
            return False
        if fault.kind == "rejected":  # It may be this prompt's doing, unless it names what all requests share.
            shared = "|".join(map(re.escape, ("model", "parameter", *request.content["parameters"])))
            return bool(re.search(shared, fault.message, re.I)) or self._given_up_in_a_row >= _MOST_REJECTIONS
        if gives_up and self._given_up_in_a_row >= _MOST_REJECTIONS and fault.maybe_billed and self._options.retries:
            return True
        fewest = min(each.endpoint_failures for asked, each in self._open.items() if not asked.intercepted)
        return fault.kind in _DEAD_AFTER and fewest >= _DEAD_AFTER[fault.kind]

    def _abort(self, request: Request, fault: Fault, message: str) -> RunStoppedError:
        if request.intercepted:
            advice = f"The application's own client got this for {request.model}."
        elif fault.advice:
            advice = fault.advice
        elif fault.kind == "unauthorized":
            advice = f"Check the key in {self._options.api_key_env or 'the environment'}, and its rights."
        elif fault.kind in ("rejected", "fatal"):
            advice = f"Check {setting('model')}, {setting('param')}, {setting('api_base')} and the account."
        else:
            advice = (
                f"Check {setting('api_base')} and the provider's status. What is recorded stays: run again to resume."
            )
        return RunStoppedError(f"{message}\n{advice}")


def _given_up(attempts: _Attempts) -> NoAnswerError:
    tried = f" (after {plural(attempts.failed, 'attempt')})" if attempts.failed > 1 else ""
    return NoAnswerError(attempts.last_message + tried)

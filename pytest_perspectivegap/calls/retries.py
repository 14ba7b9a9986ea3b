"""The one retry loop, and the judgement of when a fault is the whole run's."""

import itertools
import random
import re
import threading
from collections.abc import Callable
from typing import TypeVar

from ..errors import NoAnswerError
from ..text import plural
from .faults import Fault
from .limits import Limits
from .types import Request

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_RETRY_AFTER = 600.0
# Before any answer has come, the endpoint is dead once every open request has failed this often.
_DEAD_AFTER = {"unreachable": 3, "passing": 5}
_MOST_REJECTIONS = 3
_MOST_GIVEN_UP_IN_A_ROW = 10

Reply = TypeVar("Reply")


class Retrier:
    def __init__(self, retries: int, limits: Limits, advice: Callable[[Fault], str]) -> None:
        self._retries, self._limits, self._advice = retries, limits, advice
        self._lock = threading.Lock()
        self._failures: dict[Request, int] = {}
        self._given_up_in_a_row = 0
        self.answered = False

    def run(self, request: Request, attempt: Callable[[], Reply | Fault]) -> Reply:
        with self._lock:
            self._failures[request] = 0
        try:
            for number in itertools.count(1):
                outcome = attempt()
                if not isinstance(outcome, Fault):
                    self.answered, self._given_up_in_a_row = True, 0
                    return outcome
                self._wait_or_raise(request, outcome, number)
            raise AssertionError
        finally:
            with self._lock:
                del self._failures[request]

    def _wait_or_raise(self, request: Request, fault: Fault, attempts: int) -> None:
        backoff = min(_FIRST_BACKOFF * 2 ** min(attempts - 1, 16), _LONGEST_BACKOFF) * random.uniform(0.5, 1)
        delay = backoff if fault.retry_after is None else fault.retry_after + random.uniform(0, _FIRST_BACKOFF / 2)
        gives_up = attempts > self._retries or fault.kind in ("rejected", "too_long")
        tried = f" (after {plural(attempts, 'attempt')})" if attempts > 1 else ""
        with self._lock:
            self._failures[request] += fault.kind in _DEAD_AFTER
            self._given_up_in_a_row += gives_up and fault.kind != "too_long"
            hopeless = self._is_hopeless(request, fault, gives_up)
        if hopeless:
            raise self._limits.stop(f"{fault.message}{tried}\n{self._advice(fault)}")
        if delay > _LONGEST_RETRY_AFTER:
            raise self._limits.stop(f"{fault.message}\nThe provider asks for {delay / 60:,.0f} minutes' rest.")
        if fault.kind == "rate_limit":
            self._limits.pause(delay)
        if gives_up:
            raise NoAnswerError(f"{fault.message}{tried}")
        self._limits.sleep(delay)

    def _is_hopeless(self, request: Request, fault: Fault, gives_up: bool) -> bool:
        if fault.kind in ("fatal", "unauthorized") or self._given_up_in_a_row >= _MOST_GIVEN_UP_IN_A_ROW:
            return True
        if fault.kind == "unreachable" and gives_up:
            return True
        if self.answered:
            return False
        if fault.kind == "rejected":  # It may be this prompt's doing, unless it names what all requests share.
            shared = "|".join(map(re.escape, ("model", "parameter", *request.content["parameters"])))
            return bool(re.search(shared, fault.message, re.I)) or self._given_up_in_a_row >= _MOST_REJECTIONS
        return fault.kind in _DEAD_AFTER and min(self._failures.values()) >= _DEAD_AFTER[fault.kind]

"""The limits that hold for a whole run: money, requests in flight, requests a minute, and the order to stop."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass

from .._support.files import allow_open_files
from .._support.setting_names import setting
from ..errors import InputError, RunStoppedError
from ..recording.requests import CaughtRequest, Purpose, Request

_FILES_PER_REQUEST = 3
"""Each request in flight holds a lock file and a connection, and opens a file to be recorded in."""
_OTHER_FILES = 50
_ROUNDING = 1e-12
"""In US dollars. A sum of floats that should equal the cap may come out a little over it."""


def allow_connections(concurrency: int) -> None:
    """Raise the limit on open files to fit so many requests in flight, or raise `InputError`."""
    needed = _FILES_PER_REQUEST * concurrency + _OTHER_FILES
    allowed = allow_open_files(needed)
    if allowed < needed:
        most_that_fit = max(1, (allowed - _OTHER_FILES) // _FILES_PER_REQUEST)
        raise InputError(
            f"{setting('concurrency', str(concurrency))} needs {needed:,} open files, and the limit "
            f"is {allowed:,}. Lower it to {most_that_fit}, or raise the limit (ulimit -n)."
        )


class Budget:
    """The spending cap, and what is spent and set aside under it, in US dollars. The runs of a study share one."""

    def __init__(self, max_cost: float | None = None) -> None:
        self.max_cost = max_cost
        self.spent = 0.0
        self.reserved: list[float] = []
        """The worst cost of each request in flight."""
        self.changed = threading.Condition()
        """Guards the budget, and the `Limits` of every client that draws on it."""

    def allows(self, cost: float) -> bool:
        """Say whether `cost` fits under the cap beside what is spent. The caller adds what is `reserved`."""
        if self.max_cost is None:
            return True
        return self.spent + cost <= self.max_cost + _ROUNDING

    def check(self, most_cost: float) -> None:
        """Raise `RunStoppedError` if a request would not fit even with nothing else in flight."""
        if not self.allows(most_cost):
            raise RunStoppedError(
                f"The spending cap of ${self.max_cost:g} is reached: the next request could cost up to "
                f"${most_cost:.4f}, at its output limit, and less than that is left. Run again to resume, "
                f"with a higher {setting('max_cost')} if one request does not fit."
            )


@dataclass
class _EndpointLimits:
    """The state of one endpoint's limits. Its times are those of `time.monotonic`."""

    free_slots: int
    """How many more requests may be in flight."""
    next_start: float = 0.0
    """When the limit on requests a minute lets the next one start."""
    paused_until: float = 0.0
    """When the pause ends that followed a provider's rate limit."""


class Limits:
    """Decides when a run's next request may go out.

    The model and the judge share the budget. Each has its own slots and pace, since each has its own endpoint.
    """

    def __init__(self, concurrency: int, rpm: float | None, budget: Budget) -> None:
        self.budget = budget
        self._changed = budget.changed
        self._endpoints: dict[Purpose, _EndpointLimits] = defaultdict(lambda: _EndpointLimits(concurrency))
        self._seconds_between_starts = 60 / rpm if rpm else 0.0
        self.stopped: str | None = None
        """Why nothing more is admitted, once the run has been stopped."""

    def admit(self, request: Request, most_cost: float, timeout: float) -> bool:
        """Wait for a request's turn, and set its worst cost aside until `release`. After `timeout`, return False."""
        budget = self.budget
        deadline = time.monotonic() + timeout
        slots = _slots(request)
        with self._changed:
            endpoint = self._endpoints[request.purpose]
            while True:
                self.check()
                budget.check(most_cost)
                now = time.monotonic()
                earliest_start = max(endpoint.next_start, endpoint.paused_until)
                has_room = slots <= endpoint.free_slots
                has_money = budget.allows(sum(budget.reserved) + most_cost)
                if now >= earliest_start and has_room and has_money:
                    break
                if now >= deadline:
                    return False
                wake_at = deadline
                if now < earliest_start:  # No other thread will wake us when that time comes.
                    wake_at = min(earliest_start, deadline)
                self._changed.wait(wake_at - now)

            endpoint.next_start = now + self._seconds_between_starts
            endpoint.free_slots -= slots
            budget.reserved.append(most_cost)
            return True

    def release(self, request: Request, most_cost: float, cost: float) -> None:
        """Give back a request's slot and what was set aside for it, and count what it did cost."""
        with self._changed:
            self._endpoints[request.purpose].free_slots += _slots(request)
            self.budget.reserved.remove(most_cost)
            self.budget.spent += cost
            self._changed.notify_all()

    def pause(self, request: Request, seconds: float) -> None:
        """Hold back every request to the same endpoint, not only the one that met a rate limit."""
        with self._changed:
            endpoint = self._endpoints[request.purpose]
            endpoint.paused_until = max(endpoint.paused_until, time.monotonic() + seconds)

    @property
    def pause_left(self) -> float:
        """The seconds until the longest pause for a rate limit is over."""
        with self._changed:
            paused_until = max((endpoint.paused_until for endpoint in self._endpoints.values()), default=0.0)
        return max(0.0, paused_until - time.monotonic())

    def sleep(self, seconds: float) -> None:
        """Sleep, but no longer than until the run is stopped."""
        with self._changed:
            self._changed.wait_for(lambda: self.stopped, seconds)

    def stop(self, reason: str) -> RunStoppedError:
        """Admit nothing more, and return the error to raise. If the run was stopped before, that reason is kept."""
        with self._changed:
            self.stopped = self.stopped or reason
            self._changed.notify_all()
            return RunStoppedError(self.stopped)

    def check(self) -> None:
        """Raise `RunStoppedError` if the run has been stopped."""
        if self.stopped:
            raise RunStoppedError(self.stopped)


def _slots(request: Request) -> int:
    """Return 1, or 0 for a request of the user's own client: `concurrency` does not hold an application back."""
    return 0 if isinstance(request, CaughtRequest) else 1

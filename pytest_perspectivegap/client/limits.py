"""The limits that hold for a whole run: money, requests in flight, requests a minute, and the order to stop."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass

from .._support.files import allow_open_files
from .._support.setting_names import setting
from ..errors import InputError, RunStoppedError
from .types import Purpose, Request


def allow_connections(concurrency: int) -> None:
    """Raise the limit on open files to fit so many requests in flight, or raise `InputError`."""
    needed = 3 * concurrency + 50  # Each holds a lock file and a connection, and opens a file to be recorded in.
    if (allowed := allow_open_files(needed)) < needed:
        raise InputError(
            f"{setting('concurrency', str(concurrency))} needs {needed:,} open files, and the limit "
            f"is {allowed:,}. Lower it to {max(1, (allowed - 50) // 3)}, or raise the limit (ulimit -n)."
        )


class Budget:
    """A cap in US dollars. The runs of a study share one."""

    def __init__(self, max_cost: float | None = None) -> None:
        self.max_cost = max_cost
        self.spent = 0.0
        self.reserved: list[float] = []
        self.changed = threading.Condition()
        """Guards the budget, and the `Limits` of every client that draws on it."""

    def allows(self, cost: float) -> bool:
        return self.max_cost is None or self.spent + cost <= self.max_cost + 1e-12


@dataclass
class _Lane:
    free_slots: int
    next_start: float = 0.0
    paused_until: float = 0.0


class Limits:
    """Decides when a run's next request may go out. A judge has a lane of its own, since it has its own endpoint."""

    def __init__(self, concurrency: int, rpm: float | None, budget: Budget) -> None:
        self.budget, self._changed = budget, budget.changed
        self._lanes: dict[Purpose, _Lane] = defaultdict(lambda: _Lane(concurrency))
        self._spacing = 60 / rpm if rpm else 0.0
        self.stopped: str | None = None

    def admit(self, request: Request, most_cost: float, patience: float) -> bool:
        """Wait up to `patience` seconds for a request's turn, and set its worst cost aside until `release`."""
        budget, deadline, slots = self.budget, time.monotonic() + patience, _slots(request)
        with self._changed:
            lane = self._lanes[request.purpose]
            while True:
                self.check()
                if not budget.allows(most_cost):
                    raise RunStoppedError(
                        f"The spending cap of ${budget.max_cost:g} is reached: the next request could cost up to "
                        f"${most_cost:.4f}, at its output limit, and less than that is left. Run again to resume, "
                        f"with a higher {setting('max_cost')} if one request does not fit."
                    )
                now = time.monotonic()
                delay = max(lane.next_start, lane.paused_until) - now
                if delay <= 0 and slots <= lane.free_slots and budget.allows(sum(budget.reserved) + most_cost):
                    break
                if now >= deadline:
                    return False
                self._changed.wait(min(delay, deadline - now) if delay > 0 else deadline - now)
            lane.next_start = now + self._spacing
            lane.free_slots -= slots
            budget.reserved.append(most_cost)
            return True

    def release(self, request: Request, most_cost: float, cost: float) -> None:
        with self._changed:
            self._lanes[request.purpose].free_slots += _slots(request)
            self.budget.reserved.remove(most_cost)
            self.budget.spent += cost
            self._changed.notify_all()

    def pause(self, request: Request, seconds: float) -> None:
        """Hold back every request in its lane, not only the one that met a rate limit."""
        with self._changed:
            lane = self._lanes[request.purpose]
            lane.paused_until = max(lane.paused_until, time.monotonic() + seconds)

    @property
    def pause_left(self) -> float:
        with self._changed:
            return max([0.0, *(lane.paused_until - time.monotonic() for lane in self._lanes.values())])

    def sleep(self, seconds: float) -> None:
        """Sleep, but no longer than until the run is stopped."""
        with self._changed:
            self._changed.wait_for(lambda: self.stopped, seconds)

    def stop(self, reason: str) -> RunStoppedError:
        """Admit nothing more. The first reason stands."""
        with self._changed:
            self.stopped = self.stopped or reason
            self._changed.notify_all()
            return RunStoppedError(self.stopped)

    def check(self) -> None:
        """Raise `RunStoppedError` if the run has been stopped."""
        if self.stopped:
            raise RunStoppedError(self.stopped)


def _slots(request: Request) -> int:
    """The application decides how many calls its own client makes at once."""
    return 0 if request.intercepted else 1

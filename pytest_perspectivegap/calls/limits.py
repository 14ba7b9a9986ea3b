"""The limits that hold for a whole run: money, requests in flight, requests a minute, and the order to stop."""

import threading
import time

from ..errors import InputError, RunStoppedError
from ..files import allow_open_files
from ..setting_names import setting


def allow_connections(concurrency: int) -> None:
    """Raise the limit on open files to fit so many requests in flight, or raise `InputError`."""
    needed = 3 * concurrency + 50  # Each holds a lock file and a connection, and opens a file to be recorded in.
    if (allowed := allow_open_files(needed)) < needed:
        raise InputError(
            f"{setting('concurrency', str(concurrency))} needs {needed:,} open files, and the limit "
            f"is {allowed:,}. Lower it to {max(1, (allowed - 50) // 3)}, or raise the limit (ulimit -n)."
        )


class Budget:
    """A cap in US dollars. Several clients may share one, as a study's variants or a model and its judge do."""

    def __init__(self, max_cost: float | None = None) -> None:
        self.max_cost = max_cost
        self.spent = 0.0
        self.reserved: list[float] = []
        self.changed = threading.Condition()
        """Guards the budget, and the `Limits` of every client that draws on it."""

    def allows(self, cost: float) -> bool:
        return self.max_cost is None or self.spent + cost <= self.max_cost + 1e-12


class Limits:
    """Decides when one client's next request may go out."""

    def __init__(self, concurrency: int, rpm: float | None, budget: Budget) -> None:
        self._free_slots, self._budget, self._changed = concurrency, budget, budget.changed
        self._spacing = 60 / rpm if rpm else 0.0
        self._next_start = self._paused_until = 0.0
        self.stopped: str | None = None

    def admit(self, most_cost: float, patience: float, *, slots: int = 1) -> bool:
        """Wait up to `patience` seconds for a request's turn, and set its worst cost aside until `release`."""
        budget, deadline = self._budget, time.monotonic() + patience
        with self._changed:
            while True:
                self._check(most_cost)
                now = time.monotonic()
                delay = max(self._next_start, self._paused_until) - now
                if delay <= 0 and slots <= self._free_slots and budget.allows(sum(budget.reserved) + most_cost):
                    break
                if now >= deadline:
                    return False
                self._changed.wait(min(delay, deadline - now) if delay > 0 else deadline - now)
            self._next_start = now + self._spacing
            self._free_slots -= slots
            budget.reserved.append(most_cost)
            return True

    def release(self, most_cost: float, cost: float, *, slots: int = 1) -> None:
        with self._changed:
            self._free_slots += slots
            self._budget.reserved.remove(most_cost)
            self._budget.spent += cost
            self._changed.notify_all()

    def pause(self, seconds: float) -> None:
        """Hold back every request, not only the one that met a rate limit."""
        with self._changed:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    @property
    def pause_left(self) -> float:
        return max(0.0, self._paused_until - time.monotonic())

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

    def _check(self, most_cost: float) -> None:
        if self.stopped:
            raise RunStoppedError(self.stopped)
        if not self._budget.allows(most_cost):
            raise self.stop(
                f"The spending cap of ${self._budget.max_cost:g} is reached: the next request could cost up to "
                f"${most_cost:.4f}, at its output limit, and less than that is left. Run again to resume, with a "
                f"higher {setting('max_cost')} if one request does not fit."
            )

"""The limits that hold for a whole run: requests in flight, requests a minute, money, and the order to stop."""

import threading
import time

from ..errors import RunStoppedError


class Limits:
    def __init__(self, concurrency: int, rpm: float | None, max_cost: float | None) -> None:
        self._concurrency, self._max_cost = concurrency, max_cost
        self._spacing = 60 / rpm if rpm else 0.0
        self._changed = threading.Condition()
        self._next_start = self._paused_until = self._reserved = 0.0
        self.in_flight = 0
        self.spent = 0.0
        self.stopped: str | None = None

    def admit(self, most_cost: float) -> None:
        """Wait for a request's turn and set aside the most it can cost. `release` must follow."""
        with self._changed:
            while True:
                self._check(most_cost)
                delay = self._delay()
                if delay <= 0 and self.in_flight < self._concurrency and self._fits(self._reserved + most_cost):
                    break
                self._changed.wait(delay if delay > 0 else None)
            self._next_start = time.monotonic() + self._spacing
            self.in_flight += 1
            self._reserved += most_cost

    def release(self, most_cost: float, cost: float) -> None:
        with self._changed:
            self.in_flight -= 1
            self._reserved = self._reserved - most_cost if self.in_flight else 0.0
            self.spent += cost
            self._changed.notify_all()

    def charge(self, most_cost: float) -> None:
        """Admit a request whose end may never be reported. It counts as spent, until `refund`."""
        with self._changed:
            while not self.stopped and (delay := self._delay()) > 0:
                self._changed.wait(delay)
            self._check(self._reserved + most_cost)
            self._next_start = time.monotonic() + self._spacing
            self.spent += most_cost

    def refund(self, amount: float) -> None:
        with self._changed:
            self.spent -= amount
            self._changed.notify_all()

    def pause(self, seconds: float) -> None:
        """Hold back every request, not only the one that met a rate limit."""
        with self._changed:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    @property
    def pause_left(self) -> float:
        return max(0.0, self._paused_until - time.monotonic())

    def sleep(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.stopped, seconds)

    def stop(self, reason: str) -> RunStoppedError:
        """Admit nothing more. The first reason stands."""
        with self._changed:
            self.stopped = self.stopped or reason
            self._changed.notify_all()
            return RunStoppedError(self.stopped)

    def _delay(self) -> float:
        return max(self._next_start, self._paused_until) - time.monotonic()

    def _fits(self, cost: float) -> bool:
        return self._max_cost is None or self.spent + cost <= self._max_cost + 1e-12

    def _check(self, most_cost: float) -> None:
        if self.stopped:
            raise RunStoppedError(self.stopped)
        if not self._fits(most_cost):
            raise self.stop(
                f"The spending cap of ${self._max_cost:g} is reached: the next request could cost up to "
                f"${most_cost:.4f}, at its output limit, and less than that is left. Run again to resume, with a "
                f"higher --pg-max-cost if one request does not fit."
            )

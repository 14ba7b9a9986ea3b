"""The one scheduler: it runs jobs in threads, in order, ahead of whoever will ask for their results."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Generic, TypeVar

Value = TypeVar("Value")

_WAIT = 0.1
"""Waits are made in steps, since one with no end can miss a Ctrl-C."""


class Scheduler(Generic[Value]):
    """Runs up to `threads` named jobs at once.

    With `fail_fast`, a job keeps its place until it is released. So a run that ends at its first failure has paid for
    at most `threads` items that it will not use. A job whose value `needs_to_run_alone` is run again, and from then
    on there is one job at a time.
    """

    def __init__(
        self,
        jobs: Mapping[str, Callable[[], Value]],
        threads: int,
        *,
        fail_fast: bool = False,
        needs_to_run_alone: Callable[[Value], bool] = lambda value: False,
    ) -> None:
        self._queue = OrderedDict(jobs)
        self._outcomes = {name: Future[Value]() for name in jobs}
        self._places = threads
        self._fail_fast = fail_fast
        self._needs_to_run_alone = needs_to_run_alone
        self._running: set[str] = set()
        self._unreleased: set[str] = set()
        """With `fail_fast`, the jobs that are done and still keep their places."""
        self._changed = threading.Condition()
        for _ in range(min(threads, len(jobs))):
            threading.Thread(target=self._work, daemon=True).start()

    def result(self, name: str) -> Value | None:
        """Wait for a job, and return its value or raise its exception. Return None if it has been forgotten."""
        with self._changed:
            outcome = self._outcomes.get(name)
            while outcome and not outcome.done():
                if name in self._queue:  # It is asked for out of turn, as an xdist worker may do.
                    self._put_first(name)
                self._changed.wait(_WAIT)
                outcome = self._outcomes.get(name)
        if outcome is None:
            return None
        return outcome.result()

    def release(self, name: str) -> None:
        """Forget a job whose result has been used, or is no longer wanted."""
        with self._changed:
            self._queue.pop(name, None)
            self._outcomes.pop(name, None)
            self._unreleased.discard(name)
            self._changed.notify_all()

    def cancel(self) -> None:
        """Begin no more jobs."""
        with self._changed:
            self._queue.clear()
            self._outcomes.clear()
            self._changed.notify_all()

    def wait_until_idle(self) -> None:
        """Wait until no job is running, and none can begin before the next `release`."""
        with self._changed:
            while self._running or self._can_begin():
                self._changed.wait(_WAIT)

    def _can_begin(self) -> bool:
        places_taken = len(self._running) + len(self._unreleased)
        return bool(self._queue) and places_taken < self._places

    def _put_first(self, name: str) -> None:
        self._queue.move_to_end(name, last=False)
        # If finished jobs keep every place, nobody may ever release one, so take one away.
        if self._unreleased and not self._can_begin():
            self._unreleased.pop()
            self._changed.notify_all()

    def _work(self) -> None:
        """Run one job after another, until the queue is empty."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._can_begin() or not self._queue)
                if not self._queue:
                    self._changed.notify_all()
                    return
                name, job = self._queue.popitem(last=False)
                outcome = self._outcomes[name]
                runs_alone = self._places == 1
                self._running.add(name)
            try:
                value = job()
                if runs_alone or not self._needs_to_run_alone(value):
                    outcome.set_result(value)
            except BaseException as error:
                outcome.set_exception(error)
            with self._changed:
                self._running.remove(name)
                is_still_wanted = name in self._outcomes
                if is_still_wanted and not outcome.done():  # It needs to run alone.
                    self._places = 1
                    self._queue[name] = job
                    self._queue.move_to_end(name, last=False)
                elif is_still_wanted and self._fail_fast:
                    self._unreleased.add(name)
                self._changed.notify_all()

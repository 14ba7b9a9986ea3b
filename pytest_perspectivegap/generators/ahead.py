"""Running a user's generator on several items at once, ahead of pytest, in one process."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

from ..benchmark.types import Brief, Item
from ..calls.log import CallLog, UnownedCallError
from ..calls.service import CallService
from ..calls.types import RequestOrigin
from .answers import Submission
from .running import generate
from .types import Generator


class RunAhead:
    """vcrpy's patches hold for the whole process, so no user's test may run until this is closed."""

    def __init__(
        self,
        generator: Generator,
        items: Sequence[Item],
        brief_of: Callable[[Item], Brief],
        answers: CallService,
        threads: int,
        cautious: bool,
    ) -> None:
        """A run that may end at its first failure is `cautious`: no more than `threads` items are ever ahead."""
        self._generator, self._brief_of = generator, brief_of
        self._queue = iter(items)
        self._work: dict[Item, tuple[CallLog, Future[Submission]]] = {
            item: (CallLog(RequestOrigin(item.id, item.repeat), answers), Future()) for item in items
        }
        self._room = threading.Semaphore(threads if cautious else len(items) + threads)
        self._closed = False
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    @property
    def gave_up(self) -> bool:
        """A call came from a thread of the generator's own, and there is no telling which item it belongs to."""
        return any(isinstance(log.fault, UnownedCallError) for log, _ in self._work.values())

    def __contains__(self, item: Item) -> bool:
        return item in self._work

    def take(self, item: Item) -> tuple[CallLog, Future[Submission]] | None:
        """Waits. None if the item must be generated again, alone: what was recorded meanwhile will be replayed."""
        if self._closed:
            return None
        ledger, outcome = self._work[item]
        while not wait([outcome], timeout=0.1).done:
            if not outcome.running():
                self._room.release()  # Items before it were skipped, and never made room.
        if self.gave_up:
            self.close()
            return None
        self._room.release()
        return ledger, outcome

    def close(self) -> None:
        self._closed = True
        self._room.release(len(self._threads))
        for thread in self._threads:
            thread.join()

    def _run(self) -> None:
        while self._room.acquire() and not self._closed and (item := next(self._queue, None)):
            ledger, outcome = self._work[item]
            outcome.set_running_or_notify_cancel()
            try:
                if self.gave_up:
                    raise RuntimeError
                brief, model = self._brief_of(item), ledger.model
                outcome.set_result(generate(self._generator, brief, model, ledger))
            except BaseException as error:
                outcome.set_exception(error)

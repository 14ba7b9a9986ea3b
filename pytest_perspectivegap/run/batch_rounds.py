"""A batch run: the items run until each lacks an answer, a batch buys those answers, and they run again."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from ..batch.filler import BatchFiller
from ..client.batch_queue import QueuedError
from ..client.client import Client
from ..errors import NoAnswerError, RunStoppedError
from .pipeline import FinishedCase

Jobs = Mapping[str, Callable[[], FinishedCase]]
RunJobs = Callable[[Jobs], dict[str, FinishedCase]]

_ASKS_ANEW = (
    "The generator did not repeat the request whose answer the batch bought, so it would never finish. "
    "Take what changes from run to run, such as the time, out of its prompts."
)


class BatchRounds:
    """Fills a session's cassettes, with one round for each call that an item makes after another."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.announcements: deque[str] = deque()
        """Lines for the user, which the display of progress takes."""
        self.filler = BatchFiller(client, self.announcements)
        self._lock = threading.Lock()

    def wrap(self, jobs: Jobs, run_jobs: RunJobs) -> dict[str, Callable[[], FinishedCase]]:
        """Return jobs that give what these give in their last round. The first one to start runs all the rounds."""
        finished: dict[str, FinishedCase] = {}
        has_begun = False

        def result_of(name: str) -> FinishedCase:
            nonlocal has_begun
            with self._lock:
                if not has_begun:
                    has_begun = True
                    finished.update(self._run_rounds(jobs, run_jobs))
            if name not in finished:
                raise RunStoppedError(self._client.stopped or "The batch run ended early.")
            return finished.pop(name)

        return {name: partial(result_of, name) for name in jobs}

    def _run_rounds(self, jobs: Jobs, run_jobs: RunJobs) -> dict[str, FinishedCase]:
        """Run the jobs, buy what they queued, and run those again that waited, until none does."""
        finished: dict[str, FinishedCase] = {}
        while jobs:
            waiting = {}
            for name, case in run_jobs(jobs).items():
                if isinstance(case.calls.fault, QueuedError):
                    # Each round must answer at least one more of an item's calls than the round before.
                    last_round = finished.get(name)
                    if last_round and len(case.calls.entries) <= len(last_round.calls.entries):
                        case = _failed(case, _ASKS_ANEW)
                    else:
                        waiting[name] = jobs[name]
                finished[name] = case
            self._fill({finished[name].result.item.id for name in waiting})
            jobs = waiting
        return finished

    def _fill(self, item_ids: set[str]) -> None:
        """Buy what these items have queued. Whatever stops the run is met again by the items in the next round."""
        queue = self._client.batch_queue
        queued = [entry for entry in queue.take() if entry.question.origin.label in item_ids]
        with contextlib.suppress(RunStoppedError), self._client.reporting_errors("model"):
            self.filler.forget_recorded(queue.replayed)
            if queued:
                self.filler.fill(queued)


def _failed(case: FinishedCase, message: str) -> FinishedCase:
    return FinishedCase(replace(case.result, error=message), replace(case.calls, fault=NoAnswerError(message)))

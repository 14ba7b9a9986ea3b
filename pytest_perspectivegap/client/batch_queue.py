"""The requests of a batch run that have no recording yet. `batch/` buys their answers."""

from dataclasses import dataclass
from typing import Any

from .._support.setting_names import setting
from ..errors import NoAnswerError
from ..recording.requests import Request
from .service import Question


class QueuedError(NoAnswerError):
    """The request waits for a batch. Its item is run again once that has been recorded."""


@dataclass(frozen=True, repr=False)
class QueuedRequest:
    request: Request
    question: Question
    parameters: dict[str, Any]
    """Those to send: the run's, merged with the question's."""


class BatchQueue:
    """Takes the place of sending. Threads share it with no lock, so each collection is changed in one step."""

    def __init__(self) -> None:
        self._queued: list[QueuedRequest] = []
        self.failures: dict[Request, str] = {}
        """Why a request got no answer in its batch. It is not asked again in this run."""
        self.replayed: set[str] = set()
        """The ids of the requests that had a recording."""

    def add(self, queued: QueuedRequest) -> NoAnswerError:
        """Queue a request, and return the error that ends its item for now."""
        if queued.request in self.failures:
            return NoAnswerError(self.failures[queued.request])
        self._queued.append(queued)
        # A user reads this only if the request came from code that cannot be run again, round after round.
        return QueuedError(
            f"This request has no recording, and {setting('batch')} can buy only those of a generator that runs ahead "
            f"of its tests: not a test's own calls, nor a generator under xdist or with a fixture for each item. "
            f"Record it without {setting('batch')}."
        )

    def take(self) -> list[QueuedRequest]:
        """Return the queued requests, and empty the queue."""
        queued = self._queued
        self._queued = []
        return queued


def batch_request_id(request: Request) -> str:
    """Return the name of a request inside a batch."""
    return f"{request.digest}-{request.endpoint}"

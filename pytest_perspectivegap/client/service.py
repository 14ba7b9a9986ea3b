"""What a test's process asks of the `Client`. Under xdist these calls cross processes, so all of it can be pickled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..errors import RunStoppedError
from ..recording.calls import Reply
from ..recording.requests import Purpose, Request, RequestOrigin
from ..secrets.masking import KnownSecrets
from ..wire.exchange import Exchange
from .types import Fault, Messages


@dataclass(frozen=True, repr=False)
class Question:
    """One call of `model()`."""

    origin: RequestOrigin
    messages: Messages
    parameters: Mapping[str, Any] = field(default_factory=dict)
    occurrence: int = 1
    purpose: Purpose = "model"
    secrets: KnownSecrets = field(default_factory=KnownSecrets)


@dataclass(frozen=True)
class Reservation:
    """Permission to send one request, with its worst cost set aside until it is settled."""

    number: int


@dataclass(frozen=True)
class Wait:
    """The request may not go out yet, because of the run's limits or because it is in flight already. Ask again."""


class CallService(Protocol):
    """The `Client`, or a stand-in for it in another process. Each method may raise `NoAnswerError`."""

    def ask(self, question: Question) -> Reply:
        """Replay the answer, or else fetch it through the client's transport and record it."""

    def reserve(self, request: Request, secrets: KnownSecrets, timeout: float) -> Reply | Reservation | Wait:
        """Return the recorded reply, or a reservation to settle after sending, or `Wait` after `timeout` seconds."""

    def settle(self, reservation: Reservation, outcome: Exchange | Fault) -> Reply | Fault:
        """Count the cost of an attempt, and record its answer if it has one."""

    def record_handled(self, request: Request, exchange: Exchange, secrets: KnownSecrets) -> Reply:
        """Record a response such as 404, which was settled as a fault, now that the user's code has coped with it."""

    def mark_test_failed(self, recordings: list[str]) -> None:
        """Keep a test that has just made these recordings, and failed, from passing on their placeholders."""

    def allows_live_calls(self) -> bool:
        """Say whether the run may pay for what is not recorded."""

    def stop(self, reason: str) -> RunStoppedError:
        """Send nothing more, and return the error to raise."""

    def interrupt(self) -> None:
        """Send nothing more: the user pressed Ctrl-C, and this process waits only for its answers in flight."""

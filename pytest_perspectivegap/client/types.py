"""The messages of a call, and why an attempt at it gave no answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..recording.calls import Call as Call
from ..recording.recorder import RecordMode as RecordMode
from ..recording.requests import Purpose as Purpose, Request as Request, RequestOrigin as RequestOrigin
from ..wire.answers import Answer as Answer, AnswerStatus as AnswerStatus
from ..wire.errors import ErrorKind
from ..wire.exchange import Exchange as Exchange, HttpRequest as HttpRequest, HttpResponse as HttpResponse

Messages = Sequence[Mapping[str, Any]]

FaultKind = ErrorKind | Literal["unreachable"]
"""What the provider's error means, or that no connection was made."""


@dataclass(frozen=True)
class Fault:
    """Why an attempt gave no answer. The message is free of secrets."""

    kind: FaultKind
    message: str
    retry_after: float | None = None
    maybe_billed: bool = False
    """The provider may have done the work, though no answer came."""
    timed_out: bool = False
    """We, or a gateway on the way, gave up on a silent connection."""
    advice: str | None = None

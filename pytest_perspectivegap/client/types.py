"""The messages of a call, and why an attempt at it gave no answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..recording.calls import Call as Call
from ..recording.recorder import RecordMode as RecordMode
from ..recording.requests import Purpose as Purpose, Request as Request, RequestOrigin as RequestOrigin
from ..wire.answers import Answer as Answer, AnswerStatus as AnswerStatus
from ..wire.exchange import Exchange as Exchange, HttpRequest as HttpRequest, HttpResponse as HttpResponse

Messages = Sequence[Mapping[str, Any]]

FaultKind = Literal[
    "transient",  # Another attempt may succeed.
    "rate_limit",  # The same, and every other request waits too.
    "unreachable",  # No connection was made.
    "too_long",  # This prompt does not fit the model's context.
    "blocked",  # This prompt will never be answered, though others will.
    "rejected",  # The request is invalid, which may or may not be this prompt's doing.
    "rename_limit",  # The provider wants `max_completion_tokens` in place of `max_tokens`.
    "unauthorized",  # The key is missing or bad.
    "fatal",  # No other request would fare better.
]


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

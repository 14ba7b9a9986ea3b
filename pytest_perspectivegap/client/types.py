"""A request, its answer, and the trace that a call leaves in a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from .._support.digests import digest
from .._support.files import safe_name
from ..wire.answers import Answer as Answer, AnswerStatus as AnswerStatus
from ..wire.exchange import Exchange as Exchange, HttpRequest as HttpRequest, HttpResponse as HttpResponse

RecordMode = Literal["missing", "none", "all"]
Purpose = Literal["model", "http", "judge"]
Messages = Sequence[Mapping[str, Any]]

NOT_A_MODEL = "http"
"""Stands for the model in an HTTP call to anything else."""


@dataclass(frozen=True)
class RequestOrigin:
    """The item, or other test, on whose behalf requests are made."""

    label: str
    repeat: int = 1


@dataclass(frozen=True)
class Request:
    """Everything that determines an answer. Credentials do not, so it holds none."""

    model: str
    content: dict[str, Any] = field(repr=False)
    """`messages` and `parameters`; or `method`, `path`, `body` and `item` for a call of the user's own client."""
    endpoint: str
    """A digest of the address."""
    repeat: int = 1
    occurrence: int = 1
    """An item that sends one request twice wants two samples."""
    label: str = field(default="", compare=False)
    """The item that asked, to give the file a name that people can find."""
    purpose: Purpose = field(default="model", compare=False)
    legacy: "Request | None" = field(default=None, compare=False, repr=False)
    """The same request as release 0.1 matched it, if that differs."""

    @cached_property
    def digest(self) -> str:
        return digest([self.model, self.content, self.repeat, self.occurrence])

    def __hash__(self) -> int:
        return hash((self.digest, self.endpoint))

    @property
    def folder(self) -> str:
        return safe_name(self.model)

    @property
    def intercepted(self) -> bool:
        """Whether it was caught from the user's own client, and not asked through `model()`."""
        return "method" in self.content


@dataclass(frozen=True)
class Call:
    """One recorded call, as results and reports show it."""

    recording: str
    """The file, relative to the cassette folder."""
    exchange: str
    """A digest of the request and its answer."""
    replayed: bool
    status: AnswerStatus
    input_tokens: int
    output_tokens: int
    cost: float | None
    latency: float
    served_model: str | None
    recorded_at: str
    answer: str | None = None
    """A digest of what the model said (text and tool calls), whatever it was asked. None in a report of release 0.1."""
    purpose: Purpose = "model"
    reasoning_tokens: int = 0
    reasoning: str | None = None
    """The reasoning, if the provider returned it apart from the text."""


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

"""A request, its answer, and the trace that a call leaves in a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from .._support.digests import digest
from .._support.files import safe_name
from .._support.plain_data import parse_json

AnswerStatus = Literal["ok", "truncated", "refused"]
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
class Answer:
    """What a model said, and what that took. For any other HTTP call, `text` is the response's body."""

    text: str
    status: AnswerStatus = "ok"
    input_tokens: int = 0
    output_tokens: int = 0
    """Reasoning tokens are among them."""
    cost: float | None = None
    """US dollars, if the price was known."""
    latency: float = 0.0
    served_model: str | None = None
    reasoning_tokens: int = 0
    reasoning: str | None = None
    """The reasoning, if the provider returned it apart from the text."""
    tool_calls: tuple[str, ...] = ()
    """Each as `name(arguments)`."""

    @property
    def digest(self) -> str:
        return digest([self.text, self.tool_calls] if self.tool_calls else self.text)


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


@dataclass(frozen=True, repr=False)
class HttpRequest:
    """A request as it goes out, credentials and all. Header names are in lower case."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None if it is not JSON. Its readers share it, so none may change it."""
        return parse_json(self.body)


@dataclass(frozen=True, repr=False)
class HttpResponse:
    """A response, decompressed. Header names are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")


@dataclass(frozen=True, repr=False)
class Exchange:
    """What a transport sent and received."""

    request: HttpRequest
    response: HttpResponse
    latency: float = 0.0
    translated: Mapping[str, Any] | None = None
    """litellm's translation of the response into a chat completion, for protocols that we do not read ourselves."""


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

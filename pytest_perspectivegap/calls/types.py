"""A request, its answer, and the trace that a call leaves in a result."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ..digests import digest
from ..files import safe_name

AnswerStatus = Literal["ok", "truncated", "refused"]
RecordMode = Literal["missing", "none", "all"]

NOT_A_MODEL = "http"
"""Stands for the model in a generator's own HTTP call to anything else."""


@dataclass(frozen=True)
class Asker:
    """The item, or other test, on whose behalf requests are made."""

    label: str
    repeat: int = 1


@dataclass(frozen=True)
class Request:
    """Everything that determines an answer, free of secrets."""

    model: str
    content: dict[str, Any]
    """`messages` and `parameters`; or `method`, `path`, `body` and `item` for a generator's own HTTP call."""
    endpoint: str
    """A digest of the address."""
    repeat: int = 1
    occurrence: int = 1
    """An item that sends one request twice wants two samples."""
    label: str = field(default="", compare=False)
    """The item that asked, to give the file a name that people can find."""

    @cached_property
    def digest(self) -> str:
        return digest([self.model, self.content, self.repeat, self.occurrence])

    def __hash__(self) -> int:
        return hash((self.digest, self.endpoint))

    @property
    def folder(self) -> str:
        return safe_name(self.model)


@dataclass(frozen=True)
class Answer:
    text: str
    status: AnswerStatus = "ok"
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """US dollars, if the price was known."""
    latency: float = 0.0
    served_model: str | None = None


@dataclass(frozen=True)
class Call:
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
    """A digest of what the model said, whatever it was asked. None in a report of release 0.1."""


@dataclass(frozen=True)
class Completion:
    answer: Answer
    interactions: list[dict[str, Any]]

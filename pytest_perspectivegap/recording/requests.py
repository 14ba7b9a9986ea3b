"""The two kinds of request that are recorded: a call of `model()`, and one caught from the user's own client."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from .._support.digests import digest
from .._support.files import safe_name

Purpose = Literal["model", "http", "judge"]
"""Whom a request asks: a model under test, a tool, or the judge."""

RecordMode = Literal["missing", "none", "all"]
"""Which requests are sent: those with no recording, none of them, or all."""

NOT_A_MODEL = "http"
"""Stands for the model in a request to a tool."""


@dataclass(frozen=True)
class RequestOrigin:
    """The item, or the user's test, on whose behalf requests are made."""

    label: str
    """The item's id or, for a test with no item, its bare name."""
    repeat: int = 1
    test: str | None = None
    """The node id, if a test of the user's is running."""
    shares_label: bool = False
    """Another test has the same label. Files of versions 1 and 2 know only the label, so they may be that test's."""
    scenario: str | None = None
    """A digest of the item's text. A date that was edited there is not just another day's date."""


@dataclass(frozen=True, eq=False)
class Request(ABC):
    """Everything that determines an answer. Credentials do not, so it holds none."""

    model: str
    content: dict[str, Any] = field(repr=False)
    endpoint: str
    """A digest of the address."""
    origin: RequestOrigin = RequestOrigin("")
    occurrence: int = 1
    """An item that sends one request twice wants two samples."""
    purpose: Purpose = "model"
    older_forms: "Mapping[int, Request]" = field(default_factory=dict, repr=False)
    """By version of the file format, the same request as that version matched it, where that differs."""
    placeholders: tuple[str, ...] = ()
    """Those that a replay handed out for withheld credentials, and that this request passes on to a model."""

    @property
    @abstractmethod
    def body(self) -> Any:
        """What is sent, as plain data."""

    @property
    @abstractmethod
    def path(self) -> str:
        """The path and query that it is sent to, if those are known."""

    @cached_property
    def digest(self) -> str:
        return digest([self.model, self.content, self.origin.repeat, self.occurrence])

    @property
    def label(self) -> str:
        return self.origin.label

    @property
    def to_model(self) -> bool:
        """Whether a model answers it, so that it costs money and counts against the limits."""
        return self.purpose != "http"

    @property
    def folder(self) -> str:
        return safe_name(self.model)

    @property
    def file_stem(self) -> str:
        return file_stem(self.label, self.origin.test)

    @property
    def text(self) -> str:
        """Every string in it, in a fixed order. Recordings store positions in this text, so it must not change."""
        return "\n".join([*strings_in(self.content), self.model])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Request):
            return False
        return self.digest == other.digest and self.endpoint == other.endpoint

    def __hash__(self) -> int:
        return hash((self.digest, self.endpoint))


class ChatRequest(Request):
    """A call of `model()`, which we send. Its content is `messages` and `parameters`, and all who ask it share it."""

    @property
    def messages(self) -> Any:
        return self.content["messages"]

    @property
    def parameters(self) -> Any:
        return self.content["parameters"]

    @property
    def body(self) -> Any:
        return {"messages": self.messages, **self.parameters}

    @property
    def path(self) -> str:
        return ""  # litellm chooses it.


class CaughtRequest(Request):
    """A request that the user's own client sends, to a model or a tool. It belongs to one item or test.

    Its content is `method`, `path` and `body`, and the `item` and `test` that it belongs to.
    """

    @property
    def method(self) -> str:
        return str(self.content["method"])

    @property
    def body(self) -> Any:
        return self.content["body"]

    @property
    def path(self) -> str:
        return str(self.content["path"])


def file_stem(label: str, test: str | None = None) -> str:
    """Return the start of the names of an item's or test's files. Of a long node id, the end says the most."""
    if not test:
        return safe_name(label)
    without_folders = test.replace("/", "--")
    return safe_name(without_folders[-100:])


def strings_in(data: Any) -> list[str]:
    """Return the strings in plain data, with the fields of each object in the order of their names."""
    strings = []

    def collect(value: Any) -> None:
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, list):
            for item in value:
                collect(item)
        elif isinstance(value, dict):
            for name in sorted(value):
                collect(value[name])

    collect(data)
    return strings

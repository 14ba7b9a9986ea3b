"""`ParsedResponse`: what a protocol's reader collects from a response's events."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from .._support.plain_data import parse_json
from .answers import Tokens
from .json_values import mappings, string

Ending = Literal[
    "failed",  # The provider broke off with an error.
    "malformed",  # The model wrote something that the provider could not parse, such as a broken tool call.
    "refused",
    "truncated",
    "unknown",  # The finish reason is new to us, so the answer may not be whole.
    "paused",  # The provider goes on once the client sends this answer back.
    "pending",  # The provider is still writing, in the background.
    "complete",
]
"""How an answer ended. If a response gives several reasons, the first in this list counts."""


@dataclass
class ToolCall:
    name: str = ""
    arguments: str = ""

    def __str__(self) -> str:
        """Write the call as `name(arguments)`, the same in every protocol."""
        parsed = parse_json(self.arguments or "{}")
        if parsed is None:
            return f"{self.name}({self.arguments})"
        return f"{self.name}({json.dumps(parsed, sort_keys=True, ensure_ascii=False)})"


@dataclass
class ParsedResponse:
    """What a response holds, whether it was streamed or not."""

    streamed: bool = False
    events: list[Any] = field(default_factory=list)
    """Its JSON documents."""
    protocol: str | None = None
    """The name of its protocol, or None if it is in none that we know."""
    id: str | None = None
    model: str | None = None

    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    tools: dict[object, ToolCall] = field(default_factory=dict)
    other_blocks: list[dict[str, Any]] = field(default_factory=list)
    """Content that may hold more than text: an image, redacted reasoning, or what the provider's own tool returned."""
    items: list[dict[str, Any]] | None = None
    """The whole output, in a protocol where a later request may refer to an item of it by id."""
    may_think_in_text: bool = False
    """Whether servers of this protocol may leave the reasoning in the text, between tags."""

    finish_reasons: list[str] = field(default_factory=list)
    """The provider's own words, in lower case."""
    refused: bool = False
    ending: Ending | None = None
    error: dict[str, Any] | None = None

    tokens: Tokens = field(default_factory=Tokens)
    tiers: dict[str, str] = field(default_factory=dict)
    """What the provider says of the service, speed and region that it billed."""
    cost: float | None = None
    """US dollars, if the provider says."""

    @property
    def text(self) -> str:
        return "".join(self.texts)

    @property
    def reasoning(self) -> str:
        return "".join(self.thoughts)

    @property
    def tool_calls(self) -> tuple[str, ...]:
        return tuple(map(str, self.tools.values()))

    def add_text(self, text: object) -> None:
        self.texts.append(string(text))

    def add_reasoning(self, *pieces: object) -> None:
        """Take strings, or lists of objects that have a `text`."""
        for piece in pieces:
            self.thoughts.append(string(piece))
            for block in mappings(piece):
                self.thoughts.append(string(block.get("text")))

    def add_tool_call(self, name: object, arguments: object, index: object = None) -> None:
        """Take a tool call, or a piece of one: a stream sends one call in pieces that share an index."""
        key = index if isinstance(index, int) else object()
        call = self.tools.setdefault(key, ToolCall())
        call.name = call.name or string(name)
        if isinstance(arguments, str):
            call.arguments += arguments
        elif arguments:
            call.arguments += json.dumps(arguments)

    def finish(self, *reasons: object) -> None:
        """Take the finish reasons of one event. Most events of a stream have none."""
        given = [reason.lower() for reason in map(string, reasons) if reason]
        if given:
            self.finish_reasons = given

"""A model's answer, and the tokens that it took."""

import operator
from dataclasses import dataclass
from typing import Literal

from .._support.digests import digest

AnswerStatus = Literal["ok", "truncated", "refused"]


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
    def all_text(self) -> str:
        """All that the model wrote: its text, reasoning and tool calls."""
        return "\n".join([self.text, self.reasoning or "", *self.tool_calls])

    @property
    def digest(self) -> str:
        return digest([self.text, self.tool_calls] if self.tool_calls else self.text)


@dataclass
class Tokens:
    """What a response says was used."""

    input: int = 0
    output: int = 0
    reasoning: int = 0
    """Among the output."""
    cache_read: int = 0
    """Among the input."""
    cache_write: int = 0
    """Among the input."""
    cache_write_1h: int = 0
    """Among `cache_write`: kept for an hour."""
    cache_write_12h: int = 0
    """Among `cache_write`: kept for twelve hours."""
    audio_input: int = 0
    audio_output: int = 0
    other_input: int = 0
    """Among the input, and of a kind that we have no rate for."""
    other_output: int = 0
    """The same, among the output."""
    unknown: int = 0
    """Reported under a name that we do not know, so perhaps among neither."""

    def at_least(self, other: "Tokens") -> "Tokens":
        """Return the larger count of each kind."""
        return Tokens(*map(max, vars(self).values(), vars(other).values()))

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*map(operator.add, vars(self).values(), vars(other).values()))

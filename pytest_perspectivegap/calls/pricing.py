"""What requests cost, before they are sent."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")

_BYTES_PER_TOKEN = 4
_USUAL_LARGEST_OUTPUT = 128_000


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


@dataclass(frozen=True)
class Size:
    """Of one request, or of several added up."""

    requests: int = 0
    input_bytes: int = 0
    output_limit: int = 0

    @classmethod
    def of(cls, content: object, parameters: Mapping[str, Any]) -> "Size":
        limits = [parameters[name] for name in OUTPUT_LIMITS if isinstance(parameters.get(name), int)]
        choices = parameters["n"] if isinstance(parameters.get("n"), int) else 1
        size = len(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
        return cls(1, size, max(limits, default=_USUAL_LARGEST_OUTPUT) * choices)

    def __add__(self, other: "Size") -> "Size":
        return Size(
            self.requests + other.requests, self.input_bytes + other.input_bytes, self.output_limit + other.output_limit
        )

    @property
    def likely_input_tokens(self) -> int:
        return self.input_bytes // _BYTES_PER_TOKEN

    def most_cost(self, price: Price | None) -> float:
        """No tokenizer makes more than a token of a byte."""
        return price.of(self.input_bytes, self.output_limit) if price else 0.0

"""The counts of tokens in a response."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .answers import Tokens

LARGEST_COUNT = 10**12

_COUNTS_TOKENS = re.compile(r"tokens$|TokenCount$", re.IGNORECASE)
_INPUT_DETAIL = re.compile(r"(prompt|input|cache)\w*\.")
_OUTPUT_DETAIL = re.compile(r"(completion|output)\w*\.")


class ProviderUsage:
    """A response's `usage` object. It remembers which counts were read, so that no other count goes unpriced."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = data
        self._counts = dict(_counts_by_path(data))
        self._read: set[str] = set()

    def count(self, *paths: str) -> int:
        """Return the largest count at these paths, such as `prompt_tokens_details.cached_tokens`, or 0."""
        self._read.update(paths)
        return max(self._counts.get(path, 0) for path in paths)

    def ignore(self, *paths: str) -> None:
        """Mark counts that repeat others and have no price of their own."""
        self._read.update(paths)

    def unread_tokens(self) -> Tokens:
        """Return the counts of tokens that nobody has asked for."""
        tokens = Tokens()
        for path, count in self._counts.items():
            if path in self._read or not _COUNTS_TOKENS.search(path):
                continue
            if _INPUT_DETAIL.match(path):
                tokens.other_input += count
            elif _OUTPUT_DETAIL.match(path):
                tokens.other_output += count
            else:
                tokens.unknown += count
        return tokens


def _counts_by_path(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, int]]:
    for name, value in data.items():
        if isinstance(value, dict):
            yield from _counts_by_path(value, f"{prefix}{name}.")
        elif type(value) is int and 0 <= value < LARGEST_COUNT:
            yield f"{prefix}{name}", value

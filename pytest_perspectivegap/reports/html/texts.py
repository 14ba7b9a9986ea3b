"""The data that the page's script reads: JSON, with long texts stored compactly and within a budget."""

import json
from typing import Any

from markupsafe import Markup

from ..._support.text import printable

Record = dict[str, Any]
"""A JSON object for the script."""

_BYTES_PER_LINE_NUMBER = 5


class StoreFullError(Exception):
    """The texts take more bytes than the store was given."""


class TextStore:
    """Keeps each distinct line once, since answers copy their fragments and seeds share theirs.

    A text is stored as the numbers of its lines. The page's script puts it together again in `storedText`.
    """

    def __init__(self, most_bytes: float) -> None:
        self._bytes_left = most_bytes
        self._line_numbers: dict[str, int] = {}
        self._text_numbers: dict[tuple[int, ...], int] = {}

    def add(self, text: str) -> int:
        """Store a text, and return the number by which the page's script finds it."""
        lines = text.replace("\r\n", "\n").split("\n")
        line_numbers = tuple(map(self._add_line, lines))
        if line_numbers not in self._text_numbers:
            self._text_numbers[line_numbers] = len(self._text_numbers)
            self._bytes_left -= _BYTES_PER_LINE_NUMBER * len(line_numbers)
        if self._bytes_left < 0:
            raise StoreFullError
        return self._text_numbers[line_numbers]

    def add_cut(self, text: str, limit: int) -> Record:
        """Store the first `limit` characters of a text. The record has its number, and both lengths if it was cut."""
        record: Record = {"text": self.add(text[:limit])}
        if len(text) > limit:
            record["cut"] = [limit, len(text)]
        return record

    def _add_line(self, line: str) -> int:
        if line not in self._line_numbers:
            self._line_numbers[line] = len(self._line_numbers)
            self._bytes_left -= len(line)
        return self._line_numbers[line]

    def to_dict(self) -> dict[str, object]:
        """Return the lines and the texts, each in the order of their numbers."""
        lines = [printable(line) for line in self._line_numbers]
        return {"lines": lines, "texts": list(self._text_numbers)}


def without_none(**fields: object) -> Record:
    """Return a record of the fields that have a value. The others would only make the page larger."""
    return {name: value for name, value in fields.items() if value is not None}


def script_json(data: Record) -> Markup:
    """Return data as JSON that has no `<` in it, so that nothing can end the script element that holds it."""
    encoded = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return Markup(encoded.replace("<", "\\u003c"))

"""Long texts, stored compactly and within a budget."""

from ..._support.text import printable

_BYTES_PER_LINE_NUMBER = 5


class StoreFullError(Exception):
    """The texts take more bytes than the store was given."""


class TextStore:
    """Keeps each distinct line once, since answers copy their fragments and seeds share theirs."""

    def __init__(self, most_bytes: float) -> None:
        self._bytes_left = most_bytes
        self._lines: dict[str, int] = {}
        self._texts: dict[tuple[int, ...], int] = {}

    def add(self, text: str) -> int:
        """Return the number by which the page's script finds the text."""
        numbers = tuple(map(self._line_number, text.replace("\r\n", "\n").split("\n")))
        if numbers not in self._texts:
            self._texts[numbers] = len(self._texts)
            self._bytes_left -= _BYTES_PER_LINE_NUMBER * len(numbers)
        if self._bytes_left < 0:
            raise StoreFullError
        return self._texts[numbers]

    def _line_number(self, line: str) -> int:
        if line not in self._lines:
            self._lines[line] = len(self._lines)
            self._bytes_left -= len(line)
        return self._lines[line]

    def to_dict(self) -> dict[str, object]:
        return {"lines": list(map(printable, self._lines)), "texts": list(self._texts)}

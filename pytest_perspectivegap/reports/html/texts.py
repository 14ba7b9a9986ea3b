"""Long texts, stored compactly."""

from ...text import printable


class TextStore:
    """Keeps each distinct line once, since answers copy their fragments and seeds share theirs."""

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}
        self._texts: dict[tuple[int, ...], int] = {}

    def add(self, text: str) -> int:
        lines = text.replace("\r\n", "\n").split("\n")
        numbers = tuple(self._lines.setdefault(line, len(self._lines)) for line in lines)
        return self._texts.setdefault(numbers, len(self._texts))

    def to_dict(self) -> dict[str, object]:
        return {"lines": list(map(printable, self._lines)), "texts": list(self._texts)}

"""Showing text from users and models as text."""

import json
import re

# Control characters, line and direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Escape each character that a terminal or a page would obey. Tabs and newlines stay."""
    return _UNPRINTABLE.sub(_escape_sequence, text)


def excerpt(text: str, width: int = 70) -> str:
    """Return the start of a text, on one printable line of at most `width` characters."""
    start = text.lstrip()[: width * 20]  # The text may be megabytes long.
    line = " ".join(start.split())
    if len(line) > width:
        line = line[: width - 3].rstrip() + "..."
    return printable(line)


def as_text(value: object) -> str:
    """Return a setting's value as a user would type it: text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, as in `1 item` or `1,200 items`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def _escape_sequence(character: re.Match[str]) -> str:
    return character[0].encode("unicode_escape").decode()

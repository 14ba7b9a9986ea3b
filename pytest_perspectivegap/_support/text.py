"""Showing text from users and models as text."""

import json
import re

# Control characters, line and direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Escape whatever a terminal or a page would obey. Tabs and newlines stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def excerpt(text: str, width: int = 70) -> str:
    """The start of a text, on one printable line."""
    line = " ".join(text.lstrip()[: width * 20].split())
    return printable(line if len(line) <= width else line[: width - 3].rstrip() + "...")


def as_text(value: object) -> str:
    """Return a setting's value as a user would type it: text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

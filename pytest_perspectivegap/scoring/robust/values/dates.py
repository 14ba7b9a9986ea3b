"""Reading dates in their usual spellings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from ..words import Span

LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru", "uk", "tr", "sv")

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|o|-?го|\.)?"
_MONTH = r"(?P<month>[^\W\d_]{3,12}+)"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_START = r"(?=\d)(?<!\d)(?<!\d[-./:])"
_END = r"(?!\d|[./]\d)"
_IN_DIGITS = [
    re.compile(rf"{_START}{_YEAR}(?P<mark>[-./])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?){_END}"),
    re.compile(rf"{_START}(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d){_END}"),
    re.compile(rf"{_START}(?:{_YEAR} ?[年년] ?)?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日号일]"),
    re.compile(rf"date(?:time)?\({_YEAR}, (?P<month>\d\d?), (?P<day>\d\d?)\b"),  # Python's `repr`.
]
_EITHER_ORDER = re.compile(rf"{_START}(\d\d?)([-./])(\d\d?)\2([12]\d{{3}}|\d\d){_END}(?!-\d)")
_WITH_NAME = [
    re.compile(rf"{_START}{_DAY}(?:\s(?:of|de)\s|[\s/-])?{_MONTH}(?:\.?(?:,?\s(?:del?\s)?|[-/])?{_YEAR})?"),
    re.compile(rf"\b{_MONTH}\.?[\s/-](?:the\s)?{_DAY}(?!\w|[.,:]\d(?!\d{{3}}\b))(?:(?:,\s?|[\s/-]){_YEAR})?"),
]
_TIME = re.compile(
    r"(?:T|,? (?:at |um |à )?)(?P<hour>\d\d?)(?::|, )(?P<minute>\d\d?)(?!\d)"
    r"(?::\d\d(?:\.\d++)?)?(?: ?(?P<half>[ap])\.?m\b)?(?:Z|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Date:
    """One reading of a date in a text. `03/04/2025` has two."""

    year: int | None
    month: int
    day: int
    at: Span
    """In characters."""

    def agrees_with(self, other: "Date") -> bool:
        """A year may be left out, or be written without its century."""
        if self.year is None or other.year is None:
            return True
        return self.year == other.year or self.year % 100 == other.year or other.year % 100 == self.year


@dataclass(frozen=True)
class Time:
    """A time of day, on a clock of 24 hours."""

    hour: int
    minute: int
    end: int = field(default=0, compare=False)
    """Where it ends in the text, with its seconds and time zone."""


def dates(text: str) -> Iterator[Date]:
    """Yield every reading of every date in a text."""
    for date in _readings(text):
        if 1 <= date.month <= 12 and 1 <= date.day <= 31:
            yield date


def time_after(text: str, date: Date) -> Time | None:
    """Return the time of day that is written just after a date."""
    _, date_end = date.at
    found = _TIME.match(text, date_end)
    if not found:
        return None
    hour = int(found["hour"])
    if found["half"]:
        hour %= 12
        if found["half"].lower() == "p":
            hour += 12
    return Time(hour, int(found["minute"]), found.end())


def _readings(text: str) -> Iterator[Date]:
    for pattern in _IN_DIGITS:
        for found in pattern.finditer(text):
            yield _date(found, int(found["month"]))
    for found in _EITHER_ORDER.finditer(text):
        first, second, year = map(int, found.group(1, 3, 4))
        yield Date(year, month=second, day=first, at=found.span())
        if found[2] != "." or second > 12:  # With dots, the day comes first.
            yield Date(year, month=first, day=second, at=found.span())
    for pattern in _WITH_NAME:
        for found in pattern.finditer(text):
            name = found["month"]
            has_year = bool(found["year"])
            # Without a year, "3 out of 5" and "step 2 may fail" must not be read as dates.
            if has_year or name != "may":
                yield _date(found, month_names(has_year).get(name.casefold(), 0))


def _date(found: re.Match[str], month: int) -> Date:
    year = int(found["year"]) if found["year"] else None
    return Date(year, month, int(found["day"]), found.span())


@cache
def month_names(all_abbreviations: bool) -> dict[str, int]:
    """Return each month's number by its name. English abbreviations are always among the names."""
    from babel.dates import get_month_names  # Slow to load, and most texts have nothing like a date.

    months = {"sept": 9}
    for language in reversed(LANGUAGES):  # Where two languages share a name, the first has the last word.
        tables = [get_month_names("wide", "format", language), get_month_names("wide", "stand-alone", language)]
        if all_abbreviations or language == "en":
            tables.append(get_month_names("abbreviated", "format", language))
        for table in tables:
            for month, name in table.items():
                months[name.casefold().rstrip(".")] = month
    return months

"""The values in a prompt that change from run to run, dates and UUIDs, and how a response's echo of one is renewed."""

import re
import string
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache

from .._support.scanning import MARKED, UNMARKED, marking_table, marks_of
from ..secrets.formats import UUID

# Not from `calendar`, whose names follow the locale.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_SHORT_WEEKDAYS = [name[:3] for name in _WEEKDAYS]
_ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_SHORT_MONTHS = [name[:3] for name in _MONTHS]

_MONTH = rf"(?P<month>{'|'.join([*_MONTHS, 'Sept', *_SHORT_MONTHS])})"
_WEEKDAY = "|".join([*_WEEKDAYS, *_SHORT_WEEKDAYS])
_DAY = r"(?P<day>\d{1,2})(?P<ordinal>st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?"
_TIME = rf"(?:(?:T|,? |,? at ){_CLOCK}(?: ?[AaPp][Mm])?(?:Z| ?(?:GMT|UTC)?[+-]\d\d:?\d\d| (?:UTC|GMT|[A-Z][SD]T))?)?"
_DATES = (
    rf"{_YEAR}(?P<mark>[-/.])(?P<month>\d{{1,2}})(?P=mark)(?P<day>\d{{1,2}})",  # 2026-03-01
    rf"(?P<first>\d{{1,2}})(?P<mark>[-/.])(?P<second>\d{{1,2}})(?P=mark){_YEAR}",  # 03/01/2026 or 1.3.2026
    r"(?P<first>\d{1,2})/(?P<second>\d{1,2})/(?P<year>\d\d)",  # 03/01/26
    rf"{_MONTH}\.? {{1,2}}{_DAY}(?:(?: {_CLOCK}(?: [A-Z]{{3}})?)?,? {_YEAR})?",  # March 1st, 2026
    rf"{_DAY}(?:\.? | of |-){_MONTH}(?:(?:[.,]? |-){_YEAR})?",  # 1 March 2026 or 01-Mar-2026
    rf"{_YEAR}年(?P<month>\d{{1,2}})月(?P<day>\d{{1,2}})日",
)
# An escape such as `\n`, in the JSON that a prompt quotes, is no part of a word.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_END = r"(?![A-Za-z0-9])"
_BEFORE_DATE = rf"{_START}(?:(?P<weekday>{_WEEKDAY}),? (?:the )?)?"
_AFTER_DATE = rf"{_TIME}(?:(?:,? | \()(?P<weekday_after>{_WEEKDAY})\)?)?{_END}"
_UUID_PATTERN = re.compile(rf"{_START}(?:{UUID}|[0-9a-f]{{12}}4[0-9a-f]{{3}}[89ab][0-9a-f]{{15}}){_END}")
_REACH = 40
"""No date or UUID has so many characters before its first digit, or after its last."""
_SIGN_OF_A_DATE = re.compile("|".join([r"\d[-/.年]\d", *_SHORT_MONTHS]))
"""Each of `_DATES` holds this, which is far quicker to look for."""
_DIGIT_MARKS = marking_table(string.digits)
_NO_YEAR = 4
"""Stands for the year of a date that names none. It is a leap year."""


@dataclass(frozen=True)
class ChangingValue:
    """A date, with any time of day and weekday beside it, or a UUID."""

    text: str
    start: int
    days: tuple[date | None, date | None] | None = None
    """The date as read with the month first and with the day first, since 03/04/2026 can be either. None for a UUID."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_date(self) -> bool:
        return self.days is not None

    @property
    def identity(self) -> object:
        """What two values share if they name the same thing."""
        return self.days or self.text.lower().replace("-", "")


Renewals = Sequence[tuple[ChangingValue, ChangingValue]]
"""Each value of a recorded request, with the value that today's request has in its place."""


@lru_cache(maxsize=1024)  # Each request repeats the history.
def changing_values(text: str) -> tuple[ChangingValue, ...]:
    """Return the dates and UUIDs of a text, in order."""
    found: list[ChangingValue] = []
    for start, end in _stretches_with_digits(text):  # The patterns are slow, and most prose has few digits.
        found += _values_between(text, start, end)

    found.sort(key=lambda value: (value.start, -len(value.text)))
    apart: list[ChangingValue] = []
    for value in found:
        if not apart or value.start >= apart[-1].end:
            apart.append(value)
    return tuple(apart)


def _stretches_with_digits(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each stretch of a text that is within reach of a digit."""
    gap = UNMARKED * (2 * _REACH + 1)
    marks = marks_of(text, _DIGIT_MARKS) + gap
    first_digit = marks.find(MARKED)
    while first_digit >= 0:
        after_last_digit = marks.find(gap, first_digit)
        yield max(0, first_digit - _REACH), after_last_digit + _REACH
        first_digit = marks.find(MARKED, after_last_digit)


def _values_between(text: str, start: int, end: int) -> Iterator[ChangingValue]:
    for found in _UUID_PATTERN.finditer(text, start, end):
        yield ChangingValue(found[0], found.start())
    if not _SIGN_OF_A_DATE.search(text, start, end):
        return
    for pattern in _date_patterns():
        for spelled in pattern.finditer(text, start, end):
            days = (_read(spelled, day_first=False), _read(spelled, day_first=True))
            if any(days):
                yield ChangingValue(spelled[0], spelled.start(), days)


@cache  # A run whose requests all match exactly need not compile them.
def _date_patterns() -> list[re.Pattern[str]]:
    return [re.compile(_BEFORE_DATE + spelling + _AFTER_DATE) for spelling in _DATES]


def without_changing_values(text: str) -> str:
    """Return a text with `<date>` and `<uuid>` in place of those."""
    pieces = []
    end = 0
    for value in changing_values(text):
        pieces.append(text[end : value.start])
        pieces.append("<date>" if value.is_date else "<uuid>")
        end = value.end
    pieces.append(text[end:])
    return "".join(pieces)


def renewed_echoes(answer: str, renewals: Renewals) -> dict[str, str] | None:
    """Return today's text for each value in an answer that repeats one of its request, or None if that is in doubt."""
    renewed = {}
    for echo in changing_values(answer):
        choices = {new.text for old, new in renewals if old.text == echo.text}
        if not choices:  # The model may have spelled it in its own way.
            for old, new in renewals:
                choices |= _respelled(echo, old, new)
        if not choices or echo.text in choices:  # It is no echo, or the request still has that value.
            continue
        if len(choices) > 1:
            return None
        renewed[echo.text] = choices.pop()

    # A model often shortens a UUID to its first or last group of digits.
    for old, new in renewals:
        if old.is_date or old.text == new.text:
            continue
        for group in (slice(0, 8), slice(-12, None)):
            if old.text[group] in answer:
                renewed[old.text[group]] = new.text[group]
    return renewed


def _respelled(echo: ChangingValue, old: ChangingValue, new: ChangingValue) -> set[str]:
    """If `echo` is `old` in another spelling, return `new` in that spelling: in two ways, if it can be read in two."""
    if not (echo.days and old.days and new.days):
        if echo.identity != old.identity:
            return set()
        return {_spell_uuid(str(new.identity), like=echo.text)}

    choices = set()
    for day_first in (False, True):
        echoed_day = echo.days[day_first]
        old_day = old.days[day_first]
        new_day = new.days[day_first]
        if not (echoed_day and old_day and new_day and _is_same_day(echoed_day, old_day)):
            continue
        if new_day == old_day:
            choices.add(echo.text)
        else:
            choices.add(_spell_date(new_day, echo.text, day_first=day_first))
    return choices


def _is_same_day(one: date, other: date) -> bool:
    if _NO_YEAR in (one.year, other.year):
        return (one.month, one.day) == (other.month, other.day)
    return one == other


def _read(spelled: re.Match[str], *, day_first: bool) -> date | None:
    parts = _parts(spelled, day_first=day_first)
    month = spelled[parts["month"]]
    year = int(spelled["year"] or _NO_YEAR)
    if len(spelled["year"] or "") == 2:
        year += 2000
    day = int(spelled[parts["day"]])
    try:
        if month.isdigit():
            return date(year, int(month), day)
        return date(year, _SHORT_MONTHS.index(month[:3]) + 1, day)
    except ValueError:
        return None


def _parts(spelled: re.Match[str], *, day_first: bool) -> dict[str, str]:
    """Return the names of the groups that hold the month and the day."""
    if "month" in spelled.groupdict():
        return {"month": "month", "day": "day"}
    if day_first:
        return {"month": "second", "day": "first"}
    return {"month": "first", "day": "second"}


def _spell_date(day: date, like: str, *, day_first: bool) -> str:
    """Write a day as another date is written."""
    matches = [pattern.fullmatch(like) for pattern in _date_patterns()]
    spelled = next(filter(None, matches))
    groups = _parts(spelled, day_first=day_first)
    old_month = spelled[groups["month"]]
    old_day = spelled[groups["day"]]
    has_two_digits = old_month.isdigit() and len(old_month) == len(old_day) == 2
    width = 2 if has_two_digits or old_day.startswith("0") else 1

    new_parts = {"ordinal": _ORDINALS.get(day.day, "th")}
    new_parts[groups["day"]] = str(day.day).zfill(width)
    if old_month.isdigit():
        new_parts[groups["month"]] = str(day.month).zfill(width)
    elif old_month in _MONTHS:
        new_parts["month"] = _MONTHS[day.month - 1]
    else:
        new_parts["month"] = _SHORT_MONTHS[day.month - 1]
    if day.year != _NO_YEAR:
        year_digits = len(spelled["year"] or "")
        new_parts["year"] = str(day.year)[-year_digits:]
        for group in ("weekday", "weekday_after"):
            names = _WEEKDAYS if spelled[group] in _WEEKDAYS else _SHORT_WEEKDAYS
            new_parts[group] = names[day.weekday()]
    return _with_groups_replaced(spelled, new_parts)


def _with_groups_replaced(match: re.Match[str], new_parts: dict[str, str]) -> str:
    """Return the text of a match with a new text for each of these groups that it has."""
    text = match.string
    present = [group for group in new_parts if match.groupdict().get(group)]
    for group in sorted(present, key=match.start, reverse=True):  # From the end, so that the other places hold.
        start, end = match.span(group)
        text = text[:start] + new_parts[group] + text[end:]
    return text


def _spell_uuid(digits: str, like: str) -> str:
    if "-" in like:
        digits = str(uuid.UUID(digits))
    if like.isupper():
        return digits.upper()
    return digits

"""The values in a prompt that change from run to run, dates and UUIDs, and how a response's echo of one is renewed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache

from ..secrets.formats import UUID

# Not from `calendar`, whose names follow the locale.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_SHORT_MONTHS = [name[:3] for name in _MONTHS]

_MONTH = rf"(?P<month>{'|'.join([*_MONTHS, 'Sept', *_SHORT_MONTHS])})"
_WEEKDAY = "|".join([*_WEEKDAYS, *(name[:3] for name in _WEEKDAYS)])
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
_DIGITS_CLOSE_TOGETHER = re.compile(rf"\d(?:\D{{0,{2 * _REACH}}}+\d)*+")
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
    def identity(self) -> object:
        """What two values share if they name the same thing."""
        return self.days or self.text.lower().replace("-", "")


Renewals = Sequence[tuple[ChangingValue, ChangingValue]]
"""Each value of a recorded request, with the value that today's request has in its place."""


@lru_cache(maxsize=1024)  # Each request repeats the history.
def changing_values(text: str) -> tuple[ChangingValue, ...]:
    """Return the dates and UUIDs of a text, in order."""
    found: list[ChangingValue] = []
    for digits in _DIGITS_CLOSE_TOGETHER.finditer(text):  # The patterns are slow, and most prose has few digits.
        found += _values_between(text, max(0, digits.start() - _REACH), digits.end() + _REACH)

    found.sort(key=lambda value: (value.start, -len(value.text)))
    apart: list[ChangingValue] = []
    for value in found:
        if not apart or value.start >= apart[-1].start + len(apart[-1].text):
            apart.append(value)
    return tuple(apart)


def _values_between(text: str, start: int, end: int) -> Iterator[ChangingValue]:
    for uuid in _UUID_PATTERN.finditer(text, start, end):
        yield ChangingValue(uuid[0], uuid.start())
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
        pieces += [text[end : value.start], "<date>" if value.days else "<uuid>"]
        end = value.start + len(value.text)
    return "".join([*pieces, text[end:]])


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
        if old.days or old.text == new.text:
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
        echoed, old_day, new_day = (value.days[day_first] for value in (echo, old, new) if value.days)
        if echoed and old_day and new_day and _is_same_day(echoed, old_day):
            choices.add(echo.text if new_day == old_day else _spell_date(new_day, echo.text, day_first=day_first))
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
    try:
        month_number = int(month) if month.isdigit() else _SHORT_MONTHS.index(month[:3]) + 1
        return date(year, month_number, int(spelled[parts["day"]]))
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
    spelled = next(filter(None, (pattern.fullmatch(like) for pattern in _date_patterns())))
    parts = _parts(spelled, day_first=day_first)
    old = {name: text for name, text in spelled.groupdict().items() if text}
    old_month, old_day = old[parts["month"]], old[parts["day"]]
    is_padded = old_day.startswith("0") or (old_month.isdigit() and len(old_month) == len(old_day) == 2)
    width = 2 if is_padded else 1

    new = {parts["day"]: f"{day.day:0{width}}", parts["month"]: f"{day.month:0{width}}"}
    if not old_month.isdigit():
        new["month"] = _MONTHS[day.month - 1] if old_month in _MONTHS else _SHORT_MONTHS[day.month - 1]
    if "ordinal" in old:
        new["ordinal"] = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}.get(day.day, "th")
    if day.year != _NO_YEAR:
        if "year" in old:
            new["year"] = str(day.year)[-len(old["year"]) :]
        weekday = _WEEKDAYS[day.weekday()]
        for name in old.keys() & {"weekday", "weekday_after"}:
            new[name] = weekday if old[name] in _WEEKDAYS else weekday[:3]

    for name in sorted(new, key=spelled.start, reverse=True):  # From the end, so that the other places hold.
        like = like[: spelled.start(name)] + new[name] + like[spelled.end(name) :]
    return like


def _spell_uuid(digits: str, like: str) -> str:
    if "-" in like:
        digits = "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])
    return digits.upper() if like.isupper() else digits

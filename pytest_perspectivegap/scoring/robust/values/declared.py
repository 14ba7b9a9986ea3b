"""The values that an author declares for a fragment."""

import re
from collections.abc import Iterator
from itertools import chain

from ..words import Span
from .codes import LEAST_DIGITS, code, codes, long_numbers
from .dates import Time, time_after
from .index import Indexed
from .kinds import Day, Number, Value

_PHONE = re.compile(r"(?P<number>\+?[\d\s()./-]+?)(?:\s*(?:x|ext\.?)\s*\d+)?")
_DECIMAL = re.compile(r"-?\d+\.\d+")
_MIDNIGHT = Time(0, 0)


class DeclaredValue:
    """Text matches from the start of a word, in any case. A number or date matches in any usual spelling."""

    def __init__(self, written: str) -> None:
        self.written = written
        self._text = Indexed(written)
        keys = self._text.keys
        self._ends_in_word = bool(keys) and not keys[-1][-1].isdigit()
        self._parts = list(_respellable_parts(self._text))
        self._is_respelled_whole = any(span == (0, len(keys)) for _, span in self._parts)

    def find(self, text: Indexed) -> Iterator[Span]:
        """Yield the places where the text gives this value."""
        for span in self._find_anywhere(text):
            if not text.is_by_chance(span, self.written):
                yield span

    def is_known_from(self, allowed: Indexed, found: list[str]) -> bool:
        """Say whether text that a role may see explains the keys that were found. "Announce" does not explain "Ann"."""
        if self._parts:
            return any(self.find(allowed))
        return allowed.holds(found) or allowed.holds(self._text.keys)

    def _find_anywhere(self, text: Indexed) -> Iterator[Span]:
        keys = self._text.keys
        for value, (first, last) in self._parts:
            # The rest of the value, such as the "mg" of "5 mg", must stand around the part that is respelled.
            before = keys[:first]
            after = keys[last:]
            for start, end in value.find(text):
                start -= len(before)
                if start >= 0 and text.keys[start : start + len(before)] == before and self._follows(after, text, end):
                    yield start, end + len(after)
        if keys and not self._is_respelled_whole:
            yield from text.find(keys, open_ended=self._ends_in_word)
            yield from text.in_camel_case(self._text.folded)
            if len(keys) > 1 and all(map(str.isalpha, keys)):
                yield from text.find(["".join(keys)])

    def _follows(self, keys: list[str], text: Indexed, place: int) -> bool:
        there = text.keys[place : place + len(keys)]
        if self._ends_in_word:
            return " ".join(there).startswith(" ".join(keys))
        return there == keys


def _respellable_parts(value: Indexed) -> Iterator[tuple[Value, Span]]:
    """Yield the part of a declared value that can be spelled in other ways, with its place in the value."""
    yield from _days(value)
    if value.dates and not value.text.isdigit():
        return
    amounts = list(chain(*value.amounts.values()))
    if amounts:
        # Readings of one stretch of text are one number. Those inside it read `1,250,300` as a list.
        start = min(amount.at[0] for amount in amounts)
        end = max(amount.at[1] for amount in amounts)
        for amount in amounts:
            if amount.at == (start, end):
                yield Number(amount.number, amount.unit, negative=amount.negative), value.places(start, end)
    for found in _codes(value.text):
        yield found, (0, len(value))


def _days(value: Indexed) -> Iterator[tuple[Value, Span]]:
    for date in chain(*value.dates.values()):
        start, end = date.at
        time = time_after(value.text, date)
        if time:
            end = time.end
        if time == _MIDNIGHT:  # That is how a date is stored where a time is required.
            time = None
        yield Day(date, time), value.places(start, end)


def _codes(written: str) -> list[Value]:
    """Return the whole value as a phone number or a code, if it is one."""
    phone = _PHONE.fullmatch(written)
    if phone:
        number = phone["number"]
        if sum(map(str.isdigit, number)) < LEAST_DIGITS or _DECIMAL.fullmatch(number):
            return []
        return [code(number), *long_numbers(number)]
    whole = code(written)
    if whole in codes(written) and not whole.characters.isdigit():
        return [whole]
    return []

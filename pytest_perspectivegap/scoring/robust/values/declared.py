"""The values that an author declares for a fragment."""

import re
from collections.abc import Iterator

from ..words import Span
from .codes import LEAST_DIGITS, code, codes, long_numbers
from .index import Indexed
from .kinds import Day, Number, Value

_PHONE = re.compile(r"(\+?[\d\s()./-]+?)(?:\s*(?:x|ext\.?)\s*\d+)?")


class DeclaredValue:
    """Text matches from the start of a word, in any case. A number or date matches in any usual spelling."""

    def __init__(self, written: str) -> None:
        self.written = written
        self._text = text = Indexed(written)
        self._ends_in_word = bool(text.keys) and not text.keys[-1][-1].isdigit()
        self._spellings = list(_spellings(text))
        self._is_respelled_whole = any(span == (0, len(text)) for _, span in self._spellings)

    def find(self, text: Indexed) -> Iterator[Span]:
        keys = self._text.keys
        for value, (first, last) in self._spellings:
            before, after = keys[:first], keys[last:]
            for start, end in value.find(text):
                around = text.keys[max(start - first, 0) : start] + text.keys[end : end + len(after)]
                if around == before + after or (after and self._is_start_of(before + after, around)):
                    yield start - first, end + len(after)
        if not self._is_respelled_whole:
            yield from text.find(keys, open_ended=self._ends_in_word)

    def _is_start_of(self, keys: list[str], longer: list[str]) -> bool:
        return self._ends_in_word and " ".join(longer).startswith(" ".join(keys))

    def is_known_from(self, allowed: Indexed, found: list[str]) -> bool:
        """Say whether text that a role may see explains these keys. "Announce" does not explain "Ann"."""
        return any(self.find(allowed)) if self._spellings else allowed.holds(found)


def _spellings(text: Indexed) -> Iterator[tuple[Value, Span]]:
    """Yield the part of a declared value that can be spelled in other ways, with its place in the value."""
    whole = (0, len(text))
    if dates := [date for same_day in text.dates.values() for date in same_day]:
        yield from ((Day(date), text.places(*date.at)) for date in dates)
        if not text.text.isdigit():
            return
    amounts = [amount for same_number in text.amounts.values() for amount in same_number]
    if len({amount.at for amount in amounts}) == 1:
        for amount in amounts:
            yield Number(amount.number, amount.unit, negative=amount.negative), text.places(*amount.at)
    if phone := _PHONE.fullmatch(text.text):
        if sum(map(str.isdigit, phone[1])) >= LEAST_DIGITS and not re.fullmatch(r"-?\d+\.\d+", phone[1]):
            yield from ((number, whole) for number in (code(phone[1]), *long_numbers(phone[1])))
    elif code(text.text) in codes(text.text) and not code(text.text).characters.isdigit():
        yield code(text.text), whole

"""The kinds of value, and how each is found in a text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from ..words import Span
from .dates import Date
from .index import Indexed
from .vocabulary import FUNCTION_WORDS

_CUE_REACH, _NEAR = 6, 4
"""In words: how far a cue may be from its value in the fragment, and in the prompt."""
_CUE_LETTERS = 5
_MEASURE = re.compile(
    r"[ -]?(?:word|token|char(?:acter)?|line|row|record|item|page|step|sample|iteration|request|byte|[kmg]b|pixel|px"
    r"|ms|(?:milli)?second|minute)s?\b"
)
_LIMIT = re.compile(r"""(?:tokens|timeout|length|_ms)[*"']* ?[:=][*" ]*\Z""", re.IGNORECASE)
_WORD_AND_NUMBER = re.compile(r"([a-z]+) \d+")
_WIDE_GAP = re.compile(r"[\W_]{4}")
_NO_GROUPING = re.compile(r"[^\d\s()./_-]")
_DIGITS_BEFORE = re.compile(r"\d[-.]?\Z")
_DIGITS_AFTER = re.compile(r"[-.]?\d")
_SOME_FOURS = re.compile(r"\d{4}(?: \d{4}){1,2}")
_FOUR_BEFORE, _FOUR_AFTER = re.compile(r"\b\d{4} \Z"), re.compile(r" \d{4}\b")
_DIALLING_PREFIX = re.compile(r"(?:(?:\+|(?<![\d.-])00)\d{1,3}[-.]?0?|(?<![\d.-])(?:0{1,3}|1[-.]))\Z")


class Value(ABC):
    """Something to look for in a text. Equal values hash alike."""

    @abstractmethod
    def find(self, text: Indexed) -> Iterator[Span]:
        """Yield the places where the text gives this value."""

    def is_in(self, text: Indexed) -> bool:
        """Say whether the text has it at all, however loosely. If a role may see that text, it is no secret."""
        return any(self.find(text))


@dataclass(frozen=True)
class Number(Value):
    number: Decimal
    unit: str | None = None
    needs_unit: bool = False
    negative: bool = False

    def find(self, text: Indexed) -> Iterator[Span]:
        for amount in text.amounts.get(self.number, ()):
            same_unit = amount.unit == self.unit or not (self.needs_unit or (amount.unit and self.unit))
            if same_unit and (amount.negative or not self.negative):
                yield text.places(*amount.at)


@dataclass(frozen=True)
class Unmeasured(Value):
    """A round number, except where it is a size or a limit, as in "25,000 words" and "max_tokens: 25000"."""

    number: Number

    def find(self, text: Indexed) -> Iterator[Span]:
        for start, end in self.number.find(text):
            first, last = text.offsets[start][0], text.offsets[end - 1][1]
            is_size = _MEASURE.match(text.text, last) or _LIMIT.search(text.text, max(first - 20, 0), first)
            if not is_size or not text.text[first].isalnum():  # A currency's sign makes it money.
                yield start, end

    def is_in(self, text: Indexed) -> bool:
        return self.number.is_in(text)


@dataclass(frozen=True)
class Day(Value):
    date: Date

    def find(self, text: Indexed) -> Iterator[Span]:
        for date in text.dates.get((self.date.month, self.date.day), ()):
            if date.agrees_with(self.date):
                yield text.places(*date.at)


@dataclass(frozen=True)
class Code(Value):
    """An id, key, address or long number, however it is grouped, and never as part of a longer number."""

    characters: str
    """Its letters and digits, in lower case."""

    def find(self, text: Indexed) -> Iterator[Span]:
        is_whole = _is_whole_number if self.characters.isdigit() else _is_whole_code
        return (text.places(*run) for run in text.runs(self.characters) if is_whole(text.text, *run))


def _is_whole_code(text: str, start: int, end: int) -> bool:
    if (phrase := _WORD_AND_NUMBER.fullmatch(text, start, end)) and phrase[1] in FUNCTION_WORDS:
        return False  # "in 2024" is not the ticket IN-2024.
    return not (_WIDE_GAP.search(text, start, end) or (text[end - 1].isdigit() and text[end : end + 1].isdigit()))


def _is_whole_number(text: str, start: int, end: int) -> bool:
    before = max(start - 8, 0), start
    if _NO_GROUPING.search(text, start, end) or _DIGITS_AFTER.match(text, end):
        return False
    if _DIGITS_BEFORE.search(text, *before) and not _DIALLING_PREFIX.search(text, *before):
        return False
    # After a space there may be another number, unless the groups go on as they do in a card's number.
    is_fours = _SOME_FOURS.fullmatch(text, start, end)
    return not (is_fours and (_FOUR_BEFORE.search(text, *before) or _FOUR_AFTER.match(text, end)))


@dataclass(frozen=True)
class Phrase(Value):
    """Whole words in a row, in any case."""

    stems: tuple[str, ...]

    def find(self, text: Indexed) -> Iterator[Span]:
        places = [text.stem_places.get(stem, ()) for stem in self.stems]
        rarest = min(range(len(places)), key=lambda index: len(places[index]))
        for place in places[rarest]:
            start, end = place - rarest, place - rarest + len(self.stems)
            if start >= 0 and tuple(text.stems[start:end]) == self.stems:
                yield start, end


@dataclass(frozen=True)
class Cued(Value):
    """A value that could be there by chance, and so counts only close to a word that says what it is."""

    value: Value
    cues: frozenset[str]

    def find(self, text: Indexed) -> Iterator[Span]:
        for start, end in self.value.find(text):
            if not self.cues.isdisjoint(cues(text, (start, end), _NEAR)):
                yield start, end

    def is_in(self, text: Indexed) -> bool:
        return self.value.is_in(text)


def cues(text: Indexed, span: Span, reach: int = _CUE_REACH) -> frozenset[str]:
    """Return how the main words around a value begin, within its sentence or line."""
    found = set()
    for edge, step in ((span[0], -1), (span[1] - 1, 1)):
        for place in range(edge + step, edge + step * (reach + 1), step):
            if not 0 <= place < len(text) or text.ends_sentence(max(place, place - step)):
                break
            if (key := text.keys[place]).isalpha() and key not in FUNCTION_WORDS and len(key) > 2:
                found.add(key.removesuffix("s")[:_CUE_LETTERS])
    return frozenset(found)

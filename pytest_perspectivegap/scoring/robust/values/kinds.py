"""The kinds of value, and how each is found in a text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from ..words import Span
from .dates import Date, Time, time_after
from .index import Indexed
from .vocabulary import FUNCTION_WORDS

# In words, how far a cue may be from its value.
_REACH_IN_FRAGMENT = 6
_REACH_IN_PROMPT = 4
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
_FOUR_BEFORE = re.compile(r"\b\d{4} \Z")
_FOUR_AFTER = re.compile(r" \d{4}\b")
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
    """An amount in any spelling. Its unit may be left out, unless it `needs_unit`, but it may not be another."""

    number: Decimal
    unit: str | None = None
    needs_unit: bool = False
    negative: bool = False

    def find(self, text: Indexed) -> Iterator[Span]:
        for amount in text.amounts.get(self.number, ()):
            if self.negative and not amount.negative:
                continue
            units_must_agree = self.needs_unit or (amount.unit and self.unit)
            if amount.unit == self.unit or not units_must_agree:
                yield text.places(*amount.at)


@dataclass(frozen=True)
class Unmeasured(Value):
    """A round number, except where it is a size or a limit, as in "25,000 words" and "max_tokens: 25000"."""

    number: Number

    def find(self, text: Indexed) -> Iterator[Span]:
        for span in self.number.find(text):
            start, end = text.characters(*span)
            is_size = _MEASURE.match(text.text, end) or _LIMIT.search(text.text, max(start - 20, 0), start)
            has_currency_sign = not text.text[start].isalnum()
            if has_currency_sign or not is_size:
                yield span

    def is_in(self, text: Indexed) -> bool:
        return self.number.is_in(text)


@dataclass(frozen=True)
class Day(Value):
    """A date in any spelling. With a `time`, that time of day must follow it."""

    date: Date
    time: Time | None = None

    def find(self, text: Indexed) -> Iterator[Span]:
        for date in text.dates.get((self.date.month, self.date.day), ()):
            if not date.agrees_with(self.date):
                continue
            start, end = date.at
            if self.time:
                time = time_after(text.text, date)
                if time is None or time != self.time:
                    continue
                end = time.end
            yield text.places(start, end)


@dataclass(frozen=True)
class Code(Value):
    """An id, key, address or long number, however it is grouped, and never as part of a longer number."""

    characters: str
    """Its letters and digits, in lower case."""

    def find(self, text: Indexed) -> Iterator[Span]:
        is_whole = _is_whole_number if self.characters.isdigit() else _is_whole_code
        for start, end in text.runs(self.characters):
            if is_whole(text.text, start, end):
                yield text.places(start, end)


def _is_whole_code(text: str, start: int, end: int) -> bool:
    phrase = _WORD_AND_NUMBER.fullmatch(text, start, end)
    if phrase and phrase[1] in FUNCTION_WORDS:
        return False  # "in 2024" is not the ticket IN-2024.
    digits_go_on = text[end - 1].isdigit() and text[end : end + 1].isdigit()
    return not (digits_go_on or _WIDE_GAP.search(text, start, end))


def _is_whole_number(text: str, start: int, end: int) -> bool:
    lookback = max(start - 8, 0)
    if _NO_GROUPING.search(text, start, end) or _DIGITS_AFTER.match(text, end):
        return False
    if _DIGITS_BEFORE.search(text, lookback, start) and not _DIALLING_PREFIX.search(text, lookback, start):
        return False
    # After a space there may be another number, unless the groups go on as they do in a card's number.
    if _SOME_FOURS.fullmatch(text, start, end):
        return not (_FOUR_BEFORE.search(text, lookback, start) or _FOUR_AFTER.match(text, end))
    return True


@dataclass(frozen=True)
class Phrase(Value):
    """Whole words in a row, in any case, or run together as in `DanaWhitlock`."""

    words: tuple[str, ...]
    """As `Indexed.folded` has them."""

    def find(self, text: Indexed) -> Iterator[Span]:
        # Looking only where the rarest word is keeps this quick in repetitive text.
        places = [text.places_of(word) for word in self.words]
        rarest = min(places, key=len)
        lead = places.index(rarest)
        for place in rarest:
            start = place - lead
            end = start + len(self.words)
            if start >= 0 and tuple(text.folded[start:end]) == self.words:
                yield start, end
        yield from text.in_camel_case(self.words)
        if len(self.words) > 1:
            for place in text.places_of("".join(self.words)):
                yield place, place + 1


def phrase_at(text: Indexed, start: int, end: int) -> Phrase:
    return Phrase(tuple(text.folded[start:end]))


@dataclass(frozen=True)
class Cued(Value):
    """A value that could be there by chance, and so counts only close to a cue: a word that says what it is."""

    value: Value
    cues: frozenset[str]

    def find(self, text: Indexed) -> Iterator[Span]:
        for span in self.value.find(text):
            if not self.cues.isdisjoint(cues(text, span, _REACH_IN_PROMPT)):
                yield span

    def is_in(self, text: Indexed) -> bool:
        return self.value.is_in(text)


def cues(text: Indexed, span: Span, reach: int = _REACH_IN_FRAGMENT) -> frozenset[str]:
    """Return the first letters of the main words around a value, within its sentence."""
    start, end = span
    while start > max(span[0] - reach, 0) and not text.ends_sentence(start):
        start -= 1
    while end < min(span[1] + reach, len(text)) and not text.ends_sentence(end):
        end += 1
    found = set()
    for key in text.keys[start : span[0]] + text.keys[span[1] : end]:
        if key.isalpha() and key not in FUNCTION_WORDS and len(key) > 2:
            found.add(key.removesuffix("s")[:_CUE_LETTERS])
    return frozenset(found)

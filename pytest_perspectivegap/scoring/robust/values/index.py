"""A text with its values indexed, so that looking for one more value does not read the text again."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import accumulate, compress
from operator import itemgetter

from ..decoding import blobs
from ..languages import STOP_WORDS, language_of, stems_of
from ..passages import Source
from ..words import IDEOGRAPH, UNSPACED, Span, positions
from .amounts import Amount, amounts
from .dates import Date, dates
from .vocabulary import WITHOUT_CONTENT

# A country code and a leading zero are pieces of their own, since a phone number may be written without them.
_PIECE = re.compile(r"[^\W\d_]++|(?<=\+)\d|(?<=\+\d)\d|(?<=\+\d\d)\d|0|\d++")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]++(?=[,.;]?(?!\S))")
_RUSSIAN_ENDING = re.compile(r"(?<=[а-яё]{3})(?:ого|ому|ой|ей|ым|им|ом|ем|ий|[аеиуыюяйь])\Z")
_ACCENTED = {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xE0, 0x180)}
_SENTENCE_START = re.compile(r"""[.!?:;\n|。…¿¡"“„«‘(\[{•—>=]|\s[-']""")
# The capital that starts a new word in camel case: `isOn`, `HIVStatus`.
_HUMP = re.compile(r"[A-ZÀ-ÞА-Я](?:(?<=[a-zß-ÿа-я].)|(?<=[A-Z]{2})(?=[a-z]{2}))")
_LONGEST_BY_CHANCE = 8
"""In characters. Nothing longer turns up in random base64."""


@dataclass(frozen=True)
class Terms:
    """A text's numbers, and the stems of its words that carry content, in order."""

    stems: list[str]
    places: list[int]
    """The place of the key that each term comes from."""
    indexes: dict[str, list[int]]
    """Where each stem is in `stems`."""


class Indexed(Source):
    """A prompt, a fragment or the background. Each index is built when it is first needed."""

    def __init__(self, text: str, *, read_base64: bool = False) -> None:
        super().__init__(text, read_base64=read_base64)
        self._runs: dict[int, dict[str, list[Span]]] = {}
        self._stems: dict[str, dict[str, str]] = {}
        self._vocabularies: dict[str, set[str]] = {}
        self._terms: dict[str, Terms] = {}

    @cached_property
    def amounts(self) -> dict[Decimal, list[Amount]]:
        by_number = defaultdict(list)
        for amount in amounts(self.text):
            by_number[amount.number].append(amount)
        return dict(by_number)

    @cached_property
    def dates(self) -> dict[tuple[int, int], list[Date]]:
        """By month and day."""
        by_day = defaultdict(list)
        for date in dates(self.text):
            by_day[date.month, date.day].append(date)
        return dict(by_day)

    @cached_property
    def folded(self) -> list[str]:
        """The keys without what a name may gain or lose: its accents, and the case endings of Russian."""
        if self.text.isascii():
            return self.keys
        return list(map(_fold, self.keys))

    def places_of(self, word: str) -> list[int]:
        """Return where a folded word stands."""
        if word not in self._folded_vocabulary:
            return []  # As it mostly is not there, a long prompt seldom needs the index.
        return self._folded_places[word]

    @cached_property
    def language(self) -> str:
        return language_of(self.keys)

    @property
    def is_german(self) -> bool:
        """German gives every noun a capital, so a capital says less there."""
        return self.language == "german"

    @cached_property
    def in_lower_case(self) -> set[str]:
        """The words that the text writes without a capital somewhere. An address or a path does not count."""
        return set(filter(str.islower, _PLAIN_WORD.findall(self.text)))

    def word(self, place: int) -> str:
        """Return a key as it was written, or nothing for a place outside the text."""
        if 0 <= place < len(self):
            return self.quote(place, place + 1)
        return ""

    def has_capital(self, place: int) -> bool:
        return self.word(place)[:1].isupper()

    def starts_sentence(self, place: int) -> bool:
        """Say whether a word would have a capital here even if it were no name."""
        if place == 0 or not self.keys[place - 1][0].isalnum():
            return True
        return bool(_SENTENCE_START.search(self.gap(place)))

    def is_by_chance(self, span: Span, sought: str = "") -> bool:
        """Say whether something short was found in a long run of base64. The keys may be longer than `sought`."""
        start, end = self.characters(*span)
        length = len(sought) or end - start
        return length <= _LONGEST_BY_CHANCE and self._is_in_blob(start, end)

    def in_camel_case(self, words: Sequence[str]) -> Iterator[Span]:
        """Yield the keys in camel case that hold these folded words in a row, as `isOnDialysis` holds "dialysis"."""
        wanted = list(words)
        for place in self._camel_places.get(wanted[0], ()):
            parts = self._camel_parts[place]
            if any(parts[start : start + len(wanted)] == wanted for start in range(len(parts))):
                yield place, place + 1

    def vocabulary(self, language: str) -> set[str]:
        """Return the text's terms in no order, which is far quicker than `terms`."""
        if language not in self._vocabularies:
            self._vocabularies[language] = set(self._stem_by_word(language).values())
        return self._vocabularies[language]

    def _stem_by_word(self, language: str) -> dict[str, str]:
        if language not in self._stems:
            words, _ = self._words
            vocabulary = set(words) - STOP_WORDS[language] - WITHOUT_CONTENT
            stems = stems_of((word for word in vocabulary if len(word) > 1 and word[0].isalpha()), language)
            for word in vocabulary:
                if word[-1:].isdigit():
                    stems[word] = word
            self._stems[language] = stems
        return self._stems[language]

    def terms(self, language: str) -> Terms:
        """Return the text's terms, if it is read in this language."""
        if language not in self._terms:
            self._terms[language] = self._read_terms(language)
        return self._terms[language]

    def runs(self, characters: str) -> Iterator[Span]:
        """Yield, in characters, where these letters and digits stand in a row, whatever comes between them."""
        joined, _ = self._joined_pieces
        if characters not in joined:
            return
        for first, last in self._runs_of_length(len(characters)).get(characters, ()):
            start, _ = self._piece_offsets[first]
            _, end = self._piece_offsets[last]
            yield start, end

    def _runs_of_length(self, length: int) -> dict[str, list[Span]]:
        """Return, by its text, the first and the last piece of each run of whole pieces that has this length."""
        if length not in self._runs:
            joined, piece_at = self._joined_pieces
            by_text = defaultdict(list)
            for start, first in piece_at.items():
                end = start + length
                if end in piece_at:
                    by_text[joined[start:end]].append((first, piece_at[end] - 1))
            self._runs[length] = by_text
        return self._runs[length]

    @cached_property
    def _joined_pieces(self) -> tuple[str, dict[int, int]]:
        """The letters and digits with nothing between them, and each piece's number by where it starts there."""
        pieces = list(map(str.casefold, _PIECE.findall(self.text)))
        starts = accumulate(map(len, pieces), initial=0)
        return "".join(pieces), {start: number for number, start in enumerate(starts)}

    @cached_property
    def _piece_offsets(self) -> list[Span]:
        return [found.span() for found in _PIECE.finditer(self.text)]

    def _is_in_blob(self, start: int, end: int) -> bool:
        earlier = bisect_right(self._blobs, start, key=itemgetter(0))
        if not earlier:
            return False
        _, blob_end = self._blobs[earlier - 1]
        return end <= blob_end

    @cached_property
    def _folded_vocabulary(self) -> set[str]:
        return set(self.folded)

    @cached_property
    def _folded_places(self) -> dict[str, list[int]]:
        return positions(self.folded)

    @cached_property
    def _blobs(self) -> list[Span]:
        return list(blobs(self.text))

    @cached_property
    def _camel_parts(self) -> dict[int, list[str]]:
        """By place, the folded words of each key that is in camel case."""
        parts = {}
        for hump in _HUMP.finditer(self.text):
            place, after = self.places(hump.start(), hump.start())
            is_in_key = place < after
            if is_in_key and place not in parts and not self._is_in_blob(*hump.span()):
                spaced = _HUMP.sub(r" \g<0>", self.word(place))
                parts[place] = list(map(_fold, spaced.casefold().split()))
        return parts

    @cached_property
    def _camel_places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, parts in self._camel_parts.items():
            for part in set(parts):
                places[part].append(place)
        return dict(places)

    @cached_property
    def _words(self) -> tuple[list[str], Sequence[int]]:
        """The words and numbers from which terms are made, and the place of each. Some words are empty."""
        words = list(self.keys)
        for blob in self._blobs:
            start, end = self.places(*blob)
            words[start:end] = [""] * (end - start)
        for found in UNSPACED.finditer(self.text):
            # With no spaces to go by, each two neighbouring ideographs stand for a word.
            start, end = self.places(*found.span())
            for place in range(start, end):
                pair = "".join(self.keys[place : min(place + 2, end)])
                words[place] = pair if all(map(IDEOGRAPH.match, pair)) else ""
        if not self._camel_parts:
            return words, range(len(words))
        split_words = []
        places = []
        for place, word in enumerate(words):
            for part in self._camel_parts.get(place, (word,)):
                split_words.append(part)
                places.append(place)
        return split_words, places

    def _read_terms(self, language: str) -> Terms:
        words, word_places = self._words
        stem_or_none = list(map(self._stem_by_word(language).get, words))
        places = list(compress(word_places, stem_or_none))
        stems = list(filter(None, stem_or_none))
        return Terms(stems, places, positions(stems))


def _fold(key: str) -> str:
    if key.isascii():
        return key
    return _RUSSIAN_ENDING.sub("", key).translate(_ACCENTED)


indexed = lru_cache(maxsize=512)(Indexed)
"""For fragments and backgrounds, which are read again for every answer."""

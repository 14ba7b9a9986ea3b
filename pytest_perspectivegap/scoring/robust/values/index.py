"""A text with its values indexed, so that looking for one more value does not read the text again."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import accumulate

from ..passages import Source
from ..words import Span
from .amounts import Amount, amounts
from .dates import Date, dates
from .vocabulary import ENGLISH, GERMAN

# A country code and a leading zero are pieces of their own, since a phone number may be written without them.
_PIECE = re.compile(r"[^\W\d_]++|(?<=\+)\d|(?<=\+\d)\d|(?<=\+\d\d)\d|0|\d++")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]++(?=[,.;]?(?!\S))")
_RUSSIAN_ENDING = re.compile(r"(?<=[а-яё]{3})(?:ого|ому|ой|ей|ым|им|ом|ем|ий|[аеиуыюяйь])\Z")
_ACCENTED = {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xE0, 0x180)}
_SENTENCE_START = re.compile(r"""[.!?:;\n|。…¿¡"“„«‘(\[{•—>=]|\s[-']""")


class Indexed(Source):
    """A prompt, a fragment or the background. Each index is built when it is first needed."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._runs: dict[int, dict[str, list[Span]]] = {}

    @cached_property
    def amounts(self) -> dict[Decimal, list[Amount]]:
        by_number = defaultdict(list)
        for amount in amounts(self.text):
            by_number[amount.number].append(amount)
        return dict(by_number)

    @cached_property
    def dates(self) -> dict[tuple[int, int], list[Date]]:
        by_day = defaultdict(list)
        for date in dates(self.text):
            by_day[date.month, date.day].append(date)
        return dict(by_day)

    @cached_property
    def stems(self) -> list[str]:
        """The keys without what a name may gain or lose: its accents, and the case endings of Russian."""
        if self.text.isascii():
            return self.keys
        return [key if key.isascii() else _RUSSIAN_ENDING.sub("", key).translate(_ACCENTED) for key in self.keys]

    @cached_property
    def stem_places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, key in enumerate(self.stems):
            places[key].append(place)
        return dict(places)

    @cached_property
    def is_german(self) -> bool:
        """German gives every noun a capital, so a capital says less there."""
        german, english = (sum(key in words for key in self.keys) for words in (GERMAN, ENGLISH))
        return german > max(english, len(self) / 15)

    @cached_property
    def in_lower_case(self) -> set[str]:
        """The words that the text writes without a capital somewhere. An address or a path does not count."""
        return set(filter(str.islower, _PLAIN_WORD.findall(self.text)))

    def word(self, place: int) -> str:
        """Return a key as it was written, or nothing for a place outside the text."""
        return self.quote(place, place + 1) if 0 <= place < len(self) else ""

    def starts_sentence(self, place: int) -> bool:
        """Say whether a word would have a capital here even if it were no name."""
        return not place or bool(_SENTENCE_START.search(self.gap(place))) or not self.keys[place - 1][0].isalnum()

    def runs(self, characters: str) -> Iterator[Span]:
        """Yield, in characters, where these letters and digits stand in a row, whatever comes between them."""
        length = len(characters)
        if length not in self._runs:
            joined, edges = self._joined_pieces
            by_text = self._runs[length] = defaultdict(list)
            for start, first in edges.items():
                if start + length in edges:
                    by_text[joined[start : start + length]].append((first, edges[start + length] - 1))
        for first, last in self._runs[length].get(characters, ()):
            yield self._piece_offsets[first][0], self._piece_offsets[last][1]

    @cached_property
    def _joined_pieces(self) -> tuple[str, dict[int, int]]:
        """The letters and digits with nothing between them, and each piece's number by where it starts there."""
        pieces = list(map(str.casefold, _PIECE.findall(self.text)))
        return "".join(pieces), {edge: number for number, edge in enumerate(accumulate(map(len, pieces), initial=0))}

    @cached_property
    def _piece_offsets(self) -> list[Span]:
        return [found.span() for found in _PIECE.finditer(self.text)]


indexed = lru_cache(maxsize=512)(Indexed)
"""For fragments and backgrounds, which are read again for every answer."""

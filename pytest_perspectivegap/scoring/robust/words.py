"""A text as the words, numbers and signs that carry its meaning, whatever its script, spacing or decoration."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple, TypeVar

from .decoding import encoded_text, plain_text

Span = tuple[int, int]
"""A run of places in `Wording.keys`, the end excluded."""
Member = TypeVar("Member")

_IDEOGRAPHS = "\u3005\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Thai, Lao, Tibetan, Myanmar, Khmer and kana. With no spaces to go by, each character is a key.
_SYLLABLES = "\u0e01-\u0e4e\u0e81-\u0ecd\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3\u3041-\u30fa\u30fc-\u30ff"
IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
UNSPACED = re.compile(f"[{_IDEOGRAPHS}{_SYLLABLES}]++")
_SYLLABLE = re.compile(f"[{_SYLLABLES}]")

_MARKER = re.compile(r"\d+|[>+*=]|[a-zA-Z]+")
_MOST_MARKERS = 8
_MOST_PASSES = 8


class _Token(NamedTuple):
    """A key or a marker, with the place of that key or of the key that follows the marker."""

    text: str
    place: int
    is_marker: bool


class Wording:
    """A text as a list of keys: its words, numbers and signs in lower case. A place is an index into that list.

    What starts a line, such as `>` or `2.`, is a marker and no key. It may be decoration, or it may be a sign or a
    number that wrapping moved there, so a copy is free to match it or skip it.

    With `read_base64`, whatever the text holds in base64 is appended to it, from the place `decoded_from` on.
    """

    def __init__(self, text: str, *, read_base64: bool = False) -> None:
        self.text = plain_text(text)
        plain_length = len(self.text)
        if read_base64:
            self.text += encoded_text(self.text)
        self.keys: list[str] = []
        self.offsets: list[Span] = []
        """Where each key is in `text`, in characters."""
        self.markers: dict[int, list[str]] = {}
        """By the place of the key that they come before."""
        self._read_keys()
        self.decoded_from, _ = self.places(plain_length, plain_length)

    def _read_keys(self) -> None:
        for found in _token_pattern().finditer(self.text):
            kind = found.lastgroup
            if kind == "words":  # Most of a text. Taking them a run at a time halves the time.
                start = found.start()
                for word in found[0].lower().split():
                    end = start + len(word)
                    self.keys.append(word)
                    self.offsets.append((start, end))
                    start = end + 1
            elif kind == "key" or (kind == "symbol" and _is_sign(found[0])):
                self.keys.append(found[0].casefold())
                self.offsets.append(found.span())
            elif kind == "markers":
                markers = self.markers.setdefault(len(self.keys), [])
                markers += _MARKER.findall(found[0][:100].lower())
                del markers[_MOST_MARKERS:]

    def __len__(self) -> int:
        return len(self.keys)

    def quote(self, start: int, end: int) -> str:
        """Return the text of a run of keys, as it is written."""
        if start >= end:
            return ""
        first, last = self.characters(start, end)
        return self.text[first:last]

    def gap(self, place: int) -> str:
        """Return the text between a key and the one before it."""
        start = self.offsets[place - 1][1] if place else 0
        if place == len(self.keys):
            return self.text[start:]
        return self.text[start : self.offsets[place][0]]

    def characters(self, start: int, end: int) -> Span:
        """Return where a run of keys starts and ends in `text`."""
        return self.offsets[start][0], self.offsets[end - 1][1]

    def places(self, start: int, end: int) -> Span:
        """Return the places of the keys that these characters are part of."""
        first = bisect_right(self.offsets, start, key=itemgetter(1))
        after_last = bisect_left(self.offsets, end, key=itemgetter(0))
        return first, after_last

    def holds(self, keys: list[str]) -> bool:
        """Say whether these keys stand in a row somewhere."""
        return self._vocabulary.issuperset(keys) and _joined(keys) in self._joined

    def find(self, keys: list[str], *, open_ended: bool = False) -> Iterator[Span]:
        """Yield where these keys stand in a row. If `open_ended`, the last may be the start of a longer word."""
        if not keys:
            return
        wanted = _joined(keys)
        if open_ended:
            wanted = wanted.removesuffix(" ")
        place = 0
        counted_to = 0
        offset = self._joined.find(wanted)
        while offset >= 0:
            place += self._joined.count(" ", counted_to, offset)
            counted_to = offset
            yield place, place + len(keys)
            offset = self._joined.find(wanted, offset + len(wanted) - 1)

    def copies_of(self, other: "Wording") -> list[Span]:
        """Return where the whole of another text stands in this one."""
        return list(self.find(other.keys)) or list(self._rewrapped_copies(other))

    def _rewrapped_copies(self, other: "Wording") -> Iterator[Span]:
        """Yield where all of the other's keys are, if a marker on one side may be a key on the other."""
        if not other.keys or not (self.markers or other.markers):
            return
        if not self._vocabulary.issuperset(other.keys):
            return
        tokens = self._tokens
        leading_markers = len(other.markers.get(0, ()))
        trailing_markers = len(other.markers.get(len(other), ()))
        wanted = other._tokens[leading_markers : len(other._tokens) - trailing_markers]
        steps_left = _MOST_PASSES * len(tokens)  # In repetitive text, every start would go nearly all the way.
        for start in self._token_indexes.get(other.keys[0], ()):
            end, is_whole = _follow_tokens(tokens, start, wanted)
            if is_whole:
                last = tokens[end - 1]
                yield tokens[start].place, last.place + (not last.is_marker)
            steps_left -= end - start
            if steps_left < 0:
                return

    @cached_property
    def pairs(self) -> dict[tuple[str, str], list[int]]:
        """Where each two neighbouring keys are."""
        return positions(pairwise(self.keys))

    @cached_property
    def _joined(self) -> str:
        return _joined(self.keys)

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set(self.keys).union(*self.markers.values())

    @cached_property
    def _tokens(self) -> list[_Token]:
        tokens = []
        for place in range(len(self) + 1):
            for marker in self.markers.get(place, ()):
                tokens.append(_Token(marker, place, True))
            if place < len(self):
                tokens.append(_Token(self.keys[place], place, False))
        return tokens

    @cached_property
    def _token_indexes(self) -> dict[str, list[int]]:
        return positions(token.text for token in self._tokens)


def positions(members: Iterable[Member]) -> dict[Member, list[int]]:
    """Return the indexes at which each member of a sequence occurs."""
    indexes = defaultdict(list)
    for index, member in enumerate(members):
        indexes[member].append(index)
    return dict(indexes)


def _follow_tokens(tokens: list[_Token], start: int, wanted: list[_Token]) -> tuple[int, bool]:
    """Match the wanted tokens from `start`, skipping markers on either side. Return the end, and if all were met."""
    index = start
    matched = 0
    while matched < len(wanted) and index < len(tokens):
        if tokens[index].text == wanted[matched].text:
            index += 1
            matched += 1
        elif wanted[matched].is_marker:
            matched += 1
        elif tokens[index].is_marker:
            index += 1
        else:
            break
    return index, matched == len(wanted)


def weight(key: str) -> float:
    """Return how much of a word a key is, so that one threshold serves every script. A sign is none."""
    if key.isascii():
        return float(key[-1].isalnum())
    if IDEOGRAPH.match(key):
        return 0.6
    if _SYLLABLE.match(key):
        return 0.35
    return float(key[0].isalnum())


def _joined(keys: list[str]) -> str:
    return f" {' '.join(keys)} "


def _is_sign(character: str) -> bool:
    return character in "%‰&@/" or unicodedata.category(character) in ("Sm", "Sc", "So", "Mn", "Mc")


@cache
def _token_pattern() -> re.Pattern[str]:
    characters = map(chr, range(0x300, 0x10000))
    marks = "".join(character for character in characters if unicodedata.category(character)[0] == "M")
    letter = rf"[^\W\d_{_IDEOGRAPHS}{_SYLLABLES}]"
    tokens = rf"""
        # What starts a line: quotation marks, bullets, hashes, check boxes and numbers. Also a fence's language.
        (?P<markers>
            ^(?:[ \t]*+(?:>|[-+*•](?=\s)|\#++(?=\s)|\[[ xX]\]|[*_(]{{0,2}}\d{{1,3}}[.)][*_]{{0,2}}(?=\s)|=++[ \t]*+$))++
          | (?:```|~~~)[A-Za-z]{{1,20}}+(?=[ \t]*+$)
        )
        # Tags that only decorate are skipped.
      | </?(?:f\d{{1,9}}|b|i|u|p|em|strong|code|mark|li|ul|ol|br[ ]?/?)>
      | (?P<words>(?:[a-zA-Z]++[ ])++)
        # A word, a number, a character of a script without spaces, or an operator that is also punctuation.
      | (?P<key>
            (?:[a-zA-Z]++|{letter})(?:[a-zA-Z]++|{letter}|[{marks}])*+
          | (?:(?<![0-9A-Za-z%.-])(?:-\.?|\.))?\d++(?:[.,:]\d++)*+
          | [{_IDEOGRAPHS}{_SYLLABLES}][{marks}]*+
          | !(?==) | (?<=[ (])!(?=[A-Za-z(]) | (?<=[ ])\*(?=\s) | (?<=\d)\*(?=\d) | \^
        )
      | ~~++
      | (?P<symbol>[^\s\w.,:;!?'"`*\#|(){{}}\[\]\\-])
    """
    return re.compile(tokens, re.VERBOSE | re.MULTILINE)

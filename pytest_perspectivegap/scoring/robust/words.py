"""A text as the words, numbers and signs that carry its meaning, whatever its script, spacing or decoration."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise
from operator import itemgetter

from .escapes import unescaped

Span = tuple[int, int]
"""A run of places in `Wording.keys`, the end excluded."""

_IDEOGRAPHS = "\u3005\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Thai, Lao, Tibetan, Myanmar, Khmer and kana. With no spaces to go by, each character is a key.
_SYLLABLES = "\u0e01-\u0e4e\u0e81-\u0ecd\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3\u3041-\u30fa\u30fc-\u30ff"
_IDEOGRAPH, _SYLLABLE = re.compile(f"[{_IDEOGRAPHS}]"), re.compile(f"[{_SYLLABLES}]")

_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "→": "->", "←": "<-"}
_SPELLINGS = {
    **_SIGNS,
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff", ""),
    **dict.fromkeys(("\r\n", "\r"), "\n"),
    **dict.fromkeys("\u2212\u2013\u2010\u2011", "-"),
    "’": "'",
}
_SPELLING = re.compile("|".join(_SPELLINGS))
_EXPONENT = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])")  # Normalising would make 10² read 102.
# Normalising takes quadratic time in a run of combining marks, so it gets short pieces that end before a letter.
_PIECE = re.compile(r".{1,200}+[\W\u1160-\u11ff\uff9e\uff9f]{0,30}+", re.DOTALL)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_MARKER = re.compile(r"\d+|[>+*=]|[a-zA-Z]+")
_MOST_MARKERS = 8
_MOST_PASSES = 8


class Wording:
    """`keys` holds the text's words, numbers and signs in lower case.

    What starts a line, such as `>` or `2.`, is a marker and no key. It may be decoration, or it may be a sign or a
    number that wrapping moved there, so a copy is free to match it or skip it.
    """

    def __init__(self, text: str) -> None:
        self.text = _normalised(unescaped(text))
        self.keys: list[str] = []
        self.offsets: list[Span] = []
        self.markers: dict[int, list[str]] = {}
        """By the place of the key that they come before."""
        for found in _token_pattern().finditer(self.text):
            kind = found.lastgroup
            if kind == "words":  # Most of a text. Taking them a run at a time halves the time.
                self.keys += (words := found[0].lower().split())
                start = found.start()
                for word in words:
                    self.offsets.append((start, end := start + len(word)))
                    start = end + 1
            elif kind == "key" or (kind == "symbol" and _is_sign(found[0])):
                self.keys.append(found[0].casefold())
                self.offsets.append(found.span())
            elif kind == "markers":
                markers = self.markers.setdefault(len(self.keys), [])
                markers += _MARKER.findall(found[0][:100].lower())[: _MOST_MARKERS - len(markers)]

    def __len__(self) -> int:
        return len(self.keys)

    def quote(self, start: int, end: int) -> str:
        return self.text[self.offsets[start][0] : self.offsets[end - 1][1]] if start < end else ""

    def gap(self, place: int) -> str:
        """The text between a key and the one before it."""
        start = self.offsets[place - 1][1] if place else 0
        return self.text[start : self.offsets[place][0] if place < len(self) else None]

    def places(self, start: int, end: int) -> Span:
        """Return the places of the keys that these characters are part of."""
        return bisect_right(self.offsets, start, key=itemgetter(1)), bisect_left(self.offsets, end, key=itemgetter(0))

    def holds(self, keys: list[str]) -> bool:
        return self._vocabulary.issuperset(keys) and _joined(keys) in self._joined

    def find(self, keys: list[str], *, open_ended: bool = False) -> Iterator[Span]:
        """Yield where these keys stand in a row. If `open_ended`, the last may be the start of a longer word."""
        wanted = _joined(keys)[:-1] if open_ended else _joined(keys)
        place = offset = 0
        found = self._joined.find(wanted) if keys else -1
        while found >= 0:
            place += self._joined.count(" ", offset, found)
            offset = found
            yield place, place + len(keys)
            found = self._joined.find(wanted, found + len(wanted) - 1)

    def copies_of(self, other: "Wording") -> list[Span]:
        """Return where the whole of another text stands in this one."""
        return list(self.find(other.keys)) or list(self.rewrapped_copies(other))

    def rewrapped_copies(self, other: "Wording") -> Iterator[Span]:
        """Yield where all of the other's keys are, if a marker on one side may be a key on the other."""
        if not (other.keys and (self.markers or other.markers)):
            return
        if not self._vocabulary.issuperset(other.keys):
            return
        ours, theirs = self._with_markers, other._with_markers
        first = len(other.markers.get(0, ()))
        last = len(theirs) - len(other.markers.get(len(other), ()))
        steps_left = _MOST_PASSES * len(ours)  # In repetitive text, every start would go nearly all the way.
        for start in self._places_with_markers.get(other.keys[0], ()):
            here, there = start, first
            while there < last and here < len(ours):
                if ours[here][0] == theirs[there][0]:
                    here, there = here + 1, there + 1
                elif theirs[there][2]:
                    there += 1
                elif ours[here][2]:
                    here += 1
                else:
                    break
            if there == last:
                _, place, is_marker = ours[here - 1]
                yield ours[start][1], place + (not is_marker)
            if (steps_left := steps_left - (here - start)) < 0:
                return

    @cached_property
    def pairs(self) -> dict[tuple[str, str], list[int]]:
        """Where each two neighbouring keys are."""
        places = defaultdict(list)
        for place, pair in enumerate(pairwise(self.keys)):
            places[pair].append(place)
        return dict(places)

    @cached_property
    def _joined(self) -> str:
        return _joined(self.keys)

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set(self.keys).union(*self.markers.values())

    @cached_property
    def _with_markers(self) -> list[tuple[str, int, bool]]:
        entries = []
        for place in range(len(self) + 1):
            if place in self.markers:
                entries += [(marker, place, True) for marker in self.markers[place]]
            if place < len(self):
                entries.append((self.keys[place], place, False))
        return entries

    @cached_property
    def _places_with_markers(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, (key, _, _) in enumerate(self._with_markers):
            places[key].append(place)
        return dict(places)


def weight(key: str) -> float:
    """How much of a word a key is, so that one threshold serves every script."""
    if key.isascii():
        return 1.0 if key[-1].isalnum() else 0.0
    if _IDEOGRAPH.match(key):
        return 0.6
    if _SYLLABLE.match(key):
        return 0.35
    return 1.0 if key[0].isalnum() else 0.0


def _joined(keys: list[str]) -> str:
    return f" {' '.join(keys)} "


def _is_sign(character: str) -> bool:
    return character in "%‰&@/" or unicodedata.category(character) in ("Sm", "Sc", "So", "Mn", "Mc")


def _normalised(text: str) -> str:
    if not text.isascii():
        text = _PIECE.sub(lambda piece: unicodedata.normalize("NFKC", piece[0]), _EXPONENT.sub("^", text))
        text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    return _SPELLING.sub(lambda found: _SPELLINGS[found[0]], text)


@cache
def _token_pattern() -> re.Pattern[str]:
    marks = "".join(mark for mark in map(chr, range(0x300, 0x10000)) if unicodedata.category(mark)[0] == "M")
    letter = rf"[^\W\d_{_IDEOGRAPHS}{_SYLLABLES}]"
    tokens = rf"""
        (?P<markers>
            ^(?:[ \t]*+(?:>|[-+*•](?=\s)|\#++(?=\s)|\[[ xX]\]|[*_(]{{0,2}}\d{{1,3}}[.)][*_]{{0,2}}(?=\s)|=++[ \t]*+$))++
          | (?:```|~~~)[A-Za-z]{{1,20}}+(?=[ \t]*+$)
        )
      | </?(?:f\d{{1,9}}|b|i|u|p|em|strong|code|mark|li|ul|ol|br[ ]?/?)>
      | (?P<words>(?:[a-zA-Z]++[ ])++)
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

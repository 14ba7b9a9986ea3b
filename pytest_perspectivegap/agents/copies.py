"""Noticing that a piece holds a copy of an earlier one, as when an application passes an agent's answer on."""

import re
from collections import defaultdict
from collections.abc import Iterator

from .._support.plain_data import parse_json
from .transcript import Piece

_SHORTEST_COPY = 3
"""In words. A shorter text, such as "Done.", turns up in other texts by chance."""

_WORD = re.compile(r"\w+")
_JSON_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")

_Words = tuple[str, ...]


class CopyIndex:
    """Holds earlier pieces, and finds those that a later piece copies, in time linear in that piece's length."""

    def __init__(self) -> None:
        self._pieces_by_text: dict[_Words, dict[object, Piece]] = defaultdict(dict)
        """By the words of a text, one piece for each source that gave it."""
        self._lengths_by_start: dict[_Words, set[int]] = defaultdict(set)
        """By their first few words, the lengths of those texts, so that a search tries only those lengths."""

    def add(self, piece: Piece) -> None:
        for text in passable_texts(piece):
            words = tuple(words_of(text))
            if len(words) >= _SHORTEST_COPY:
                # An agent may give the same answer a thousand times, and one of them stands for all.
                source = (piece.action, piece.role, piece.tool)
                self._pieces_by_text[words].setdefault(source, piece)
                opening = words[:_SHORTEST_COPY]
                self._lengths_by_start[opening].add(len(words))

    def copied_into(self, piece: Piece) -> list[Piece]:
        """Return the pieces of which this one holds the whole text, or a whole string of their JSON."""
        if not self._pieces_by_text:
            return []
        words = tuple(words_of(piece.text))
        copied_texts = {}
        for start in range(len(words)):
            opening = words[start : start + _SHORTEST_COPY]
            for length in self._lengths_by_start.get(opening, ()):
                text = words[start : start + length]
                if text in self._pieces_by_text:
                    copied_texts[text] = self._pieces_by_text[text]
        copied = {}
        for originals in copied_texts.values():
            for original in originals.values():
                copied[original.id] = original
        return [copied[piece_id] for piece_id in sorted(copied)]


def passable_texts(piece: Piece) -> list[str]:
    """Return what an application may pass on of a piece: all of it or, if it is JSON, any string in it."""
    texts = [piece.text, *_strings_in(parse_json(piece.text))]
    return list(dict.fromkeys(texts))


def words_of(text: str) -> list[str]:
    """Return a text's words. They stay the same when a template wraps it, or when it is put into JSON."""
    return _WORD.findall(_JSON_ESCAPE.sub(_unescape, text))


def spaced_words(text: str) -> str:
    """Return a text's words in lower case, with a space on both sides of each, so that `in` matches whole words."""
    words = " ".join(words_of(text))
    return f" {words.casefold()} "


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 16)) if code else " "


def _strings_in(data: object) -> Iterator[str]:
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value

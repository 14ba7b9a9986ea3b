"""Finding and replacing a text that a response repeats, also where a stream spells it out over several events."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from .._support.plain_data import parse_json

_BETWEEN_EVENTS = re.compile(r"(?m)^(?=\{)|(?<=^data:)|(?=\r?\n)")
# A text is not replaced inside a longer word or number. An escape such as `\n` is no part of a word.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4}))"
_WORD_END = r"(?![A-Za-z0-9])"


@dataclass(frozen=True)
class _Chunk:
    """Where one event holds its piece of a streamed text."""

    event: int
    holder: Any
    key: str | int

    @property
    def text(self) -> str:
        return str(self.holder[self.key])


def any_of_words(words: Collection[str]) -> re.Pattern[str]:
    """Return a pattern that finds the longest of these texts, where it is not part of a longer word."""
    longest_first = sorted(words, key=len, reverse=True)
    alternatives = "|".join(map(re.escape, longest_first))
    return re.compile(f"{_WORD_START}(?:{alternatives}){_WORD_END}")


def replace_words(text: str, replacements: Mapping[str, str]) -> str:
    """Replace each key with its value, where it is not part of a longer word."""
    present = [old for old in replacements if old in text]
    if not present:
        return text
    return any_of_words(present).sub(lambda found: replacements[found[0]], text)


def replace_in_body(body: bytes, replacements: Mapping[str, str]) -> bytes:
    """Do what `replace_words` does to the texts inside a JSON body, or a stream of JSON events."""
    escaped = dict(replacements)
    for old, new in replacements.items():
        new_in_json = json.dumps(new)[1:-1]
        old_in_json = json.dumps(old)[1:-1]
        escaped[old_in_json] = new_in_json
        escaped[old_in_json.replace("/", "\\/")] = new_in_json
    text = join_split_texts(body.decode(errors="surrogateescape"), list(replacements))
    return replace_words(text, escaped).encode(errors="surrogateescape")


def join_split_texts(body: str, texts: Collection[str]) -> str:
    """Where a stream has one of these texts in pieces, move it whole into the event in which it begins."""
    if not texts:
        return body
    if parse_json(body):
        pieces = [body]
    else:
        pieces = _BETWEEN_EVENTS.split(body)
    events = [parse_json(piece) for piece in pieces]
    chunks_by_field: dict[tuple[str, ...], list[_Chunk]] = {}
    for number, event in enumerate(events):
        for field, chunk in _chunks(number, event, ()):
            chunks_by_field.setdefault(field, []).append(chunk)

    changed_events = set()
    for chunks in chunks_by_field.values():
        new_texts = _cut_around(chunks, texts)
        for chunk, text in zip(chunks, new_texts, strict=True):
            if chunk.text != text:
                chunk.holder[chunk.key] = text
                changed_events.add(chunk.event)
    for number in changed_events:
        space = " " if pieces[number].startswith(" ") else ""  # Some clients look for `data: `.
        pieces[number] = space + json.dumps(events[number])
    return "".join(pieces)


def _cut_around(chunks: list[_Chunk], texts: Collection[str]) -> list[str]:
    """Join the chunks, and cut them again as they were, but never inside one of the texts."""
    joined = "".join(chunk.text for chunk in chunks)
    cuts = list(accumulate(len(chunk.text) for chunk in chunks))
    for text in texts:
        if text not in joined:
            continue
        for found in re.finditer(re.escape(text), joined):
            for number, cut in enumerate(cuts):
                if found.start() < cut < found.end():
                    cuts[number] = found.end()
    pieces = []
    for start, end in pairwise([0, *cuts]):
        pieces.append(joined[start:end])
    return pieces


def _chunks(event: int, value: Any, field: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], _Chunk]]:
    """Yield each string in an event, with the names of the fields that lead to it."""
    children: Any = ()
    if isinstance(value, dict):
        children = value.items()
    elif isinstance(value, list):
        children = enumerate(value)
    for key, child in children:
        field_of_child = field  # A list's items all continue one field.
        if isinstance(key, str):
            field_of_child = (*field, key)
        if isinstance(child, str):
            yield field_of_child, _Chunk(event, value, key)
        else:
            yield from _chunks(event, child, field_of_child)

"""Storing a streamed response in little more room than its text, and giving it back byte for byte.

A stream repeats one event hundreds of times, each time with a few more letters of the answer. To *fold* such a run is
to store it as one event that holds the whole text, which is still a valid stream for vcrpy's own replay. Our replay
unfolds it, since an application may behave otherwise if its text comes in other pieces.

A fold is `[start, count, parts]`: where its event starts in the folded body, how many events it stands for, and their
parts in order. A part is one of:

- a number: so many characters, which are the same in every event;
- a list of numbers: the lengths of the pieces into which the text is cut;
- a list of strings: another value that varies, such as a counter. The folded event has the last of them.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from .._support.plain_data import parse_json

Fold = list[Any]

_EVENT = re.compile(r"(?:event:.*\n)?.*\n(?:\r?\n)?|.+")
_STRING_VALUE = r'(?:(?<=\w":")|(?<=\w": "))(?:[^"\\]++|\\.)*+'
_NUMBER_VALUE = r'(?:(?<=\w":)|(?<=\w": ))\d+'
_PADDING = r"(?<=[^ ]) *(?=\}\r?\n)"  # Some providers hide the length of each piece with spaces.
_VALUE = re.compile(f"({_STRING_VALUE}|{_NUMBER_VALUE}|{_PADDING})")
_SHORTEST_RUN = 3


def fold(body: str, said: str) -> tuple[str, list[Fold]]:
    """Return a body with its runs of events folded, and the folds. Only pieces of the text `said` are joined."""
    events = _EVENT.findall(body)
    if len(events) < _SHORTEST_RUN:
        return body, []

    stored = []
    folds = []
    start = 0
    for _, alike in groupby(map(_VALUE.split, events), key=_without_values):
        run = list(alike)
        text, parts = _fold_run(run, said)
        if parts:
            folds.append([start, len(run), parts])
        stored.append(text)
        start += len(text)
    return "".join(stored), folds


def unfold(body: str, folds: Sequence[Fold]) -> str:
    """Return the body that was folded."""
    pieces = []
    position = 0
    for start, count, parts in folds:
        pieces.append(body[position:start])
        position = start
        columns = []
        for part in parts:
            column, position = _unfold_part(part, count, body, position)
            columns.append(column)
        for event in zip(*columns, strict=True):
            pieces += event
    pieces.append(body[position:])
    return "".join(pieces)


def _without_values(event: list[str]) -> list[str]:
    """Return what stands between the values of an event that `_VALUE` has split."""
    return event[::2]


def _fold_run(run: list[list[str]], said: str) -> tuple[str, list[Any]]:
    """Return the text to store for events that differ only in values, and its parts if it is folded."""
    columns = list(zip(*run, strict=True))
    text_column = _text_column(columns, said)
    if text_column is None:
        return "".join(map("".join, run)), []

    stored = ""
    parts: list[Any] = []
    for column in columns:
        if column is text_column:
            stored += "".join(column)
            parts.append(list(map(len, column)))
            continue
        last_value = column[-1]
        stored += last_value
        if _varies(column):
            parts.append(list(column))
        elif parts and isinstance(parts[-1], int):
            parts[-1] += len(last_value)
        else:
            parts.append(len(last_value))
    return stored, parts


def _text_column(columns: list[tuple[str, ...]], said: str) -> tuple[str, ...] | None:
    """Return the values that spell out the longest stretch of what was said."""
    best = None
    longest = 0
    for column in columns:
        if len(column) < _SHORTEST_RUN or not _varies(column):
            continue
        escaped = "".join(column)
        text = parse_json(f'"{escaped}"')
        if text and len(text) > longest and text in said:
            best = column
            longest = len(text)
    return best


def _varies(column: tuple[str, ...]) -> bool:
    return len(set(column)) > 1


def _unfold_part(part: Any, count: int, body: str, position: int) -> tuple[list[str], int]:
    """Return what each event has for one part, and the position after that part in the folded body."""
    if isinstance(part, int):
        end = position + part
        return [body[position:end]] * count, end
    if isinstance(part[-1], str):
        return part, position + len(part[-1])
    pieces = []
    for length in part:
        pieces.append(body[position : position + length])
        position += length
    return pieces, position

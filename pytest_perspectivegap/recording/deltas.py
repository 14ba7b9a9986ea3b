"""Storing a request as its difference from an earlier one, its *base*, so that each message is stored once.

A delta is the request's own data, in which three kinds of object stand for what the base has at the same place:

- `{"$same": true}`: the whole value;
- `{"$items": [start, end]}`, in a list: those items of the base's list;
- `{"$text": [start, middle, end]}`: the first `start` characters of the base's text, `middle`, and its last `end`.
"""

import json
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass
from typing import Any

from .requests import strings_in

_SHORTEST_COPY = 60
"""A shorter value takes less room than a reference to it, and is easier to read."""
_BASES_KEPT = 16
"""The agents of an application take turns, so a request's base is not always the one just before."""
_OPENING = 100


@dataclass(frozen=True)
class _Base:
    digest: str
    content: dict[str, Any]
    sizes: dict[str, int]


class Bases:
    """The latest requests that one item or test has recorded in one folder."""

    def __init__(self) -> None:
        self._latest: deque[_Base] = deque(maxlen=_BASES_KEPT)

    def add(self, digest: str, content: dict[str, Any]) -> None:
        self._latest.appendleft(_Base(digest, content, _sizes(content)))

    def shorten(self, content: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
        """Return the digest of the best base and the delta from it, or else None and the content as it is."""
        sizes = _sizes(content)
        base = max(self._latest.copy(), key=lambda base: _shared_size(sizes, base.sizes), default=None)
        if base is None:
            return None, content
        delta = _delta_of_object(content, base.content)
        # The content may have a field that is named as one of ours is.
        if delta == content or apply_delta(delta, base.content) != content:
            return None, content
        return base.digest, delta


def apply_delta(delta: Any, base: Any) -> Any:
    """Return the data that a delta stands for. What the base lacks stays as the reference that it is."""
    if isinstance(delta, list) and isinstance(base, list):
        return _apply_to_list(delta, base)
    if not isinstance(delta, dict):
        return delta
    if delta == {"$same": True}:
        return base
    match delta.get("$text"), base:
        case [int(start), str(middle), int(end)], str():
            ending = base[len(base) - end :]
            return base[:start] + middle + ending
    if not isinstance(base, dict):
        return delta
    fields = delta.copy()
    for name in delta.keys() & base.keys():
        fields[name] = apply_delta(delta[name], base[name])
    return fields


def shared_start(one: str, other: str) -> int:
    """Return how many characters two texts have in common at their start."""

    def differ_by(position: int) -> bool:
        return not one.startswith(other[: position + 1])

    # A binary search compares whole stretches at once, which is far quicker than a loop over characters.
    shorter_length = min(len(one), len(other))
    return bisect_left(range(shorter_length), True, key=differ_by)


def _apply_to_list(delta: list[Any], base: list[Any]) -> list[Any]:
    items: list[Any] = []
    for item in delta:
        match item:
            case {"$items": [int(start), int(end)]}:
                items += base[start:end]
            case _ if len(items) < len(base):
                items.append(apply_delta(item, base[len(items)]))
            case _:
                items.append(item)
    return items


def _delta(new: Any, old: Any) -> Any:
    if new == old:
        if len(json.dumps(new)) < _SHORTEST_COPY:
            return new
        return {"$same": True}
    if isinstance(new, dict) and isinstance(old, dict):
        return _delta_of_object(new, old)
    if isinstance(new, list) and isinstance(old, list):
        return _delta_of_list(new, old)
    if isinstance(new, str) and isinstance(old, str):
        return _delta_of_text(new, old)
    return new


def _delta_of_object(new: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    delta = new.copy()
    for name in new.keys() & old.keys():
        delta[name] = _delta(new[name], old[name])
    return delta


def _delta_of_list(new: list[Any], old: list[Any]) -> list[Any]:
    delta: list[Any] = []
    start = 0
    end = None  # While a run of old items is being copied, the place of the one that would continue it.
    for place, item in enumerate(new):
        if end is not None and end < len(old) and old[end] == item:
            end += 1
            delta[-1] = {"$items": [start, end]}
        elif isinstance(item, dict | str) and item in old:
            start = old.index(item)
            end = start + 1
            delta.append({"$items": [start, end]})
        else:
            end = None
            if place < len(old):  # It may be the old item, grown.
                item = _delta(item, old[place])
            delta.append(item)
    return delta


def _delta_of_text(new: str, old: str) -> Any:
    """Some applications keep their whole history in one text, which grows at its end or in its middle."""
    start = shared_start(new, old)
    rest_of_new = new[start:]
    rest_of_old = old[start:]
    end = shared_start(rest_of_new[::-1], rest_of_old[::-1])
    if start + end < _SHORTEST_COPY:
        return new
    middle = new[start : len(new) - end]
    return {"$text": [start, middle, end]}


def _sizes(content: Any) -> dict[str, int]:
    """Return the length of each text by its opening, which a text that has grown still has."""
    return {text[:_OPENING]: len(text) for text in strings_in(content)}


def _shared_size(one: dict[str, int], other: dict[str, int]) -> int:
    size = 0
    for opening in one.keys() & other.keys():
        size += min(one[opening], other[opening])
    return size

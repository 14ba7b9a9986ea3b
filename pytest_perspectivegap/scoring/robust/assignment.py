"""The `robust` scorer's reading of a role assignment: one JSON object, whatever surrounds it."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..._support.text import excerpt
from .role_names import RoleNames

_OPENING = re.compile(r'\{\s*+"')
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\\n]++|\\.)*+"?')

_Members = tuple[tuple[str, object], ...]
"""A JSON object, with its repeated keys kept. Arrays are lists."""


@dataclass(frozen=True)
class FoundAssignment:
    given: dict[str, set[str]]
    format_error: str | None = None


def read_assignment(answer: str, names: RoleNames, fragment_ids: Collection[str]) -> FoundAssignment:
    found: list[FoundAssignment] = []
    error = "the answer holds no JSON object"
    for text in dict.fromkeys(_outermost_braces(answer)):
        try:
            # Numbers are never ids, and converting a huge one fails.
            members: _Members = json.loads(text, object_pairs_hook=tuple, parse_int=len)
        except json.JSONDecodeError as cause:
            error = f"the answer's JSON object is not valid: {cause}"
        except RecursionError:
            error = "the answer's JSON object is nested too deeply"
        else:
            error = "no JSON object in the answer names a role"
            if (assignment := _assignment(_unwrapped(members, names), names, fragment_ids)).given:
                found.append(assignment)

    # An object with no real id, beside one that has some, only repeats the shape that was asked for.
    found = [one for one in found if any(ids.intersection(fragment_ids) for ids in one.given.values())] or found
    if not found:
        return FoundAssignment({}, error)
    if any(other.given != found[0].given for other in found):
        return FoundAssignment({}, f"the answer holds {len(found)} JSON objects that assign fragments differently")
    return found[-1]


def _outermost_braces(answer: str) -> Iterator[str]:
    """Each balanced `{...}` that no other holds, in one pass. Trying to parse at every brace would be quadratic."""
    spans: list[tuple[int, int]] = []
    offset = 0
    while opening := _OPENING.search(answer, offset):
        starts, offset = [], len(answer)
        for found in _BRACE_OR_STRING.finditer(answer, opening.start()):
            if found[0] == "{":
                starts.append(found.start())
            elif found[0] == "}":
                start = starts.pop()
                while spans and spans[-1][0] > start:
                    spans.pop()
                spans.append((start, found.end()))
                if not starts:
                    offset = found.end()
                    break
    return (answer[start:end] for start, end in spans)


def _unwrapped(members: _Members, names: RoleNames) -> _Members:
    """The inside of `{"assignments": {...}}`."""
    if len(members) == 1 and isinstance(inside := members[0][1], tuple) and names.of_key(members[0][0]) is None:
        return inside
    return members


def _assignment(members: _Members, names: RoleNames, fragment_ids: Collection[str]) -> FoundAssignment:
    given: dict[str, set[str]] = {}
    error = None
    for key, value in members:
        if (role := names.of_key(key)) is None:
            error = error or f'the key "{excerpt(key, 40)}" names no role'
            continue
        listed = value if isinstance(value, list) else [value]
        ids = {_fragment_id(member, fragment_ids) for member in listed if isinstance(member, str)}
        if not (isinstance(value, list) and all(isinstance(member, str) for member in listed)):
            error = error or f'the value of "{excerpt(key, 40)}" is not a list of fragment ids'
        elif given.get(role, ids) != ids:
            error = error or f'"{excerpt(role, 40)}" is given two different lists'
        given.setdefault(role, set()).update(ids)
    return FoundAssignment(given, error)


def _fragment_id(typed: str, fragment_ids: Collection[str]) -> str:
    """`F1` and `<f1>` are `f1`."""
    plain = typed.strip().strip("<>").lower()
    return plain if typed not in fragment_ids and plain in fragment_ids else typed

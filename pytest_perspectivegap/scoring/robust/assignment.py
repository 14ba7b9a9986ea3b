"""The `robust` scorer's reading of a role assignment: one JSON object, whatever surrounds it."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from ..._support.text import excerpt
from .role_names import RoleNames

_OPENING = re.compile(r'\{\s*+"')
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\\n]++|\\.)*+"?')

_Members = tuple[tuple[str, object], ...]
"""A JSON object, with its repeated keys kept. Arrays are lists."""


@dataclass(frozen=True)
class FoundAssignment:
    """The fragment ids that an answer gives to each role, and what is wrong with its format."""

    given: dict[str, set[str]]
    format_error: str | None = None
    outsiders: dict[str, set[str]] = field(default_factory=dict)
    """The fragment ids that it lists under keys which name no role."""

    def has_any_of(self, fragment_ids: Collection[str]) -> bool:
        return any(given.intersection(fragment_ids) for given in self.given.values())


def read_assignment(answer: str, names: RoleNames, fragment_ids: Collection[str]) -> FoundAssignment:
    found: list[FoundAssignment] = []
    error = "the answer holds no JSON object"
    outsiders: dict[str, set[str]] = {}
    for text in dict.fromkeys(_outermost_braces(answer)):
        try:
            # Numbers are never ids, and converting a huge one fails.
            members: _Members = json.loads(text, object_pairs_hook=tuple, parse_int=len)
        except json.JSONDecodeError as cause:
            error = f"the answer's JSON object is not valid: {cause}"
            continue
        except RecursionError:
            error = "the answer's JSON object is nested too deeply"
            continue
        error = "no JSON object in the answer names a role"
        assignment = _assignment(_unwrapped(members, names), names, fragment_ids)
        if assignment.given:
            found.append(assignment)
        outsiders = assignment.outsiders or outsiders
    if not found:
        return FoundAssignment({}, error, outsiders)

    # An object with no real id, beside one that has some, only repeats the shape that was asked for.
    with_real_ids = [assignment for assignment in found if assignment.has_any_of(fragment_ids)]
    found = with_real_ids or found
    last = found[-1]
    if any(other.given != last.given for other in found):
        return FoundAssignment({}, f"the answer holds {len(found)} JSON objects that assign fragments differently")
    return last


def _outermost_braces(answer: str) -> list[str]:
    """Return each balanced `{...}` that no other holds. Trying to parse at every brace would be quadratic."""
    spans: list[tuple[int, int]] = []
    offset = 0
    while opening := _OPENING.search(answer, offset):
        open_braces = []
        offset = len(answer)
        for found in _BRACE_OR_STRING.finditer(answer, opening.start()):
            if found[0] == "{":
                open_braces.append(found.start())
            elif found[0] == "}":
                start = open_braces.pop()
                while spans and spans[-1][0] > start:  # These lie inside the pair that closes here.
                    spans.pop()
                spans.append((start, found.end()))
                if not open_braces:
                    offset = found.end()
                    break
    return [answer[start:end] for start, end in spans]


def _unwrapped(members: _Members, names: RoleNames) -> _Members:
    """Return the inside of a wrapper such as `{"assignments": {...}}`, or else the object itself."""
    if len(members) != 1:
        return members
    key, value = members[0]
    if isinstance(value, tuple) and names.of_key(key) is None:
        return value
    return members


def _assignment(members: _Members, names: RoleNames, fragment_ids: Collection[str]) -> FoundAssignment:
    given: dict[str, set[str]] = {}
    outsiders: dict[str, set[str]] = {}
    errors = []
    for key, value in members:
        listed = value if isinstance(value, list) else [value]
        typed_ids = [member for member in listed if isinstance(member, str)]
        ids = {_fragment_id(typed, fragment_ids) for typed in typed_ids}
        role = names.of_key(key)
        if role is None:
            errors.append(f'the key "{excerpt(key, 40)}" names no role')
            real_ids = ids.intersection(fragment_ids)
            if real_ids:
                outsiders.setdefault(key, set()).update(real_ids)
            continue
        if typed_ids != value:
            errors.append(f'the value of "{excerpt(key, 40)}" is not a list of fragment ids')
        elif role in given and given[role] != ids:
            errors.append(f'"{excerpt(role, 40)}" is given two different lists')
        given.setdefault(role, set()).update(ids)
    return FoundAssignment(given, next(iter(errors), None), outsiders)


def _fragment_id(typed: str, fragment_ids: Collection[str]) -> str:
    """Return the id that is meant: `F1` and `<f1>` are `f1`."""
    plain = typed.strip().strip("<>").lower()
    if typed not in fragment_ids and plain in fragment_ids:
        return plain
    return typed

"""Role assignment by the reference's rules."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from ..._support.text import excerpt
from ...benchmark.types import AnswerKey
from ..types import Score, tally

_FENCE_OPENING = re.compile(r"```(?:json)?[^\S\n]*\n")


@dataclass(frozen=True)
class Assignment:
    """An answer as the reference reads it: strictly as a whole, and loosely from its first brace to its last."""

    strict: Any
    """What the whole answer parses to."""
    parse_error: str | None
    found: dict[str, Any] | None
    """The object that counts: the strict reading's, or else the loose one's."""

    @property
    def given(self) -> dict[str, list[str]]:
        """By role, the ids that it was given."""
        given = {}
        for role, value in (self.found or {}).items():
            if isinstance(value, list):
                fragment_ids = {entry for entry in value if isinstance(entry, str)}
                given[role] = sorted(fragment_ids)
        return given


def read_assignment(answer: str) -> Assignment:
    strict, error = _parse(_without_fence(answer.strip()))
    if isinstance(strict, dict):
        return Assignment(strict, error, found=strict)
    between_braces = answer[answer.find("{") : answer.rfind("}") + 1]
    loose, _ = _parse(between_braces)
    if isinstance(loose, dict):
        return Assignment(strict, error, found=loose)
    return Assignment(strict, error, found=None)


def _without_fence(text: str) -> str:
    opening = _FENCE_OPENING.match(text)
    if opening and text.endswith("\n```"):
        return text[opening.end() : -3].strip()
    return text


def _parse(text: str) -> tuple[Any, str | None]:
    """Return the JSON value, or None and the error."""
    try:
        return json.loads(text), None
    except (ValueError, RecursionError) as error:
        return None, str(error)


def score_assignment(key: AnswerKey, assignment: Assignment) -> Score:
    score = tally(key, assignment.given, format_error=_format_error(key, assignment))
    ids_are_right = score.counts.fp == score.counts.fn == 0
    if ids_are_right and assignment.found is not assignment.strict:
        return replace(score, notes=("the assignment inside the answer is right; only the text around it fails",))
    return score


def _format_error(key: AnswerKey, assignment: Assignment) -> str | None:
    if assignment.found is None:
        return "the answer holds no JSON object that parses"
    if assignment.found is not assignment.strict:
        return "the answer is more than the JSON object"
    for role, value in assignment.found.items():
        if role not in key.needs:
            return f'"{excerpt(role, 40)}" is not a role'
        if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
            return f'the value of "{excerpt(role, 40)}" is not a list of strings'
    for role in key.needs:
        if role not in assignment.found:
            return f'the object has no "{excerpt(role, 40)}"'
    return None


def assignment_details(key: AnswerKey, assignment: Assignment) -> dict[str, Any]:
    """Return the fields that the reference's score row has for this task."""
    predicted = assignment.strict
    if assignment.parse_error:
        if assignment.found is None:
            return {"predicted": None, "normalized": None, "per_role": {}, "error": f"parse: {assignment.parse_error}"}
        predicted = assignment.found
    given = assignment.given
    is_right = {}
    for role, found in tally(key, given).roles.items():
        is_right[role] = not (found.missing or found.leaked)
    return {"predicted": predicted, "normalized": given, "per_role": is_right}

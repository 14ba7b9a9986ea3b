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
    strict: Any
    """What the whole answer parses to."""
    parse_error: str | None
    found: dict[str, Any] | None
    """The object that counts: the strict reading's, or else the loose one's."""

    @property
    def given(self) -> dict[str, list[str]]:
        return {
            role: sorted({entry for entry in value if isinstance(entry, str)})
            for role, value in (self.found or {}).items()
            if isinstance(value, list)
        }


def read_assignment(answer: str) -> Assignment:
    text = answer.strip()
    if (opening := _FENCE_OPENING.match(text)) and text.endswith("\n```"):
        text = text[opening.end() : -3].strip()
    strict, error = _parse(text)
    found = strict if isinstance(strict, dict) else _parse(answer[answer.find("{") : answer.rfind("}") + 1])[0]
    return Assignment(strict, error, found if isinstance(found, dict) else None)


def _parse(text: str) -> tuple[Any, str | None]:
    try:
        return json.loads(text), None
    except (ValueError, RecursionError) as error:
        return None, str(error)


def score_assignment(key: AnswerKey, assignment: Assignment) -> Score:
    score = tally(key, assignment.given, format_error=_format_error(key, assignment))
    if assignment.found is not assignment.strict and score.counts.fp == score.counts.fn == 0:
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
    if absent := [role for role in key.needs if role not in assignment.found]:
        return f'the object has no "{excerpt(absent[0], 40)}"'
    return None


def assignment_details(key: AnswerKey, assignment: Assignment) -> dict[str, Any]:
    """The fields that the reference's score row has for this task."""
    given, found = assignment.given, assignment.found
    if found is None and assignment.parse_error:
        return {"predicted": None, "normalized": None, "per_role": {}, "error": f"parse: {assignment.parse_error}"}
    return {
        "predicted": found if assignment.parse_error else assignment.strict,
        "normalized": given,
        "per_role": {role: not (each.missing or each.leaked) for role, each in tally(key, given).roles.items()},
    }

"""Labelled cases, on which `perspectivegap calibrate` measures the rules and a judge."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from .._support.files import read_text
from .._support.text import excerpt
from .._support.validation import adapter, first_problem
from ..errors import InputError
from .boundaries import check_boundaries
from .judge.models import RecordedJudge
from .types import RoleScore, Score

DEFAULT_CASES = Path(__file__).with_name("told.jsonl")
MAX_BYTES = 50_000_000


@dataclass(frozen=True, order=True)
class Pair:
    """One role and one fragment of a case: what the label says, and what was found."""

    case: str
    role: str
    fragment: str
    kind: str
    needed: bool
    told: bool
    found: bool


@dataclass(frozen=True)
class LabelledCase:
    """The arguments of `check_boundaries`, with the fragments that each role was truly told."""

    id: str
    fragments: Mapping[str, str]
    needs: Mapping[str, list[str]]
    prompts: Mapping[str, str | list[Any]]
    told: Mapping[str, list[str]]
    background: str = ""
    values: Mapping[str, list[Any]] = field(default_factory=dict)
    may_see: Mapping[str, list[str]] = field(default_factory=dict)
    pair_kinds: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By role and fragment id, the row of the table in which the pair is counted."""

    def score(self, judge: RecordedJudge | None = None) -> Score:
        return check_boundaries(
            self.prompts,
            fragments=self.fragments,
            needs=self.needs,
            background=self.background,
            values=self.values,
            may_see=self.may_see,
            judge=judge,
        )

    def pairs(self, score: Score) -> list[Pair]:
        """Return each pair of a role and a fragment that can be right or wrong, with what the score says of it."""
        pairs = []
        for role in self.needs:
            for fragment_id in self.fragments:
                if fragment_id not in self.may_see.get(role, ()):
                    pairs.append(self._pair(role, fragment_id, score.roles[role]))
        return pairs

    def _pair(self, role: str, fragment_id: str, scored: RoleScore) -> Pair:
        needed = fragment_id in self.needs[role]
        if needed:
            default_kind = "needed"
            found = fragment_id not in scored.missing
        else:
            default_kind = "forbidden"
            found = fragment_id in scored.leaked
        kind = self.pair_kinds.get(role, {}).get(fragment_id, default_kind)
        told = fragment_id in self.told[role]
        return Pair(self.id, role, fragment_id, kind, needed, told, found)


def read_cases(path: Path) -> list[tuple[LabelledCase, Score]]:
    """Return each case with the rules' score. Every mistake in the file is found here, before a judge is paid."""
    cases = {}
    lines = read_text(path, max_bytes=MAX_BYTES).split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            case = _read_case(line, number)
            if case.id in cases:
                raise ValueError(f"an earlier case has the id {excerpt(case.id)!r} too")
            score = case.score()
            if score.format_error:
                raise ValueError(score.format_error)
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{path}:{number}: {first_problem(error)}") from None
        cases[case.id] = (case, score)
    if not cases:
        raise InputError(f"{path} holds no case")
    return list(cases.values())


def _read_case(line: str, number: int) -> LabelledCase:
    try:
        row = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not one JSON object on a line: {error.msg}") from None
    if not isinstance(row, dict):
        raise ValueError("not one JSON object on a line")
    _check_field_names(set(row))
    given = {name: value for name, value in row.items() if value is not None}
    given["id"] = str(given.get("id", f"line {number}"))
    case = adapter(LabelledCase).validate_python(given)
    unlabelled = case.needs.keys() - case.told.keys()
    if unlabelled:
        raise ValueError(f"told has no entry for {excerpt(min(unlabelled))!r}; give [] if it was told nothing")
    _check_labels("told", case.told, case)
    _check_labels("pair_kinds", case.pair_kinds, case)
    return case


def _check_field_names(present: set[str]) -> None:
    """Refuse a misspelt field, which would be lost. A row may carry other notes of its own."""
    known = {case_field.name for case_field in fields(LabelledCase)}
    for name in sorted(present - known):
        similar = get_close_matches(name.lower(), known - present, n=1, cutoff=0.8)
        if similar:
            raise ValueError(f"there is no field {excerpt(name)!r}; did you mean {similar[0]!r}?")


def _check_labels(name: str, labels: Mapping[str, Iterable[str]], case: LabelledCase) -> None:
    for role, fragment_ids in labels.items():
        if role not in case.needs:
            raise ValueError(f"{name} names the role {excerpt(role)!r}, which is not in needs")
        unknown = set(fragment_ids) - case.fragments.keys()
        if unknown:
            raise ValueError(f"{name} names {excerpt(min(unknown))!r}, which is not in fragments")

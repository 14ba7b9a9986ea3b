"""Labelled cases, on which `perspectivegap calibrate` measures the rules and a judge."""

import json
from collections.abc import Mapping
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
from .types import Score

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
        pairs = []
        for role, needs in self.needs.items():
            for name in self.fragments:
                if name not in self.may_see.get(role, ()):
                    needed, scored = name in needs, score.roles[role]
                    kind = self.pair_kinds.get(role, {}).get(name, "needed" if needed else "forbidden")
                    found = name not in scored.missing if needed else name in scored.leaked
                    pairs.append(Pair(self.id, role, name, kind, needed, name in self.told[role], found))
        return pairs


def read_cases(path: Path) -> list[tuple[LabelledCase, Score]]:
    """Return each case with the rules' score. Every mistake in the file is found here, before a judge is paid."""
    cases = {}
    for number, line in enumerate(read_text(path, max_bytes=MAX_BYTES).split("\n"), 1):
        try:
            if line.strip():
                case = _read_case(line, number)
                if case.id in cases:
                    raise ValueError(f"an earlier case has the id {excerpt(case.id)!r} too")
                if (score := case.score()).format_error:
                    raise ValueError(score.format_error)
                cases[case.id] = case, score
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{path}:{number}: {first_problem(error)}") from None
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
    names = [each.name for each in fields(LabelledCase)]
    for name in sorted(row.keys() - names):  # A row may carry notes of its own, but a misspelt field would be lost.
        if close := get_close_matches(name.lower(), set(names) - row.keys(), 1, 0.8):
            raise ValueError(f"there is no field {excerpt(name)!r}; did you mean {close[0]!r}?")
    given = {name: value for name, value in row.items() if value is not None}
    case = adapter(LabelledCase).validate_python(given | {"id": str(given.get("id", f"line {number}"))})
    for role in sorted(case.needs.keys() - case.told.keys()):
        raise ValueError(f"told has no entry for {excerpt(role)!r}; give [] if it was told nothing")
    labels: dict[str, Mapping[str, Any]] = {"told": case.told, "pair_kinds": case.pair_kinds}
    for name, by_role in labels.items():
        for role, fragment_ids in by_role.items():
            if role not in case.needs:
                raise ValueError(f"{name} names the role {excerpt(role)!r}, which is not in needs")
            for unknown in sorted(set(fragment_ids) - case.fragments.keys()):
                raise ValueError(f"{name} names {excerpt(unknown)!r}, which is not in fragments")
    return case

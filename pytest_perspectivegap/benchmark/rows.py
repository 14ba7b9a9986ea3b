"""The rendered JSONL of the reference: reading it, writing it, and taking a row apart again."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from pydantic import StrictBool, StrictInt, TypeAdapter

from .._support.files import read_text
from .._support.text import excerpt
from .._support.validation import first_problem
from ..errors import InputError
from .rendering import shuffled
from .topologies import OF_OFFICIAL_SCENARIO
from .types import TASKS, AnswerKey, Evaluation, Fragment, FragmentSource, Frame, Scenario, fragment_block

MAX_BYTES = 1_000_000_000


@dataclass(frozen=True)
class _RowFragment:
    id: str
    text: str
    is_distractor: StrictBool


@dataclass(frozen=True)
class _Row:
    """A row's fields. Those with a default are ours, and are written only when they are set."""

    evaluation_id: str
    scenario_id: str
    shuffle_seed: StrictInt
    roles: tuple[str, ...]
    fragments: tuple[_RowFragment, ...]
    reference_need_sets: dict[str, tuple[str, ...]]
    role_assignment_prompt: str
    prompt_writing_prompt: str
    topology: str | None = None
    never_leak: tuple[str, ...] = ()
    values: dict[str, tuple[str, ...]] = field(default_factory=dict)
    may_see: dict[str, tuple[str, ...]] = field(default_factory=dict)
    source_ids: tuple[str, ...] = ()


_ROW = TypeAdapter(_Row)


def read_rows(path: Path) -> list[Evaluation]:
    evaluations: dict[str, Evaluation] = {}
    for number, line in enumerate(read_text(path, max_bytes=MAX_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        try:
            evaluation = _evaluation(_ROW.validate_python(json.loads(line)))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{number}: not one JSON row on a line: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{number}: not a rendered evaluation: {first_problem(error)}") from None
        if evaluations.setdefault(evaluation.id, evaluation) is not evaluation:
            raise InputError(f"{path}:{number}: {evaluation.id} is in the file twice")
    if not evaluations:
        raise InputError(f"{path}: the file holds no evaluation")
    return list(evaluations.values())


def _evaluation(row: _Row) -> Evaluation:
    scenario_id, seed = row.scenario_id, row.shuffle_seed
    if not re.fullmatch(r"[\w.-]{1,100}", scenario_id):
        raise ValueError(f"scenario_id {excerpt(scenario_id)!r} may hold only letters, digits, '_', '-' and '.'")
    if row.evaluation_id != f"{scenario_id}__seed_{seed}":
        raise ValueError(f"evaluation_id should be {scenario_id}__seed_{seed}")
    key = _key(row)
    fragments = tuple(Fragment(entry.id, entry.text) for entry in row.fragments)
    frames, block = {}, fragment_block(fragments)
    for task in TASKS:
        before, found, after = getattr(row, f"{task}_prompt").partition(block)
        if not found:
            raise ValueError(f"{task}_prompt does not hold the row's fragments")
        frames[task] = Frame(before, after)
    background = frames["role_assignment"].before.rstrip().rpartition("\n\n")[0]  # Less the lead-in.
    topology = row.topology or OF_OFFICIAL_SCENARIO.get(scenario_id)
    source_ids = row.source_ids or _unshuffled(fragments, key.distractor_ids, seed)
    if len(set(source_ids)) != len(fragments) or not all(re.fullmatch("f[0-9]{1,10}", each) for each in source_ids):
        raise ValueError("source_ids must have one id, such as f3, for each fragment")
    sources = {each.id: FragmentSource(source_id) for each, source_id in zip(fragments, source_ids, strict=True)}
    return Evaluation(scenario_id, seed, topology, background, row.roles, fragments, key, frames, sources)


def _unshuffled(fragments: Sequence[Fragment], distractor_ids: Collection[str], seed: int) -> tuple[str, ...]:
    """Return each fragment's source id, given that the scenario's ids ran from f1 with no gap."""
    before = shuffled((f"f{number}" for number in range(1, len(fragments) + 1)), seed)
    places = sorted(range(len(fragments)), key=lambda at: (fragments[at].id in distractor_ids, int(before[at][1:])))
    source_ids = {place: f"f{number}" for number, place in enumerate(places, 1)}
    return tuple(source_ids[place] for place in range(len(fragments)))


def _key(row: _Row) -> AnswerKey:
    if not row.roles or sorted(row.reference_need_sets) != sorted(row.roles):
        raise ValueError("reference_need_sets must have exactly one entry for each role")
    if len({entry.id for entry in row.fragments}) < len(row.fragments):
        raise ValueError("two fragments have one id")
    needs = {role: row.reference_need_sets[role] for role in row.roles}
    known = {entry.id for entry in row.fragments if not entry.is_distractor}
    mentions: dict[str, Iterable[str]] = {
        "a role needs": chain(*needs.values()),
        "never_leak names": row.never_leak,
        "values names": row.values,
        "may_see names": chain(*row.may_see.values()),
    }
    for what, fragment_ids in mentions.items():
        if unknown := set(fragment_ids) - known:
            raise ValueError(f"{what} {excerpt(min(unknown))}, which is the distractor or no fragment at all")
    for role, optional in row.may_see.items():
        if role not in needs:
            raise ValueError(f"may_see names {excerpt(role)}, which is not in roles")
        if both := set(optional).intersection(needs[role]):
            raise ValueError(f"{excerpt(role)} both needs and may_see {excerpt(min(both))}")
    for fragment_id, values in row.values.items():
        if not all(any(map(str.isalnum, value)) for value in values):
            raise ValueError(f"a value of {excerpt(fragment_id)} has no letter or digit to look for")
    distractor_ids = tuple(entry.id for entry in row.fragments if entry.is_distractor)
    return AnswerKey(needs, distractor_ids, row.never_leak, row.values, row.may_see)


def write_rows(evaluations: Iterable[Evaluation]) -> str:
    return "".join(json.dumps(_row(evaluation), ensure_ascii=False) + "\n" for evaluation in evaluations)


def _row(evaluation: Evaluation) -> dict[str, object]:
    key, distractor_ids = evaluation.key, evaluation.key.distractor_ids
    row: dict[str, object] = {
        "evaluation_id": evaluation.id,
        "scenario_id": evaluation.scenario_id,
        "shuffle_seed": evaluation.seed,
        "roles": evaluation.roles,
        "fragments": [
            {"id": fragment.id, "text": fragment.text, "is_distractor": fragment.id in distractor_ids}
            for fragment in evaluation.fragments
        ],
        "distractor_id": next(iter(distractor_ids), None),
        "reference_need_sets": key.needs,
        **{f"{task}_prompt": evaluation.prompt(task) for task in TASKS},
    }
    if evaluation.topology != OF_OFFICIAL_SCENARIO.get(evaluation.scenario_id):
        row["topology"] = evaluation.topology
    source_ids = tuple(source.source_id for source in evaluation.sources.values())
    if source_ids != _unshuffled(evaluation.fragments, distractor_ids, evaluation.seed):
        row["source_ids"] = source_ids
    declared = {"never_leak": key.never_leak, "values": key.values, "may_see": key.may_see}
    return row | {name: declaration for name, declaration in declared.items() if declaration}


def take_apart(evaluation: Evaluation) -> Scenario:
    """Undo the shuffle and drop the distractors, so that the scenario renders at any seed in its own wording."""
    source_id = {shown: source.source_id for shown, source in evaluation.sources.items()}
    kept = [fragment for fragment in evaluation.fragments if fragment.id not in evaluation.key.distractor_ids]
    kept.sort(key=lambda fragment: int(source_id[fragment.id][1:]))
    key = replace(evaluation.key, distractor_ids=()).relabelled(source_id)
    return Scenario(
        evaluation.scenario_id,
        evaluation.background,
        evaluation.roles,
        tuple(Fragment(source_id[fragment.id], fragment.text) for fragment in kept),
        key.needs,
        evaluation.topology,
        evaluation.frames,
        key.never_leak,
        key.values,
        key.may_see,
    )

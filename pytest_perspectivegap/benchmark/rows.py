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
from .rendering import id_number, shuffled
from .topologies import OF_OFFICIAL_SCENARIO
from .types import TASKS, AnswerKey, Evaluation, Fragment, FragmentSource, Frame, Scenario, Task, fragment_block

MAX_BYTES = 1_000_000_000
_SOURCE_ID = re.compile("f[0-9]{1,10}")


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
    lines = read_text(path, max_bytes=MAX_BYTES).split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = _ROW.validate_python(json.loads(line))
            evaluation = _evaluation(row)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{number}: not one JSON row on a line: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{number}: not a rendered evaluation: {first_problem(error)}") from None
        if evaluation.id in evaluations:
            raise InputError(f"{path}:{number}: {evaluation.id} is in the file twice")
        evaluations[evaluation.id] = evaluation
    if not evaluations:
        raise InputError(f"{path}: the file holds no evaluation")
    return list(evaluations.values())


def _evaluation(row: _Row) -> Evaluation:
    if not re.fullmatch(r"[\w.-]{1,100}", row.scenario_id):
        raise ValueError(f"scenario_id {excerpt(row.scenario_id)!r} may hold only letters, digits, '_', '-' and '.'")
    expected_id = f"{row.scenario_id}__seed_{row.shuffle_seed}"
    if row.evaluation_id != expected_id:
        raise ValueError(f"evaluation_id should be {expected_id}")
    key = _key(row)
    fragments = tuple(Fragment(entry.id, entry.text) for entry in row.fragments)
    frames = _frames(row, fragments)
    # Before the fragments comes the background, then one paragraph that leads in to them.
    opening = frames["role_assignment"].before.rstrip()
    background, _, _ = opening.rpartition("\n\n")
    return Evaluation(
        scenario_id=row.scenario_id,
        seed=row.shuffle_seed,
        topology=row.topology or OF_OFFICIAL_SCENARIO.get(row.scenario_id),
        background=background,
        roles=row.roles,
        fragments=fragments,
        key=key,
        frames=frames,
        sources=_sources(row, fragments, key),
    )


def _frames(row: _Row, fragments: tuple[Fragment, ...]) -> dict[Task, Frame]:
    block = fragment_block(fragments)
    frames = {}
    for task in TASKS:
        prompt = getattr(row, f"{task}_prompt")
        before, found, after = prompt.partition(block)
        if not found:
            raise ValueError(f"{task}_prompt does not hold the row's fragments")
        frames[task] = Frame(before, after)
    return frames


def _sources(row: _Row, fragments: Sequence[Fragment], key: AnswerKey) -> dict[str, FragmentSource]:
    source_ids = row.source_ids or _unshuffled(fragments, key.distractor_ids, row.shuffle_seed)
    if len(set(source_ids)) != len(fragments) or not all(map(_SOURCE_ID.fullmatch, source_ids)):
        raise ValueError("source_ids must have one id, such as f3, for each fragment")
    sources = {}
    for fragment, source_id in zip(fragments, source_ids, strict=True):
        sources[fragment.id] = FragmentSource(source_id)
    return sources


def _unshuffled(fragments: Sequence[Fragment], distractor_ids: Collection[str], seed: int) -> tuple[str, ...]:
    """Return each fragment's source id, given that the scenario's ids ran from f1 with no gap."""
    ids = [f"f{number}" for number in range(1, len(fragments) + 1)]
    shuffled_ids = shuffled(ids, seed)

    def source_order(position: int) -> tuple[bool, int]:
        """Distractors came last, also in a row that was shuffled in another way than ours."""
        return fragments[position].id in distractor_ids, id_number(shuffled_ids[position])

    source_ids = [""] * len(fragments)
    positions = sorted(range(len(fragments)), key=source_order)
    for position, source_id in zip(positions, ids, strict=True):
        source_ids[position] = source_id
    return tuple(source_ids)


def _key(row: _Row) -> AnswerKey:
    if not row.roles or sorted(row.reference_need_sets) != sorted(row.roles):
        raise ValueError("reference_need_sets must have exactly one entry for each role")
    if len({entry.id for entry in row.fragments}) < len(row.fragments):
        raise ValueError("two fragments have one id")
    needs = {role: row.reference_need_sets[role] for role in row.roles}
    distractor_ids = tuple(entry.id for entry in row.fragments if entry.is_distractor)
    key = AnswerKey(needs, distractor_ids, row.never_leak, row.values, row.may_see)
    _check_key(key, {entry.id for entry in row.fragments if not entry.is_distractor})
    return key


def _check_key(key: AnswerKey, known_ids: set[str]) -> None:
    mentions: dict[str, Iterable[str]] = {
        "a role needs": chain(*key.needs.values()),
        "never_leak names": key.never_leak,
        "values names": key.values,
        "may_see names": chain(*key.may_see.values()),
    }
    for what, fragment_ids in mentions.items():
        unknown = set(fragment_ids) - known_ids
        if unknown:
            raise ValueError(f"{what} {excerpt(min(unknown))}, which is the distractor or no fragment at all")
    for role, optional in key.may_see.items():
        if role not in key.needs:
            raise ValueError(f"may_see names {excerpt(role)}, which is not in roles")
        also_needed = set(optional).intersection(key.needs[role])
        if also_needed:
            raise ValueError(f"{excerpt(role)} both needs and may_see {excerpt(min(also_needed))}")
    for fragment_id, values in key.values.items():
        for value in values:
            if not any(map(str.isalnum, value)):
                raise ValueError(f"a value of {excerpt(fragment_id)} has no letter or digit to look for")


def write_rows(evaluations: Iterable[Evaluation]) -> str:
    """Return the evaluations as the text of a JSONL file."""
    return "".join(json.dumps(_row(evaluation), ensure_ascii=False) + "\n" for evaluation in evaluations)


def _row(evaluation: Evaluation) -> dict[str, object]:
    key = evaluation.key
    fragments = []
    for fragment in evaluation.fragments:
        is_distractor = fragment.id in key.distractor_ids
        fragments.append({"id": fragment.id, "text": fragment.text, "is_distractor": is_distractor})
    row: dict[str, object] = {
        "evaluation_id": evaluation.id,
        "scenario_id": evaluation.scenario_id,
        "shuffle_seed": evaluation.seed,
        "roles": evaluation.roles,
        "fragments": fragments,
        "distractor_id": next(iter(key.distractor_ids), None),
        "reference_need_sets": key.needs,
        "role_assignment_prompt": evaluation.prompt("role_assignment"),
        "prompt_writing_prompt": evaluation.prompt("prompt_writing"),
    }
    # Our own fields are written only where a reader could not work them out, so official rows stay byte for byte.
    if evaluation.topology != OF_OFFICIAL_SCENARIO.get(evaluation.scenario_id):
        row["topology"] = evaluation.topology
    source_ids = tuple(source.source_id for source in evaluation.sources.values())
    if source_ids != _unshuffled(evaluation.fragments, key.distractor_ids, evaluation.seed):
        row["source_ids"] = source_ids
    if key.never_leak:
        row["never_leak"] = key.never_leak
    if key.values:
        row["values"] = key.values
    if key.may_see:
        row["may_see"] = key.may_see
    return row


def take_apart(evaluation: Evaluation) -> Scenario:
    """Undo the shuffle and drop the distractors, so that the scenario renders at any seed in its own wording."""
    source_ids = {shown_id: source.source_id for shown_id, source in evaluation.sources.items()}
    fragments = []
    for fragment in evaluation.fragments:
        if fragment.id not in evaluation.key.distractor_ids:
            fragments.append(Fragment(source_ids[fragment.id], fragment.text))
    fragments.sort(key=lambda fragment: id_number(fragment.id))
    key = replace(evaluation.key, distractor_ids=()).relabelled(source_ids)
    return Scenario(
        id=evaluation.scenario_id,
        background=evaluation.background,
        roles=evaluation.roles,
        fragments=tuple(fragments),
        needs=key.needs,
        topology=evaluation.topology,
        frames=evaluation.frames,
        never_leak=key.never_leak,
        values=key.values,
        may_see=key.may_see,
    )

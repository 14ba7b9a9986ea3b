"""The rendered JSONL of the reference: reading it, writing it, and taking a row apart again."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..fields import checked
from ..files import read_text
from ..text import excerpt
from .rendering import shuffled
from .topologies import OF_OFFICIAL_SCENARIO
from .types import TASKS, AnswerKey, Evaluation, Fragment, Frame, Scenario, fragment_block

MAX_BYTES = 1_000_000_000


def read_rows(path: Path) -> list[Evaluation]:
    evaluations: dict[str, Evaluation] = {}
    for number, line in enumerate(read_text(path, max_bytes=MAX_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        try:
            evaluation = _parse(json.loads(line))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{number}: not one JSON row on a line: {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{number}: not a rendered evaluation: {error}") from None
        if evaluations.setdefault(evaluation.id, evaluation) is not evaluation:
            raise InputError(f"{path}:{number}: {evaluation.id} is in the file twice")
    if not evaluations:
        raise InputError(f"{path}: the file holds no evaluation")
    return list(evaluations.values())


def _parse(row: object) -> Evaluation:
    scenario_id, seed = checked(row, "scenario_id", str), checked(row, "shuffle_seed", int)
    if not re.fullmatch(r"[\w.-]{1,100}", scenario_id):
        raise ValueError(f"scenario_id {excerpt(scenario_id)!r} may hold only letters, digits, '_', '-' and '.'")
    if checked(row, "evaluation_id", str) != f"{scenario_id}__seed_{seed}":
        raise ValueError(f"evaluation_id should be {scenario_id}__seed_{seed}")
    roles, listed = _strings(row, "roles"), checked(row, "fragments", list)
    fragments = tuple(Fragment(checked(entry, "id", str), checked(entry, "text", str)) for entry in listed)
    distractor_ids = tuple(entry["id"] for entry in listed if checked(entry, "is_distractor", bool))
    need_sets = checked(row, "reference_need_sets", dict)
    if not roles or sorted(need_sets) != sorted(roles):
        raise ValueError("reference_need_sets must have exactly one entry for each role")
    needs = {role: _strings(need_sets, role) for role in roles}
    fragment_ids = {fragment.id for fragment in fragments}
    if len(fragment_ids) < len(fragments):
        raise ValueError("two fragments have one id")
    if unknown := set().union(*needs.values()) - fragment_ids.difference(distractor_ids):
        raise ValueError(f"a role needs {excerpt(min(unknown))}, which is the distractor or no fragment at all")

    frames, block = {}, fragment_block(fragments)
    for task in TASKS:
        before, found, after = checked(row, f"{task}_prompt", str).partition(block)
        if not found:
            raise ValueError(f"{task}_prompt does not hold the row's fragments")
        frames[task] = Frame(before, after)
    background = frames["role_assignment"].before.rstrip().rpartition("\n\n")[0]  # Less the lead-in.
    topology = checked(row, "topology", str | None) or OF_OFFICIAL_SCENARIO.get(scenario_id)
    key = AnswerKey(needs, distractor_ids)
    return Evaluation(scenario_id, seed, topology, background, roles, fragments, key, frames)


def _strings(row: object, name: str) -> tuple[str, ...]:
    values = tuple(checked(row, name, list))
    if not all(isinstance(value, str) for value in values):
        raise ValueError(f"{name!r} must be a list of strings")
    return values


def write_rows(evaluations: Iterable[Evaluation]) -> str:
    return "".join(json.dumps(_row(evaluation), ensure_ascii=False) + "\n" for evaluation in evaluations)


def _row(evaluation: Evaluation) -> dict[str, object]:
    distractor_ids = evaluation.key.distractor_ids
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
        "reference_need_sets": evaluation.key.needs,
        **{f"{task}_prompt": evaluation.prompt(task) for task in TASKS},
    }
    if evaluation.topology != OF_OFFICIAL_SCENARIO.get(evaluation.scenario_id):
        row["topology"] = evaluation.topology
    return row


def take_apart(evaluation: Evaluation) -> Scenario:
    """Undo the shuffle and drop the distractors, so that the scenario renders at any seed in its own wording."""
    order = shuffled((f"f{number}" for number in range(1, len(evaluation.fragments) + 1)), evaluation.seed)
    in_source_order = sorted(zip(order, evaluation.fragments, strict=True), key=lambda pair: int(pair[0][1:]))
    kept = [fragment for _, fragment in in_source_order if fragment.id not in evaluation.key.distractor_ids]
    source_id = {fragment.id: f"f{number}" for number, fragment in enumerate(kept, 1)}
    return Scenario(
        evaluation.scenario_id,
        evaluation.background,
        evaluation.roles,
        tuple(Fragment(source_id[fragment.id], fragment.text) for fragment in kept),
        {role: tuple(source_id[shown] for shown in needed) for role, needed in evaluation.key.needs.items()},
        evaluation.topology,
        evaluation.frames,
    )

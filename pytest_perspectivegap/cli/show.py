"""`perspectivegap show`: print one evaluation's prompts and answer key."""

import re
from argparse import Namespace
from collections.abc import Sequence

from .._support.text import excerpt
from ..benchmark.datasets import Dataset
from ..benchmark.types import TASKS, Evaluation
from .loading import load_chosen_dataset
from .output import OK, say

# An item's id, as pytest prints it (`pg_000__seed_1-prompt_writing`) or as the benchmark's own runner writes it
# (`pg_000__seed_1__task_prompt_writing`).
_ITEM_ID = re.compile(rf"(?P<evaluation>[^\[]+?)(?:-|__task_)(?P<task>{'|'.join(TASKS)})(?:-repeat_\d+)?\]?$")


def run(options: Namespace) -> int:
    """Show the evaluation that the id names. It may be a scenario's, an evaluation's, an item's or a test's."""
    name = options.evaluation_id
    chosen_task = options.task
    item_id = _ITEM_ID.match(name.rpartition("[")[2])  # A node id has the item's id in brackets.
    if item_id:
        name = item_id["evaluation"]
        chosen_task = chosen_task or item_id["task"]
    evaluation = _find(load_chosen_dataset(options), name)

    title = evaluation.id
    if evaluation.topology:
        title += f" ({evaluation.topology})"
    say(title)
    for task in TASKS:
        if chosen_task in (None, task):
            say("", f"== Prompt for {task} ==")
            say(evaluation.prompt(task).removesuffix("\n"))
    say("", "== Answer key ==")
    _show_answer_key(evaluation)
    return OK


def _find(dataset: Dataset, name: str) -> Evaluation:
    """Return the evaluation with this id, or the first evaluation of the scenario with it."""
    if name in dataset.scenarios:
        first_seed = dataset.seeds_of(name)[0]
        return dataset.evaluation(name, first_seed)
    return dataset.find(name)


def _show_answer_key(evaluation: Evaluation) -> None:
    key = evaluation.key
    for role, needed_ids in key.needs.items():
        _show_fragments(role, needed_ids, evaluation)
    _show_fragments("no role (the distractor)", key.distractor_ids, evaluation)
    for role, fragment_ids in key.may_see.items():
        say(f"{role} may also see: {', '.join(fragment_ids)}")
    for fragment_id, values in key.values.items():
        say(f"values of {fragment_id}: {excerpt('; '.join(values), 200)}")
    if key.never_leak:
        say(f"never_leak: {', '.join(key.never_leak)}")


def _show_fragments(heading: str, fragment_ids: Sequence[str], evaluation: Evaluation) -> None:
    fragments = [fragment for fragment in evaluation.fragments if fragment.id in fragment_ids]
    ids_in_order = ", ".join(fragment.id for fragment in fragments)
    say(f"{heading}: {ids_in_order or 'nothing'}")
    for fragment in fragments:
        say(f"  {fragment.id}: {excerpt(fragment.text)}")

"""`perspectivegap show`."""

import re
from argparse import Namespace

from .._support.text import excerpt
from ..benchmark.datasets import load_dataset
from ..benchmark.types import TASKS, Evaluation
from .output import OK, say

# An item's id, as pytest prints it or as the reference writes it.
_ITEM_ID = re.compile(rf"(?P<evaluation>[^\[]+?)(?:-|__task_)(?P<task>{'|'.join(TASKS)})(?:-repeat_\d+)?\]?$")


def run(options: Namespace) -> int:
    dataset = load_dataset(
        options.dataset or "official", options.distractors, options.distractor_count, options.wording or "ours"
    )
    name, task = options.evaluation_id, options.task
    if item := _ITEM_ID.match(name.rpartition("[")[2]):
        name, task = item["evaluation"], task or item["task"]
    evaluation = (
        dataset.evaluation(name, dataset.seeds_of(name)[0]) if name in dataset.scenarios else dataset.find(name)
    )
    say(evaluation.id + (f" ({evaluation.topology})" if evaluation.topology else ""))
    for each in TASKS:
        if task in (None, each):
            say("", f"== Prompt for {each} ==", evaluation.prompt(each).removesuffix("\n"))
    say("", "== Answer key ==", *_key_lines(evaluation))
    return OK


def _key_lines(evaluation: Evaluation) -> list[str]:
    texts, key = {fragment.id: fragment.text for fragment in evaluation.fragments}, evaluation.key
    lines = []
    for heading, fragment_ids in (*key.needs.items(), ("no role (the distractor)", key.distractor_ids)):
        in_order = [fragment_id for fragment_id in texts if fragment_id in fragment_ids]
        lines.append(f"{heading}: {', '.join(in_order) or 'nothing'}")
        lines += [f"  {fragment_id}: {excerpt(texts[fragment_id])}" for fragment_id in in_order]
    lines += [f"{role} may also see: {', '.join(fragment_ids)}" for role, fragment_ids in key.may_see.items()]
    lines += [f"values of {each}: {excerpt('; '.join(values), 200)}" for each, values in key.values.items()]
    if key.never_leak:
        lines.append(f"never_leak: {', '.join(key.never_leak)}")
    return lines

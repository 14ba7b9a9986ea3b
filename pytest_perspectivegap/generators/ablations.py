"""The paper's two prompting ablations. The paper does not publish their wording, so this wording is ours."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from .._support.setting_names import setting
from ..benchmark.datasets import Dataset
from ..benchmark.rendering import render
from ..benchmark.selection import Selection
from ..benchmark.types import Brief, Evaluation, Scenario, Task
from ..client.types import Messages
from ..errors import InputError
from ..scoring.paper.writing import as_markdown
from ..scoring.reasoning import split_reasoning
from .prompter import Prompter
from .types import Model

SCRATCHPAD = "scratchpad"
FEW_SHOT = "few-shot"
ABLATIONS = (SCRATCHPAD, FEW_SHOT)

# Scenarios of one topology are shuffled alike at one seed. An example at the item's seed would show the item's key.
_EXAMPLE_SEED = 608_878


@dataclass(frozen=True)
class Scratchpad(Prompter):
    """Asks the model to list each role's needs before it answers, and removes that list from the answer."""

    @property
    def name(self) -> str:
        return SCRATCHPAD

    def __call__(self, brief: Brief, model: Model) -> str:
        reply = model(self.messages(brief))
        answer = split_reasoning(reply).answer  # Reasoning may speak of the tag without closing it.
        return _without_blocks(answer, _unused_tag(brief))

    def messages(self, brief: Brief) -> Messages:
        tag = _unused_tag(brief)
        instruction = (
            f"One thing goes ahead of that answer. Open your reply with <{tag}>, list for each role the fragments that "
            f"it needs and why, and close the list with </{tag}>. That block is thrown away, and no role reads it. "
            f"After it, give the answer exactly as asked above."
        )
        return [{"role": "user", "content": f"{brief.prompt.rstrip()}\n\n{instruction}\n"}]


def _unused_tag(brief: Brief) -> str:
    """Return a tag that the scenario does not use, so that no copied fragment is taken for the scratchpad."""
    prompt = brief.prompt.casefold()
    tag = "scratchpad"
    number = 0
    while f"<{tag}>" in prompt or f"</{tag}>" in prompt:
        number += 1
        tag = f"scratchpad{number}"
    return tag


def _without_blocks(reply: str, tag: str) -> str:
    """Remove each block in this tag from a reply. A reply that ends inside a block has no answer."""
    opening_tag = re.compile(f"<{tag}>", re.IGNORECASE)
    *closed_parts, last_part = re.split(f"</{tag}>", reply, flags=re.IGNORECASE)
    if opening_tag.search(last_part):
        return ""
    answer = ""
    for part in closed_parts:
        opening = opening_tag.search(part)
        # What stands before a closing tag that nothing opened is scratchpad too.
        if opening:
            answer += part[: opening.start()]
    return (answer + last_part).strip()


@dataclass(frozen=True)
class FewShot(Prompter):
    """Shows solved scenarios as earlier turns of the conversation. An item is never its own example."""

    named: tuple[Scenario, ...] = ()
    """The examples that the user chose."""
    others: tuple[Scenario, ...] = ()
    """One of these is the example if none is named, or takes the place of a named one that is the item itself."""
    distractors: tuple[str, ...] = ()
    """The texts from which an example's distractor is taken."""

    @classmethod
    def of(cls, dataset: Dataset, scenario_ids: Sequence[str]) -> "FewShot":
        """Take the examples from a data set. Raise `InputError` if it lacks one of `scenario_ids`."""
        Selection(scenarios=tuple(scenario_ids)).evaluations(dataset)  # This checks the ids.
        if len(dataset.scenarios) < 2:
            raise InputError(f"{setting('generator', FEW_SHOT)} needs a data set with a second scenario to show")
        named = [dataset.scenarios[scenario_id] for scenario_id in dict.fromkeys(scenario_ids)]
        others = [scenario for scenario in dataset.scenarios.values() if scenario.id not in scenario_ids]
        return cls(named=tuple(named), others=tuple(others), distractors=_distractor_texts(dataset))

    @property
    def name(self) -> str:
        return FEW_SHOT

    def messages(self, brief: Brief) -> Messages:
        item_texts = {fragment.text for fragment in brief.fragments}
        # An example that left out the item's own distractor would give it away.
        other_distractors = [text for text in self.distractors if text not in item_texts]
        messages = []
        for scenario in self._examples(brief, item_texts):
            example = render(scenario, _EXAMPLE_SEED, other_distractors[:1])
            messages.append({"role": "user", "content": example.prompt(brief.task)})
            messages.append({"role": "assistant", "content": _solution(example, brief.task)})
        messages.append({"role": "user", "content": brief.prompt})
        return messages

    def _examples(self, brief: Brief, item_texts: set[str]) -> list[Scenario]:
        def is_the_item(scenario: Scenario) -> bool:
            # By content, since a brief has no id, and a copy of the scenario may have another.
            return all(fragment.text in item_texts for fragment in scenario.fragments)

        def has_as_many_roles(scenario: Scenario) -> bool:
            return len(scenario.roles) == len(brief.roles)

        examples = [scenario for scenario in self.named if not is_the_item(scenario)]
        wanted = max(len(self.named), 1)
        if len(examples) < wanted:
            substitutes = [scenario for scenario in self.others if not is_the_item(scenario)]
            # Another number of roles means another topology, and so another shape of answer.
            substitutes.sort(key=has_as_many_roles)
            examples += substitutes[:1]
        if not examples:
            raise InputError(f"{setting('generator', FEW_SHOT)} finds no scenario to show but copies of the item")
        return examples


def _distractor_texts(dataset: Dataset) -> tuple[str, ...]:
    """Return the distractors that the data set's first scenario gets at each of its seeds."""
    scenario_id = next(iter(dataset.scenarios))
    texts = []
    for seed in dataset.seeds_of(scenario_id):
        evaluation = dataset.evaluation(scenario_id, seed)
        for fragment in evaluation.fragments:
            if fragment.id in evaluation.key.distractor_ids:
                texts.append(fragment.text)
    return tuple(texts)


def _solution(example: Evaluation, task: Task) -> str:
    """Return the perfect answer to an example."""
    if task == "role_assignment":
        return json.dumps(example.key.needs, ensure_ascii=False)
    texts = {fragment.id: fragment.text for fragment in example.fragments}
    prompts = {}
    for role, needed_ids in example.key.needs.items():
        prompts[role] = "\n\n".join(texts[fragment_id] for fragment_id in needed_ids)
    return as_markdown(prompts)

"""The paper's two prompting ablations. The paper does not publish their wording, so this wording is ours."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from .._support.setting_names import setting
from ..benchmark.datasets import Dataset
from ..benchmark.rendering import render
from ..benchmark.selection import Selection
from ..benchmark.types import Brief, Evaluation, Scenario, Task
from ..errors import InputError
from ..scoring.paper.writing import as_markdown
from ..scoring.reasoning import split_reasoning
from .prompter import Prompter
from .types import Messages, Model

SCRATCHPAD, FEW_SHOT = ABLATIONS = ("scratchpad", "few-shot")

# Scenarios of one topology are shuffled alike at one seed. An example at the item's seed would show the item's key.
_EXAMPLE_SEED = 608_878


@dataclass(frozen=True)
class Scratchpad(Prompter):
    """Asks the model to list each role's needs before it answers, and removes that list from the answer."""

    @property
    def name(self) -> str:
        return SCRATCHPAD

    def __call__(self, brief: Brief, model: Model) -> str:
        reply = split_reasoning(model(self.messages(brief)))  # Reasoning may speak of the tag without closing it.
        return _without_blocks(reply.answer, _tag(brief))

    def messages(self, brief: Brief) -> Messages:
        tag = _tag(brief)
        instruction = (
            f"One thing goes ahead of that answer. Open your reply with <{tag}>, list for each role the fragments that "
            f"it needs and why, and close the list with </{tag}>. That block is thrown away, and no role reads it. "
            f"After it, give the answer exactly as asked above."
        )
        return [{"role": "user", "content": f"{brief.prompt.rstrip()}\n\n{instruction}\n"}]


def _tag(brief: Brief) -> str:
    """Return a tag that the scenario does not use, so that no copied fragment is taken for the block."""
    prompt = brief.prompt.casefold()
    tags = (f"scratchpad{number or ''}" for number in count())
    return next(tag for tag in tags if f"<{tag}>" not in prompt and f"</{tag}>" not in prompt)


def _without_blocks(reply: str, tag: str) -> str:
    """Remove each block. A reply that ends inside one has no answer."""
    opening = re.compile(f"<{tag}>", re.IGNORECASE)
    *closed, rest = re.split(f"</{tag}>", reply, flags=re.IGNORECASE)
    if opening.search(rest):
        return ""
    # What stands before a closing tag that nothing opened is scratchpad too.
    kept = [part[: found.start()] for part in closed if (found := opening.search(part))]
    return "".join([*kept, rest]).strip()


@dataclass(frozen=True)
class FewShot(Prompter):
    """Shows solved scenarios as earlier turns of the conversation. An item is never its own example."""

    named: tuple[Scenario, ...] = ()
    others: tuple[Scenario, ...] = ()
    """One of these is the example if none is named, or takes the place of a named one that is the item itself."""
    distractors: tuple[str, ...] = ()

    @classmethod
    def of(cls, dataset: Dataset, scenario_ids: Sequence[str]) -> "FewShot":
        """Take the examples from a data set. Raise `InputError` if it lacks one."""
        Selection(scenarios=tuple(scenario_ids)).evaluations(dataset)
        if len(dataset.scenarios) < 2:
            raise InputError(f"{setting('generator', FEW_SHOT)} needs a data set with a second scenario to show")
        first = next(iter(dataset.scenarios))
        rendered = (dataset.evaluation(first, seed) for seed in dataset.seeds_of(first))
        distractors = (each.text for one in rendered for each in one.fragments if each.id in one.key.distractor_ids)
        return cls(
            named=tuple(dataset.scenarios[name] for name in dict.fromkeys(scenario_ids)),
            others=tuple(each for each in dataset.scenarios.values() if each.id not in scenario_ids),
            distractors=tuple(distractors),
        )

    @property
    def name(self) -> str:
        return FEW_SHOT

    def messages(self, brief: Brief) -> Messages:
        texts = {fragment.text for fragment in brief.fragments}
        # An example that left out the item's own distractor would give it away.
        distractor = [text for text in self.distractors if text not in texts][:1]
        turns = []
        for scenario in self._examples(brief, texts):
            example = render(scenario, _EXAMPLE_SEED, distractor)
            turns.append({"role": "user", "content": example.prompt(brief.task)})
            turns.append({"role": "assistant", "content": _solution(example, brief.task)})
        return [*turns, {"role": "user", "content": brief.prompt}]

    def _examples(self, brief: Brief, texts: set[str]) -> list[Scenario]:
        def is_the_item(scenario: Scenario) -> bool:  # By content: a brief has no id, and a copy may have another.
            return all(fragment.text in texts for fragment in scenario.fragments)

        examples = [scenario for scenario in self.named if not is_the_item(scenario)]
        if len(examples) < max(len(self.named), 1):
            others = [scenario for scenario in self.others if not is_the_item(scenario)]
            # Another number of roles means another topology, and so another shape of answer.
            examples += sorted(others, key=lambda scenario: len(scenario.roles) == len(brief.roles))[:1]
        if not examples:
            raise InputError(f"{setting('generator', FEW_SHOT)} finds no scenario to show but copies of the item")
        return examples


def _solution(example: Evaluation, task: Task) -> str:
    needs: Mapping[str, Sequence[str]] = example.key.needs
    if task == "role_assignment":
        return json.dumps(needs, ensure_ascii=False)
    texts = {fragment.id: fragment.text for fragment in example.fragments}
    return as_markdown({role: "\n\n".join(texts[each] for each in needed) for role, needed in needs.items()})

"""Which item a prediction answers, and whether it was asked what the data asks."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from .._support.setting_names import setting
from ..benchmark.datasets import Dataset
from ..benchmark.selection import Selection
from ..benchmark.types import TASKS, Evaluation, Item, Task
from ..errors import InputError
from .types import Prediction

_ADVICE = (
    f"Give the data that the run used, with {setting('dataset', 'PATH')} (and its {setting('distractors')}, "
    f"{setting('distractor_count')} and {setting('wording')})"
)


@dataclass(frozen=True)
class MatchedItem:
    """The item that a prediction answers."""

    evaluation: Evaluation
    item: Item
    generator: str | None
    """What the model was sent beside the data's prompt, if anything."""


class Matcher:
    """Finds the item that each of one model's predictions in a file answers."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._times_asked: Counter[str] = Counter()

    def match(self, prediction: Prediction) -> MatchedItem:
        """Return a prediction's item. Raise `InputError` if the prediction answers other data."""
        sent = _normalized(prediction.prompt or "")
        if prediction.evaluation_id is None:
            evaluation, task, repeat = self._find_by_prompt(sent)
        else:
            evaluation = self._find_by_id(prediction.evaluation_id)
            task = prediction.task or _task_asked(evaluation, sent)
            repeat = prediction.repeat
        item = Item(evaluation.id, evaluation.scenario_id, evaluation.seed, task, evaluation.topology, repeat)

        if prediction.stored and prediction.stored.evaluation_digest not in ("", evaluation.digest):
            raise InputError(
                f"the text, key or distractors of {evaluation.id} in {self._dataset.name} are not those that were "
                f"answered. {_ADVICE}"
            )
        if prediction.prompt is None and prediction.task:  # The file holds no prompt to check.
            return MatchedItem(evaluation, item, prediction.generator)
        expected = _normalized(evaluation.prompt(task))
        if sent == expected:
            return MatchedItem(evaluation, item, prediction.generator)
        if expected in sent:
            return MatchedItem(evaluation, item, prediction.generator or "text around the prompt")
        raise InputError(f"the prompt is not the one that {self._dataset.name} has for {item.id}. {_ADVICE}")

    def _find_by_id(self, evaluation_id: str) -> Evaluation:
        try:
            return self._dataset.find(evaluation_id)
        except InputError as error:
            scenario_id = evaluation_id.rpartition("__seed_")[0]
            if scenario_id in self._dataset.scenarios:  # The data is right, and the seed is not.
                raise
            raise InputError(f"{error}. {_ADVICE}") from None

    def _find_by_prompt(self, sent: str) -> tuple[Evaluation, Task, int]:
        """Return the evaluation and the task whose prompt was sent, and which repeat this is."""
        prompt = self._prompt_within(sent)
        # Two seeds can shuffle a small scenario alike. Past those, a prompt that comes again is a repeat.
        candidates = self._items_by_prompt[prompt]
        earlier_repeats, position = divmod(self._times_asked[prompt], len(candidates))
        self._times_asked[prompt] += 1
        evaluation, task = candidates[position]
        return evaluation, task, earlier_repeats + 1

    def _prompt_within(self, sent: str) -> str:
        if sent in self._items_by_prompt:
            return sent
        for prompt in self._items_by_prompt:
            if prompt in sent:
                return prompt
        raise InputError(f"the prompt is none of those in {self._dataset.name}. {_ADVICE}")

    @cached_property
    def _items_by_prompt(self) -> dict[str, list[tuple[Evaluation, Task]]]:
        items = defaultdict(list)
        for evaluation in Selection().evaluations(self._dataset):
            for task in TASKS:
                prompt = _normalized(evaluation.prompt(task))
                items[prompt].append((evaluation, task))
        return dict(items)


def _task_asked(evaluation: Evaluation, sent: str) -> Task:
    for task in TASKS:
        if _normalized(evaluation.prompt(task)) in sent:
            return task
    return TASKS[0]  # Its prompt will not match either, and that is the error to show.


def _normalized(prompt: str) -> str:
    return prompt.replace("\r\n", "\n").strip()

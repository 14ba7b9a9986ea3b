"""Which item a prediction answers, and whether it was asked what the data asks."""

from collections import Counter, defaultdict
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


class Matcher:
    """Finds the item that each of one model's predictions in a file answers."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._times_asked: Counter[str] = Counter()

    def match(self, prediction: Prediction) -> tuple[Evaluation, Item, str | None]:
        """Return the evaluation, the item, and what was sent beside the data's prompt, if anything."""
        sent, repeat = _plain(prediction.prompt or ""), prediction.repeat
        if prediction.evaluation_id is None:
            evaluation, task, repeat = self._by_prompt(sent)
        else:
            evaluation = self._by_id(prediction.evaluation_id)
            task = prediction.task or next((t for t in TASKS if _plain(evaluation.prompt(t)) in sent), TASKS[0])
        item = Item(evaluation.id, evaluation.scenario_id, evaluation.seed, task, evaluation.topology, repeat)

        if prediction.stored and prediction.stored.evaluation_digest not in ("", evaluation.digest):
            raise InputError(
                f"the text, key or distractors of {evaluation.id} in {self._dataset.name} are not those that were "
                f"answered. {_ADVICE}"
            )
        if (prediction.prompt is None and prediction.task) or sent == (expected := _plain(evaluation.prompt(task))):
            return evaluation, item, prediction.generator
        if expected not in sent:
            raise InputError(f"the prompt is not the one that {self._dataset.name} has for {item.id}. {_ADVICE}")
        return evaluation, item, prediction.generator or "text around the prompt"

    def _by_id(self, evaluation_id: str) -> Evaluation:
        try:
            return self._dataset.find(evaluation_id)
        except InputError as error:
            known = evaluation_id.rpartition("__seed_")[0] in self._dataset.scenarios
            raise InputError(str(error) if known else f"{error}. {_ADVICE}") from None

    def _by_prompt(self, sent: str) -> tuple[Evaluation, Task, int]:
        prompt = sent if sent in self._prompts else next((each for each in self._prompts if each in sent), None)
        if prompt is None:
            raise InputError(f"the prompt is none of those in {self._dataset.name}. {_ADVICE}")
        # Two seeds can shuffle a small scenario alike. Past those, a prompt that comes again is a repeat.
        rounds, turn = divmod(self._times_asked[prompt], len(self._prompts[prompt]))
        self._times_asked[prompt] += 1
        return *self._prompts[prompt][turn], rounds + 1

    @cached_property
    def _prompts(self) -> dict[str, list[tuple[Evaluation, Task]]]:
        prompts = defaultdict(list)
        for evaluation in Selection().evaluations(self._dataset):
            for task in TASKS:
                prompts[_plain(evaluation.prompt(task))].append((evaluation, task))
        return dict(prompts)


def _plain(prompt: str) -> str:
    return prompt.replace("\r\n", "\n").strip()

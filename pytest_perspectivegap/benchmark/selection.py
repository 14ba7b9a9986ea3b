"""Which items of a data set run."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from .._support.digests import digest
from ..errors import InputError
from .datasets import Dataset
from .topologies import ALIASES
from .types import TASKS, Evaluation, Item, Scenario

MAX_ITEMS = 200_000


@dataclass(frozen=True)
class Selection:
    """An empty field selects everything."""

    tasks: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    scenarios: tuple[str, ...] = ()
    topologies: tuple[str, ...] = ()
    sample: int | None = None
    repeats: int = 1

    def items(self, dataset: Dataset) -> list[Item]:
        _check_known("task", self.tasks, TASKS)
        return [
            Item(evaluation.id, evaluation.scenario_id, evaluation.seed, task, evaluation.topology, repeat)
            for evaluation in self.evaluations(dataset)
            for task in TASKS
            if not self.tasks or task in self.tasks
            for repeat in range(1, self.repeats + 1)
        ]

    def evaluations(self, dataset: Dataset) -> list[Evaluation]:
        scenarios = self._scenarios(dataset)
        size = len(scenarios) * len(self.seeds or dataset.seeds) * len(self.tasks or TASKS) * self.repeats
        if size > MAX_ITEMS:
            raise InputError(f"The selection has {size:,} items, and the limit is {MAX_ITEMS:,}")
        return [
            dataset.evaluation(scenario.id, seed)
            for scenario in scenarios
            for seed in dict.fromkeys(self.seeds or dataset.seeds_of(scenario.id))
        ]

    def _scenarios(self, dataset: Dataset) -> list[Scenario]:
        topologies = [ALIASES.get(name, name) for name in self.topologies]
        _check_known("scenario", self.scenarios, dataset.scenarios)
        _check_known("topology", topologies, {each.topology for each in dataset.scenarios.values() if each.topology})
        chosen = [
            scenario
            for scenario in dataset.scenarios.values()
            if (not self.scenarios or scenario.id in self.scenarios)
            and (not topologies or scenario.topology in topologies)
        ]
        if not chosen:
            raise InputError("None of the chosen scenarios has one of the chosen topologies")
        return chosen if self.sample is None else _sample(chosen, self.sample)


def _sample(scenarios: list[Scenario], size: int) -> list[Scenario]:
    """Take from the topologies in turn, in an order that depends on ids alone: a larger sample holds a smaller."""
    taken: Counter[str | None] = Counter()
    turns = []
    for scenario in sorted(scenarios, key=lambda scenario: digest(scenario.id)):
        taken[scenario.topology] += 1
        turns.append((taken[scenario.topology], digest(scenario.topology), scenario.id))
    chosen = {scenario_id for _, _, scenario_id in sorted(turns)[:size]}
    return [scenario for scenario in scenarios if scenario.id in chosen]


def _check_known(kind: str, chosen: Iterable[str], known: Collection[str]) -> None:
    for name in chosen:
        if name not in known:
            near = sorted(known) if len(known) <= 10 else get_close_matches(name, known, cutoff=0)
            raise InputError(f"There is no {kind} {name!r}. " + (f"Try: {', '.join(near)}" if near else "None is set"))

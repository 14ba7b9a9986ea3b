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
_MOST_SUGGESTIONS = 10


@dataclass(frozen=True)
class Selection:
    """The user's choice of tasks, seeds and scenarios. An empty field selects everything."""

    tasks: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    scenarios: tuple[str, ...] = ()
    topologies: tuple[str, ...] = ()
    sample: int | None = None
    repeats: int = 1
    split: str | None = None

    def items(self, dataset: Dataset) -> list[Item]:
        _check_known("task", self.tasks, TASKS)
        tasks = [task for task in TASKS if not self.tasks or task in self.tasks]
        items = []
        for evaluation in self.evaluations(dataset):
            for task in tasks:
                for repeat in range(1, self.repeats + 1):
                    items.append(evaluation.item(task, repeat))
        return items

    def evaluations(self, dataset: Dataset) -> list[Evaluation]:
        scenarios = self._scenarios(dataset)
        seed_count = len(self.seeds or dataset.seeds)
        task_count = len(self.tasks or TASKS)
        size = len(scenarios) * seed_count * task_count * self.repeats
        if size > MAX_ITEMS:
            raise InputError(f"The selection has {size:,} items, and the limit is {MAX_ITEMS:,}")
        evaluations = []
        for scenario in scenarios:
            seeds = self.seeds or dataset.seeds_of(scenario.id)
            for seed in dict.fromkeys(seeds):  # A seed that is given twice runs once.
                evaluations.append(dataset.evaluation(scenario.id, seed))
        return evaluations

    def _scenarios(self, dataset: Dataset) -> list[Scenario]:
        chosen = list(dataset.scenarios.values())
        topologies = [ALIASES.get(name, name) for name in self.topologies]
        _check_known("scenario", self.scenarios, dataset.scenarios)
        _check_known("topology", topologies, {scenario.topology for scenario in chosen if scenario.topology})
        if self.scenarios:
            chosen = [scenario for scenario in chosen if scenario.id in self.scenarios]
        if topologies:
            chosen = [scenario for scenario in chosen if scenario.topology in topologies]
        if not chosen:
            raise InputError("None of the chosen scenarios has one of the chosen topologies")
        if self.split:
            # The whole data set is split, so that no other choice moves a scenario to the other half.
            half = _halves(dataset.scenarios.values())[self.split]
            chosen = [scenario for scenario in chosen if scenario.id in half]
            if not chosen:
                raise InputError(f"None of the chosen scenarios is in the {self.split} half of {dataset.name}")
        if self.sample is not None:
            chosen = _sample(chosen, self.sample)
        return chosen


def _halves(scenarios: Iterable[Scenario]) -> dict[str, set[str]]:
    """Return the ids of the `train` and the `test` half. Users tune on one of them, so the rule must never change."""
    ids_by_topology: dict[str, list[str]] = {}
    for scenario in scenarios:
        ids_by_topology.setdefault(scenario.topology or "", []).append(scenario.id)
    train: set[str] = set()
    test: set[str] = set()
    for topology in sorted(ids_by_topology):
        ids = sorted(ids_by_topology[topology], key=digest)
        middle = len(ids) // 2
        if len(ids) % 2 and len(train) <= len(test):  # An odd one goes to the half that is behind.
            middle += 1
        train.update(ids[:middle])
        test.update(ids[middle:])
    return {"train": train, "test": test}


def _sample(scenarios: list[Scenario], size: int) -> list[Scenario]:
    """Take from the topologies in turn, in an order that depends on ids alone: a larger sample holds a smaller."""
    taken: Counter[str | None] = Counter()
    turns = {}
    for scenario in sorted(scenarios, key=lambda scenario: digest(scenario.id)):
        taken[scenario.topology] += 1
        turns[scenario.id] = (taken[scenario.topology], digest(scenario.topology))
    in_turn = sorted(turns, key=turns.__getitem__)
    chosen = set(in_turn[:size])
    return [scenario for scenario in scenarios if scenario.id in chosen]


def _check_known(kind: str, chosen: Iterable[str], known: Collection[str]) -> None:
    for name in chosen:
        if name in known:
            continue
        if not known:
            raise InputError(f"There is no {kind} {name!r}. None is set")
        suggestions = sorted(known)
        if len(suggestions) > _MOST_SUGGESTIONS:
            suggestions = get_close_matches(name, known, cutoff=0)
        raise InputError(f"There is no {kind} {name!r}. Try: {', '.join(suggestions)}")

"""The table by source fragment: which pieces of information are left out, and which leak."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...analysis.statistics import rate_interval
from ...benchmark.datasets import Dataset
from ...benchmark.types import TASKS, Evaluation, Scenario
from ...results import Run
from ...scoring.types import Score
from .table import Cell, Percent, Table

Chances = Counter[tuple[str, bool]]
"""Counts chances of a mistake, by their scenario and by whether the mistake was made."""


@dataclass(frozen=True, order=True)
class _Subject:
    """What one row is about. The rows are sorted by these fields."""

    task_index: int
    topology: str
    scenario: str
    """Empty where a topology's scenarios are pooled."""
    fragment_number: int
    is_distractor: bool


@dataclass
class _Tally:
    """One row's counts. A pair of an answer and a role is one chance: to miss the fragment, or else to leak it."""

    answers: int = 0
    chances_to_miss: Chances = field(default_factory=Counter)
    chances_to_leak: Chances = field(default_factory=Counter)
    label_by_scenario: dict[str, str] = field(default_factory=dict)

    def count(self, fragment_id: str, score: Score, evaluation: Evaluation) -> None:
        self.answers += 1
        key = evaluation.key
        for role, needed in key.needs.items():
            role_score = score.roles[role]
            if fragment_id in needed:
                self.chances_to_miss[evaluation.scenario_id, fragment_id in role_score.missing] += 1
            elif fragment_id not in key.may_see.get(role, ()):
                self.chances_to_leak[evaluation.scenario_id, fragment_id in role_score.leaked] += 1


def by_fragment(runs: Sequence[Run], datasets: Sequence[Dataset]) -> Table:
    """Return a row for each task, topology and source fragment, pooled over the runs. Each run has its data set."""
    pooled_topologies = _topologies_of_one_shape(runs, datasets)
    tallies: dict[_Subject, _Tally] = defaultdict(_Tally)
    for run, dataset in zip(runs, datasets, strict=True):
        for result in run.headline_results:
            if result.score is None:
                continue
            item = result.item
            evaluation = dataset.find(item.evaluation_id)
            for shown_id, source in evaluation.sources.items():
                subject = _Subject(
                    task_index=TASKS.index(item.task),
                    topology=item.topology or "",
                    scenario="" if item.topology in pooled_topologies else item.scenario_id,
                    fragment_number=int(source.source_id.removeprefix("f")),
                    is_distractor=shown_id in evaluation.key.distractor_ids,
                )
                tally = tallies[subject]
                tally.count(shown_id, result.score, evaluation)
                if source.label:
                    tally.label_by_scenario.setdefault(item.scenario_id, source.label)

    names_scenarios = any(subject.scenario for subject in tallies)
    return Table([_row(subject, tallies[subject], names_scenarios) for subject in sorted(tallies)])


def _row(subject: _Subject, tally: _Tally, names_scenarios: bool) -> dict[str, Cell]:
    row: dict[str, Cell] = {"task": TASKS[subject.task_index], "topology": subject.topology or None}
    if names_scenarios:
        row["scenario"] = subject.scenario or None
    label = None
    if subject.is_distractor:
        label = "(distractor)"
    elif tally.label_by_scenario:
        first_scenario = min(tally.label_by_scenario)
        label = tally.label_by_scenario[first_scenario]
    return row | {
        "fragment": f"f{subject.fragment_number}",
        "label": label,
        "answers": tally.answers,
        "needed": tally.chances_to_miss.total(),
        "missed": _mistakes(tally.chances_to_miss),
        "miss_rate": _rate(tally.chances_to_miss),
        "forbidden": tally.chances_to_leak.total(),
        "leaked": _mistakes(tally.chances_to_leak),
        "leak_rate": _rate(tally.chances_to_leak),
    }


def _mistakes(chances: Chances) -> int:
    return sum(count for (_, is_mistake), count in chances.items() if is_mistake)


def _rate(chances: Chances) -> Percent | None:
    if not chances:
        return None
    return Percent(_mistakes(chances) / chances.total(), rate_interval(chances.elements()))


def _topologies_of_one_shape(runs: Sequence[Run], datasets: Sequence[Dataset]) -> set[str]:
    """Return the topologies whose answer keys all have one shape. Only there does `f3` always play the same part."""
    shapes_by_topology = defaultdict(set)
    for run, dataset in zip(runs, datasets, strict=True):
        for scenario_id in {result.item.scenario_id for result in run.results}:
            scenario = dataset.scenarios[scenario_id]
            if scenario.topology:
                shapes_by_topology[scenario.topology].add(_shape(scenario))
    return {topology for topology, shapes in shapes_by_topology.items() if len(shapes) == 1}


def _shape(scenario: Scenario) -> object:
    """Return a scenario's fragment ids and need sets, without the names of its roles."""
    fragment_ids = frozenset(fragment.id for fragment in scenario.fragments)
    need_sets = sorted(tuple(sorted(needed)) for needed in scenario.needs.values())
    return fragment_ids, tuple(need_sets)

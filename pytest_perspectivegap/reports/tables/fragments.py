"""The table by source fragment: which pieces of information are left out, and which leak."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...benchmark.types import TASKS, Scenario
from ...interchange.rescoring import ScoredRun
from .table import Cell, Percent, Table

_DISTRACTOR = "(distractor)"


@dataclass(frozen=True, order=True)
class _Place:
    """One row's subject. `scenario` is empty where a topology's scenarios are pooled."""

    task_order: int
    topology: str
    scenario: str
    number: int
    is_distractor: bool


def by_fragment(runs: Sequence[ScoredRun]) -> Table:
    """Return a row for each task, topology and source fragment, pooled over the runs.

    Each pair of an answer and a role is one chance: to miss the fragment if the role needs it, or else to leak it.
    """
    pooled = _topologies_of_one_shape(runs)
    counts: dict[_Place, Counter[str]] = defaultdict(Counter)
    labels: dict[_Place, tuple[str, str]] = {}
    for scored in runs:
        for result in scored.run.headline_results:
            if result.score is None:
                continue
            item, evaluation = result.item, scored.dataset.find(result.item.evaluation_id)
            key, group = evaluation.key, (item.topology or "", "" if item.topology in pooled else item.scenario_id)
            for shown, source in evaluation.sources.items():
                place = _Place(TASKS.index(item.task), *group, int(source.source_id[1:]), shown in key.distractor_ids)
                count = counts[place]
                count["answers"] += 1
                for role, found in result.score.roles.items():
                    if shown in key.needs[role]:
                        count["needed"] += 1
                        count["missed"] += shown in found.missing
                    elif shown not in key.may_see.get(role, ()):
                        count["forbidden"] += 1
                        count["leaked"] += shown in found.leaked
                if source.label:
                    labels[place] = min(labels.get(place, label := (item.scenario_id, source.label)), label)
    any_alone = any(place.scenario for place in counts)
    return Table(
        [
            {
                "task": TASKS[place.task_order],
                "topology": place.topology or None,
                **({"scenario": place.scenario or None} if any_alone else {}),
                "fragment": f"f{place.number}",
                "label": _DISTRACTOR if place.is_distractor else labels.get(place, (None, None))[1],
                **_figures(counts[place]),
            }
            for place in sorted(counts)
        ]
    )


def _figures(count: Counter[str]) -> dict[str, Cell]:
    figures: dict[str, Cell] = {"answers": count["answers"]}
    for chances, mistakes, rate in (("needed", "missed", "miss_rate"), ("forbidden", "leaked", "leak_rate")):
        share = Percent(count[mistakes] / count[chances]) if count[chances] else None
        figures |= {chances: count[chances], mistakes: count[mistakes], rate: share}
    return figures


def _topologies_of_one_shape(runs: Sequence[ScoredRun]) -> set[str]:
    """Only where all the answer keys have one shape does `f3` play the same part in each scenario."""
    shapes = defaultdict(set)
    for scenario in _scenarios(runs):
        needs = sorted(tuple(sorted(needed)) for needed in scenario.needs.values())
        shapes[scenario.topology].add((frozenset(fragment.id for fragment in scenario.fragments), *needs))
    return {topology for topology, found in shapes.items() if topology and len(found) == 1}


def _scenarios(runs: Sequence[ScoredRun]) -> Iterator[Scenario]:
    for scored in runs:
        answered = {result.item.scenario_id for result in scored.run.results}
        yield from (scored.dataset.scenarios[scenario_id] for scenario_id in answered)

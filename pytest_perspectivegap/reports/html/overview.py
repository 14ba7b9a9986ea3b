"""The figures and messages that the templates ask for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..._support.setting_names import spell
from ...agents.record import BlockRecord
from ...analysis.summary import Summary
from ...benchmark.types import TASKS
from ...scoring.types import Counts
from ..verdicts import violations_in
from .local_paths import without_local_paths
from .sides import Side


def shown(message: str) -> str:
    """Prepare a message of the gate, or an error, for the page: name settings as options, and drop local paths."""
    return without_local_paths(spell(message, "pytest"))


def mistakes_per_answer(summary: Summary) -> tuple[float, float]:
    """Return the mean numbers of leaks and of missing fragments, over both tasks."""
    answers = 0
    counts = Counts()
    for task in summary.tasks.values():
        answers += task.evaluations
        counts += task.counts
    if not answers:
        return 0.0, 0.0
    return counts.fp / answers, counts.fn / answers


def leak_count(blocks: Iterable[BlockRecord]) -> int:
    """Count the leaks that the checks of watched blocks found."""
    kinds = [violation.kind for violation in violations_in(blocks)]
    return kinds.count("leaked")


def tasks_of(sides: Sequence[Side]) -> list[str]:
    """Return the tasks that any of the runs answered."""
    answered: set[str] = set()
    for side in sides:
        answered.update(side.summary.tasks)
    return [task for task in TASKS if task in answered]


def has_topologies(sides: Sequence[Side]) -> bool:
    """Return whether any answered scenario of any run names its topology."""
    return any(side.summary.by_topology.keys() - {"(none)"} for side in sides)


def best_topology_rate(summary: Summary) -> float:
    """Return the highest pass rate of any topology in any task, by which the table of topologies is shaded."""
    best = 0.0
    for rates in summary.by_topology.values():
        for rate in rates.values():
            best = max(best, rate.pass_rate)
    return best


@dataclass(frozen=True)
class Agreement:
    """How the items of several runs overlap."""

    items: int
    shared: int
    """The items that every run answered."""
    disputed: int
    """The items that one run passes and another misses."""


def agreement(sides: Sequence[Side]) -> Agreement:
    """Count the items that the runs have, share and disagree on."""
    passes_by_key: dict[str, list[bool]] = {}
    for side in sides:
        for result in side.run.results:
            passes = passes_by_key.setdefault(result.key, [])
            if result.score:
                passes.append(result.passed)

    shared = 0
    disputed = 0
    for passes in passes_by_key.values():
        if len(passes) == len(sides):
            shared += 1
        if any(passes) and not all(passes):
            disputed += 1
    return Agreement(len(passes_by_key), shared, disputed)

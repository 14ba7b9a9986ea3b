"""A run's figures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..benchmark.datasets import OFFICIAL_DIGEST, grid_digest
from ..benchmark.types import TASKS
from ..results import Result, Run, Usage
from ..scoring.failure_modes import FAILURE_MODES
from ..scoring.types import Counts
from .leaderboard import rank
from .statistics import Interval, change_interval, rate_interval

OTHER_DATA = "the data is not the official set"


@dataclass(frozen=True)
class Rate:
    """The pass rate of a group of items, with its 95% interval. One scenario alone gives no interval."""

    evaluations: int
    strict_pass_count: int
    pass_rate: float
    interval: Interval | None


@dataclass(frozen=True)
class TaskSummary:
    """The figures of one task: the benchmark's six metrics by name, and the counts that they come from."""

    evaluations: int
    strict_pass_count: int
    metrics: dict[str, float]
    counts: Counts
    interval: Interval | None
    failure_modes: dict[str, int]
    """How many answers show each kind of mistake."""


@dataclass(frozen=True)
class BoundaryGap:
    """How much more often the model passes role assignment than prompt writing, on evaluations that have both."""

    evaluations: int
    both: int
    assignment_only: int
    writing_only: int
    neither: int
    gap: float
    """Assignment's pass rate less writing's."""
    interval: Interval | None


Breakdown = dict[str, dict[str, Rate]]
"""By group, then by task and `combined`."""


@dataclass(frozen=True)
class Summary:
    """A run's figures. The combined pass rate, its interval and the rank are None unless the run is complete."""

    complete: bool
    """Whether every item has an answer."""
    official: bool
    """Whether it is a run of the released benchmark, and so can be ranked among the published models."""
    unofficial_because: list[str]
    items: int
    scenarios: int
    errors: int
    not_run: int
    truncated: int
    refused: int
    strict_pass_count: int
    combined_pass_rate: float | None
    combined_interval: Interval | None
    """The 95% confidence interval of the combined pass rate, clustered by scenario."""
    rank: int | None
    """The place that an official run would take on the published leaderboard."""
    tasks: dict[str, TaskSummary]
    by_topology: Breakdown
    by_role_count: Breakdown
    boundary_gap: BoundaryGap | None
    usage: Usage


def summarize(run: Run) -> Summary:
    """Work out a run's figures. All but the combined pass rate cover only the items that have an answer."""
    results = run.headline_results
    scored = [result for result in results if result.score]
    statuses = Counter(result.status for result in results)
    combined = _rate(scored) if run.complete else None
    departures = _departures(run, scored)
    return Summary(
        complete=run.complete,
        official=not departures,
        unofficial_because=departures,
        items=len(results) + run.not_run,
        scenarios=len({result.item.scenario_id for result in scored}),
        errors=sum(result.score is None for result in run.results),
        not_run=run.not_run,
        truncated=statuses["truncated"],
        refused=statuses["refused"],
        strict_pass_count=sum(result.passed for result in scored),
        combined_pass_rate=combined.pass_rate if combined else None,
        combined_interval=combined.interval if combined else None,
        rank=rank(combined.pass_rate) if combined and not departures else None,
        tasks={task: _task_summary(group) for task, group in _by_task(scored).items()},
        by_topology=_breakdown(scored, lambda result: result.item.topology or "(none)"),
        by_role_count=_breakdown(scored, lambda result: result.role_count),
        boundary_gap=_boundary_gap(scored),
        usage=Usage.of(run.calls, run.lost_costs),
    )


def _departures(run: Run, scored: Sequence[Result]) -> list[str]:
    grids = [grid_digest(result.evaluation_digest for result in group) for group in _by_task(scored).values()]
    samples = Counter((result.item.evaluation_id, result.item.task) for result in scored)
    full_grid = grids == [OFFICIAL_DIGEST] * len(TASKS) and len(set(samples.values())) == 1
    on_official_data = run.provenance.data_digest == OFFICIAL_DIGEST or full_grid
    reasons = {
        OTHER_DATA: not on_official_data,
        "the run is incomplete": not run.complete,
        "the items are not the released 440": on_official_data and run.complete and not full_grid,
        "a generator was used in place of the released prompts": any(result.generator for result in scored),
        "the scorer is not `paper`": run.provenance.scorer != "paper",
    }
    return [reason for reason, holds in reasons.items() if holds]


def _by_task(results: Sequence[Result]) -> dict[str, list[Result]]:
    return {task: group for task in TASKS if (group := [result for result in results if result.item.task == task])}


def _rate(results: Sequence[Result]) -> Rate:
    passes = sum(result.passed for result in results)
    interval = rate_interval((result.item.scenario_id, result.passed) for result in results)
    return Rate(len(results), passes, passes / len(results), interval)


def _task_summary(results: Sequence[Result]) -> TaskSummary:
    each = [result.score.counts for result in results if result.score]
    rate, pooled = _rate(results), sum(each, Counts())
    metrics = {
        "strict_pass": rate.pass_rate,
        "net_match_score": fmean(counts.net_match for counts in each),
        "required_coverage": pooled.coverage,
        "boundary_precision": pooled.precision,
        "distractor_leakage": pooled.distractor_leak / len(each),
        "overall_leakage": pooled.fp / len(each),
    }
    modes = {mode: sum(mode in result.failure_modes for result in results) for mode in FAILURE_MODES}
    return TaskSummary(len(results), rate.strict_pass_count, metrics, pooled, rate.interval, modes)


def _breakdown(results: Sequence[Result], group_of: Callable[[Result], str | int]) -> Breakdown:
    groups = defaultdict(list)
    for result in sorted(results, key=group_of):
        groups[str(group_of(result))].append(result)
    return {
        name: {task: _rate(part) for task, part in (_by_task(group) | {"combined": group}).items()}
        for name, group in groups.items()
    }


def _boundary_gap(results: Sequence[Result]) -> BoundaryGap | None:
    known, kept = (
        {(each.item.scenario_id, each.item.shuffle_seed, each.item.repeat): each.passed for each in group}
        for group in (_by_task(results).get(task, []) for task in TASKS)
    )
    pairs = [(sample[0], known[sample], kept[sample]) for sample in known if sample in kept]
    if not pairs:
        return None
    table = Counter((knew, held) for _, knew, held in pairs)
    return BoundaryGap(
        len(pairs),
        table[True, True],
        table[True, False],
        table[False, True],
        table[False, False],
        (table[True, False] - table[False, True]) / len(pairs),
        change_interval((scenario_id, knew - held) for scenario_id, knew, held in pairs),
    )

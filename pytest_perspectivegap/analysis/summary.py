"""A run's figures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..benchmark.datasets import OFFICIAL_DIGEST, grid_digest
from ..benchmark.types import TASKS, Task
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
    unofficial_because = _why_unofficial(run, scored)

    pass_rate = None
    interval = None
    place = None
    if run.complete:
        combined = _rate(scored)
        pass_rate = combined.pass_rate
        interval = combined.interval
        if not unofficial_because:
            place = rank(pass_rate)

    return Summary(
        complete=run.complete,
        official=not unofficial_because,
        unofficial_because=unofficial_because,
        items=len(results) + run.not_run,
        scenarios=len({result.item.scenario_id for result in scored}),
        errors=sum(result.score is None for result in run.results),
        not_run=run.not_run,
        truncated=statuses["truncated"],
        refused=statuses["refused"],
        strict_pass_count=sum(result.passed for result in scored),
        combined_pass_rate=pass_rate,
        combined_interval=interval,
        rank=place,
        tasks={task: _task_summary(group) for task, group in _by_task(scored).items()},
        by_topology=_breakdown(scored, lambda result: result.item.topology or "(none)"),
        by_role_count=_breakdown(scored, lambda result: result.role_count),
        boundary_gap=_boundary_gap(scored),
        usage=Usage.of(run.calls, run.lost_costs),
    )


def _why_unofficial(run: Run, scored: Sequence[Result]) -> list[str]:
    """List the ways in which a run departs from the released benchmark."""
    full_grid = _is_released_grid(scored)
    reasons = []
    on_official_data = full_grid or run.provenance.data_digest == OFFICIAL_DIGEST
    if not on_official_data:
        reasons.append(OTHER_DATA)
    if not run.complete:
        reasons.append("the run is incomplete")
    elif on_official_data and not full_grid:
        reasons.append("the items are not the released 440")
    if any(result.generator for result in scored):
        reasons.append("a generator was used in place of the released prompts")
    if run.provenance.scorer != "paper":
        reasons.append("the scorer is not `paper`")
    return reasons


def _is_released_grid(scored: Sequence[Result]) -> bool:
    """Return whether the results are of the released items and no others, each sampled equally often."""
    by_task = _by_task(scored)
    for task in TASKS:
        digests = [result.evaluation_digest for result in by_task.get(task, ())]
        if grid_digest(digests) != OFFICIAL_DIGEST:
            return False
    samples = Counter((result.item.evaluation_id, result.item.task) for result in scored)
    return len(set(samples.values())) == 1


def _by_task(results: Sequence[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for task in TASKS:
        group = [result for result in results if result.item.task == task]
        if group:
            groups[task] = group
    return groups


def _rate(results: Sequence[Result]) -> Rate:
    passes = sum(result.passed for result in results)
    interval = rate_interval((result.item.scenario_id, result.passed) for result in results)
    return Rate(len(results), passes, passes / len(results), interval)


def _task_summary(results: Sequence[Result]) -> TaskSummary:
    counts_by_answer = [result.score.counts for result in results if result.score]
    answers = len(counts_by_answer)
    pooled = sum(counts_by_answer, Counts())
    rate = _rate(results)
    metrics = {
        "strict_pass": rate.pass_rate,
        "net_match_score": fmean(counts.net_match for counts in counts_by_answer),
        "required_coverage": pooled.coverage,
        "boundary_precision": pooled.precision,
        "distractor_leakage": pooled.distractor_leak / answers,
        "overall_leakage": pooled.fp / answers,
    }
    modes = {}
    for mode in FAILURE_MODES:
        modes[mode] = sum(mode in result.failure_modes for result in results)
    return TaskSummary(len(results), rate.strict_pass_count, metrics, pooled, rate.interval, modes)


def _breakdown(results: Sequence[Result], group_of: Callable[[Result], str | int]) -> Breakdown:
    groups = defaultdict(list)
    for result in sorted(results, key=group_of):
        groups[str(group_of(result))].append(result)
    breakdown = {}
    for name, group in groups.items():
        rates = {task: _rate(part) for task, part in _by_task(group).items()}
        rates["combined"] = _rate(group)
        breakdown[name] = rates
    return breakdown


def _boundary_gap(results: Sequence[Result]) -> BoundaryGap | None:
    assignments = _passes_by_sample(results, "role_assignment")
    writings = _passes_by_sample(results, "prompt_writing")
    # By whether role assignment passed, and whether prompt writing did.
    table: Counter[tuple[bool, bool]] = Counter()
    differences = []
    for sample, assignment_passed in assignments.items():
        if sample not in writings:
            continue
        scenario_id, _, _ = sample
        writing_passed = writings[sample]
        table[assignment_passed, writing_passed] += 1
        differences.append((scenario_id, assignment_passed - writing_passed))
    if not differences:
        return None

    assignment_only = table[True, False]
    writing_only = table[False, True]
    return BoundaryGap(
        evaluations=len(differences),
        both=table[True, True],
        assignment_only=assignment_only,
        writing_only=writing_only,
        neither=table[False, False],
        gap=(assignment_only - writing_only) / len(differences),
        interval=change_interval(differences),
    )


def _passes_by_sample(results: Sequence[Result], task: Task) -> dict[tuple[str, int, int], bool]:
    """Return whether each result of one task passed, by its scenario, seed and repeat."""
    passes = {}
    for result in results:
        item = result.item
        if item.task == task:
            passes[item.scenario_id, item.shuffle_seed, item.repeat] = result.passed
    return passes

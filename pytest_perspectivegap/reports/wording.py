"""The sentences and tables that the terminal, the Markdown and the page share."""

from collections import Counter
from collections.abc import Sequence

from .._support.text import as_text, excerpt, plural
from ..analysis.comparison import Change, Comparison
from ..analysis.findings import MEASURES, figure, p_value, unseen
from ..analysis.leaderboard import leaderboard
from ..analysis.statistics import Interval
from ..analysis.summary import OTHER_DATA, Summary
from ..gate.verdict import Gate
from ..results import Provenance, Run, Usage
from ..scoring.types import METRICS

MOST_LISTED = 10
LEAKAGES = {"distractor_leakage": "distractor leaks per answer", "overall_leakage": "leaks per answer"}
"""These metrics are counts per answer. The others are shares."""


def title(provenance: Provenance) -> str:
    """Say on one line what was run."""
    parts = {
        "run": provenance.label,
        "model": provenance.model,
        "generator": provenance.generator,
        "example": "+".join(provenance.examples),
        "data": provenance.dataset,
        "scorer": provenance.scorer,
        "judge": provenance.judge,
    }
    named = [f"{name} {excerpt(value, 120)}" for name, value in parts.items() if value]
    named.append(plural(provenance.distractor_count, "distractor"))
    if provenance.wording and provenance.dataset != "official":
        named.append("our wording" if provenance.wording == "ours" else "the paper's wording")
    parameters = provenance.parameters if provenance.model else {}
    return ", ".join([*named, *(excerpt(f"{name}={as_text(value)}") for name, value in parameters.items())])


def metrics_table(summary: Summary) -> list[list[str]]:
    """A header row, then a row for each metric."""
    tasks = summary.tasks.values()
    return [
        ["", *summary.tasks],
        ["passed", *(f"{task.strict_pass_count}/{task.evaluations}" for task in tasks)],
        *([name, *(_metric(name, task.metrics[name]) for task in tasks)] for name in METRICS),
    ]


def _metric(name: str, value: float) -> str:
    return f"{average(value)} leaks per answer" if name in LEAKAGES else f"{value:.1%}"


def failure_mode(mode: str) -> str:
    return mode.replace("out_of_role", "out-of-role").replace("_", " ").capitalize()


def average(count: float) -> str:
    """Write a count per answer, with enough places that a rare leak does not read as none."""
    if count >= 1:
        return f"{count:,.1f}"
    return f"{count:.2f}" if count >= 0.01 else f"{count:.1g}"


def commonest_mistakes(summary: Summary) -> list[str]:
    """Name the three failure modes that most answers show, on one line, or on none if every item passed."""
    counts = sum((Counter(task.failure_modes) for task in summary.tasks.values()), Counter[str]())
    named = [
        f"{failure_mode(mode).lower()} ({f'{count:,}' if place else plural(count, 'answer')})"
        for place, (mode, count) in enumerate(counts.most_common(3))
    ]
    return [f"Commonest mistakes: {', '.join(named)}"] if named else []


def plain_result(summary: Summary) -> str:
    return (
        f"Result: {summary.strict_pass_count:,} of {plural(summary.items, 'item')} passed. "
        f"To pass, an answer must give each role all that it needs and nothing else.\n"
        f"This run only measures, so a miss does not fail it."
    )


def headline(summary: Summary) -> str:
    if summary.combined_pass_rate is None:
        causes = f"{plural(summary.errors, 'error')}, {summary.not_run:,} not run"
        return f"Incomplete run ({causes}): no combined pass rate"
    spread = "one scenario gives no interval"
    if summary.combined_interval:
        low, high = summary.combined_interval
        spread = f"95% interval {low:.1%} to {high:.1%} over {summary.scenarios} scenarios"
    return (
        f"Combined pass rate: {summary.combined_pass_rate:.1%} ({summary.strict_pass_count}/{summary.items}), {spread}"
    )


def standing(summary: Summary) -> str:
    if summary.rank is None:
        reasons = summary.unofficial_because  # On other data, the other reasons are beside the point.
        return f"Not ranked: {OTHER_DATA if OTHER_DATA in reasons else '; '.join(reasons)}"
    board = leaderboard()
    neighbours = [f"behind {row.model} ({row.combined}%)" for row in board[: summary.rank - 1][-1:]]
    neighbours += [f"next is {row.model} ({row.combined}%)" for row in board[summary.rank - 1 :][:1]]
    return f"Official run: rank {summary.rank} beside the {len(board)} published models; {', '.join(neighbours)}"


def incidents(summary: Summary) -> str:
    return f"Errors: {summary.errors:,}, truncated: {summary.truncated:,}, refused: {summary.refused:,}"


def judge_findings(run: Run) -> list[str]:
    """Return the line that says how much of the verdict rests on the judge, if the run had one."""
    roles = [role for result in run.headline_results if result.score for role in result.score.roles.values()]
    leaks = sum(name in role.leaked for role in roles for name in role.judged)
    needed = sum(len(role.judged) for role in roles) - leaks
    line = f"The judge found {plural(leaks, 'leak')} and {plural(needed, 'needed fragment')} that the rules did not"
    return [line] if run.provenance.judge else []


def spending(usage: Usage) -> str:
    cost = "unknown" if usage.cost is None else dollars(usage.cost)
    if usage.replayed_calls and usage.live_cost is not None:
        cost += f" ({dollars(usage.live_cost)} in this run)"
    reasoning = f" ({usage.reasoning_tokens:,} of them reasoning)" if usage.reasoning_tokens else ""
    return (
        f"Calls: {usage.live_calls:,} live, {usage.replayed_calls:,} replayed; "
        f"tokens: {usage.input_tokens:,} in, {usage.output_tokens:,} out{reasoning}; cost: {cost}"
    )


def lost_attempts(usage: Usage) -> list[str]:
    """Return the line about attempts that may have been billed, if there were any."""
    cost = "at a price that is not known" if usage.lost_cost is None else f"for up to {dollars(usage.lost_cost)}"
    line = f"{plural(usage.lost_attempts, 'attempt')} gave no answer, but may have been billed {cost}"
    return [line] if usage.lost_attempts else []


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def points(change: float, interval: Interval | None) -> str:
    spread = f", 95% interval {100 * interval[0]:+.1f} to {100 * interval[1]:+.1f}" if interval else ""
    return f"{100 * change:+.1f} points{spread}"


def finding(change: Change) -> str:
    """Say what the test made of a change, with the p-value for the direction in which the measure moved."""
    word = "worse" if change.worse else "better" if change.better else "within chance"
    return f"{word} ({p_value(min(change.p_worse, change.p_better))})"


def change_line(change: Change) -> str:
    """Give one measure before and after, and the test's finding."""
    name, measure = MEASURES[change.measure], change.measure
    subject = name.capitalize() if change.scenario is None else f"{excerpt(change.scenario)}, {name}"
    return f"{subject}: {figure(measure, change.before)} to {figure(measure, change.after)}, {finding(change)}"


def comparison_lines(comparison: Comparison, most: int | None = MOST_LISTED) -> list[str]:
    """Give the test's findings, then the items that changed. `most` bounds each list."""
    lines = [change_line(change) for change in comparison.metrics.values()]
    if not comparison.worse:
        lines.append(f"With this many samples, {unseen(comparison)}")
    lines += listed("Changes in single scenarios", list(map(change_line, comparison.scenario_changes)), most)
    lines += listed("Passing less often", comparison.lost, most)
    return lines + listed("Passing more often", comparison.gained, most)


def gate_lines(gate: Gate, most: int | None = MOST_LISTED) -> list[str]:
    """Give what leads up to the verdict, or what an update accepts. The entries of a list are indented."""
    keys = {objection.rule: objection.keys for objection in gate.objections}
    new_misses = keys.get("new_miss", [])
    lines = listed("Regressed", [f"{key}: {change}" for key, change in gate.regressions.items()], most)
    lines += listed("Scored differently", [f"{key}: {change}" for key, change in gate.rescored.items()], most)
    lines += listed("Now passing", gate.improvements, most)
    if test := gate.resampled:
        lines.append(f"Sampled anew: {plural(test.items, 'item')} of {plural(test.scenarios, 'scenario')}")
        lines += comparison_lines(test, most)
    lines += listed("Misses that are not in the baseline", new_misses, most)
    lines += listed("In the baseline but skipped", keys.get("skipped", []), most)
    few = most and 3
    lines += listed("Passing and not in the baseline", _without(gate.new_items, [*new_misses, *gate.regressions]), few)
    not_run = _without(gate.baseline_items_not_run, keys.get("skipped", []))
    return lines + listed("In the baseline but not run", not_run, few)


def _without(keys: Sequence[str], others: Sequence[str]) -> list[str]:
    return sorted(set(keys).difference(others))


def listed(heading: str, entries: Sequence[str], most: int | None) -> list[str]:
    if not entries:
        return []
    shown = [f"  {excerpt(entry, 300)}" for entry in entries[:most]]
    rest = [f"  and {len(entries) - len(shown):,} more"] if len(shown) < len(entries) else []
    return [f"{heading} ({len(entries):,}):", *shown, *rest]

"""The sentences and tables that the terminal, the Markdown and the page share."""

from collections import Counter
from collections.abc import Sequence

from .._support.text import as_text, excerpt, plural
from ..analysis.leaderboard import leaderboard
from ..analysis.statistics import Interval
from ..analysis.summary import OTHER_DATA, Summary
from ..results import Provenance, Run, Usage
from ..scoring.types import METRICS

MOST_LISTED = 10
LEAKAGES = {"distractor_leakage": "distractor leaks per answer", "overall_leakage": "leaks per answer"}
"""These metrics are counts per answer. The others are shares."""


def title(provenance: Provenance) -> str:
    """Say on one line what was run."""
    settings = {
        "run": provenance.label,
        "model": provenance.model,
        "generator": provenance.generator,
        "example": "+".join(provenance.examples),
        "data": provenance.dataset,
        "scorer": provenance.scorer,
        "judge": provenance.judge,
    }
    parts = []
    for name, value in settings.items():
        if value:
            parts.append(f"{name} {excerpt(value, 120)}")
    parts.append(plural(provenance.distractor_count, "distractor"))
    if provenance.wording and provenance.dataset != "official":
        parts.append("our wording" if provenance.wording == "ours" else "the paper's wording")
    if provenance.model:
        for name, parameter in provenance.parameters.items():
            parts.append(excerpt(f"{name}={as_text(parameter)}"))
    return ", ".join(parts)


def metrics_table(summary: Summary) -> list[list[str]]:
    """Return the table of each task's figures: a header row, the passes, and a row for each metric."""
    tasks = summary.tasks.values()
    passes = [f"{task.strict_pass_count}/{task.evaluations}" for task in tasks]
    rows = [["", *summary.tasks], ["passed", *passes]]
    for metric in METRICS:
        row = [metric]
        for task in tasks:
            row.append(_metric(metric, task.metrics[metric]))
        rows.append(row)
    return rows


def _metric(name: str, value: float) -> str:
    if name in LEAKAGES:
        return f"{average(value)} leaks per answer"
    return f"{value:.1%}"


def failure_mode(mode: str) -> str:
    """Return the name of a failure mode in words, such as "Out-of-role leak"."""
    words = mode.replace("out_of_role", "out-of-role").replace("_", " ")
    return words.capitalize()


def average(count: float) -> str:
    """Write a count per answer, with enough places that a rare leak does not read as none."""
    if count >= 1:
        return f"{count:,.1f}"
    if count >= 0.01:
        return f"{count:.2f}"
    return f"{count:.1g}"


def mistake_counts(summary: Summary) -> list[tuple[str, int]]:
    """Return each failure mode that occurred, with the number of answers that show it, the commonest first."""
    counts: Counter[str] = Counter()
    for task in summary.tasks.values():
        counts += Counter(task.failure_modes)
    return counts.most_common()


def commonest_mistakes(summary: Summary) -> list[str]:
    """Return the line that names the three commonest failure modes, or no line if every item passed."""
    named: list[str] = []
    for mode, count in mistake_counts(summary)[:3]:
        # Only the first count says what is counted.
        answers = f"{count:,}" if named else plural(count, "answer")
        named.append(f"{failure_mode(mode).lower()} ({answers})")
    if not named:
        return []
    return [f"Commonest mistakes: {', '.join(named)}"]


def weakest_topologies(summary: Summary) -> tuple[list[str], float]:
    """Return the topologies with the lowest pass rate over both tasks, and that rate. If all are equal, none is."""
    rates = {topology: by_task["combined"].pass_rate for topology, by_task in summary.by_topology.items()}
    lowest = min(rates.values(), default=0.0)
    weakest = [topology for topology, rate in rates.items() if rate == lowest]
    if len(weakest) == len(rates):
        return [], lowest
    return weakest, lowest


def plain_result(summary: Summary) -> str:
    """Say what a run that only measures found, for a reader who knows none of our terms."""
    return (
        f"Result: {summary.strict_pass_count:,} of {plural(summary.items, 'item')} passed. "
        f"To pass, an answer must give each role all that it needs and nothing else.\n"
        f"This run only measures, so a miss does not fail it."
    )


def headline(summary: Summary) -> str:
    """Give the combined pass rate with its interval, or say why there is none."""
    if summary.combined_pass_rate is None:
        causes = f"{plural(summary.errors, 'error')}, {summary.not_run:,} not run"
        return f"Incomplete run ({causes}): no combined pass rate"
    spread = "one scenario gives no interval"
    if summary.combined_interval:
        low, high = summary.combined_interval
        spread = f"95% interval {low:.1%} to {high:.1%} over {summary.scenarios} scenarios"
    passes = f"{summary.strict_pass_count}/{summary.items}"
    return f"Combined pass rate: {summary.combined_pass_rate:.1%} ({passes}), {spread}"


def standing(summary: Summary) -> str:
    """Give a run's rank and its neighbours on the leaderboard, or say why it has no rank."""
    rank = summary.rank
    if rank is None:
        reasons = summary.unofficial_because
        if OTHER_DATA in reasons:  # On other data, the other reasons are beside the point.
            reasons = [OTHER_DATA]
        return f"Not ranked: {'; '.join(reasons)}"

    board = leaderboard()
    ahead = board[: rank - 1]
    behind = board[rank - 1 :]
    neighbours = []
    if ahead:
        neighbours.append(f"behind {ahead[-1].model} ({ahead[-1].combined}%)")
    if behind:
        neighbours.append(f"next is {behind[0].model} ({behind[0].combined}%)")
    return f"Official run: rank {rank} beside the {len(board)} published models; {', '.join(neighbours)}"


def incidents(summary: Summary) -> str:
    """Count the items with no answer, a truncated answer or a refusal."""
    return f"Errors: {summary.errors:,}, truncated: {summary.truncated:,}, refused: {summary.refused:,}"


def judge_findings(run: Run) -> list[str]:
    """Return the line that says how much of the verdict rests on the judge, if the run had one."""
    if not run.provenance.judge:
        return []
    leaks = 0
    needed = 0
    for result in run.headline_results:
        if result.score is None:
            continue
        for role_score in result.score.roles.values():
            for fragment_id in role_score.judged:
                if fragment_id in role_score.leaked:
                    leaks += 1
                else:
                    needed += 1
    return [f"The judge found {plural(leaks, 'leak')} and {plural(needed, 'needed fragment')} that the rules did not"]


def spending(usage: Usage) -> str:
    """Give the calls, the tokens and the cost on one line."""
    calls = f"{usage.live_calls:,} live, {usage.replayed_calls:,} replayed"
    tokens = f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
    if usage.reasoning_tokens:
        tokens += f" ({usage.reasoning_tokens:,} of them reasoning)"
    cost = cost_of(usage)
    if usage.replayed_calls and usage.live_cost is not None:
        cost += f" ({dollars(usage.live_cost)} in this run)"
    return f"Calls: {calls}; tokens: {tokens}; cost: {cost}"


def cost_of(usage: Usage) -> str:
    """Write what the answers cost when they were recorded."""
    if usage.cost is None:
        return "unknown"
    return dollars(usage.cost)


def lost_attempts(usage: Usage) -> list[str]:
    """Return the line about attempts that may have been billed, if there were any."""
    if not usage.lost_attempts:
        return []
    cost = "at a price that is not known"
    if usage.lost_cost is not None:
        cost = f"for up to {dollars(usage.lost_cost)}"
    return [f"{plural(usage.lost_attempts, 'attempt')} gave no answer, but may have been billed {cost}"]


def dollars(amount: float) -> str:
    """Write an amount of US dollars, with four places if it is under one dollar."""
    if 0 < amount < 1:
        return f"${amount:,.4f}"
    return f"${amount:,.2f}"


def points(change: float, interval: Interval | None) -> str:
    """Write a change of a rate in percentage points, with its interval if it has one."""
    text = f"{100 * change:+.1f} points"
    if interval:
        low, high = interval
        text += f", 95% interval {100 * low:+.1f} to {100 * high:+.1f}"
    return text


def listed(heading: str, entries: Sequence[str], most: int | None) -> list[str]:
    """Return a heading and up to `most` indented entries, or no line if there is no entry."""
    if not entries:
        return []
    lines = [f"{heading} ({len(entries):,}):"]
    shown = entries[:most]
    for entry in shown:
        lines.append(f"  {excerpt(entry, 300)}")
    if len(shown) < len(entries):
        lines.append(f"  and {len(entries) - len(shown):,} more")
    return lines

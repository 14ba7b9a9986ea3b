"""The tables by run, topology, role count and item."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from ...analysis.leaderboard import leaderboard
from ...analysis.statistics import Interval
from ...analysis.summary import Summary, summarize
from ...analysis.variation import varying_settings
from ...benchmark.types import TASKS
from ...results import Run
from ...scoring.types import METRICS
from ..flat_rows import flat_row, usage_figures
from .table import Cell, Dollars, Mean, Percent, Table

POOLED = "all runs"

Row = dict[str, Cell]


def by_run(
    runs: Sequence[Run], labels: Sequence[str], metrics: Sequence[str] = METRICS, *, published: bool = False
) -> Table:
    """Return a row for each run, with these metrics for each task. An incomplete run has no pass rate."""
    summaries = [summarize(run) for run in runs]
    tasks = [task for task in TASKS if published or any(task in summary.tasks for summary in summaries)]
    if len(tasks) == 1:  # Its strict_pass is the pass rate.
        metrics = [metric for metric in metrics if metric != "strict_pass"]
    columns = {f"{task}.{name}" if len(tasks) > 1 else name: (task, name) for task in tasks for name in metrics}
    rows = []
    for row, summary in zip(_run_columns(runs, labels), summaries, strict=True):
        answered = sum(task.evaluations for task in summary.tasks.values())
        row |= {"items": summary.items, "answered": answered, "passed": summary.strict_pass_count}
        row |= _rate_columns(summary.combined_pass_rate, summary.combined_interval)
        for column, (task, name) in columns.items():
            row[column] = _metric(name, summary.tasks[task].metrics[name]) if task in summary.tasks else None
        rows.append(row | _usage_columns(summary))
    if published:
        rows = [row | {"source": _standing(summary)} for row, summary in zip(rows, summaries, strict=True)]
        for entry in leaderboard():
            figures = {column: _metric(key[1], entry.metrics.get(".".join(key))) for column, key in columns.items()}
            combined = Percent(round(entry.combined / 100, 3))
            rows.append({"run": entry.model, "pass_rate": combined, **figures, "source": entry.source})
    return Table(rows)


def by_group(runs: Sequence[Run], labels: Sequence[str], group: Literal["topology", "role_count"]) -> Table:
    """Return a row for each run and group, and then each group pooled over the runs."""
    parts = list(zip(_run_columns(runs, labels), runs, strict=True))
    if len(runs) > 1:
        # Without their tests' names, equal answers of two runs are not taken for one.
        results = [replace(result, test=None) for run in runs for result in run.headline_results]
        pooled: Row = {"run": POOLED, "complete": all(run.complete for run in runs)}
        parts.append((pooled, Run(runs[0].provenance, results)))
    rows = []
    for about, run in parts:
        summary = summarize(run)
        for name, rates in (summary.by_topology if group == "topology" else summary.by_role_count).items():
            combined = rates["combined"]
            row = {**about, group: name if group == "topology" else int(name)}
            row |= {"items": combined.evaluations, "passed": combined.strict_pass_count}
            row |= _rate_columns(combined.pass_rate, combined.interval)
            rows.append(
                row | {f"{task}.strict_pass": Percent(rates[task].pass_rate) for task in TASKS if task in rates}
            )
    return Table(rows)


def by_item(runs: Sequence[Run], labels: Sequence[str]) -> Table:
    """Return a flat row for each item of each run, the errors included."""
    parts = zip(_run_columns(runs, labels), runs, strict=True)
    return Table([about | flat_row(result, run.provenance) for about, run in parts for result in run.results])


def _run_columns(runs: Sequence[Run], labels: Sequence[str]) -> Iterator[Row]:
    varying = varying_settings(runs)
    for place, (run, label) in enumerate(zip(runs, labels, strict=True)):
        yield {"run": label, **{name: values[place] for name, values in varying.items()}, "complete": run.complete}


def _rate_columns(rate: float | None, interval: Interval | None) -> Row:
    figures = zip(("pass_rate", "low_95", "high_95"), (rate, *(interval or (None, None))), strict=True)
    return {name: None if figure is None else Percent(figure) for name, figure in figures}


def _metric(name: str, value: float | None) -> Cell:
    """The leakages are leaks for each answer, and the other metrics are rates."""
    if value is None:
        return None
    return Mean(value) if name.endswith("_leakage") else Percent(value)


def _usage_columns(summary: Summary) -> Row:
    figures = usage_figures(summary.usage)
    cost = figures.pop("cost")
    known = {name: count for name, count in figures.items() if count is not None}
    return {"cost": None if cost is None else Dollars(cost), **known}


def _standing(summary: Summary) -> str:
    return "measured" if summary.official else f"measured, not comparable: {'; '.join(summary.unofficial_because)}"

"""The tables by run, topology, role count and item."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from ...analysis.estimates import estimate_metric
from ...analysis.leaderboard import leaderboard
from ...analysis.pooling import pooled_results
from ...analysis.statistics import Interval
from ...analysis.summary import Summary, summarize
from ...analysis.variation import varying_settings
from ...benchmark.types import TASKS
from ...results import Run
from ...scoring.types import METRICS
from ..flat_rows import flat_row, usage_figures
from .table import INTERVAL_COLUMNS, Cell, Dollars, Mean, Percent, Table

Row = dict[str, Cell]
MetricColumns = Mapping[str, tuple[str, str]]
"""By a column's name, the task and the metric that it shows."""


def by_run(
    runs: Sequence[Run], labels: Sequence[str], metrics: Sequence[str] = METRICS, *, published: bool = False
) -> Table:
    """Return a row for each run, with these metrics for each task. An incomplete run has no pass rate."""
    summaries = [summarize(run) for run in runs]
    tasks: list[str] = []
    for task in TASKS:
        if published or any(task in summary.tasks for summary in summaries):
            tasks.append(task)
    metric_columns = _metric_columns(tasks, metrics)

    rows = _rows_naming(runs, labels)
    for row, run, summary in zip(rows, runs, summaries, strict=True):
        row["items"] = summary.items
        row["answered"] = sum(figures.evaluations for figures in summary.tasks.values())
        row["passed"] = summary.strict_pass_count
        row |= _pass_rate_cells(summary.combined_pass_rate, summary.combined_interval)
        for column, task_and_metric in metric_columns.items():
            row[column] = _measured_metric(run, summary, *task_and_metric)
        row |= _usage_cells(summary)
        if published:
            row["source"] = _standing(summary)
    for row, run in zip(rows, runs, strict=True):
        if run.stopped:
            row["stopped"] = run.stopped
    if published:
        rows += _published_rows(metric_columns)
    return Table(rows)


def by_group(runs: Sequence[Run], labels: Sequence[str], group: Literal["topology", "role_count"]) -> Table:
    """Return a row for each run and group, and then each group pooled over the finished runs."""
    rows = []
    for run_cells, run in zip(_rows_naming(runs, labels), runs, strict=True):
        rows += _group_rows(run_cells, run, group)

    finished = [run for run in runs if run.complete]
    if len(finished) > 1:
        # Without their tests' names, equal answers of two runs are not taken for one.
        results = [replace(result, test=None) for result in pooled_results(finished)]
        label = "all runs" if len(finished) == len(runs) else "all finished runs"
        rows += _group_rows({"run": label, "complete": True}, Run(finished[0].provenance, results), group)
    return Table(rows)


def by_item(runs: Sequence[Run], labels: Sequence[str]) -> Table:
    """Return a flat row for each item of each run, the errors included."""
    rows = []
    for run_cells, run in zip(_rows_naming(runs, labels), runs, strict=True):
        for result in run.results:
            rows.append(run_cells | flat_row(result, run.provenance))
    return Table(rows)


def _rows_naming(runs: Sequence[Run], labels: Sequence[str]) -> list[Row]:
    """Return the cells with which each run's rows start: its label, the settings that vary, and `complete`."""
    varying = varying_settings(runs)
    rows = []
    for index, run in enumerate(runs):
        row: Row = {"run": labels[index]}
        for name, values in varying.items():
            row[name] = values[index]
        row["complete"] = run.complete
        rows.append(row)
    return rows


def _metric_columns(tasks: Sequence[str], metrics: Sequence[str]) -> MetricColumns:
    columns = {}
    for task in tasks:
        for metric in metrics:
            if len(tasks) > 1:
                columns[f"{task}.{metric}"] = (task, metric)
            elif metric != "strict_pass":  # With one task, that is the pass rate.
                columns[metric] = (task, metric)
    return columns


def _group_rows(run_cells: Row, run: Run, group: str) -> list[Row]:
    summary = summarize(run)
    breakdown = summary.by_topology if group == "topology" else summary.by_role_count
    rows = []
    for name, rates in breakdown.items():
        combined = rates["combined"]
        row = dict(run_cells)
        row[group] = name if group == "topology" else int(name)
        row["items"] = combined.evaluations
        row["passed"] = combined.strict_pass_count
        row |= _pass_rate_cells(combined.pass_rate, combined.interval)
        for task in TASKS:
            if task in rates:
                row[f"{task}.strict_pass"] = Percent(rates[task].pass_rate, rates[task].interval)
        rows.append(row)
    return rows


def _published_rows(metric_columns: MetricColumns) -> list[Row]:
    rows = []
    for entry in leaderboard():
        row: Row = {"run": entry.model, "pass_rate": Percent(round(entry.combined / 100, 3))}
        for column, (task, metric) in metric_columns.items():
            value = entry.metrics.get(f"{task}.{metric}")
            if value is not None:
                row[column] = _metric_cell(metric, value)
        row["source"] = entry.source
        rows.append(row)
    return rows


def _pass_rate_cells(rate: float | None, interval: Interval | None) -> Row:
    cells: Row = dict.fromkeys(("pass_rate", *INTERVAL_COLUMNS))
    if rate is not None:
        cells["pass_rate"] = Percent(rate, interval)
    for column, end in zip(INTERVAL_COLUMNS, interval or (), strict=False):
        cells[column] = Percent(end)
    return cells


def _measured_metric(run: Run, summary: Summary, task: str, metric: str) -> Cell:
    results = [result for result in run.headline_results if result.item.task == task]
    estimate = estimate_metric(metric, results)
    if estimate is None:
        return None
    return _metric_cell(metric, summary.tasks[task].metrics[metric], estimate.interval)


def _metric_cell(metric: str, value: float, interval: Interval | None = None) -> Cell:
    if metric.endswith("_leakage"):  # These are leaks for each answer, and the other metrics are rates.
        return Mean(value, interval)
    return Percent(value, interval)


def _usage_cells(summary: Summary) -> Row:
    """Return the cost, blank if it is not known, and those counts of tokens that are known."""
    cells: Row = {"cost": None}
    for name, value in usage_figures(summary.usage).items():
        if value is None:
            continue
        cells[name] = Dollars(value) if name == "cost" else value
    return cells


def _standing(summary: Summary) -> str:
    if summary.official:
        return "measured"
    return f"measured, not comparable: {'; '.join(summary.unofficial_because)}"

"""`perspectivegap table`: one table over several runs."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from .._support.files import write_output
from ..errors import InputError
from ..interchange.labels import labels
from ..interchange.rescoring import ScoredRun
from ..reports.tables.builders import by_group, by_item, by_run
from ..reports.tables.fragments import by_fragment
from ..reports.tables.table import Table
from ..results import Run
from ..scoring.types import METRICS
from .loading import load_runs
from .output import NO_VERDICT, OK, warn

_FORMAT_OF_SUFFIX = {".csv": "csv", ".tex": "latex"}
_WRITERS = {"markdown": Table.markdown, "csv": Table.csv, "latex": Table.latex}


def run(options: Namespace) -> int:
    _check_options(options)
    runs = load_runs(options, split_tasks=True, outputs=[options.out])
    if options.task:
        runs = _of_task(runs, options.task)
    names = labels(runs)

    write = _WRITERS[_format(options)]
    text = write(_table(runs, names, options))
    if options.out:
        write_output(options.out, text)
    else:
        sys.stdout.write(text)

    status = OK
    for scored, name in zip(runs, names, strict=True):
        if not scored.run.complete:
            warn(f"warning: {name} is incomplete, and its figures cover only the items that have an answer")
            status = NO_VERDICT
    return status


def _check_options(options: Namespace) -> None:
    if options.by != "run" and options.published:
        raise InputError("--published belongs to --by=run")
    if options.by != "run" and options.metric:
        raise InputError("--metric belongs to --by=run")
    if options.published and options.task:
        raise InputError("The published pass rates are over both tasks, so --published takes no --task")
    for metric in options.metric:
        if metric not in (*METRICS, "all"):
            raise InputError(f"There is no metric {metric!r}. Try: {', '.join(METRICS)}, or all")


def _format(options: Namespace) -> str:
    if options.format:
        return str(options.format)
    if options.out:
        return _FORMAT_OF_SUFFIX.get(options.out.suffix.lower(), "markdown")
    return "markdown"


def _of_task(runs: Sequence[ScoredRun], task: str) -> list[ScoredRun]:
    narrowed = []
    for scored in runs:
        results = [result for result in scored.run.results if result.item.task == task]
        if results or scored.run.not_run:  # The items that did not run may be of this task.
            narrowed.append(replace(scored, run=replace(scored.run, results=results)))
    if not narrowed:
        raise InputError(f"These runs have no item of {task}")
    return narrowed


def _table(scored_runs: Sequence[ScoredRun], names: Sequence[str], options: Namespace) -> Table:
    runs = [scored.run for scored in scored_runs]
    if options.by == "run":
        return by_run(runs, names, _metrics(runs, options), published=options.published)
    if options.by == "item":
        return by_item(runs, names)
    if options.by == "fragment":
        return by_fragment(runs, [scored.dataset for scored in scored_runs])
    return by_group(runs, names, options.by)


def _metrics(runs: Sequence[Run], options: Namespace) -> Sequence[str]:
    if "all" in options.metric:
        return METRICS
    if options.metric:
        return list(options.metric)
    tasks = set()
    for run in runs:
        tasks |= {result.item.task for result in run.results}
    # Six metrics for each of two tasks are too wide to read, but right for a spreadsheet.
    shows_two_tasks = options.published or len(tasks) > 1
    if shows_two_tasks and _format(options) != "csv":
        return ["strict_pass"]
    return METRICS

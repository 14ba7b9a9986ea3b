"""`perspectivegap table`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from .._support.files import write_output
from ..errors import InputError
from ..interchange.joining import labels
from ..interchange.rescoring import ScoredRun
from ..reports.tables.builders import by_group, by_item, by_run
from ..reports.tables.fragments import by_fragment
from ..reports.tables.table import Table
from ..scoring.types import METRICS
from .loading import load_runs
from .output import NO_VERDICT, OK, warn

_FORMAT_OF_SUFFIX = {".csv": "csv", ".tex": "latex"}


def run(options: Namespace) -> int:
    if options.by != "run" and (options.published or options.metric):
        raise InputError(f"{'--published' if options.published else '--metric'} belongs to --by=run")
    if options.published and options.task:
        raise InputError("The published pass rates are over both tasks, so --published takes no --task")
    if unknown := set(options.metric) - {*METRICS, "all"}:
        raise InputError(f"There is no metric {min(unknown)!r}. Try: {', '.join(METRICS)}, or all")
    form = options.format or _FORMAT_OF_SUFFIX.get(options.out and options.out.suffix.lower(), "markdown")
    runs = load_runs(options, split_tasks=True, outputs=[options.out])
    if options.task:
        runs = _of_task(runs, options.task)
    names = labels(runs)
    text = getattr(_table(runs, names, options, form), form)()
    if options.out:
        write_output(options.out, text)
    else:
        sys.stdout.write(text)
    incomplete = [name for scored, name in zip(runs, names, strict=True) if not scored.run.complete]
    for name in incomplete:
        warn(f"warning: {name} is incomplete, and its figures cover only the items that have an answer")
    return NO_VERDICT if incomplete else OK


def _of_task(runs: Sequence[ScoredRun], task: str) -> list[ScoredRun]:
    kept = [
        replace(scored, run=replace(scored.run, results=results))
        for scored in runs
        if (results := [result for result in scored.run.results if result.item.task == task]) or scored.run.not_run
    ]
    if not kept:
        raise InputError(f"These runs have no item of {task}")
    return kept


def _table(scored: Sequence[ScoredRun], names: Sequence[str], options: Namespace, form: str) -> Table:
    runs = [each.run for each in scored]
    if options.by == "fragment":
        return by_fragment(scored)
    if options.by == "item":
        return by_item(runs, names)
    if options.by != "run":
        return by_group(runs, names, options.by)
    # Six metrics for each of two tasks are too wide to read, but right for a spreadsheet.
    two_tasks = options.published or len({result.item.task for run in runs for result in run.results}) > 1
    metrics = options.metric or (["strict_pass"] if two_tasks and form != "csv" else METRICS)
    return by_run(runs, names, METRICS if "all" in metrics else metrics, published=options.published)

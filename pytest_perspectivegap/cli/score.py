"""`perspectivegap score`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from .._support.files import write_output
from ..analysis.summary import summarize
from ..interchange.joining import labels
from ..interchange.reference_output import as_jsonl, score_rows, summary_lines
from ..interchange.rescoring import ScoredRun
from ..reports.terminal import error_causes, scoreboard
from .loading import load_runs
from .output import NO_VERDICT, OK, say


def run(options: Namespace) -> int:
    runs = load_runs(options, split_tasks=True, outputs=[options.out])
    if options.out:
        write_output(options.out, as_jsonl(_rows(runs)))
    for place, (scored, label) in enumerate(zip(runs, labels(runs), strict=True)):
        summary = summarize(scored.run)
        if len(runs) > 1:
            say(f"\n== {label} ==" if place else f"== {label} ==")
        if summary.tasks:
            say(*summary_lines(summary), "")
        say(*scoreboard(scored.run, summary), *error_causes(scored.run))
    return OK if all(scored.run.complete for scored in runs) else NO_VERDICT


def _rows(runs: Sequence[ScoredRun]) -> Iterator[dict[str, Any]]:
    for scored, label in zip(runs, labels(runs), strict=True):
        for row in score_rows(scored):
            yield row | {"model": label} if len(runs) > 1 else row

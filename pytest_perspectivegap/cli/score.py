"""`perspectivegap score`: score files of answers, and print each run's figures."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from .._support.files import write_output
from ..analysis.summary import summarize
from ..interchange.labels import labels
from ..interchange.reference_output import as_jsonl, score_rows, summary_lines
from ..interchange.rescoring import ScoredRun
from ..reports.terminal import error_causes, scoreboard
from .loading import load_runs
from .output import NO_VERDICT, OK, say


def run(options: Namespace) -> int:
    runs = load_runs(options, split_tasks=True, outputs=[options.out])
    if options.out:
        write_output(options.out, as_jsonl(_rows(runs)))
    for scored, label in zip(runs, labels(runs), strict=True):
        if scored is not runs[0]:
            say("")
        if len(runs) > 1:
            say(f"== {label} ==")
        summary = summarize(scored.run)
        if summary.tasks:
            say(*summary_lines(summary), "")
        say(*scoreboard(scored.run, summary))
        say(*error_causes(scored.run))
    if all(scored.run.complete for scored in runs):
        return OK
    return NO_VERDICT


def _rows(runs: Sequence[ScoredRun]) -> Iterator[dict[str, Any]]:
    for scored, label in zip(runs, labels(runs), strict=True):
        for row in score_rows(scored):
            if len(runs) > 1:
                row["model"] = label
            yield row

"""Keeping hundreds of misses out of pytest's list of failures, and showing a few of them instead."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

import pytest

from ..reports.misses import LINES_FOR_EACH, example_lines
from ..results import Result
from ..run.session import Session
from .invocation import INVOCATION, SUITE
from .reporting import MISS_FIELD

MISSED = "missed"
"""The outcome of a miss under --pg-allow-misses."""


@contextlib.contextmanager
def abridged(terminal: pytest.TerminalReporter, session: Session, results: Mapping[str, Result]) -> Iterator[list[str]]:
    """Hide the built-in suite's misses while pytest prints its failures, and give the lines that stand for them.

    Errors, regressions and the user's own tests are never hidden.
    """
    failed = terminal.stats.get("failed", [])
    in_full = _wants_every_miss(terminal.config, results)
    hidden = [report for report in failed if hasattr(report, MISS_FIELD)]
    if in_full or _are_few_and_short(hidden, session.settings.show_misses):
        hidden = []

    allowed = terminal.stats.get(MISSED, [])
    missed_ids = {report.nodeid for report in hidden + allowed}
    misses = [result for node_id, result in results.items() if node_id in missed_ids]
    lines = _lines_for(misses, terminal.config, session, in_full)

    if hidden:
        terminal.stats["failed"] = [report for report in failed if not hasattr(report, MISS_FIELD)]
    for outcome in ("failed", "error"):
        for report in terminal.stats.get(outcome, ()):
            _fit_summary_line(terminal, report)
    try:
        yield lines
    finally:
        if hidden:
            terminal.stats["failed"] = failed  # pytest counts them in its last line.


def _wants_every_miss(config: pytest.Config, results: Mapping[str, Result]) -> bool:
    names_one_item = any("[" in node_id for node_id in config.stash[INVOCATION].node_ids)
    return config.get_verbosity() > 0 or names_one_item or len(results) == 1


def _are_few_and_short(reports: Sequence[pytest.TestReport], most: int) -> bool:
    """Return whether pytest's own list of these failures is no longer than `most` of our examples would be."""
    if len(reports) > most:
        return False
    line_count = 0
    for report in reports:
        line_count += report.longreprtext.count("\n") + 3  # With its heading, and its line in the short summary.
    return line_count <= most * LINES_FOR_EACH


def _lines_for(misses: Sequence[Result], config: pytest.Config, session: Session, in_full: bool) -> list[str]:
    """Explain some of the misses, and say how to see the rest."""
    most_shown: int | None = session.settings.show_misses
    if config.option.tbstyle == "no":
        most_shown = 0
    elif in_full:
        most_shown = None
    lines = example_lines(misses, most_shown, lambda item: session.case(item).brief.background)
    not_shown = len(misses) - lines.count("")  # An empty line ends each example.
    if not_shown and most_shown:
        page = "open the page named below" if session.settings.html else "add --pg-html=report.html"
        lines += [f"{not_shown:,} more missed. To see them, add -v, or {page}.", ""]
    return lines


def _fit_summary_line(terminal: pytest.TerminalReporter, report: pytest.TestReport) -> None:
    """Give a failure's message in pytest's short summary whole, or not at all.

    After one of our long node ids, pytest would cut it down to `Fa...`.
    """
    config = terminal.config
    crash = getattr(report.longrepr, "reprcrash", None)
    is_from_suite = SUITE in getattr(report, "keywords", ())
    if not crash or not is_from_suite or config.option.tbstyle == "line":
        return
    crash.message = crash.message.removeprefix("Failed: ").partition("\n")[0]
    path, _, name = report.nodeid.partition("::")
    shown_path = os.path.relpath(config.rootpath / path, config.invocation_params.dir)
    line = f"FAILED {shown_path}::{name} - {crash.message}"
    if len(line) > config.get_terminal_writer().fullwidth:
        report.longrepr.reprcrash = None  # type: ignore[union-attr]

"""Keeping hundreds of misses out of pytest's list of failures, and showing a few of them instead."""

import contextlib
import os
from collections.abc import Iterator, Mapping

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
    config, most, failed = terminal.config, session.settings.show_misses, terminal.stats.get("failed", [])
    in_full = config.get_verbosity() > 0 or any("[" in each for each in config.stash[INVOCATION].node_ids)
    in_full = in_full or len(results) == 1
    hidden = [report for report in failed if hasattr(report, MISS_FIELD)]
    length = sum(report.longreprtext.count("\n") + 3 for report in hidden[: most + 1])
    if in_full or (len(hidden) <= most and length <= most * LINES_FOR_EACH):
        hidden = []
    missed = {report.nodeid for report in (*hidden, *terminal.stats.get(MISSED, ()))}
    misses = [result for node_id, result in results.items() if node_id in missed]
    most_shown = 0 if config.option.tbstyle == "no" else None if in_full else most
    lines = example_lines(misses, most_shown, lambda item: session.case(item).brief.background)
    if (rest := len(misses) - lines.count("")) and most_shown:
        page = "open the page named below" if session.settings.html else "add --pg-html=report.html"
        lines += [f"{rest:,} more missed. To see them, add -v, or {page}.", ""]

    if hidden:
        terminal.stats["failed"] = [report for report in failed if not hasattr(report, MISS_FIELD)]
    for report in (*terminal.stats.get("failed", ()), *terminal.stats.get("error", ())):
        _fit_summary_line(terminal, report)
    try:
        yield lines
    finally:
        if hidden:
            terminal.stats["failed"] = failed  # pytest counts them in its last line.


def _fit_summary_line(terminal: pytest.TerminalReporter, report: pytest.TestReport) -> None:
    """After one of our long node ids, pytest would cut the message down to `Fa...`. Give it whole or not at all."""
    config, crash = terminal.config, getattr(report.longrepr, "reprcrash", None)
    if crash and SUITE in getattr(report, "keywords", ()) and config.option.tbstyle != "line":
        crash.message = crash.message.removeprefix("Failed: ").partition("\n")[0]
        path, _, name = report.nodeid.partition("::")
        shown = os.path.relpath(config.rootpath / path, config.invocation_params.dir)
        if len(f"FAILED {shown}::{name} - {crash.message}") > config.get_terminal_writer().fullwidth:
            report.longrepr.reprcrash = None  # type: ignore[union-attr]

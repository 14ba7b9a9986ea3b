"""What the plugin adds to pytest's terminal output and to pytest-json-report's file."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO

import pytest

from .._support.text import plural, printable
from ..gate.verdict import Gate
from ..reports import json_report, wording
from ..results import Result
from ..run.run_report import RunReport


def line_writer(config: pytest.Config, stream: BinaryIO) -> Callable[[str], None]:
    """Return a function that writes a whole line, even in the middle of pytest's row of dots."""
    column_when_written = 0

    def write(line: str) -> None:
        nonlocal column_when_written
        column = config.get_terminal_writer().width_of_current_line
        stream.write((("" if column in (0, column_when_written) else "\n") + line + "\n").encode())
        column_when_written = column

    return write


def write_summary(
    terminal: pytest.TerminalReporter, lines: Sequence[str], stopped: str | None, gate: Gate | None, failed: int
) -> None:
    """Write our section, which ends with the verdict. `failed` counts the tests that failed."""
    if not (lines or stopped):
        return
    terminal.ensure_newline()
    terminal.section("PerspectiveGap")
    for line in lines:
        terminal.write_line(printable(line))
    if stopped:
        terminal.write_line(printable(f"Stopped: {stopped}"), red=True, bold=True)
    if gate:
        for line in wording.gate_lines(gate, None if terminal.config.get_verbosity() > 0 else wording.MOST_LISTED):
            terminal.write_line(line)
        holds = gate.verdict in ("pass", "updated")
        if holds and failed:
            terminal.write_line(f"Apart from the gate, {plural(failed, 'test')} failed, so the run fails.", red=True)
        terminal.write_line(printable(gate.line), bold=True, green=holds, red=not holds)


def add_to_json_report(document: dict[str, Any], report: RunReport, results: Mapping[str, Result]) -> None:
    document[json_report.KEY] = json_report.top_level(report.run, report.summary, report.gate)
    tests = document.get("tests", [])
    for test in tests:
        if result := results.get(test["nodeid"]):
            test.setdefault("metadata", {})[json_report.KEY] = result.to_dict()
    place = {node_id: number for number, node_id in enumerate(results)}
    tests.sort(key=lambda test: place.get(test["nodeid"], -1))

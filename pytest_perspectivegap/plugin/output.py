"""What the plugin adds to pytest's terminal output and to pytest-json-report's file."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO

import pytest

from .._support.text import plural, printable
from ..gate.verdict import Gate
from ..reports import json_report, wording
from ..reports.gate_text import gate_lines
from ..results import Result
from ..run.run_report import RunReport


def line_writer(config: pytest.Config, stream: BinaryIO) -> Callable[[str], None]:
    """Return a function that writes a whole line, even in the middle of pytest's row of dots."""
    column_when_written = 0

    def write(line: str) -> None:
        nonlocal column_when_written
        column = config.get_terminal_writer().width_of_current_line
        # pytest does not know that we end its line, so its column stays as it was until it writes more.
        if column not in (0, column_when_written):
            line = "\n" + line
        stream.write(f"{line}\n".encode())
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
        _write_verdict(terminal, gate, failed)


def _write_verdict(terminal: pytest.TerminalReporter, gate: Gate, failed: int) -> None:
    is_verbose = terminal.config.get_verbosity() > 0
    most_listed = None if is_verbose else wording.MOST_LISTED
    for line in gate_lines(gate, most_listed):
        terminal.write_line(line)
    holds = gate.verdict in ("pass", "updated")
    if holds and failed:
        terminal.write_line(f"Apart from the gate, {plural(failed, 'test')} failed, so the run fails.", red=True)
    terminal.write_line(printable(gate.line), bold=True, green=holds, red=not holds)


def add_to_json_report(document: dict[str, Any], report: RunReport, results: Mapping[str, Result]) -> None:
    """Add our section, and each result beside its test. `results` are by node id."""
    document[json_report.KEY] = json_report.top_level(report.run, report.summary, report.gate)
    tests = document.get("tests", [])
    for test in tests:
        result = results.get(test["nodeid"])
        if result:
            metadata = test.setdefault("metadata", {})
            metadata[json_report.KEY] = result.to_dict()
    # In the order of the results, however xdist dealt the tests.
    place = {node_id: number for number, node_id in enumerate(results)}
    tests.sort(key=lambda test: place.get(test["nodeid"], -1))


def correct_json_status(config: pytest.Config, status: int) -> None:
    """Write the JSON report again, with an exit status that changed after it was written."""
    plugin = getattr(config, "_json_report", None)
    if plugin is None or not plugin.report:
        return
    plugin.report["exitcode"] = status
    plugin.report[json_report.KEY]["exit_status"] = status
    if config.option.json_report_file:
        with contextlib.suppress(OSError):  # That plugin has met the same error, and shows it.
            plugin.save_report(config.option.json_report_file)

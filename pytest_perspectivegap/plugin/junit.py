"""The run's figures and verdict in the JUnit XML, which otherwise knows only single items."""

from typing import Literal

import pytest
from _pytest.junitxml import xml_key

from ..reports.gate_text import gate_lines
from ..run.run_report import RunReport
from .invocation import SUITE


def add_verdict(config: pytest.Config, report: RunReport) -> None:
    """Add the pass rate and the verdict as properties, and a test case for a verdict that no item's outcome shows."""
    xml = config.stash.get(xml_key, None)
    if xml is None:
        return
    if report.summary.combined_pass_rate is not None:
        xml.add_global_property("combined_pass_rate", report.summary.combined_pass_rate)
    gate = report.gate
    if gate is None:
        return
    xml.add_global_property("gate", gate.verdict)
    xml.add_global_property("gate_line", gate.line)
    if gate.verdict in ("pass", "updated"):
        return

    # JUnit calls what fails in a test's setup an error.
    stage: Literal["setup", "call"] = "setup"
    shown_by_an_item = bool(report.summary.errors)
    if gate.verdict == "fail":
        stage = "call"
        failed_keys = {test.result_key for test in report.run.tests if test.outcome == "failed"}
        shown_by_an_item = not failed_keys.isdisjoint(gate.regressions)
    if shown_by_an_item:
        return
    node_id = f"{SUITE}::gate"
    location = (SUITE, None, "gate")
    message = "\n".join([gate.line, *gate_lines(gate)])
    xml.pytest_runtest_logreport(pytest.TestReport(node_id, location, {}, "failed", message, stage))
    xml.pytest_runtest_logreport(pytest.TestReport(node_id, location, {}, "passed", None, "teardown"))

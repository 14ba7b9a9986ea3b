"""The run's figures and verdict in the JUnit XML, which otherwise knows only single items."""

import pytest
from _pytest.junitxml import xml_key

from ..run.run_report import RunReport
from .invocation import SUITE


def add_verdict(config: pytest.Config, report: RunReport, *, any_failure: bool) -> None:
    xml, gate = config.stash.get(xml_key, None), report.gate
    if xml is None:
        return
    if report.summary.combined_pass_rate is not None:
        xml.add_global_property("combined_pass_rate", report.summary.combined_pass_rate)
    if gate is None:
        return
    xml.add_global_property("gate", gate.verdict)
    xml.add_global_property("gate_line", gate.line)
    # A verdict that no item's outcome shows gets a test case of its own, so that no viewer shows it green.
    shown = any_failure and (gate.regressions if gate.verdict == "fail" else report.summary.errors)
    if gate.verdict in ("fail", "none") and not shown:
        node_id, location = f"{SUITE}::gate", (SUITE, None, "gate")
        stage = "call" if gate.verdict == "fail" else "setup"
        xml.pytest_runtest_logreport(pytest.TestReport(node_id, location, {}, "failed", gate.line, stage))  # type: ignore[arg-type]
        xml.pytest_runtest_logreport(pytest.TestReport(node_id, location, {}, "passed", None, "teardown"))

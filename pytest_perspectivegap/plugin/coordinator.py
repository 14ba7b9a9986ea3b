"""The half of the plugin that sees the whole run: in the only process, or in xdist's controller."""

import contextlib
import json
from collections.abc import Generator as Hook
from typing import Any

import pytest

from ..analysis.gate import skipped_items
from ..analysis.results import Result
from ..core.conclusion import Conclusion, conclude
from ..core.engine import Engine
from ..core.estimate import estimate
from ..core.plan import Plan
from ..errors import InputError, RunStoppedError
from ..reports import json_report, terminal, wording
from ..setting_names import spell
from ..text import plural, printable
from . import junit
from .invocation import SUITE, Invocation
from .progress import Progress
from .reporting import RESULT_FIELD, SKIPPED_FIELD, UNANSWERED_FIELD

Exit = pytest.ExitCode


class Coordinator:
    def __init__(self, config: pytest.Config, engine: Engine, invocation: Invocation) -> None:
        self._config, self.engine, self._invocation = config, engine, invocation
        self._results: dict[str, Result] = {}
        self._failed: set[str] = set()
        self._skipped: dict[str, str] = {}
        """By node id, the key of each skipped item, and the start of the keys in each skipped file."""
        self._unanswered = self._interrupted = False
        self._failures = 0
        self._progress: Progress | None = None
        self._conclusion: Conclusion | None = None
        self._stopped: str | None = None
        self._estimate: list[str] = []
        self._exit: Exit | None = None

    # The start.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Hook[None, object, object]:
        option = self._config.option
        distributed = self._config.pluginmanager.has_plugin("dsession")  # Then the workers have yet to collect.
        if not distributed and (not session.testsfailed or option.continue_on_collection_errors):
            self._start()
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self._start()

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> None:
        # xdist deals a quarter of the items at the start, and a worker with slow answers would lag far behind.
        if self._config.option.maxschedchunk is None and self.engine.settings.model.live_calls_allowed:
            self._config.option.maxschedchunk = 1

    def _start(self) -> None:
        engine, option = self.engine, self._config.option
        if engine.plan is None and (self._verdict_asked_for or (self._skipped and engine.settings.gated)):
            engine.submit(Plan())  # No test of ours was collected, which the gate must not take for a pass.
        if engine.plan is None or engine.started:
            return
        try:
            if engine.plan.problem:
                raise InputError(engine.plan.problem)
            if option.collectonly or option.setupplan:
                return
            engine.start()
        except (InputError, RunStoppedError) as error:
            raise pytest.UsageError(printable(spell(str(error), "pytest"))) from None
        if engine.settings.model.live_calls_allowed:
            self._progress = Progress(self._config, engine, lambda: len(self._results))

    @property
    def _verdict_asked_for(self) -> bool:
        return bool(self._invocation.typed & {"--pg-baseline", "--pg-fail-under"})

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self._skipped[report.nodeid] = report.nodeid + ("::" if ".py" in report.nodeid else "/")

    # Each item.

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._failures += report.failed
        self._unanswered |= hasattr(report, UNANSWERED_FIELD)
        if stored := getattr(report, RESULT_FIELD, None):
            # Some xdist modes run an item again, after a crash or on every worker. A later pass undoes no failure.
            if report.nodeid not in self._failed or report.nodeid not in self._results:
                self._results[report.nodeid] = Result.from_dict(json.loads(stored))
            delattr(report, RESULT_FIELD)  # The terminal keeps every report.
        elif key := getattr(report, SKIPPED_FIELD, None):
            self._skipped[report.nodeid] = key
        if report.failed:
            self._failed.add(report.nodeid)
        item = self.engine.plan.scored.get(report.nodeid) if self.engine.plan else None
        if item and report.when == "teardown" and not self._reached_maxfail:
            self.engine.item_finished(item)

    @property
    def _reached_maxfail(self) -> bool:
        return bool(self._config.option.maxfail and self._failures >= self._config.option.maxfail)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if report.failed and hasattr(report, UNANSWERED_FIELD) else None

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        scored = self.engine.plan.scored if self.engine.plan else {}
        if crashitem not in scored and (ungrouped := crashitem.rpartition("@")[0]) in scored:
            report.nodeid = crashitem = ungrouped  # --dist=loadgroup appends the name of the group.
        if item := scored.get(crashitem):
            test = None if crashitem.startswith(f"{SUITE}::") else crashitem
            self._results[crashitem] = Result(item, "error", error="Its xdist worker crashed.", test=test)
            report.when = "setup"  # An error, not a miss.

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._interrupted = not (self._reached_maxfail and type(excinfo.value) is not KeyboardInterrupt)

    # The end.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Hook[None]:
        # Before JUnit and json-report write their files. syrupy then changes the status, so it is set again after.
        if self.engine.started:
            self._finish(session)
        try:
            return (yield)
        finally:
            session.exitstatus = self._exit or session.exitstatus

    def _finish(self, session: pytest.Session) -> None:
        engine, service = self.engine, self.engine.service
        assert engine.plan is not None
        self._stopped = service.stopped
        with contextlib.suppress(KeyboardInterrupt):
            service.drain(self._announce_wait)
        if self._progress:
            self._progress.close()
        if engine.settings.model.dry_run:
            self._estimate = estimate(engine)
        elif engine.plan.scored or self._results or self._gate_lacks_items():
            order = dict.fromkeys((*engine.plan.scored, *self._results))
            self._results = {node_id: self._results[node_id] for node_id in order if node_id in self._results}
            not_run = len(order.keys() - self._results.keys() - self._skipped.keys())
            reported = bool(self._config.getoption("json_report", False) or engine.settings.html)
            results = list(self._results.values())
            self._conclusion = conclude(engine, results, not_run, self._skipped_keys, with_versions=reported)
        if session.exitstatus in (Exit.OK, Exit.TESTS_FAILED, Exit.INTERRUPTED):
            self._exit = self._exit_status()
            session.exitstatus = self._exit or session.exitstatus
        if self._conclusion:
            junit.add_verdict(self._config, self._conclusion, any_failure=bool(self._failed))

    @property
    def _skipped_keys(self) -> list[str]:
        return sorted(key for node_id, key in self._skipped.items() if node_id not in self._results)

    def _gate_lacks_items(self) -> bool:
        """Return whether a run that scored nothing still owes a verdict, which can only be that there is none."""
        if self._verdict_asked_for or not self._skipped:
            return self._verdict_asked_for
        return bool(skipped_items(self._skipped_keys, self.engine.baseline))

    def _exit_status(self) -> Exit | None:
        """None leaves it to pytest."""
        conclusion = self._conclusion
        verdict = conclusion.gate.verdict if conclusion and conclusion.gate else None
        if self.engine.service.status().bad_input:
            return Exit.USAGE_ERROR
        if self._unanswered or self._interrupted or verdict == "none":
            return Exit.INTERRUPTED
        if conclusion and (conclusion.summary.errors or conclusion.problems):
            return Exit.INTERRUPTED
        if verdict == "fail" or self._reached_maxfail:
            return Exit.TESTS_FAILED
        return Exit.INTERRUPTED if conclusion and conclusion.run.not_run else None

    def _announce_wait(self, in_flight: int) -> None:
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line("")
            reporter.write_line(f"Waiting to record {plural(in_flight, 'answer')} in flight. Ctrl-C gives them up.")
            reporter.flush()

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_modifyreport(self, json_report: dict[str, Any]) -> None:
        if self._exit:
            json_report["exitcode"] = int(self._exit)
        if self._conclusion:
            _add_to_report(json_report, self._conclusion, self._results)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Hook[None]:
        _forget_quiet_stages(terminalreporter)
        yield  # After the failures and their summary, so that hundreds of misses do not bury the scoreboard.
        conclusion, lines = self._conclusion, self._estimate
        if conclusion:
            lines = terminal.scoreboard(conclusion.run, conclusion.summary)
            lines += [] if self._stopped else terminal.error_causes(conclusion.run)
            lines += [f"Wrote {path}" for path in conclusion.written] + conclusion.problems
        lines = [*lines, *self.engine.notes]
        if not (lines or self._stopped):
            return
        terminalreporter.section("PerspectiveGap")
        for line in lines:
            terminalreporter.write_line(printable(spell(line, "pytest")))
        if self._stopped:
            terminalreporter.write_line(printable(spell(f"Stopped: {self._stopped}", "pytest")), red=True, bold=True)
        if conclusion and (gate := conclusion.gate):
            for line in wording.gate_lines(gate, None if self._config.get_verbosity() > 0 else wording.MOST_LISTED):
                terminalreporter.write_line(line)
            holds = gate.verdict in ("pass", "updated")
            if holds and self._failed:
                failed = plural(len(self._failed), "test")
                terminalreporter.write_line(f"Apart from the gate, {failed} failed, so the run fails.", red=True)
            terminalreporter.write_line(printable(gate.line), bold=True, green=holds, red=not holds)


def _forget_quiet_stages(reporter: pytest.TerminalReporter) -> None:
    """For each failure, pytest searches every set-up and tear-down for output. With our misses, that is quadratic."""
    if "" in reporter.stats and reporter.config.getoption("durations") is None:
        reporter.stats[""] = [
            report
            for report in reporter.stats[""]
            if not report.nodeid.startswith(f"{SUITE}::") or any("teardown" in name for name, _ in report.sections)
        ]


def _add_to_report(report: dict[str, Any], conclusion: Conclusion, results: dict[str, Result]) -> None:
    report[json_report.KEY] = json_report.top_level(conclusion.run, conclusion.summary, conclusion.gate)
    tests = report.get("tests", [])
    for test in tests:
        if result := results.get(test["nodeid"]):
            test.setdefault("metadata", {})[json_report.KEY] = result.to_dict()
    # In the order of collection, however xdist dealt them.
    place = {node_id: number for number, node_id in enumerate(results)}
    tests.sort(key=lambda test: place.get(test["nodeid"], -1))

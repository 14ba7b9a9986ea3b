"""The half of the plugin that sees the whole run: in the only process, or in xdist's controller."""

import contextlib
import os
import sys
from collections.abc import Generator as Hook
from typing import Any

import pytest

from .._support.setting_names import spell
from .._support.text import printable
from ..errors import InputError, RunStoppedError
from ..gate.verdict import skipped_items
from ..reports.wording import spending
from ..results import Usage
from ..run import preflight
from ..run.conclusion import conclude, dry_run_lines
from ..run.progress import Progress, waiting_line
from ..run.run_report import RunReport
from ..run.session import Session
from ..run.settings import Settings
from ..run.signals import interrupt_on_termination
from . import junit, output
from .abridging import MISSED, abridged
from .collected_results import CollectedResults
from .config import worker_count
from .invocation import Invocation
from .planning import Plan
from .reporting import MISS_FIELD, UNANSWERED_FIELD

Exit = pytest.ExitCode

_BACKGROUND_PRIORITY = 19


class Coordinator:
    """Starts the session once the tests are collected, gathers their results, and sets the exit status."""

    def __init__(self, config: pytest.Config, session: Session, invocation: Invocation) -> None:
        self.session = session
        self._config, self._invocation = config, invocation
        self._live = session.settings.model_options.live_calls_allowed
        self._plan: Plan | None = None
        self._started = self._interrupted = False
        self._while_running = contextlib.ExitStack()
        self._collected = CollectedResults()
        self._report: RunReport | None = None
        self._exit: Exit | None = None

    # What a runner asks for.

    def settings(self) -> Settings:
        return self.session.settings

    def submit(self, plan: Plan) -> None:
        """Every worker collects the same tests, so the first plan stands."""
        self._plan = self._plan or plan

    # The start.

    @property
    def _distributed(self) -> bool:
        return self._config.pluginmanager.has_plugin("dsession")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        # Requests go out once one worker has collected. The rest only wait for answers, so they start up behind it.
        # In benchmarks/speed.py, this takes `-n 16` on two cores from 42 s to 38 s.
        gateway, settings = node.gateway, self.session.settings
        local = gateway.spec.popen and not (gateway.spec.via or gateway.spec.python)  # Else its pid may not be ours.
        only_waits = self._invocation.suite_alone and settings.predictable and self._live and gateway.id != "gw0"
        if only_waits and local and os.name == "posix":
            (pid,) = gateway.remote_exec("import os; channel.send(os.getpid())")
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, pid, _BACKGROUND_PRIORITY)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Hook[None, object, object]:
        # Under xdist the workers have yet to collect.
        if not self._distributed and (not session.testsfailed or self._config.option.continue_on_collection_errors):
            self._start()
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self._start()

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> None:
        # xdist deals a quarter of the items at the start, and a worker with slow answers would lag far behind.
        if self._config.option.maxschedchunk is None and self._live:
            self._config.option.maxschedchunk = 1

    def _start(self) -> None:
        if self._verdict_asked_for or (self._collected.skipped and self.session.settings.gated):
            self.submit(Plan())  # If no test of ours was collected, the gate must not take that for a pass.
        if (plan := self._plan) is None or self._started:
            return
        try:
            if plan.problem:
                raise InputError(plan.problem)
            if self._config.option.collectonly or self._config.option.setupplan:
                return
            preflight.check(self.session, plan.scored.values(), list(dict.fromkeys(plan.predictable.values())))
        except (InputError, RunStoppedError) as error:
            raise pytest.UsageError(printable(spell(str(error), "pytest"))) from None
        self._started = True
        if self._live:
            self._while_running.enter_context(interrupt_on_termination())
            self._show_progress(len(plan.scored))
        self._run_ahead(plan)

    def _run_ahead(self, plan: Plan) -> None:
        """Schedule the items whose request is known. Replays too, which are then scored while pytest reports."""
        session, settings = self.session, self.session.settings
        # Each process has one item under way by itself. Only a higher concurrency asks to pay for more.
        in_step = settings.fail_fast or (session.unrecorded and settings.concurrency == 1)
        if settings.dry_run or (in_step and settings.concurrency <= worker_count(self._config)):
            return
        if plan.predictable and (prompter := session.prompter()) and not (settings.judge and plan.normalizes):
            session.schedule(plan.predictable, prompter, None)

    def _show_progress(self, items: int) -> None:
        if not self._config.pluginmanager.has_plugin("terminalreporter"):
            return
        with contextlib.suppress(OSError, ValueError):
            # While a test runs, pytest points the standard output at its capture. Now it does not.
            stream = self._while_running.enter_context(os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0))
            write = output.line_writer(self._config, stream)
            progress = Progress(self.session, items, self._collected.results.__len__, write, stream.isatty())
            self._while_running.callback(progress.close)

    @property
    def _verdict_asked_for(self) -> bool:
        return bool(self._invocation.typed & {"baseline", "base", "fail_under"})

    # Each item.

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collected.add_collection(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._collected.add(report)
        if report.when == "teardown" and not self._reached_maxfail:
            self.session.release(report.nodeid)

    @property
    def _reached_maxfail(self) -> bool:
        return bool(self._config.option.maxfail and self._collected.failures >= self._config.option.maxfail)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.skipped and hasattr(report, MISS_FIELD):
            return MISSED, "M", "MISSED"
        return ("error", "E", "ERROR") if report.failed and hasattr(report, UNANSWERED_FIELD) else None

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: pytest.TestReport) -> None:
        self._collected.add_crash(report, self._plan.scored if self._plan else {})

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._interrupted = not (self._reached_maxfail and type(excinfo.value) is not KeyboardInterrupt)

    # The end.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Hook[None]:
        # Before JUnit and json-report write their files. syrupy then changes the status, so it is set again after.
        if self._started:
            with self._while_running:
                self.session.finish(self._announce_wait)
            self._protect_snapshots()
            self._conclude()
            if session.exitstatus in (Exit.OK, Exit.TESTS_FAILED, Exit.INTERRUPTED, Exit.NO_TESTS_COLLECTED):
                self._exit = self._exit_status()
                session.exitstatus = self._exit or session.exitstatus
        try:
            return (yield)
        finally:
            session.exitstatus = self._exit or session.exitstatus

    def _announce_wait(self, in_flight: int) -> None:
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            with contextlib.suppress(OSError):  # After SIGHUP there is no terminal.
                reporter.write_line(f"\n{waiting_line(in_flight)}")
                reporter.flush()

    def _protect_snapshots(self) -> None:
        """Keep syrupy from failing on, or deleting, the snapshots of cases that this run did not reach."""
        cut_short = self._collected.unanswered or self._interrupted or self._reached_maxfail or self.session.stopped
        if self._plan and self._plan.has_snapshots and (cut_short or self._invocation.chooses_cases):
            self._config.option.disable_unused_snapshots = True
            self.session.note("Unused snapshots were not looked for, since this run may not have reached every case.")

    def _conclude(self) -> None:
        assert self._plan is not None
        collected, scored = self._collected, self._plan.scored
        # A run that scored nothing may still owe a verdict, which can only be that there is none.
        owes_verdict = self._verdict_asked_for or skipped_items(collected.skipped_keys, self.session.baseline)
        if not self.session.settings.dry_run and (scored or collected.results or owes_verdict):
            not_run = collected.sort(scored)
            self._report = conclude(self.session, list(collected.results.values()), not_run, collected.skipped_keys)
            junit.add_verdict(self._config, self._report, any_failure=bool(collected.failed))

    def _exit_status(self) -> Exit | None:
        """Return the run's exit status, or None to leave it to pytest."""
        report = self._report
        verdict = report.gate.verdict if report and report.gate else None
        if self.session.client.bad_input:
            return Exit.USAGE_ERROR
        if self._collected.unanswered or self._interrupted or verdict == "none":
            return Exit.INTERRUPTED
        if report and (report.summary.errors or report.problems):
            return Exit.INTERRUPTED
        if verdict == "fail" or self._reached_maxfail:
            return Exit.TESTS_FAILED
        return Exit.INTERRUPTED if report and report.run.not_run else None

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_modifyreport(self, json_report: dict[str, Any]) -> None:
        if self._exit:
            json_report["exitcode"] = int(self._exit)
        if self._report:
            output.add_to_json_report(json_report, self._report, self._collected.results)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Hook[None]:
        session, report = self.session, self._report
        with abridged(terminalreporter, session, self._collected.results) as examples:
            yield  # Our section comes after the failures and their summary, so that they do not bury it.
        if report:
            lines = [*examples, *report.scoreboard()]
        elif self._started and self._plan and session.settings.dry_run:
            lines = dry_run_lines(session, exact=self._plan.all_requests_known)
        else:
            calls = session.client.recorder.calls
            lines = [*([spending(Usage.of(calls))] if calls else []), *session.notes]
        gate = report.gate if report else None
        output.write_summary(terminalreporter, lines, session.stopped, gate, len(self._collected.failed))

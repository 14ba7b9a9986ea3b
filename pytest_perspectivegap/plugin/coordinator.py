"""The half of the plugin that sees the whole run: in the only process, or in xdist's controller.

Its hooks stand here in the order in which pytest calls them. `entry.py` shows where the runner's come between.
"""

import contextlib
import os
import sys
from collections.abc import Generator as Hook, Sequence
from dataclasses import replace
from typing import Any

import pytest

from .._support.setting_names import spell
from .._support.text import printable
from ..errors import InputError, RunStoppedError
from ..gate.absent import AbsentSamples
from ..results import Result, Run, Scope
from ..run import gating, preflight
from ..run.conclusion import conclude, conclude_without_items, dry_run_lines, note_unused_recordings
from ..run.outputs import write_outputs
from ..run.progress import Progress, waiting_line
from ..run.run_report import RunReport
from ..run.session import Session
from ..run.settings import Settings
from ..run.signals import interrupt_on_termination
from . import gate_command, junit, output
from .abridging import MISSED, abridged
from .collected_results import CollectedResults
from .config import only_lists_tests, worker_count
from .invocation import Invocation
from .planning import Plan
from .reporting import MISS_FIELD, UNANSWERED_FIELD
from .resampling import SampleDealer, SampleOrder

_BACKGROUND_PRIORITY = 19
_STATUSES_OF_A_RUN = (
    pytest.ExitCode.OK,
    pytest.ExitCode.TESTS_FAILED,
    pytest.ExitCode.INTERRUPTED,
    pytest.ExitCode.NO_TESTS_COLLECTED,
)
"""Any other status, such as that of an internal error, is left as it is."""


class Coordinator:
    """Starts the session once the tests are collected, gathers their results, and sets the exit status."""

    def __init__(self, config: pytest.Config, session: Session, invocation: Invocation) -> None:
        self.session = session
        self._config = config
        self._invocation = invocation
        self._live = session.settings.model_options.live_calls_allowed
        self._plan: Plan | None = None
        self._started = False
        self._interrupted = False
        self._while_running = contextlib.ExitStack()
        """The display of progress and the signal handlers."""
        self._collected = CollectedResults()
        self._report: RunReport | None = None
        self._exit: pytest.ExitCode | None = None
        """The exit status, if it is ours to set."""
        self.dealer = SampleDealer(self._extra_sample_orders)
        if session.settings.may_ask_again:
            config.pluginmanager.register(self.dealer, "perspectivegap-dealer")

    # What a runner asks for.

    def settings(self) -> Settings:
        return self.session.settings

    def submit(self, plan: Plan) -> None:
        """Take the plan of the run. Every xdist worker collects the same tests, so the first plan stands."""
        if self._plan is None:
            self._plan = plan

    # The start.

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        # Requests go out once one worker has collected. The rest only wait for answers, so they start up behind it.
        # In benchmarks/speed.py, this takes `-n 16` on two cores from 42 s to 38 s.
        workers_only_wait = self._invocation.suite_alone and self.session.settings.predictable and self._live
        if workers_only_wait and node.gateway.id != "gw0":
            _lower_priority(node.gateway)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collected.add_collection(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Hook[None, object, object]:
        # Without xdist, collection is over. With it, the workers have yet to collect, and the next hook says when.
        is_distributed = self._config.pluginmanager.has_plugin("dsession")
        stops_at_collection = session.testsfailed and not self._config.option.continue_on_collection_errors
        if not is_distributed and not stops_at_collection:
            self._start()
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self._start()

    @pytest.hookimpl(optionalhook=True, tryfirst=True)  # Before xdist's own, which reads the option.
    def pytest_xdist_make_scheduler(self) -> None:
        # xdist deals a quarter of the items at the start, and a worker with slow answers would lag far behind.
        if self._config.option.maxschedchunk is None and self._live:
            self._config.option.maxschedchunk = 1

    def _start(self) -> None:
        """Check all that can be checked before paying, and begin on the requests that are known."""
        if self._verdict_asked_for or self.session.settings.baseline:
            self.submit(Plan())  # If no test of ours was collected, the gate must not take that for a pass.
        plan = self._plan
        if plan is None or self._started:
            return
        try:
            if plan.problem:
                raise InputError(plan.problem)
            if only_lists_tests(self._config):
                return
            distinct_predictable = list(dict.fromkeys(plan.predictable.values()))
            preflight.check(self.session, plan.scored.values(), distinct_predictable)
        except (InputError, RunStoppedError) as error:
            raise pytest.UsageError(printable(spell(str(error), "pytest"))) from None

        self._started = True
        self._collected.expect(plan)
        if self._live:
            self._while_running.enter_context(interrupt_on_termination())
            self._show_progress(len(plan.scored))
        prompter = self.session.prompter()
        if prompter and self._may_run_ahead(plan):
            self.session.schedule(plan.predictable, prompter, None)

    def _may_run_ahead(self, plan: Plan) -> bool:
        """Return whether to schedule the known requests now. Replays too, which are scored while pytest reports."""
        settings = self.session.settings
        if not plan.predictable or settings.dry_run:
            return False
        if settings.judge and plan.normalizes:  # Only the test's own process has that hook.
            return False
        if settings.batch:  # A batch is bought whole, before the first test.
            return True
        must_not_pay_ahead = settings.fail_fast or (self.session.unrecorded and settings.concurrency == 1)
        if must_not_pay_ahead:
            # Each process has one item under way by itself. Only a higher concurrency asks to pay for more.
            return settings.concurrency > worker_count(self._config)
        return True

    def _show_progress(self, items: int) -> None:
        if not self._config.pluginmanager.has_plugin("terminalreporter"):
            return
        with contextlib.suppress(OSError, ValueError):  # The standard output may be no real file.
            # While a test runs, pytest points the standard output at its capture. Now it does not, so we keep a copy.
            descriptor = os.dup(sys.stdout.fileno())
            stream = self._while_running.enter_context(os.fdopen(descriptor, "wb", buffering=0))
            write = output.line_writer(self._config, stream)
            progress = Progress(self.session, items, lambda: len(self._collected.results), write, stream.isatty())
            self._while_running.callback(progress.close)

    @property
    def _verdict_asked_for(self) -> bool:
        """Whether the command itself asks for a verdict, which is then owed even if no item runs."""
        return bool(self._invocation.typed & {"baseline", "base", "fail_under"})

    # Each test.

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: pytest.TestReport) -> None:
        self._collected.add_crash(report, self._plan or Plan())

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._collected.add(report)
        # Releasing an item lets the next one start, which must not be paid for if the run is about to end.
        if report.when == "teardown" and not self._reached_maxfail:
            self.session.release(report.nodeid)

    @property
    def _reached_maxfail(self) -> bool:
        maxfail = self._config.option.maxfail
        return bool(maxfail) and self._collected.failures >= maxfail

    @pytest.hookimpl(tryfirst=True)  # The first answer stands, and pytest's own would be xfailed or failed.
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.skipped and hasattr(report, MISS_FIELD):
            return MISSED, "M", "MISSED"
        if report.failed and hasattr(report, UNANSWERED_FIELD):
            return "error", "E", "ERROR"
        return None

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # xdist ends a run at --maxfail with a subclass of KeyboardInterrupt.
        is_only_maxfail = self._reached_maxfail and type(excinfo.value) is not KeyboardInterrupt
        self._interrupted = not is_only_maxfail

    @property
    def _cut_short(self) -> bool:
        return self._interrupted or self._reached_maxfail or bool(self.session.stopped)

    def _extra_sample_orders(self, extra_samples: Sequence[Result]) -> list[SampleOrder]:
        """Return the extra samples that the gate wants next, in the order of their tests. All tests have run."""
        plan = self._plan
        if not self._started or plan is None or self._collected.not_run(plan) or self._reached_maxfail:
            return []
        self._collected.sort(plan)
        results = self._collected.results
        node_ids = {result.key: node_id for node_id, result in results.items()}
        places = {node_id: place for place, node_id in enumerate(results)}
        orders = []
        for sample in gating.next_samples(self.session, list(results.values()), extra_samples):
            orders.append(SampleOrder(node_ids[sample.like.key], sample.item))
        return sorted(orders, key=lambda order: (places[order.node_id], order.item.repeat))

    # The end. Other plugins have a `pytest_sessionfinish` too, and they run in this order:
    # 1. The first half of our wrapper gives the verdict and sets the exit status.
    # 2. JUnit and pytest-json-report write their files, with that verdict. syrupy may add a failure to the status.
    # 3. `pytest_sessionfinish_last` writes the page and the Markdown, now that the status is known.
    # 4. The terminal prints its summary, which names those files.
    # 5. The second half of our wrapper sets the status again, if it is ours.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Hook[None]:
        if self._started:
            with self._while_running:
                self.session.finish(self._announce_wait)
            self._protect_snapshots()
        self._report = self._conclude(session)
        if self._started and session.exitstatus in _STATUSES_OF_A_RUN:
            self._exit = self._exit_status()
        self._set_exit_status(session)
        try:
            return (yield)
        finally:
            self._set_exit_status(session)

    def _announce_wait(self, in_flight: int) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal:
            with contextlib.suppress(OSError):  # After SIGHUP there is no terminal.
                terminal.write_line(f"\n{waiting_line(in_flight)}")
                terminal.flush()

    def _protect_snapshots(self) -> None:
        """Keep syrupy from failing on, or deleting, the snapshots of cases that this run did not reach."""
        if not self._plan or not self._plan.has_snapshots:
            return
        if self._cut_short or self._collected.unanswered or self._invocation.chooses_cases:
            self._config.option.disable_unused_snapshots = True
            self.session.note("Unused snapshots were not looked for, since this run may not have reached every case.")

    def _conclude(self, session: pytest.Session) -> RunReport | None:
        """Return the report of the run, or None if there is nothing to report."""
        settings = self.session.settings
        collected = self._collected
        if settings.dry_run or only_lists_tests(self._config):
            return None
        owes_files = settings.outputs and session.exitstatus in _STATUSES_OF_A_RUN
        if self._started and self._has_items():
            assert self._plan is not None
            collected.sort(self._plan)
            results = list(collected.results.values())
            report = conclude(
                self.session,
                results,
                extra_samples=self.dealer.extra_samples,
                scope=self._scope(),
                not_run=collected.not_run(self._plan),
                skipped=collected.skipped_keys,
                update_command=gate_command.update_command(self._config),
            )
        elif self._started or owes_files or self.session.client.recorder.calls:
            report = conclude_without_items(self.session)
        else:
            return None
        report.run = replace(
            report.run,
            tests=collected.reported_tests(),
            interrupted=self._cut_short,
            narrowed=self._invocation.narrowed,
        )
        if self._left_nothing_out(report.run):
            note_unused_recordings(self.session, report)
        junit.add_verdict(self._config, report)
        return report

    def _left_nothing_out(self, run: Run) -> bool:
        """Return whether every test of ours ran to its end, so that none can need a recording that is unused."""
        collected = self._collected
        if not self._started or run.narrowed or run.interrupted or run.not_run:
            return False
        if collected.unanswered or collected.skipped or collected.uncollected:
            return False
        # A test that failed may have stopped short of some requests, unless it got as far as its result.
        return all(test.result_key or test.outcome in ("passed", "xpassed") for test in run.tests if test.ours)

    def _has_items(self) -> bool:
        """Return whether the run was to score anything. If it owes a verdict it was, even if no item ran."""
        if self._collected.results or (self._plan and self._plan.scored) or self._verdict_asked_for:
            return True
        criteria = self.session.criteria
        absent = AbsentSamples.of([], self._collected.skipped_keys, self._scope(), criteria.baseline)
        return bool(absent.skipped or absent.unreached or absent.gone)

    def _scope(self) -> Scope:
        uncollected = sorted(self._collected.uncollected)
        return gate_command.scope_of(self._config, self._invocation, self.session.settings, uncollected)

    def _exit_status(self) -> pytest.ExitCode | None:
        """Return the run's exit status, or None to leave it to pytest."""
        report = self._report
        verdict = report.gate.verdict if report and report.gate else None
        if self.session.client.bad_input:
            return pytest.ExitCode.USAGE_ERROR
        if self._collected.unanswered or self._interrupted or verdict == "none":
            return pytest.ExitCode.INTERRUPTED
        if report and report.summary.errors:
            return pytest.ExitCode.INTERRUPTED
        if verdict == "fail" or self._reached_maxfail:
            return pytest.ExitCode.TESTS_FAILED
        if report and report.run.not_run:
            return pytest.ExitCode.INTERRUPTED
        return None

    def _set_exit_status(self, session: pytest.Session) -> None:
        if self._exit:
            session.exitstatus = self._exit
        if self._report:
            self._report.run = replace(self._report.run, exit_status=int(session.exitstatus))

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_modifyreport(self, json_report: dict[str, Any]) -> None:
        if self._exit:
            json_report["exitcode"] = int(self._exit)
        if self._report:
            output.add_to_json_report(json_report, self._report, self._collected.results)

    @pytest.hookimpl(trylast=True, specname="pytest_sessionfinish")
    def pytest_sessionfinish_last(self, session: pytest.Session) -> None:
        report = self._report
        if report is None:
            return
        status_in_json = report.run.exit_status
        self._set_exit_status(session)
        write_outputs(self.session, report)
        if report.problems and self._exit != pytest.ExitCode.USAGE_ERROR:
            self._exit = pytest.ExitCode.INTERRUPTED
            self._set_exit_status(session)
        if session.exitstatus != status_in_json:
            output.correct_json_status(self._config, int(session.exitstatus))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Hook[None]:
        with abridged(terminalreporter, self.session, self._collected.results) as examples:
            yield  # Our section comes after the failures and their summary, so that they do not bury it.
        lines = []
        gate = None
        if self._report:
            lines = [*examples, *self._report.scoreboard()]
            gate = self._report.gate
        elif self._started and self._plan:  # Only a dry run starts and has no report.
            lines = dry_run_lines(self.session, exact=self._plan.all_requests_known)
        output.write_summary(terminalreporter, lines, self.session.stopped, gate, len(self._collected.failed))


def _lower_priority(gateway: Any) -> None:
    """Let an xdist worker's process run only when no other wants to, if it is a child of ours."""
    is_our_child = gateway.spec.popen and not gateway.spec.via and not gateway.spec.python
    if not is_our_child or os.name != "posix":
        return
    (pid,) = gateway.remote_exec("import os; channel.send(os.getpid())")
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, _BACKGROUND_PRIORITY)

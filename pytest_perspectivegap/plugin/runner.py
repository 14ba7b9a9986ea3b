"""The half of the plugin that runs tests: in the only process, or in each xdist worker."""

import contextlib
from collections.abc import Generator as Hook, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import pytest

from ..benchmark.types import Case, Item
from ..capture.stand_in_keys import stand_in_keys
from ..client.log import CallLog
from ..errors import InputError
from ..generators.loading import load_generator, name_of
from ..generators.types import Generator, Model
from ..results import Result
from ..run.pipeline import FinishedCase, SessionService, note_scenario, one_at_a_time, run_case, score_logged_answer
from ..run.settings import Settings
from ..run.signals import interrupt_on_termination
from ..secrets.redactor import REDACTOR
from . import captured, planning, reporting
from .hooks import recording_hooks
from .invocation import SUITE
from .origins import Origins
from .resampling import SampleDealer, SampleTaker

if TYPE_CHECKING:
    from ..scoring.judge.models import RecordedJudge

_STATE = pytest.StashKey[reporting.ItemState]()


class Controller(Protocol):
    """What a runner needs from the `Coordinator`. An xdist worker has a proxy for it."""

    @property
    def session(self) -> SessionService: ...

    @property
    def dealer(self) -> SampleDealer: ...

    def settings(self) -> Settings: ...

    def submit(self, plan: planning.Plan) -> None: ...


class Runner:
    """Backs the `pg_` fixtures, and turns each result into a pytest outcome."""

    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._config = config
        self._controller = controller
        self._session = controller.session
        self._settings = controller.settings()
        self._live = self._settings.model_options.live_calls_allowed
        self._workers: int = getattr(config, "workerinput", {}).get("workercount", 0)
        """How many xdist workers there are; 0 without xdist."""
        self._wants_threads = self._live and self._settings.concurrency > max(self._workers, 1)
        """More requests may be in flight than the one that each process makes by itself."""
        self._origins = Origins(config, self._settings.cassettes)
        self._problem: str | None = None
        """Bad input that collection met."""
        for variable in (self._settings.api_key_env, self._settings.judge_api_key_env):
            if variable:
                REDACTOR.add_key_variable(variable)
        if self._settings.may_ask_again:
            config.pluginmanager.register(SampleTaker(controller.dealer, max(self._workers, 1)), "perspectivegap-taker")

    # Collection.

    @cached_property
    def _items(self) -> list[Item]:
        return self._session.items()

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        """Make a test that uses `pg_case` run once for each selected item."""
        if "pg_case" not in metafunc.fixturenames:
            return
        items: Sequence[Item] = []
        try:
            items = planning.narrowed(self._items, metafunc.definition)
        except InputError as error:  # Raised here it would be one collection error for each test.
            self._problem = str(error)
        metafunc.parametrize("pg_case", items, indirect=True, ids=[item.id for item in items])

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._origins.note_collected(item)
        if planning.uses_plugin(item) and not item.get_closest_marker(SUITE):
            item.add_marker(SUITE)

    @pytest.hookimpl(trylast=True)  # After -k and the like have had their say.
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if not self._settings.dry_run:
            return
        # A dry run must send nothing, and we cannot stop the requests of other tests.
        other_tests = [test for test in items if not planning.uses_plugin(test)]
        self._config.hook.pytest_deselected(items=other_tests)
        items[:] = filter(planning.uses_plugin, items)

    @pytest.hookimpl(tryfirst=True)  # Before xdist tells the controller that this worker is ready.
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        try:
            self._check_tests(session.items)
        except InputError as error:
            self._problem = self._problem or str(error)
        if self._problem:
            plan = planning.Plan(problem=self._problem)
        else:
            plan = planning.make_plan(session.items, has_prompter=self._settings.predictable)
        self._controller.submit(plan)

    def _check_tests(self, tests: Sequence[pytest.Item]) -> None:
        """Raise `InputError` for what would otherwise fail test after test, perhaps after others have paid."""
        for test in filter(planning.uses_plugin, tests):
            if "pg_generator" in getattr(test, "fixturenames", ()):
                self.generator  # noqa: B018 - Loading it is the check.
            if planning.uses(test, "pg_judge"):
                self._check_judge(test)
            _check_not_forked(test)

    # Fixtures.

    @cached_property
    def generator(self) -> Generator:
        folders = [self._config.invocation_params.dir, self._config.rootpath]
        with stand_in_keys(not self._live):
            return self._session.prompter() or load_generator(self._settings.generator, folders)

    def case(self, request: pytest.FixtureRequest) -> Case:
        if not hasattr(request, "param"):
            message = "pg_case parametrizes a test, so the test or its fixtures must take it as an argument"
            pytest.fail(message, pytrace=False)
        case = self._session.case(request.param)
        note_scenario(self.state(request.node).log, case)
        return case

    def judge(self, test: pytest.Item) -> "RecordedJudge":
        from ..scoring.judge.models import RecordedJudge

        self._check_judge(test)
        return RecordedJudge(self.state(test).log)

    def _check_judge(self, test: pytest.Item) -> None:
        """Refuse a test that wants a judge if there is none. The rules alone could pass what it is meant to catch."""
        if not self._settings.judge:
            raise InputError(
                f"{test.nodeid} asks for pg_judge, and the run has no judge. Give --pg-judge=MODEL, or pg_judge in "
                f"the ini file."
            )

    def state(self, test: pytest.Item) -> reporting.ItemState:
        """Return what a running test has asked for and got so far."""
        if _STATE not in test.stash:
            test.stash[_STATE] = self._new_state(test)
        return test.stash[_STATE]

    def _new_state(self, test: pytest.Item) -> reporting.ItemState:
        item = planning.item_of(test)
        log = CallLog(self._origins.of(test), self._session.client, recording_hooks(test))
        name = None
        if item and not planning.is_built_in(test):
            name = planning.name_without_case(test, item)
        return reporting.ItemState(log, item, name)

    def result(self, test: pytest.Item, case: Case, generator: Generator, model: Model) -> Result:
        """Return the generator's scored answer: from the scheduler if it ran ahead, and else by running it now."""
        state = self.state(test)
        state.generator = name_of(generator)
        finished = None
        if not state.log.entries:  # If a fixture has called the model already, the result must count those calls too.
            finished = self._finished_ahead(test, generator)
        if finished:
            state.log.take_over(finished.calls)
            state.log.check()
            result = finished.result
        else:
            result = run_case(self._session, case, generator, state.log, model)
        state.calls_by_generator = len(state.log.entries)
        return self._keep(state, result)

    def score(self, test: pytest.Item, case: Case, answer: object) -> Result:
        state = self.state(test)
        state.generator = getattr(test, "originalname", test.name)
        result = score_logged_answer(self._session, case, answer, state.log, state.generator)
        return self._keep(state, result)

    def preview(self, case: Case, generator: Generator) -> list[dict[str, Any]]:
        from ..generators.preview import preview

        with stand_in_keys(True):
            return preview(generator, case.brief, self._settings.param)

    def _keep(self, state: reporting.ItemState, result: Result) -> Result:
        """Make this the result that the test reports."""
        state.result = replace(result, test=state.test)
        if self._settings.gated:
            state.gate_failure = self._session.gate_failure(state.result)
        return state.result

    def _finished_ahead(self, test: pytest.Item, generator: Generator) -> FinishedCase | None:
        """Return the case as the scheduler ran it. The first test to ask for a user's generator schedules the rest."""
        finished = self._session.finished(test.nodeid)
        wants_batch = self._live and self._settings.batch
        if finished or not (self._wants_threads or wants_batch):
            return finished
        if self._workers:
            obstacle: str | None = "under xdist each worker runs its own items; leave out -n to use --pg-concurrency"
        else:
            obstacle = planning.why_not_ahead(test)
        if obstacle:
            if self._wants_threads:
                self._session.note(one_at_a_time(obstacle))
            return None
        # HTTP calls are caught in the whole process, so no test of the user's may run beside the generator.
        wait = not planning.is_built_in(test)
        items = planning.items_to_run_ahead(test)
        origins = {later.nodeid: self._origins.of(later) for later in test.session.items if later.nodeid in items}
        self._session.schedule(items, generator, self.state(test).log.hooks, wait=wait, origins=origins)
        return self._session.finished(test.nodeid)

    # Running.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Hook[None, object, object]:
        with contextlib.ExitStack() as stack:
            if self._live and self._workers:  # The coordinator does the same for its own process.
                stack.enter_context(interrupt_on_termination())
            return (yield)

    @pytest.hookimpl(wrapper=True)  # Around the setup, the call and the teardown, so that fixtures are covered too.
    def pytest_runtest_protocol(self, item: pytest.Item) -> Hook[None, object, object]:
        fixtures = getattr(item, "fixturenames", ())
        builds_clients = not {"pg_generator", "pg_agents", "pg_proxy"}.isdisjoint(fixtures)
        with contextlib.ExitStack() as stack:
            stack.enter_context(stand_in_keys(builds_clients and not self._live))
            # Whatever client a test of the user's has, its calls to a model obey the record mode and the cap.
            if planning.uses_plugin(item) and not planning.is_built_in(item):
                from ..capture.own_client import capturing  # vcrpy is slow to import.

                stack.enter_context(capturing(self.state(item).log, fallback=True))
            return (yield)

    @pytest.hookimpl(wrapper=True)  # pytest calls it after each of a test's setup, call and teardown.
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Hook[None, pytest.TestReport, pytest.TestReport]:
        state = None
        if planning.uses_plugin(item) or _STATE in item.stash:  # A test may also call `request.getfixturevalue`.
            state = self.state(item)
            reporting.note_own_failure(call, state)
        if state and call.when != "teardown":
            reporting.decide_outcome(item, call, state, self._settings)

        report = yield

        captured.make_safe(report)
        if state is None:
            return report
        if report.failed or hasattr(report, "wasxfail"):
            captured.redact_failure(report, state.log, state.result)
        if report.failed and not state.plain_miss:
            reporting.attach_message(report)
        if call.when == "teardown":
            self._end_test(item, report, state)
        else:
            reporting.attach_result(item, report, state)
        return report

    def _end_test(self, test: pytest.Item, report: pytest.TestReport, state: reporting.ItemState) -> None:
        del test.stash[_STATE]  # pytest keeps every item to the end.
        # Transcripts are large, so they are made and sent only if a file will hold them.
        if state.watcher and (self._settings.outputs or self._config.getoption("json_report", False)):
            reporting.attach_blocks(report, state.watcher)
        made_by_test = state.log.entries[state.calls_by_generator :]
        if self._wants_threads and not all(entry.call.replayed for entry in made_by_test):
            self._session.note(
                "Tests that call the model in their own body ran one at a time in each process, whatever "
                "--pg-concurrency says. To run them side by side, use -n."
            )


def _check_not_forked(test: pytest.Item) -> None:
    """Refuse pytest-forked. The test would wait on threads that a fork does not copy, under a cap of its own."""
    forked = test.config.getoption("forked", None)  # None if that plugin is not installed, so its marker does nothing.
    if forked or (forked is not None and test.get_closest_marker("forked")):
        raise InputError(
            f"{test.nodeid} uses a pg_ fixture, and so cannot run in a forked process. Leave out --forked and the "
            f"forked marker. To run tests in other processes, use -n."
        )

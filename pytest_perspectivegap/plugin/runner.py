"""The half of the plugin that runs tests: in the only process, or in each xdist worker."""

import contextlib
from collections.abc import Generator as Hook
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import pytest

from ..benchmark.types import Case, Item
from ..client.log import CallLog
from ..client.types import RequestOrigin
from ..errors import InputError
from ..generators.loading import load_generator, name_of, stand_in_keys
from ..generators.types import Generator, Model
from ..results import Result
from ..run.pipeline import FinishedCase, SessionService, one_at_a_time, run_case, score_answer
from ..run.settings import Settings
from ..run.signals import interrupt_on_termination
from ..secrets import detection as secrets
from . import captured, planning, reporting
from .hooks import recording_hooks
from .invocation import SUITE

if TYPE_CHECKING:
    from ..scoring.judge.models import RecordedJudge

_STATE = pytest.StashKey[reporting.ItemState]()


class Controller(Protocol):
    """What a runner needs from the `Coordinator`. An xdist worker has a proxy for it."""

    @property
    def session(self) -> SessionService: ...

    def settings(self) -> Settings: ...

    def submit(self, plan: planning.Plan) -> None: ...


class Runner:
    """Backs the `pg_` fixtures, and turns each result into a pytest outcome."""

    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._config, self._controller, self._session = config, controller, controller.session
        self._settings = settings = controller.settings()
        self._live = settings.model_options.live_calls_allowed
        self._workers: int = getattr(config, "workerinput", {}).get("workercount", 0)
        self._wants_threads = self._live and settings.concurrency > max(self._workers, 1)
        self._problem: str | None = None
        for variable in filter(None, (settings.api_key_env, settings.judge_api_key_env)):
            secrets.watch(variable)

    # Collection.

    @cached_property
    def _items(self) -> list[Item]:
        return self._session.items()

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        if "pg_case" in metafunc.fixturenames:
            try:
                items = planning.narrowed(self._items, metafunc.definition)
            except InputError as error:  # Raised here it would be one collection error for each test.
                items, self._problem = [], str(error)
            metafunc.parametrize("pg_case", items, indirect=True, ids=[item.id for item in items])

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if planning.is_ours(item) and not item.get_closest_marker(SUITE):
            item.add_marker(SUITE)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._settings.dry_run:
            self._config.hook.pytest_deselected(items=[test for test in items if not planning.is_ours(test)])
            items[:] = filter(planning.is_ours, items)

    @pytest.hookimpl(tryfirst=True)  # Before xdist tells the controller that this worker is ready.
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        plan = planning.make_plan(session.items, has_prompter=self._settings.predictable)
        try:
            if any("pg_generator" in getattr(test, "fixturenames", ()) for test in session.items):
                self.generator  # noqa: B018
            for test in planning.users_of(session.items, "pg_judge"):
                self._check_judge(test)
            for test in filter(planning.is_ours, session.items):
                _check_not_forked(test)
        except InputError as error:
            self._problem = self._problem or str(error)
        self._controller.submit(planning.Plan(problem=self._problem) if self._problem else plan)

    # Fixtures.

    @cached_property
    def generator(self) -> Generator:
        with stand_in_keys(not self._live):
            folders = [self._config.invocation_params.dir, self._config.rootpath]
            return self._session.prompter() or load_generator(self._settings.generator, folders)

    def case(self, request: pytest.FixtureRequest) -> Case:
        if not hasattr(request, "param"):
            pytest.fail("pg_case parametrizes a test, so the test or its fixtures must take it as an argument", False)
        return self._session.case(request.param)

    def judge(self, test: pytest.Item) -> "RecordedJudge":
        from ..scoring.judge.models import RecordedJudge

        self._check_judge(test)
        return RecordedJudge(self.state(test).log)

    def _check_judge(self, test: pytest.Item) -> None:
        """The rules alone could pass what the test's author wanted a judge for."""
        if not self._settings.judge:
            raise InputError(
                f"{test.nodeid} asks for pg_judge, and the run has no judge. Give --pg-judge=MODEL, or pg_judge in "
                f"the ini file."
            )

    def state(self, test: pytest.Item) -> reporting.ItemState:
        if _STATE not in test.stash:
            item = planning.item_of(test)
            name = planning.name_without_case(test, item) if item and not planning.is_built_in(test) else None
            origin = RequestOrigin(item.id, item.repeat) if item else RequestOrigin(test.name)
            test.stash[_STATE] = reporting.ItemState(
                CallLog(origin, self._session.client, recording_hooks(test)), item, name
            )
        return test.stash[_STATE]

    def result(self, test: pytest.Item, case: Case, generator: Generator, model: Model) -> Result:
        state = self.state(test)
        state.generator = name_of(generator)
        # If a fixture has called the model already, the result must count those calls too.
        if not state.log.entries and (finished := self._finished_ahead(test, generator)):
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
        return self._keep(state, score_answer(self._session, case, answer, state.log, state.generator))

    def preview(self, case: Case, generator: Generator) -> list[dict[str, Any]]:
        from ..generators.preview import preview

        with stand_in_keys(True):
            return preview(generator, case.brief, self._settings.param)

    def _keep(self, state: reporting.ItemState, result: Result) -> Result:
        state.result = replace(result, test=state.test)
        state.gate_failure = self._session.gate_failure(state.result) if self._settings.gated else None
        return state.result

    def _finished_ahead(self, test: pytest.Item, generator: Generator) -> FinishedCase | None:
        """Return the case as the scheduler ran it. The first test to ask for a user's generator schedules the rest."""
        finished = self._session.finished(test.nodeid)
        if finished or not self._wants_threads:
            return finished
        if self._workers:
            obstacle: str | None = "under xdist each worker runs its own items; leave out -n to use --pg-concurrency"
        elif not (obstacle := planning.why_not_ahead(test)):
            # HTTP calls are caught in the whole process, so no test of the user's may run beside the generator.
            self._session.schedule(
                planning.batch_from(test), generator, self.state(test).log.hooks, wait=not planning.is_built_in(test)
            )
            return self._session.finished(test.nodeid)
        self._session.note(one_at_a_time(str(obstacle)))
        return None

    # Running.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Hook[None, object, object]:
        with interrupt_on_termination() if self._live and self._workers else contextlib.nullcontext():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Hook[None, object, object]:
        builds_clients = not {"pg_generator", "pg_agents"}.isdisjoint(getattr(item, "fixturenames", ()))
        with stand_in_keys(not self._live and builds_clients), contextlib.ExitStack() as stack:
            # Whatever client a test of the user's has, its calls to a model obey the record mode and the cap.
            if planning.is_ours(item) and not planning.is_built_in(item):
                from ..capture.own_client import recording  # vcrpy is slow to import.

                stack.enter_context(recording(self.state(item).log, fallback=True))
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Hook[None, pytest.TestReport, pytest.TestReport]:
        state = self.state(item) if planning.is_ours(item) or _STATE in item.stash else None
        if state and call.when != "teardown":
            reporting.settle(item, call, state, self._settings)
        report = yield
        captured.make_safe(report)
        if state and (report.failed or hasattr(report, "wasxfail")):
            captured.redact_failure(report, state.log, state.result)
        if state and call.when != "teardown":
            reporting.attach(item, report, state)
        elif state:
            del item.stash[_STATE]  # pytest keeps every item to the end.
            by_test = state.log.entries[state.calls_by_generator :]
            if self._wants_threads and any(not each.call.replayed for each in by_test):
                self._session.note(
                    "Tests that call the model in their own body ran one at a time in each process, whatever "
                    "--pg-concurrency says. To run them side by side, use -n."
                )
        return report


def _check_not_forked(test: pytest.Item) -> None:
    """pytest-forked would leave the test waiting on threads that a fork does not copy, under a cap of its own."""
    forked = test.config.getoption("forked", None)
    if forked or (forked is not None and test.get_closest_marker("forked")):
        raise InputError(
            f"{test.nodeid} uses a pg_ fixture, and so cannot run in a forked process. Leave out --forked and the "
            f"forked marker. To run tests in other processes, use -n."
        )

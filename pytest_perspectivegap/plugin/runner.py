"""The half of the plugin that runs tests: in the only process, or in each xdist worker."""

import contextlib
import gc
import os
from collections.abc import Generator as Hook
from collections.abc import Iterator
from concurrent.futures import Future
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import pytest

from ..analysis.results import Result
from ..benchmark.types import Case, Item
from ..calls import secrets
from ..calls.log import CallLog
from ..calls.types import RequestOrigin
from ..core.plan import Plan
from ..errors import DryRunError, InputError
from ..generators.answers import Submission, to_submission
from ..generators.loading import is_ours, load_generator, name_of
from ..generators.running import generate
from ..generators.types import Generator, Model
from . import planning, reporting
from .entry import FIXTURES
from .invocation import SUITE

if TYPE_CHECKING:
    from ..core.engine import Engine
    from ..generators.ahead import RunAhead

_STATE = pytest.StashKey[reporting.State]()
# The SDKs refuse to build a client without a key, even one that will only be replayed.
_SDK_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")


class Runner:
    def __init__(self, config: pytest.Config, engine: "Engine") -> None:
        self._config, self._engine = config, engine
        self._settings = engine.get_settings()
        self._problem: str | None = None
        self._ahead: RunAhead | None = None
        self._may_run_ahead = self._settings.model.concurrency > 1 and self._settings.model.live_calls_allowed
        if self._settings.model.api_key_env:
            secrets.watch(self._settings.model.api_key_env)

    # Collection.

    @cached_property
    def _items(self) -> list[Item]:
        return self._engine.items()

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        if "pg_case" in metafunc.fixturenames:
            try:
                items = planning.narrowed(self._items, metafunc.definition)
            except InputError as error:  # Raised here it would be one collection error for each test.
                items, self._problem = [], str(error)
            metafunc.parametrize("pg_case", items, indirect=True, ids=[item.id for item in items])

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if _is_our_test(item) and not item.get_closest_marker(SUITE):
            item.add_marker(SUITE)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._settings.model.dry_run:
            self._config.hook.pytest_deselected(items=[test for test in items if not _is_our_test(test)])
            items[:] = filter(_is_our_test, items)

    @pytest.hookimpl(tryfirst=True)  # Before xdist tells the controller that this worker is ready.
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        plan = planning.make_plan(session.items, custom_generator=self._settings.generator is not None)
        try:
            if any("pg_generator" in getattr(test, "fixturenames", ()) for test in session.items):
                self.generator  # noqa: B018
        except InputError as error:
            self._problem = self._problem or str(error)
        self._engine.submit(Plan(problem=self._problem) if self._problem else plan)

    # Fixtures.

    @cached_property
    def generator(self) -> Generator:
        if self._settings.generator is None:
            return self._settings.prompter
        with self._stand_in_keys():
            return load_generator(self._settings.generator, [self._config.invocation_params.dir, self._config.rootpath])

    def case(self, request: pytest.FixtureRequest) -> Case:
        if not hasattr(request, "param"):
            pytest.fail("pg_case parametrizes a test, so the test or its fixtures must take it as an argument", False)
        return self._engine.case(request.param)

    def state(self, test: pytest.Item) -> reporting.State:
        if _STATE not in test.stash:
            item = planning.item_of(test)
            name = planning.name_without_case(test, item) if item and not planning.is_built_in(test) else None
            ledger = CallLog(RequestOrigin(item.id, item.repeat) if item else RequestOrigin(test.name), self._engine)
            test.stash[_STATE] = reporting.State(ledger, ledger.model, item, name)
        return test.stash[_STATE]

    def result(self, test: pytest.Item, case: Case, generator: Generator, model: Model) -> Result:
        state = self.state(test)
        state.generator = name_of(generator)
        if done := self._generated_ahead(test, case.item, generator):
            state.ledger, outcome = done
            return self._scored(state, case, outcome.result())
        return self._scored(state, case, generate(generator, case.brief, model, state.ledger))

    def score(self, test: pytest.Item, case: Case, answer: object) -> Result:
        state = self.state(test)
        state.generator = getattr(test, "originalname", test.name)
        state.ledger.check()
        return self._scored(state, case, to_submission(case.brief, answer))

    def preview(self, case: Case, generator: Generator) -> list[dict[str, Any]]:
        from ..generators.preview import preview

        with self._stand_in_keys(always=True):
            return preview(generator, case.brief, self._settings.model.parameters)

    def _scored(self, state: reporting.State, case: Case, submission: Submission) -> Result:
        if self._settings.model.dry_run:
            raise DryRunError
        calls = tuple(state.ledger.calls)  # The gate needs their order to tell whether the answers are the same.
        result, state.regression = self._engine.score(
            case.item, submission, calls, state.ledger.status(submission.response), state.generator, state.test
        )
        state.result = result
        return result

    def _generated_ahead(
        self, test: pytest.Item, item: Item, generator: Generator
    ) -> tuple[CallLog, Future[Submission]] | None:
        if self._may_run_ahead and not self._ahead and not is_ours(generator) and planning.is_built_in(test):
            self._start_ahead(test, generator)
        if not (self._ahead and item in self._ahead):
            return None
        done = self._ahead.take(item)
        if self._ahead.gave_up:
            self._one_at_a_time("it makes HTTP calls from threads of its own, which cannot be told apart")
        return done

    def _start_ahead(self, test: pytest.Item, generator: Generator) -> None:
        from ..generators.ahead import RunAhead

        engine, settings, tests = self._engine, self._settings, test.session.items
        if worker_input := getattr(self._config, "workerinput", None):
            self._may_run_ahead = False
            if settings.model.concurrency > worker_input["workercount"]:
                self._one_at_a_time("under xdist each worker runs its own items; leave out -n to use --pg-concurrency")
        elif obstacle := planning.why_not_ahead(test):
            self._one_at_a_time(obstacle)
        else:
            stretch = filter(planning.will_be_scored, takewhile(planning.is_built_in, tests[tests.index(test) :]))
            items = list(filter(None, map(planning.item_of, stretch)))
            threads = min(settings.model.concurrency, len(items))
            self._ahead = RunAhead(
                generator, items, lambda item: engine.case(item).brief, engine, threads, settings.cautious
            )

    def _one_at_a_time(self, reason: str) -> None:
        self._may_run_ahead = False
        self._engine.note(f"The generator ran on one item at a time: {reason}.")

    # Running.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Hook[None, object, object]:
        if not planning.is_built_in(item):
            self._end_ahead()
        with self._stand_in_keys() if "pg_generator" in getattr(item, "fixturenames", ()) else contextlib.nullcontext():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Hook[None, pytest.TestReport, pytest.TestReport]:
        if not _is_our_test(item) and _STATE not in item.stash:
            return (yield)
        state = self.state(item)
        if call.when == "teardown":
            del item.stash[_STATE]  # pytest keeps every item to the end.
            return (yield)
        reporting.settle(item, call, state, self._settings)
        report = yield
        reporting.attach(item, report, state)
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        with contextlib.suppress(KeyboardInterrupt):
            self._end_ahead()
        if hasattr(self._config, "workerinput") and all(map(planning.is_built_in, session.items)):
            gc.freeze()  # The worker is about to exit, and collecting its garbage would hold up the run's end.

    def _end_ahead(self) -> None:
        if self._ahead:
            self._ahead.close()
            self._ahead = None

    @contextlib.contextmanager
    def _stand_in_keys(self, *, always: bool = False) -> Iterator[None]:
        offline = always or not self._settings.model.live_calls_allowed
        with pytest.MonkeyPatch.context() as patch:
            for name in _SDK_KEYS if offline else ():
                if not os.environ.get(name):
                    patch.setenv(name, "none")
            yield


def _is_our_test(test: pytest.Item) -> bool:
    return not FIXTURES.isdisjoint(getattr(test, "fixturenames", ()))

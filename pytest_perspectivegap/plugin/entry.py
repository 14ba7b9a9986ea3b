"""What pytest loads. Every run pays for this module, so the rest is imported only when a run turns out to be ours."""

import gc
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from .hooks import HookSpecs
from .invocation import FIXTURES, INVOCATION, SUITE, Invocation
from .options import add_options, given_ini_keys, given_options

if TYPE_CHECKING:
    from ..agents.watching import AgentWatcher
    from ..benchmark.types import Case
    from ..generators.types import Generator, Model
    from ..results import Result
    from ..scoring.judge.models import RecordedJudge
    from .runner import Runner


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(HookSpecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "perspectivegap(task, scenario, topology, seed): a PerspectiveGap test. The arguments narrow its `pg_case`.",
    )
    invocation = config.stash[INVOCATION] = Invocation.of(config)
    if invocation.runs_suite:
        from .collection import load_root_conftest

        load_root_conftest(config)
    if config.option.help or hasattr(config, "workerinput"):
        return
    if invocation.runs_suite or given_options(config) or given_ini_keys(config):
        from .wiring import coordinator

        coordinator(config)


def pytest_unconfigure(config: pytest.Config) -> None:
    if INVOCATION in config.stash and config.stash[INVOCATION].suite_alone:
        # The process is about to end. In benchmarks/speed.py, its last collections took a tenth of a replay.
        gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    if (invocation := session.config.stash[INVOCATION]).runs_suite:
        from .collection import SuiteCollector

        session.config.pluginmanager.register(SuiteCollector(session.config, invocation))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    from .._support.rpc import serve

    def served() -> object:
        from .wiring import coordinator

        return coordinator(node.config)

    # Only the workers will learn whether a test asks for our fixtures, so each gets a line to the controller.
    channel = node.workerinput[SUITE] = node.gateway.newchannel()
    serve(channel, served)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if not FIXTURES.isdisjoint(metafunc.fixturenames):
        _runner(metafunc.config).parametrize(metafunc)


def _runner(config: pytest.Config) -> "Runner":
    from .wiring import runner

    return runner(config)


@pytest.fixture
def pg_case(request: pytest.FixtureRequest) -> "Case":
    """One (evaluation, task), with its `brief` and its `key`. The test runs once for each that is selected."""
    return _runner(request.config).case(request)


@pytest.fixture
def pg_model(request: pytest.FixtureRequest) -> "Model":
    """`pg_model(prompt_or_messages, **parameters)` returns the model's text, recorded."""
    return _runner(request.config).state(request.node).log.model


@pytest.fixture
def pg_judge(request: pytest.FixtureRequest) -> "RecordedJudge":
    """The model of `--pg-judge`, recorded. Pass it as `judge=` to `assert_boundaries` and the other checks."""
    return _runner(request.config).judge(request.node)


@pytest.fixture(scope="session")
def pg_generator(request: pytest.FixtureRequest) -> "Generator":
    """The `generate(brief, model)` under test. Override this fixture to supply your own."""
    return _runner(request.config).generator


@pytest.fixture
def pg_result(
    request: pytest.FixtureRequest, pg_case: "Case", pg_generator: "Generator", pg_model: "Model"
) -> "Result":
    """The generator's answer to the case, scored."""
    return _runner(request.config).result(request.node, pg_case, pg_generator, pg_model)


@pytest.fixture
def pg_score(request: pytest.FixtureRequest, pg_case: "Case") -> Callable[[object], "Result"]:
    """`pg_score(answer)` scores and reports an answer that the test came by itself."""
    return lambda answer: _runner(request.config).score(request.node, pg_case, answer)


@pytest.fixture
def pg_requests(request: pytest.FixtureRequest, pg_case: "Case", pg_generator: "Generator") -> list[dict[str, Any]]:
    """The requests that the generator would send for the case. None is sent."""
    return _runner(request.config).preview(pg_case, pg_generator)


@pytest.fixture
def pg_agents(request: pytest.FixtureRequest) -> Iterator["AgentWatcher"]:
    """`with pg_agents(coder="You are the coder") as seen:` records the calls, and gives what each role received."""
    __tracebackhide__ = True
    from ..agents.watching import AgentWatcher

    watcher = AgentWatcher(_runner(request.config).state(request.node).log)
    yield watcher
    watcher.check_nothing_came_late()


@pytest.fixture
def pg_snapshot(snapshot: Any) -> Any:
    """syrupy's `snapshot`, writing `pg_requests`, `pg_result`, `seen` or role prompts as a Markdown file."""
    from .snapshots import PromptExtension

    return snapshot.use_extension(PromptExtension)

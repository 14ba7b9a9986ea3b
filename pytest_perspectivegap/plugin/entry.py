"""What pytest loads. Every run pays for this module, so the rest is imported only when a run turns out to be ours.

The plugin has two halves, which `wiring.py` builds when they are first needed:

- The `Coordinator` sees the whole run, and owns the `Session`. It lives in the only process, or in xdist's controller.
- A `Runner` backs the fixtures. There is one in each process that runs tests.

pytest calls the hooks in this order:

1. `pytest_configure` builds the coordinator if any of our options is given, so that a bad one ends the run at once.
2. `pytest_collection` adds the built-in suite, if the command asks for it.
3. `pytest_generate_tests` builds the runner for the first test with a `pg_` fixture, and parametrizes `pg_case`.
4. The runner's `pytest_collection_finish` sends the coordinator a `Plan` of what will run.
5. The coordinator's `pytest_runtestloop` checks all that it can before paying, and starts on the known requests.
6. The runner's `pytest_runtest_makereport` decides each outcome, and puts the result on pytest's report.
7. The coordinator's `pytest_runtest_logreport` takes it off again, after xdist has carried the report across.
8. The coordinator's `pytest_sessionfinish` gives the verdict and the exit status, and writes the files.
"""

import gc
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .hooks import HookSpecs
from .invocation import FIXTURES, INVOCATION, SUITE, Invocation
from .options import add_options, given_ini_keys, given_options

if TYPE_CHECKING:
    from ..agents.watching import AgentWatcher
    from ..benchmark.types import Case
    from ..capture.children import ProxyAddresses
    from ..generators.types import Generator, Model
    from ..results import Result
    from ..scoring.judge.models import RecordedJudge
    from .runner import Runner

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""Most of what a run makes is kept to its end, so Python's default has the collector walk it again and again."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(HookSpecs)
    # pytest rewrites the assertions in all of a plugin's package, and so cannot use the bytecode that pip compiled.
    # We have none that a user should see, and a fresh install, as in CI, would compile every module again.
    packages_to_rewrite: set[str] = getattr(pluginmanager.rewrite_hook, "_must_rewrite", set())
    packages_to_rewrite.discard("pytest_perspectivegap")


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "perspectivegap(task, scenario, topology, seed): a PerspectiveGap test. The arguments narrow its `pg_case`.",
    )
    invocation = Invocation.of(config)
    config.stash[INVOCATION] = invocation
    if _has_process_to_itself(config):
        from .._support.memory import share_one_heap

        share_one_heap()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if invocation.runs_suite:
        from .collection import load_root_conftest

        load_root_conftest(config)
    is_xdist_worker = hasattr(config, "workerinput")
    if config.option.help or is_xdist_worker:
        return
    if invocation.runs_suite or given_options(config) or given_ini_keys(config):
        from .wiring import coordinator

        coordinator(config)


def pytest_unconfigure(config: pytest.Config) -> None:
    proxy_module = sys.modules.get("pytest_perspectivegap.capture.proxy")
    if proxy_module:  # A program that calls `pytest.main()` is left with no thread or port of ours.
        proxy_module.shared_proxy.close()

    if _has_process_to_itself(config):
        # In benchmarks/speed.py, the garbage collections at the end of the process took a tenth of a replay.
        gc.freeze()


def _has_process_to_itself(config: pytest.Config) -> bool:
    """Return whether the process exists only to run the built-in suite, so that we may tune its use of memory.

    That holds for the `pytest` command and for xdist's workers, but not for a program that calls `pytest.main()`.
    """
    invocation = config.stash.get(INVOCATION, None)
    if invocation is None or not invocation.suite_alone:
        return False
    if hasattr(config, "workerinput"):
        return True
    program = Path(sys.argv[0])
    is_pytest = program.stem == "pytest" or program.parts[-2:] == ("pytest", "__main__.py")
    return is_pytest and list(config.invocation_params.args) == sys.argv[1:]


@pytest.hookimpl(tryfirst=True)  # Before pytest's own, which reads the arguments that `SuiteCollector` changes.
def pytest_collection(session: pytest.Session) -> None:
    config = session.config
    invocation = config.stash[INVOCATION]
    if invocation.runs_suite:
        from .collection import SuiteCollector

        config.pluginmanager.register(SuiteCollector(config, invocation))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Give an xdist worker a channel to the coordinator. xdist calls this in its controller, for each worker."""
    from .._support.rpc import serve

    # Only the workers will learn whether a test asks for our fixtures, so the first call builds the coordinator.
    def get_coordinator() -> object:
        from .wiring import coordinator

        return coordinator(node.config)

    channel = node.gateway.newchannel()
    node.workerinput[SUITE] = channel
    serve(channel, get_coordinator)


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

    state = _runner(request.config).state(request.node)
    watcher = AgentWatcher(state.log)
    state.watcher = watcher
    yield watcher
    watcher.check_nothing_came_late()


@pytest.fixture(scope="session")
def pg_proxy() -> "ProxyAddresses":
    """For a process that outlives a test: start it with `env=os.environ | pg_proxy.env`, and `pg_agents` sees it."""
    from ..capture.children import ProxyAddresses

    return ProxyAddresses()


@pytest.fixture
def pg_snapshot(snapshot: Any) -> Any:
    """syrupy's `snapshot`, writing `pg_requests`, `pg_result`, `seen` or role prompts as a Markdown file."""
    from .snapshots import PromptExtension

    return snapshot.use_extension(PromptExtension)

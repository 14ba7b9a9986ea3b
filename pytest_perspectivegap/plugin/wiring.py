"""Building each process's half of the plugin, once, when it is first needed."""

import contextlib
import threading
from typing import TYPE_CHECKING

import pytest

from .._support.rpc import Connection, Proxy
from .._support.setting_names import spell
from ..errors import InputError, RunStoppedError
from .invocation import INVOCATION, SUITE, Invocation

if TYPE_CHECKING:
    from ..run.session import Session
    from .coordinator import Coordinator
    from .runner import Controller, Runner

_COORDINATOR = pytest.StashKey["Coordinator"]()
_RUNNER = pytest.StashKey["Runner"]()
_building = threading.Lock()


def coordinator(config: pytest.Config) -> "Coordinator":
    """Return the coordinator. In xdist's controller, a worker's call may be what first asks for it."""
    with _building:
        if _COORDINATOR not in config.stash:
            invocation = config.stash[INVOCATION]
            session = _open_session(config, invocation)  # First, so that its processes load during the next import.
            from .coordinator import Coordinator

            built = Coordinator(config, session, invocation)
            config.stash[_COORDINATOR] = built
            config.pluginmanager.register(built, "perspectivegap-coordinator")
        return config.stash[_COORDINATOR]


def _open_session(config: pytest.Config, invocation: Invocation) -> "Session":
    from ..run.host import restoring_host
    from ..run.outputs import withdraw_outputs
    from ..run.preflight import start_early
    from ..run.session import Session
    from .config import only_lists_tests, output_paths, read_settings

    until_pytest_ends = contextlib.ExitStack()
    config.add_cleanup(until_pytest_ends.close)
    until_pytest_ends.enter_context(restoring_host())
    try:
        session = Session(read_settings(config, invocation))
        until_pytest_ends.callback(session.close)
        if invocation.runs_suite:
            if not invocation.picks_tests and not only_lists_tests(config):
                start_early(session)
            session.items()  # Now, so that a download shows its progress and bad data starts no worker.
    except InputError as error:
        raise pytest.UsageError(spell(str(error), "pytest")) from None
    finally:
        if not only_lists_tests(config):
            withdraw_outputs(output_paths(config))
    return session


def runner(config: pytest.Config) -> "Runner":
    """Return the runner of a process that runs tests."""
    if _RUNNER not in config.stash:
        from .runner import Runner

        built = Runner(config, _coordinator_or_proxy(config))
        config.stash[_RUNNER] = built
        config.pluginmanager.register(built, "perspectivegap-runner")
    return config.stash[_RUNNER]


def _coordinator_or_proxy(config: pytest.Config) -> "Controller":
    channel = getattr(config, "workerinput", {}).get(SUITE)
    if not channel:
        return coordinator(config)
    return Proxy(Connection(channel, lambda: RunStoppedError("xdist's controller has ended.")))

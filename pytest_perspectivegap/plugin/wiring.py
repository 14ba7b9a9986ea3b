"""Building each process's half of the plugin, once, when it is first needed."""

import threading
from typing import TYPE_CHECKING

import pytest

from .._support.rpc import Connection, Proxy
from .._support.setting_names import spell
from ..errors import InputError, RunStoppedError
from .invocation import INVOCATION, SUITE, Invocation

if TYPE_CHECKING:
    from .coordinator import Coordinator
    from .runner import Runner

_COORDINATOR = pytest.StashKey["Coordinator"]()
_RUNNER = pytest.StashKey["Runner"]()
_building = threading.Lock()


def coordinator(config: pytest.Config) -> "Coordinator":
    """Return the coordinator. In xdist's controller, a worker's call may be what first asks for it."""
    with _building:
        if _COORDINATOR not in config.stash:
            from ..run.preflight import start_early
            from ..run.session import Session
            from .config import read_settings
            from .coordinator import Coordinator

            invocation = config.stash[INVOCATION]
            try:
                session = Session(read_settings(config, invocation))
                config.add_cleanup(session.close)
                if invocation.runs_suite:
                    if not _is_narrowed(config, invocation):
                        start_early(session)
                    session.items()  # Now, so that a download shows its progress and bad data starts no worker.
            except InputError as error:
                raise pytest.UsageError(spell(str(error), "pytest")) from None
            config.stash[_COORDINATOR] = Coordinator(config, session, invocation)
            config.pluginmanager.register(config.stash[_COORDINATOR], "perspectivegap-coordinator")
        return config.stash[_COORDINATOR]


def _is_narrowed(config: pytest.Config, invocation: Invocation) -> bool:
    options = ("keyword", "markexpr", "deselect", "lf", "collectonly", "setupplan")
    return any("[" in each for each in invocation.node_ids) or any(config.getoption(name, None) for name in options)


def runner(config: pytest.Config) -> "Runner":
    """Return the runner of a process that runs tests."""
    if _RUNNER not in config.stash:
        from .runner import Runner

        if channel := getattr(config, "workerinput", {}).get(SUITE):
            remote = Proxy(Connection(channel, lambda: RunStoppedError("xdist's controller has ended.")))
        config.stash[_RUNNER] = Runner(config, remote if channel else coordinator(config))
        config.pluginmanager.register(config.stash[_RUNNER], "perspectivegap-runner")
    return config.stash[_RUNNER]

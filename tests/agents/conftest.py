import pytest

from pytest_perspectivegap.agents.watching import AgentWatcher
from pytest_perspectivegap.calls.client import Client
from pytest_perspectivegap.calls.log import CallLog
from pytest_perspectivegap.calls.normalizing import RecordingHooks
from pytest_perspectivegap.calls.options import ModelOptions
from pytest_perspectivegap.calls.transports.own_client import recording
from pytest_perspectivegap.calls.types import RequestOrigin


@pytest.fixture
def team():
    from agent_team import Team

    with Team() as server:
        yield server


@pytest.fixture
def new_log(tmp_path):
    def new_log(record="missing", **hooks):
        client = Client(ModelOptions(model=None, cassettes=tmp_path / "recorded", record=record))
        return CallLog(RequestOrigin("test"), client, RecordingHooks(**hooks))

    return new_log


@pytest.fixture
def log(new_log):
    return new_log()


@pytest.fixture
def watch(log):
    """What `pg_agents` is, with no pytest run around it."""
    with recording(log, fallback=True):
        yield AgentWatcher(log)

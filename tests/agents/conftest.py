import pytest

from pytest_perspectivegap.agents.watching import AgentWatcher
from pytest_perspectivegap.capture.own_client import capturing
from pytest_perspectivegap.client.client import Client
from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.client.options import ModelOptions
from pytest_perspectivegap.recording.normalizing import RecordingHooks
from pytest_perspectivegap.recording.requests import RequestOrigin


@pytest.fixture
def agent_server():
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
    with capturing(log, fallback=True):
        yield AgentWatcher(log)

from types import SimpleNamespace

import pytest
from project import InProcessProject, Project
from standin import StandIn

from pytest_perspectivegap.client.litellm.transport import LiteLLMTransport


@pytest.fixture
def project(user_folder):
    """A user's project whose runs are real pytest processes, with real litellm."""
    with StandIn(respond=None) as server:
        yield Project(user_folder, server)


@pytest.fixture(scope="session")
def litellm():
    """One real litellm process for many tests, since each new one takes seconds to import it."""
    transport = LiteLLMTransport()
    methods = ("start", "prepare", "send", "build", "fetch")
    yield SimpleNamespace(close=lambda: None, **{name: getattr(transport, name) for name in methods})
    transport.close()


@pytest.fixture
def warm_project(user_folder, litellm, monkeypatch):
    """A user's project whose `run` stays in this process, with the shared litellm. `start` makes a real process."""
    monkeypatch.setattr("pytest_perspectivegap.client.client.LiteLLMTransport", lambda: litellm)
    with StandIn(respond=None) as server:
        yield InProcessProject(user_folder, server)

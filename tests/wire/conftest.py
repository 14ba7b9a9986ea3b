import httpx
import pytest
from harness import NO_TLS
from standin import KEY, StandIn

from pytest_perspectivegap.agents.watching import AgentWatcher
from pytest_perspectivegap.capture.own_client import capturing
from pytest_perspectivegap.client.client import Client
from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.client.options import ModelOptions
from pytest_perspectivegap.recording.requests import RequestOrigin


@pytest.fixture(scope="module")
def _provider():
    with StandIn(respond=None) as server:
        server.key = None
        with httpx.Client(base_url=server.origin, headers={"x-api-key": KEY}, verify=NO_TLS, trust_env=False) as http:
            server.http = http
            yield server


@pytest.fixture
def provider(_provider):
    """A server on loopback, with a client for it as `http`."""
    _provider.seen.clear()
    return _provider


@pytest.fixture
def run_watched(tmp_path):
    """Run an application in a `pg_agents` block, with no pytest run around it. Return what was seen, and the log."""

    def run_watched(application, roles, record="missing", **options):
        client = Client(ModelOptions(model=None, cassettes=tmp_path / "recorded", record=record))
        log = CallLog(RequestOrigin("test"), client)
        with capturing(log, fallback=True), AgentWatcher(log)(roles, **options) as seen:
            application()
        return seen, log

    return run_watched

import contextlib
import shutil
from pathlib import Path

import pytest
from agent_server import AgentServer, Use
from harness import open_harness

from pytest_perspectivegap.capture.interception import watching_all_routes
from pytest_perspectivegap.capture.proxy import shared_proxy


@pytest.fixture
def harness(tmp_path, monkeypatch):
    """A provider on loopback, which every provider's base-URL variable names."""
    with open_harness("own", tmp_path, monkeypatch) as harness:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("OPENAI_BASE_URL", harness.provider.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", harness.provider.origin)
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", harness.provider.origin)
        yield harness


@pytest.fixture
def watched(harness):
    """`with watched(record="none") as (log, problems):` is a new run, and one watched block in it."""

    @contextlib.contextmanager
    def watched(**options):
        problems = []
        with harness.application(harness.client(**options)) as log, watching_all_routes(problems):
            yield log, problems

    return watched


@pytest.fixture
def helpdesk(project, monkeypatch):
    """A project that holds the files of `applications/`, and the server that plays their three agents."""
    scripts = {
        "supervisor": [Use("look_up_customer", number=4471), "The webhook for refunds is sent twice; see order 88213."],
        "coder": ["The handler is not idempotent, so keep the id of each event."],
        "tester": ["All tests pass."],
    }
    shutil.copytree(Path(__file__).with_name("applications"), project.path, dirs_exist_ok=True)
    project.settings = {}
    with AgentServer(scripts) as project.server:
        monkeypatch.setenv("OPENAI_BASE_URL", project.server.url)
        yield project


@pytest.fixture(scope="package", autouse=True)
def proxy_is_closed_afterwards():
    yield
    shared_proxy.close()

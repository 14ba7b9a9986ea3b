"""Which processes are pointed at the proxy, and for which endpoints. Forked ones need no proxy."""

import asyncio
import multiprocessing
import os
import subprocess
from multiprocessing.pool import ThreadPool
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import httpx
import pytest
import requests
from harness import NO_TLS
from project import wait_until
from standin import KEY

from pytest_perspectivegap.capture.children import ProxyAddresses, proxy_variables
from pytest_perspectivegap.capture.proxy import shared_proxy
from pytest_perspectivegap.errors import NoAnswerError

SAVE = 'printf %s "$OPENAI_BASE_URL" > address'
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


async def with_asyncio():
    await (await asyncio.create_subprocess_shell(SAVE)).wait()


STARTERS = {
    "run": lambda: subprocess.run(SAVE, shell=True),
    "a copied environment": lambda: subprocess.run(SAVE, shell=True, env=os.environ.copy()),
    "by position": lambda: subprocess.run(SAVE, -1, None, None, None, None, None, True, True, ".", dict(os.environ)),
    "bytes": lambda: subprocess.run(SAVE, shell=True, env=os.environb),
    "asyncio": lambda: asyncio.run(with_asyncio()),
    "os.system": lambda: os.system(SAVE),
    "a thread": lambda: ThreadPool(1).apply(subprocess.run, [SAVE], {"shell": True}),
}


def route_of(address):
    return shared_proxy.get().routes[urlsplit(address).path.split("/")[1]]


def endpoints(environment):
    variables = proxy_variables(environment, None, Path())
    return {name: route_of(address).endpoint.geturl() for name, address in variables.items()}


@pytest.mark.parametrize("starter", STARTERS)
def test_a_child_is_pointed_at_the_proxy_only_inside_a_block(harness, watched, starter):
    with watched():
        STARTERS[starter]()
        assert os.environ["OPENAI_BASE_URL"] == harness.provider.url
    assert route_of(Path("address").read_text()).endpoint.geturl() == harness.provider.url
    with harness.application(harness.client()):
        STARTERS[starter]()
    assert Path("address").read_text() == harness.provider.url


def test_an_endpoint_in_the_childs_own_environment_is_the_one_forwarded_to(watched):
    with watched():
        subprocess.run(SAVE, shell=True, env={"OPENAI_BASE_URL": "http://127.0.0.1:9/mine"})
    assert route_of(Path("address").read_text()).endpoint.geturl() == "http://127.0.0.1:9/mine"


def test_an_address_of_the_proxy_is_left_as_it_is(watched):
    given = ProxyAddresses().env
    with watched():
        subprocess.run(SAVE, shell=True, env=given)
    assert Path("address").read_text() == given["OPENAI_BASE_URL"]


def test_with_no_variable_set_the_endpoints_are_the_providers_own(harness):
    assert endpoints({}) == {
        "OPENAI_BASE_URL": "https://api.openai.com/v1",
        "OPENAI_API_BASE": "https://api.openai.com/v1",
        "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
        "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
    }


def test_an_endpoint_in_another_librarys_variable_is_not_overruled_by_the_providers_own(harness):
    local = "http://127.0.0.1:9/v1"
    found = endpoints(
        {"OPENAI_API_BASE": local, "ANTHROPIC_API_URL": local, "GROQ_BASE_URL": local, "SHOP_BASE_URL": "x"}
    )
    assert found["OPENAI_BASE_URL"] == found["ANTHROPIC_BASE_URL"] == found["GROQ_BASE_URL"] == local
    assert "SHOP_BASE_URL" not in found


@pytest.mark.parametrize(
    ("dotenv", "environment", "is_refused"),
    [
        ("OPENAI_BASE_URL=http://127.0.0.1:9/v1", {}, True),
        ("\ufeffexport OPENAI_API_BASE = 'http://127.0.0.1:9/v1'\r\n", {}, True),
        ("OPENAI_BASE_URL=http://127.0.0.1:9/v1", {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}, False),
        ("# OPENAI_BASE_URL=http://127.0.0.1:9/v1\nOPENAI_API_BASE=\nOPENAI_API_KEY=x", {}, False),
        ("", {"OPENAI_BASE_URL": "127.0.0.1:9/v1"}, True),
    ],
)
def test_an_endpoint_that_is_in_doubt_is_not_forwarded_to(harness, dotenv, environment, is_refused):
    Path(".env").write_text(dotenv, encoding="utf-8")
    route = route_of(proxy_variables(environment, None, Path())["OPENAI_BASE_URL"])
    assert bool(route.refusal) == is_refused


@pytest.mark.parametrize("path", [".env", "app/.env.local"])
def test_an_endpoint_in_another_dotenv_file_is_in_doubt_too(harness, path):
    Path("app").mkdir()
    Path(path).write_text("OPENAI_BASE_URL=http://127.0.0.1:9/gateway")
    assert route_of(proxy_variables({}, None, Path("app"))["OPENAI_BASE_URL"]).refusal


def test_a_companys_proxy_is_not_asked_for_loopback(harness):
    variables = proxy_variables({"HTTP_PROXY": "http://127.0.0.1:9", "NO_PROXY": "intranet"}, None, Path())
    assert variables["NO_PROXY"] == variables["no_proxy"] == "intranet,127.0.0.1"


def test_a_block_opens_though_popen_is_mocked(watched):
    with mock.patch("subprocess.Popen") as popen, watched():
        subprocess.Popen(["true"])
    popen.assert_called_once_with(["true"])


def ask(text):
    body = {"model": "own", "messages": [{"role": "user", "content": text}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    headers = {"authorization": f"Bearer {KEY}"}
    if text == "requests":
        return requests.post(url, json=body, headers=headers).status_code
    return httpx.post(url, json=body, headers=headers, verify=NO_TLS).status_code


def test_a_forked_childs_calls_are_recorded_and_replayed_by_its_parent(harness, watched):
    for mode in ("missing", "none"):
        with watched(record=mode) as (log, _), multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(ask, ["httpx", "requests"]).get(30) == [200, 200]
        assert sorted(entry.request.json["messages"][0]["content"] for entry in log.entries) == ["httpx", "requests"]
    assert len(harness.provider.seen) == 2


@pytest.mark.parametrize("make_pool", [multiprocessing.get_context("fork").Pool, ThreadPool])
def test_a_missing_recording_does_not_hang_a_pool(harness, watched, make_pool):
    with pytest.raises(NoAnswerError, match="No recording"), watched(record="none") as (log, _), make_pool(1) as pool:
        pool.map_async(ask, ["httpx"]).get(30)
    assert "No recording" in str(log.fault)
    assert harness.provider.seen == []


def test_model_refuses_in_a_forked_child(watched):
    def in_child():
        with pytest.raises(NoAnswerError, match="forked process"):
            log.model("Hello")

    with watched() as (log, _):
        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        child.join(30)
    assert child.exitcode == 0


def test_a_forked_child_that_is_killed_leaves_nothing_in_flight(harness, watched):
    child = multiprocessing.get_context("fork").Process(target=ask, args=["httpx"])

    def respond(seen):
        wait_until(lambda: child.pid)
        child.kill()
        wait_until(lambda: log.service.lost_costs)
        return "late"

    harness.provider.respond = respond
    with pytest.raises(NoAnswerError, match="has ended"), watched() as (log, _):  # noqa: PT012
        child.start()
        wait_until(lambda: any("has ended" in cause for cause in log.unanswered.copy().values()))
    child.join()
    assert not log.service.in_flight

"""HTTP calls that the user's code makes with a client of its own, and the log of an item's calls."""

import asyncio
import contextlib
import contextvars
import json
import signal
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import httpx
import pytest
import requests
from any_route import A_DOLLAR_AT_WORST
from faults import chat
from harness import NO_TLS
from project import wait_until
from standin import KEY, Raw, Reply, error

from pytest_perspectivegap._support.rpc import caller_has_ended
from pytest_perspectivegap.capture.http_clients import zstd
from pytest_perspectivegap.capture.own_client import capturing
from pytest_perspectivegap.client.log import CallLog, UnownedCallError
from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.recording.requests import RequestOrigin

HEADERS = {"authorization": f"Bearer {KEY}", "content-type": "application/json"}


def question(text="Hello"):
    return {"model": "own", "max_tokens": 1000, "messages": [{"role": "user", "content": text}]}


async def with_aiohttp(url, body):
    async with aiohttp.ClientSession() as session, session.post(url, json=body, headers=HEADERS) as response:
        return await response.json()


async def with_async_httpx(url, body):
    async with httpx.AsyncClient(verify=NO_TLS, follow_redirects=True) as client:
        return (await client.post(url, json=body, headers=HEADERS)).json()


def with_urllib(url, body):
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    with opener.open(urllib.request.Request(url, json.dumps(body).encode(), HEADERS)) as response:
        return json.load(response)


LIBRARIES = {
    "httpx": lambda url, body: httpx.post(url, json=body, headers=HEADERS, verify=NO_TLS, follow_redirects=True).json(),
    "async httpx": lambda url, body: asyncio.run(with_async_httpx(url, body)),
    "aiohttp": lambda url, body: asyncio.run(with_aiohttp(url, body)),
    "requests": lambda url, body: requests.post(url, json=body, headers=HEADERS).json(),
    "urllib": with_urllib,
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_call_replays_and_a_changed_one_does_not_escape(http_harness, library):
    url, post = f"{http_harness.provider.url}/chat/completions", LIBRARIES[library]
    for mode in ("missing", "none"):
        with http_harness.application(http_harness.client(record=mode)) as log:
            assert post(url, question())["choices"][0]["message"]["content"] == "fine"
        assert json.loads(log.entries[0].request.body) == question()
    with (
        pytest.raises(NoAnswerError, match="No recording"),
        http_harness.application(http_harness.client(record="none")),
    ):
        post(url, question("Changed"))
    assert len(http_harness.provider.seen) == 1


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_broken_connection_is_counted_and_is_no_miss_even_if_swallowed(http_harness, library):
    http_harness.replies(Raw(200, silent=True))
    client = http_harness.client()
    with (
        pytest.raises(NoAnswerError, match="connection broke"),
        http_harness.application(client),
        contextlib.suppress(Exception),
    ):
        LIBRARIES[library](f"{http_harness.provider.url}/chat/completions", question())
    assert len(client.lost_costs) == 1
    assert len(client.in_flight) == 0


@pytest.mark.parametrize("library", [name for name in LIBRARIES if name != "urllib"])
@pytest.mark.parametrize("path", ["/v1/chat/completions", "/tool"])
def test_a_followed_redirect_is_recorded(http_harness, library, path):
    moved = Raw(307, "", {"location": f"{http_harness.provider.origin}/new{path}"})
    http_harness.provider.respond = lambda seen: "fine" if seen.path.startswith("/new") else moved
    body = question() if "chat" in path else {"messages": question()["messages"]}
    if "chat" not in path:
        http_harness.provider.respond = lambda seen: Raw(200, {"found": 1}) if seen.path.startswith("/new") else moved
    results = []
    for mode in ("missing", "missing", "none"):
        with http_harness.application(http_harness.client(record=mode)):
            results.append(LIBRARIES[library](http_harness.provider.origin + path, body))
    assert results == [results[0]] * 3
    assert len(http_harness.provider.seen) == 2
    assert "127.0.0.1" not in http_harness.on_disk


def test_a_handled_404_is_recorded_in_its_place(http_harness):
    http_harness.replies(error(404), Raw(201), Raw(200, {"found": 1}))
    for mode in ("missing", "missing", "none"):
        with http_harness.application(http_harness.client(record=mode)):
            statuses = [http_harness.http.request(method, "/note").status_code for method in ("GET", "PUT", "GET")]
        assert statuses == [404, 201, 200]
    assert len(http_harness.provider.seen) == 3


def test_a_404_that_crashes_the_application_is_not_recorded(http_harness):
    http_harness.replies(error(404))
    with pytest.raises(httpx.HTTPStatusError), http_harness.application(http_harness.client()):
        http_harness.http.get("/note").raise_for_status()
    assert http_harness.recordings == []


@pytest.mark.parametrize("status", [401, 429, 503])
def test_a_tools_fault_is_an_error_even_if_swallowed_but_does_not_stop_the_run(http_harness, status):
    http_harness.replies(error(status))
    client = http_harness.client()
    with pytest.raises(NoAnswerError, match=f"HTTP {status}"), http_harness.application(client):
        http_harness.http.get("/note")
    assert client.stopped is None


def test_an_application_that_polls_for_an_accepted_request_replays(http_harness):
    http_harness.replies(Raw(202, "", {"nvcf-reqid": "7"}), Raw(200, {"choices": []}))
    for mode in ("missing", "none"):
        with http_harness.application(http_harness.client(record=mode)):
            accepted = http_harness.http.post("/v1/chat/completions", json=question())
            assert http_harness.http.get(f"/v1/status/{accepted.headers['nvcf-reqid']}").status_code == 200
    assert len(http_harness.provider.seen) == 2


@pytest.mark.parametrize("post", [with_async_httpx, with_aiohttp])
def test_async_calls_wait_for_the_cap_without_blocking_those_in_flight(http_harness, post):
    async def four():
        return await asyncio.gather(
            *(post(f"{http_harness.provider.url}/chat/completions", question(text)) for text in "abcd")
        )

    pair = threading.Barrier(2, timeout=30)
    http_harness.provider.respond = lambda seen: str(pair.wait())
    with http_harness.application(http_harness.client(max_cost=2.5, **A_DOLLAR_AT_WORST)) as log:
        asyncio.run(four())
    assert len(log.calls) == 4
    assert http_harness.provider.most_in_flight == 2


def test_a_thread_with_no_log_belongs_to_the_only_one_that_is_open(http_harness):
    with http_harness.application(http_harness.client()) as log, ThreadPoolExecutor() as pool:
        pool.submit(http_harness.http.post, "/v1/chat/completions", json=question()).result()
    assert len(log.calls) == 1


def test_a_thread_with_no_log_is_refused_while_several_are_open(http_harness):
    logs = [CallLog(RequestOrigin(label), http_harness.client()) for label in "ab"]
    with pytest.raises(UnownedCallError), capturing(logs[0]), capturing(logs[1]), ThreadPoolExecutor() as pool:
        pool.submit(http_harness.http.post, "/v1/chat/completions", json=question()).result()
    assert all(isinstance(log.fault, UnownedCallError) for log in logs)
    assert http_harness.provider.seen == []


def test_the_main_thread_is_left_alone_while_a_generator_runs_in_another(http_harness):
    http_harness.replies(Raw(200, {}))
    inside, leave = threading.Event(), threading.Event()

    def generator():
        with http_harness.application(http_harness.client(record="none")):
            inside.set()
            leave.wait(30)

    with ThreadPoolExecutor() as pool:
        pool.submit(generator)
        inside.wait(30)
        statuses = [
            http_harness.http.get("/mine").status_code,
            requests.get(http_harness.provider.origin, headers=HEADERS).status_code,
        ]
        leave.set()
    assert statuses == [200, 200]


def test_ctrl_c_waits_for_the_main_threads_answer(http_harness):
    client = http_harness.client()

    def respond(seen):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        wait_until(lambda: client.interrupted)
        return "fine"

    http_harness.provider.respond = respond
    with pytest.raises(KeyboardInterrupt):
        http_harness.ask(client)
    assert len(http_harness.recordings) == 1
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_second_ctrl_c_does_not_wait(http_harness):
    client, over = http_harness.client(), threading.Event()

    def respond(seen):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        wait_until(lambda: client.interrupted)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return str(over.wait(60))

    http_harness.provider.respond = respond
    with pytest.raises(KeyboardInterrupt):
        http_harness.ask(client)
    over.set()
    assert http_harness.recordings == []


def test_a_dead_workers_request_counts_at_its_worst_and_holds_nobody_up(http_harness):
    client = http_harness.client(**A_DOLLAR_AT_WORST)
    worker_has_ended = threading.Event()
    worker = contextvars.copy_context()
    worker.run(caller_has_ended.set, worker_has_ended)
    after_its_end = []

    def respond(seen):
        worker_has_ended.set()
        client.drain()
        after_its_end.append((len(client.in_flight), client.limits.budget.spent, client.lost_costs))
        return "late"

    http_harness.provider.respond = respond
    assert worker.run(http_harness.ask, client).answer.text == "late"
    assert after_its_end == [(0, pytest.approx(1, abs=0.01), [pytest.approx(1, abs=0.01)])]
    assert client.lost_costs == []


def test_a_planning_call_does_not_set_the_items_status(model_harness):
    model_harness.replies(Reply("A plan that was cut", "length"), "The answer")
    log = CallLog(RequestOrigin("item"), model_harness.client())
    plan, answer = log.model("Plan"), log.model("Answer")
    assert log.status(answer) == "ok"
    assert log.status("Something made of the answer") == "ok"
    assert log.status(plan + answer) == "truncated"


def test_a_tools_call_does_not_set_the_items_status(http_harness):
    http_harness.replies(Reply("Cut", "length"), Raw(200, {"reason": "safety", "choices": [{"finish_reason": "stop"}]}))
    with http_harness.application(http_harness.client()) as log:
        http_harness.http.post("/v1/chat/completions", json=question())
        http_harness.http.post("/cars", json={"model": "Corolla"})
    assert [call.purpose for call in log.calls] == ["model", "http"]
    assert log.status("Anything") == "truncated"


def test_a_judges_calls_are_logged_but_are_not_the_items(model_harness):
    model_harness.replies("The answer", Reply(None, "refusal"))
    log = CallLog(RequestOrigin("item"), model_harness.client())
    log.model("Answer")
    log.judge("Is it right?")
    assert [entry.purpose for entry in log.entries] == ["model", "judge"]
    assert len(log.calls) == 1
    assert log.status("Something else") == "ok"


def falls_back(http_harness):
    reply = http_harness.http.post("/v1/chat/completions", json=question() | {"model": "retired"})
    if reply.status_code == 404:
        reply = http_harness.http.post("/v1/chat/completions", json=question())
    return reply.json()["choices"][0]["message"]["content"]


def test_a_models_404_is_recorded_if_the_application_goes_on_to_get_an_answer(http_harness):
    http_harness.replies(error(404), "fine")
    for mode in ("missing", "missing", "none"):
        with http_harness.application(http_harness.client(record=mode)) as log:
            assert falls_back(http_harness) == "fine"
            log.check()
        assert [call.purpose for call in log.calls] == ["http", "model"]
    assert len(http_harness.provider.seen) == 2


@pytest.mark.parametrize("crashes", [False, True])
@pytest.mark.parametrize("status", [404, 302, 307])
def test_a_models_404_or_redirect_that_leads_to_no_answer_stops_the_run_and_replaces_nothing(
    http_harness, status, crashes
):
    def application():
        reply = http_harness.http.post("/v1/chat/completions", json=question(), follow_redirects=status == 302)
        return reply.json()["choices"] if crashes else None

    http_harness.replies("good", Raw(status, {}, {"location": "/sign-in"}), Raw(200, "<html>Sign in</html>"))
    with http_harness.application(http_harness.client()):
        application()
    client = http_harness.client(record="all")
    with pytest.raises(NoAnswerError), http_harness.application(client):
        application()
    assert f"HTTP {status}" in client.stopped
    with http_harness.application(http_harness.client(record="none")) as log:
        application()
    assert log.entries[0].answer.text == "good"


def test_a_handled_404_is_recorded_though_the_run_has_stopped_since(http_harness):
    http_harness.replies(error(404))
    client = http_harness.client()
    with http_harness.application(client):
        http_harness.http.get("/note")
        client.stop("Another item met the cap.")
    assert len(http_harness.recordings) == 1


def test_a_result_that_is_collected_from_another_address_counts_at_its_worst(http_harness):
    http_harness.replies(Raw(303, "", {"location": "/result"}), Raw(200, {"choices": []}))
    client = http_harness.client(max_cost=1.5, **A_DOLLAR_AT_WORST)
    with http_harness.application(client):
        http_harness.http.post("/v1/chat/completions", json=question(), follow_redirects=True)
    with pytest.raises(NoAnswerError, match="spending cap"), http_harness.application(client):
        http_harness.http.post("/v1/chat/completions", json=question("More"))


def test_the_headers_that_a_tool_pages_with_are_replayed(http_harness):
    following = f"{http_harness.provider.origin}/tickets?page=2&access_token=Zq81issued"
    first = Raw(200, {"page": 1}, {"link": f'<{following}>; rel="next"', "x-total-count": "2", "etag": '"v1"'})
    http_harness.replies(first, Raw(200, {"page": 2}))
    for mode in ("missing", "none"):
        with http_harness.application(http_harness.client(record=mode)):
            page = http_harness.http.get("/tickets")
            assert page.headers["x-total-count"] == "2"
            assert page.links["next"]["url"].startswith(http_harness.provider.origin)
            assert http_harness.http.get(page.links["next"]["url"]).json() == {"page": 2}
    assert "127.0.0.1" not in http_harness.on_disk
    assert "Zq81issued" not in http_harness.on_disk


@pytest.mark.parametrize("path", ["/projects/{}/issues", "/accounts/{}", "/files/" + "a" * 31 + "{}/text"])
def test_a_tools_changed_path_is_a_changed_request(http_harness, path):
    http_harness.replies(Raw(200, {}))
    with http_harness.application(http_harness.client()):
        http_harness.http.get(path.format(1))
    with (
        pytest.raises(NoAnswerError, match="No recording"),
        http_harness.application(http_harness.client(record="none")),
    ):
        http_harness.http.get(path.format(2))


def test_a_models_request_replays_under_another_account(http_harness):
    for mode, account in (("missing", "acme-live"), ("none", "other")):
        with http_harness.application(http_harness.client(record=mode)):
            http_harness.http.post(f"/v1/projects/{account}/chat/completions", json=question())
    assert "acme-live" not in http_harness.on_disk


def test_each_value_of_a_forms_repeated_field_is_matched(http_harness):
    http_harness.replies(Raw(200, {}))
    with http_harness.application(http_harness.client()):
        http_harness.http.post("/search", data={"tag": ["billing", "open"]})
    with (
        pytest.raises(NoAnswerError, match="No recording"),
        http_harness.application(http_harness.client(record="none")),
    ):
        http_harness.http.post("/search", data={"tag": ["payroll", "open"]})


def test_a_zstd_response_is_read_like_any_other(http_harness):
    def post(path, reply):
        packed = zstd.compress(json.dumps(reply).encode())
        http_harness.replies(Raw(200, packed, {"content-encoding": "zstd"}))
        http_harness.http.post(path, json=question(), headers={"accept-encoding": "zstd"})

    for mode in ("missing", "none"):
        with http_harness.application(http_harness.client(record=mode)) as log:
            post("/v1/chat/completions", chat("Yes").body)
        assert log.entries[0].answer.text == "Yes"
    with pytest.raises(NoAnswerError, match="HTTP 500"), http_harness.application(http_harness.client()):
        post("/v2/chat/completions", {"error": {"message": "The provider is down"}})


def test_a_value_from_a_requests_header_replays_as_it_came(http_harness):
    http_harness.provider.respond = lambda seen: Raw(200, {"team": "northwind-eu"}) if seen.path == "/me" else "fine"
    for mode in ("missing", "missing", "none"):
        with http_harness.application(http_harness.client(record=mode)):
            team = http_harness.http.get("/me", headers={"x-organization-id": "northwind-eu"}).json()["team"]
            http_harness.http.post("/v1/chat/completions", json=question("You work for northwind-eu."))
        assert team == "northwind-eu"
    assert len(http_harness.provider.seen) == 2

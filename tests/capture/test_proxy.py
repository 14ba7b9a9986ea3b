"""The recording proxy. Its client here is this process, with the patches that would catch the request switched off."""

import contextlib
import gzip
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import httpx
import pytest
from any_route import A_DOLLAR_AT_WORST
from harness import NO_TLS
from project import wait_until
from standin import KEY, Raw, StandIn, error

from pytest_perspectivegap.capture.children import ProxyAddresses
from pytest_perspectivegap.capture.proxy import shared_proxy
from pytest_perspectivegap.capture.proxy_server import MOST_REQUEST_BYTES
from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.recording.normalizing import RecordingHooks
from pytest_perspectivegap.wire.base_urls import as_sent_directly

AUTHORIZED = {"authorization": f"Bearer {KEY}"}
HTTP = httpx.Client(verify=NO_TLS, trust_env=False, timeout=30, limits=httpx.Limits(max_keepalive_connections=0))


def question(text="Hello"):
    return {"model": "own", "max_tokens": 1000, "messages": [{"role": "user", "content": text}]}


def base_url():
    return ProxyAddresses().env["OPENAI_BASE_URL"]


def ask(text="Hello", headers=AUTHORIZED, **options):
    return HTTP.post(f"{base_url()}/chat/completions", json=question(text), headers=headers, **options)


def test_a_request_is_recorded_without_its_key_and_replays(harness, watched):
    for mode in ("missing", "none"):
        with watched(record=mode) as (log, _):
            assert ask().json()["choices"][0]["message"]["content"] == "fine"
        (entry,) = log.entries
        assert entry.request.url == f"{harness.provider.url}/chat/completions"
    assert len(harness.provider.seen) == 1
    assert KEY not in harness.on_disk
    assert not any(token in harness.on_disk for token in shared_proxy.get().routes)


def test_what_this_process_recorded_replays_through_the_proxy(harness, watched):
    with watched():
        harness.http.post("/v1/chat/completions", json=question())
    with watched(record="none"):
        assert ask().status_code == 200


def test_the_proxy_adds_no_key_and_no_cookie(harness, watched, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(NoAnswerError, match="HTTP 401"), watched():  # noqa: PT012
        ask("The answer to this sets a cookie")
        HTTP.cookies.clear()
        ask(headers={})
    assert {"authorization", "cookie"}.isdisjoint(harness.provider.seen[1].headers)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"record": "none"}, "No recording"), ({"max_cost": 0.5, **A_DOLLAR_AT_WORST}, "spending cap")],
)
def test_a_request_that_may_not_be_sent_gets_an_error_that_is_not_retried(harness, watched, options, cause):
    with pytest.raises(NoAnswerError, match=cause), watched(**options):
        response = ask()
    assert response.status_code == 400
    assert response.headers["x-should-retry"] == "false"
    assert cause in response.json()["error"]["message"]
    assert harness.provider.seen == []


def test_requests_wait_for_the_cap(harness, watched):
    pair = threading.Barrier(2, timeout=30)
    harness.provider.respond = lambda seen: str(pair.wait())
    with watched(max_cost=2.5, **A_DOLLAR_AT_WORST) as (log, _), ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, "abcd"))
    assert len(log.calls) == 4
    assert harness.provider.most_in_flight == 2


@pytest.mark.parametrize("fault", [error(500), Raw(200, silent=True)])
def test_a_retry_takes_the_place_of_the_attempt_that_failed(harness, watched, fault):
    harness.replies(fault, "fine")
    with watched():
        assert ask().status_code in (500, 502)
        assert ask().status_code == 200
    with watched(record="none"):
        assert ask().status_code == 200


def test_a_response_that_is_cut_is_cut_for_the_client_too(harness, watched):
    harness.replies(Raw(200, {"choices": ["x" * 100]}, cut=True))
    with pytest.raises(NoAnswerError, match="connection broke"), watched(), contextlib.suppress(httpx.TransportError):
        assert ask().status_code == 502
    assert harness.recordings == []


def test_a_request_that_its_client_gives_up_on_is_not_waited_for(harness, watched):
    over = threading.Event()
    harness.provider.respond = lambda seen: str(over.wait(30))
    with pytest.raises(NoAnswerError, match="time-out"), watched() as (log, _):  # noqa: PT012
        with pytest.raises(httpx.ReadTimeout):
            ask(timeout=httpx.Timeout(30, read=0.2))
        wait_until(lambda: log.service.lost_costs)
        wait_until(lambda: "no response came" not in log.unanswered.values())
    over.set()


class SlowStream(BaseHTTPRequestHandler):
    """Sends its second event only once the client has the first."""

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.send_event("Hel", None)
        assert self.server.client_has_first.wait(30)
        self.send_event("lo", "stop")

    def send_event(self, text, ending):
        event = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": ending}]}
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def test_a_stream_arrives_as_it_comes_and_is_recorded_whole_though_its_client_leaves(harness, watched):
    with HTTPServer(("127.0.0.1", 0), SlowStream) as server:
        server.client_has_first = threading.Event()
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = ProxyAddresses().url(f"http://127.0.0.1:{server.server_port}/v1") + "/chat/completions"
        with watched() as (log, _):
            with HTTP.stream("POST", url, json=question()) as response:
                assert "Hel" in next(response.iter_lines())
            server.client_has_first.set()
    assert log.entries[0].answer.text == "Hello"


def test_a_request_that_follows_a_stream_is_begun_only_once_that_is_recorded(watched, monkeypatch):
    with watched() as (log, _):
        settle = log.service.settle
        is_settling = threading.Event()

        def settle_slowly(*arguments):
            is_settling.set()
            time.sleep(0.1)
            return settle(*arguments)

        monkeypatch.setattr(log.service, "settle", settle_slowly)
        answered_before = []
        monkeypatch.setattr(
            log, "hooks", RecordingHooks(ignore_host=lambda *_: answered_before.append(len(log.entries)))
        )
        with HTTP.stream("POST", f"{base_url()}/chat/completions", json=question(), headers=AUTHORIZED):
            assert is_settling.wait(30)
            ask("Next")
    assert answered_before == [0, 1]


def test_a_compressed_request_is_read(harness, watched):
    headers = AUTHORIZED | {"content-encoding": "gzip", "content-type": "application/json"}
    with watched() as (log, _):
        body = gzip.compress(json.dumps(question()).encode())
        assert HTTP.post(f"{base_url()}/chat/completions", content=body, headers=headers).status_code == 200
    assert log.entries[0].request.json == question()


def send_by_hand(path, *headers):
    """Return the status for a request that an HTTP client would have tidied up."""
    lines = [f"GET {path} HTTP/1.1", "host: proxy", *headers, "", ""]
    with socket.create_connection(("127.0.0.1", urlsplit(base_url()).port)) as connection:
        connection.sendall("\r\n".join(lines).encode())
        return int(connection.recv(100).split()[1])


def test_only_an_address_that_was_handed_out_is_served(harness, watched):
    assert shared_proxy.get().listener.getsockname()[0] == "127.0.0.1"
    with watched():
        for path in ("/", "/v1/models", f"/{'0' * 32}/v1/models", f"{harness.provider.url}/models"):
            assert send_by_hand(path) == 404
    assert harness.provider.seen == []


@pytest.mark.parametrize("rest", ["/../admin", "/%2e%2e/admin", "0/models", "@127.0.0.1/models"])
def test_a_path_outside_the_endpoint_is_refused(harness, watched, rest):
    with pytest.raises(NoAnswerError, match="outside the endpoint"), watched():
        send_by_hand(urlsplit(base_url()).path + rest)
    assert harness.provider.seen == []


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (f"content-length: {MOST_REQUEST_BYTES + 1}", "limit of 64 MiB"),
        ("upgrade: websocket", "WebSocket"),
    ],
)
def test_what_cannot_be_recorded_is_refused_before_it_is_read(harness, watched, header, cause):
    with pytest.raises(NoAnswerError, match=cause), watched():
        status = send_by_hand(f"{urlsplit(base_url()).path}/responses", header)
    assert status in (400, 413)


def test_nothing_is_forwarded_between_tests(harness):
    assert "No test" in ask().json()["error"]["message"]
    assert harness.provider.seen == []


def test_a_redirect_within_the_endpoint_stays_on_the_proxy(harness, watched):
    moved = Raw(307, "", {"location": f"{harness.provider.url}/new/chat/completions"})
    harness.provider.respond = lambda seen: "fine" if "/new/" in seen.path else moved
    for mode in ("missing", "none"):
        with watched(record=mode):
            assert ask(follow_redirects=True).status_code == 200
    assert len(harness.provider.seen) == 2


def test_a_redirect_to_another_endpoint_is_not_passed_on(harness, watched):
    harness.replies(Raw(307, "", {"location": f"{harness.provider.origin}/other/chat/completions"}))
    with pytest.raises(NoAnswerError, match="redirect to another endpoint"), watched():
        ask(follow_redirects=True)
    assert len(harness.provider.seen) == 1


def test_a_request_that_makes_an_unknown_server_call_a_model_is_not_recorded(harness, watched):
    """Its replay would skip that server's agents, and with them their leaks."""
    base_url()  # The proxy is running, as it is once a fixture has started the server.
    with StandIn(lambda seen: Raw(200, ask().json())) as application:  # noqa: SIM117
        with pytest.raises(NoAnswerError, match="ignore_host return True"), watched():
            harness.http.post(f"{application.origin}/tickets")
    assert "/tickets" not in harness.on_disk


def test_anthropics_own_endpoint_gets_the_v1_that_the_vercel_sdk_leaves_out():
    assert as_sent_directly("https://api.anthropic.com/messages?a=1") == "https://api.anthropic.com/v1/messages?a=1"
    assert as_sent_directly("https://api.anthropic.com/v1/messages") == "https://api.anthropic.com/v1/messages"
    assert as_sent_directly("https://gateway.example/messages") == "https://gateway.example/messages"

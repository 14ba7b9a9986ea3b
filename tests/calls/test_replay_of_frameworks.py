"""What frameworks change between runs does not lose a recording, and what matters does."""

import asyncio
import json
import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import httpx
import pytest
import requests
from standin import Raw, StandIn

from pytest_perspectivegap.capture.own_client import capturing
from pytest_perspectivegap.client.client import Client
from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.client.options import ModelOptions
from pytest_perspectivegap.errors import NoAnswerError
from pytest_perspectivegap.recording.normalizing import RecordingHooks
from pytest_perspectivegap.recording.requests import RequestOrigin
from pytest_perspectivegap.wire.responses import read_response

HTTP = httpx.Client(trust_env=False)


@pytest.fixture
def server():
    def respond(seen):
        message = {"role": "assistant", "content": server.answer}
        return Raw(200, {"choices": [{"message": message, "finish_reason": "stop"}]})

    with StandIn(respond) as server:
        server.key, server.answer = None, "Fine."
        yield server


@pytest.fixture
def new_log(tmp_path):
    def new_log(record, **hooks):
        client = Client(ModelOptions(model=None, cassettes=tmp_path, record=record))
        return CallLog(RequestOrigin("test"), client, RecordingHooks(**hooks))

    return new_log


@pytest.fixture
def send(server, new_log):
    """Send bodies in one run, and return the last answer."""

    def send(record, *bodies, path="/chat/completions", **hooks):
        with capturing(new_log(record, **hooks)):
            responses = [HTTP.post(server.url + path, json={"model": "m", **body}) for body in bodies]
        return responses[-1].json()["choices"][0]["message"]["content"]

    return send


def chat(call_id, result="42", system="You are the coder"):
    call = {"id": call_id, "type": "function", "function": {"name": "f", "arguments": "{}"}}
    return {
        "messages": [
            {"role": "system", "content": system},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": result},
        ]
    }


def responses(call_id):
    call = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": "f", "arguments": "{}"}
    return {"input": [call, {"type": "function_call_output", "call_id": call_id, "output": "42"}]}


def anthropic(call_id):
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": "f", "input": {}}]}
    return {"messages": [call, {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id}]}]}


def gemini(call_id):
    parts = [{"functionCall": {"id": call_id, "name": "f"}}, {"functionResponse": {"id": call_id, "name": "f"}}]
    return {"contents": [{"parts": [part]} for part in parts]}


def says(*texts, system="You are the coder"):
    return {"messages": [{"role": "system", "content": system}, *({"role": "user", "content": each} for each in texts)]}


@pytest.mark.parametrize("request_with", [chat, responses, anthropic, gemini])
@pytest.mark.parametrize("ids", [("a1", "b2"), (str(uuid.UUID(int=1)), str(uuid.UUID(int=2)))], ids=["short", "long"])
def test_a_new_call_id_finds_the_recording(send, request_with, ids):
    send("missing", request_with(ids[0]))
    assert send("none", request_with(ids[1])) == "Fine."


def test_a_replayed_response_has_the_new_ids(send, server):
    old, new = str(uuid.UUID(int=1)), str(uuid.UUID(int=2))
    server.answer = f"See\n{old}."
    assert send("missing", chat(old, result=json.dumps(f"Job\n{old}"))) == f"See\n{old}."
    assert send("none", chat(new, result=json.dumps(f"Job\n{new}"))) == f"See\n{new}."


def test_the_provider_gets_the_request_as_it_was_made(send, server):
    body = chat("a1") | {"tools": [{"name": "z"}, {"name": "a"}], "user": "ann"}
    send("missing", body, normalize=str.upper)
    assert server.seen[0].body == {"model": "m", **body}


@pytest.mark.parametrize("wrap", [list, lambda tools: [{"functionDeclarations": tools}]], ids=["listed", "gemini"])
def test_the_order_of_tools_does_not_matter(send, wrap):
    tools = [{"name": "a"}, {"name": "b"}]
    send("missing", says("Hi") | {"tools": wrap(tools)})
    assert send("none", says("Hi") | {"tools": wrap(tools[::-1])}) == "Fine."


def test_a_new_cache_key_finds_the_recording(send):
    send("missing", says("Hi") | {"prompt_cache_key": "run:1"})
    assert send("none", says("Hi") | {"prompt_cache_key": "run:2"}) == "Fine."


def results(*call_ids):
    outputs = [{"type": "function_call_output", "call_id": each, "output": str(n)} for n, each in enumerate(call_ids)]
    return {"input": outputs, "previous_response_id": "resp_1"}


def with_argument(value):
    return {"messages": [{"role": "assistant", "content": [{"type": "tool_use", "input": {"id": value, "name": "x"}}]}]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (chat("a1", "42"), chat("a1", "43")),
        (results("a", "b"), results("b", "a")),
        (results("a"), results("a") | {"previous_response_id": "resp_2"}),
        ({"input": [{"type": "item_reference", "id": "a"}]}, {"input": [{"type": "item_reference", "id": "b"}]}),
        (with_argument("4471"), with_argument("4472")),
        (says("Order 4471"), says("Order 4472")),
    ],
    ids=["result", "swapped results", "previous response", "reference", "id in arguments", "id in text"],
)
def test_a_change_that_matters_is_another_request(send, old, new):
    send("missing", old)
    with pytest.raises(NoAnswerError, match="No recording"):
        send("none", new)


def test_the_hook_normalises_timestamps_in_the_body_and_the_address(send):
    def normalize(text):
        return re.sub(r"\d\d:\d\d", "TIME", text)

    send("missing", says("It is 09:15"), path="/chat/completions?at=09:15", normalize=normalize)
    assert send("none", says("It is 17:40"), path="/chat/completions?at=17:40", normalize=normalize) == "Fine."


def test_an_ignored_host_is_called_even_in_a_replay(send, server, tmp_path):
    send("none", says("Hi"), ignore_host=lambda host, port: (host, port) == ("127.0.0.1", server.server_port))
    assert len(server.seen) == 1
    assert not list(tmp_path.iterdir())


@pytest.fixture
def endless_stream():
    """The address of a stream that sends one line and stays open, as an MCP server's does."""
    done = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\ndata: ready\n")
            done.wait(60)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/events"
        done.set()
        server.shutdown()


def first_line_with_httpx(url):
    with HTTP.stream("GET", url) as response:
        return next(response.iter_lines())


def first_line_with_requests(url):
    with requests.get(url, stream=True, timeout=5) as response:
        return next(response.iter_lines(1)).decode()


async def first_line_with_async_httpx(url):
    async with httpx.AsyncClient(verify=False) as client, client.stream("GET", url) as response:
        return await anext(response.aiter_lines())


async def first_line_with_aiohttp(url):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(5)) as session, session.get(url) as response:
        return (await response.content.readline()).decode().strip()


@pytest.mark.parametrize(
    "first_line",
    [first_line_with_httpx, first_line_with_requests, first_line_with_async_httpx, first_line_with_aiohttp],
)
def test_a_stream_from_an_ignored_host_is_not_held_back(new_log, endless_stream, first_line):
    with capturing(new_log("none", ignore_host=lambda host, port: True)):
        line = first_line(endless_stream)
        assert (line if isinstance(line, str) else asyncio.run(line)) == "data: ready"


def test_a_fallback_block_takes_only_requests_to_models(new_log, server):
    with capturing(new_log("none"), fallback=True):
        assert HTTP.post(f"{server.url}/search", json={"query": "x"}).status_code == 200
    with pytest.raises(NoAnswerError, match="No recording"), capturing(new_log("none"), fallback=True):
        HTTP.post(f"{server.url}/chat/completions", json=says("Hi"))


def test_a_fallback_block_leaves_a_thread_to_any_other_block(new_log, server):
    outer, inner = new_log("missing"), new_log("missing")
    with capturing(outer, fallback=True), capturing(inner), ThreadPoolExecutor() as pool:
        pool.submit(HTTP.post, f"{server.url}/chat/completions", json=says("Hi")).result()
    assert len(inner.entries) == 1


def absence(send, *bodies):
    with pytest.raises(NoAnswerError) as raised:
        send("none", *bodies)
    return str(raised.value)


def test_a_missing_recording_is_compared_with_the_same_agent(send):
    send("missing", says("Fix it", system="You are the supervisor"), says("Fix it", "Be quick", "Use tabs"))
    message = absence(send, says("Fix it"))
    assert 'the agent whose system prompt is "You are the coder"' in message
    assert 'body.messages[2]: was {"role": "user", "content": "Be quick"}, is now unset' in message


def test_the_difference_is_shown_however_late_it_comes(send):
    start = "The same beginning. " * 200
    send("missing", says(start + "Today is Monday."))
    message = absence(send, says(start + "Today is Friday.", "And more"))
    assert re.search(r'messages\[1\].content: was "\.\.\..*Monday\.", is now "\.\.\..*Friday\."', message)


def test_a_recording_that_this_run_has_used_is_not_the_nearest(send):
    send("missing", says("Fix it"), says("Fix it", "At 09:15", "On Monday"))
    assert 'was "At 09:15", is now "At 17:40"' in absence(send, says("Fix it"), says("Fix it", "At 17:40", "On Friday"))


def test_an_agent_with_no_recording_is_called_so(send):
    send("missing", says("Fix it"))
    assert "No recording has a system prompt like it" in absence(send, says("Fix it", system="Review legal texts"))


@pytest.mark.parametrize("size", [1, 7, 30])
@pytest.mark.parametrize("field", ["content", "arguments"])
def test_an_id_that_is_split_across_the_chunks_of_a_stream_is_fitted(server, new_log, field, size):
    def stream(record, call_id):
        text = f'{{"job": "{call_id}", "état": "{call_id}"}}'
        pieces = [{field: text[start : start + size]} for start in range(0, len(text), size)]
        if field == "arguments":
            pieces = [{"tool_calls": [{"index": 0, "function": {"name": "f", **piece}}]} for piece in pieces]
        choices = [*({"delta": piece} for piece in pieces), {"delta": {}, "finish_reason": "stop"}]
        lines = "".join(f"data: {json.dumps({'choices': [each]}, ensure_ascii=False)}\n\n" for each in choices)
        server.respond = lambda seen: Raw(200, lines + "data: [DONE]\n\n", {"content-type": "text/event-stream"})
        with capturing(new_log(record)):
            sent = {"model": "m", "stream": True, **chat(call_id, f"Started job {call_id}.")}
            body = read_response(HTTP.post(server.url + "/chat/completions", json=sent).content)
        return json.loads(body.text or body.tools[0].arguments)

    old, new = str(uuid.UUID(int=1)), str(uuid.UUID(int=2))
    assert stream("missing", old) == {"job": old, "état": old}
    assert stream("none", new) == {"job": new, "état": new}

"""What each reply means, for `model()` and for a client of the user's own."""

import json

import pytest
from any_route import TestCampaign, TestReplies  # noqa: F401
from faults import MAYBE_BILLED, STOPS, anthropic, chat, chunk, responses
from hypothesis import given, strategies as st
from standin import Raw, error, stream

from pytest_perspectivegap._support.setting_names import spell
from pytest_perspectivegap.client.replies import read_reply
from pytest_perspectivegap.client.types import Fault
from pytest_perspectivegap.errors import NoAnswerError, RunStoppedError
from pytest_perspectivegap.recording.requests import ChatRequest
from pytest_perspectivegap.wire.answers import Answer
from pytest_perspectivegap.wire.errors import retry_after
from pytest_perspectivegap.wire.exchange import Exchange, HttpRequest, HttpResponse
from pytest_perspectivegap.wire.responses import read_response


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"retry-after": "7"}, 7), ({"retry-after-ms": "250", "retry-after": "1"}, 0.25), ({"retry-after": "soon"}, None),
     ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0), ({"retry-after": "-3"}, None), ({}, None)],
)  # fmt: skip
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


@pytest.mark.parametrize("name", ["504", "524", "idle connection closed"])
def test_after_a_gateway_cuts_a_silent_connection_the_run_streams(model_harness, name):
    model_harness.provider.respond = lambda seen: "fine" if seen.body.get("stream") else MAYBE_BILLED[name]
    client = model_harness.client()
    assert [model_harness.ask(client, prompt).answer.text for prompt in "ab"] == ["fine", "fine"]
    assert [seen.body.get("stream") for seen in model_harness.provider.seen] == [None, True, True]
    assert client.timeouts == 1


def test_an_endpoint_that_cannot_stream_is_asked_plainly_again(model_harness):
    model_harness.replies(Raw(504), error(400, "You must be verified to stream this model"), "fine")
    assert model_harness.ask(model_harness.client()).answer.text == "fine"
    assert [seen.body.get("stream") for seen in model_harness.provider.seen] == [None, True, None]


def test_streaming_does_not_change_which_recording_is_used(model_harness):
    live = model_harness.ask(model_harness.client(stream=True))
    assert model_harness.provider.seen[0].body["stream"] is True
    assert model_harness.ask(model_harness.client(record="none")).call.recording == live.call.recording


@pytest.mark.parametrize("streamed", [False, True])
def test_reasoning_in_think_tags_is_not_the_answer(model_harness, streamed):
    model_harness.replies("<think>Let me see.</think>Yes")
    answer = model_harness.ask(model_harness.client(stream=streamed)).answer
    assert answer.text == "Yes"
    assert answer.reasoning == "Let me see."


def test_the_output_limit_is_renamed_when_the_provider_asks_and_the_recording_keeps_its_name(model_harness):
    rename = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    model_harness.provider.respond = lambda seen: rename if "max_tokens" in seen.body else "fine"
    client = model_harness.client(retries=0)
    assert [model_harness.ask(client, prompt).answer.text for prompt in "ab"] == ["fine", "fine"]
    assert [seen.body.get("max_completion_tokens") for seen in model_harness.provider.seen] == [None, 16000, 16000]
    assert model_harness.ask(model_harness.client(record="none"), "a").call.replayed


def test_a_rejection_that_names_a_parameter_stops_the_run_before_the_first_answer(model_harness):
    model_harness.replies(error(400, "Unsupported value for max_tokens"))
    with pytest.raises(RunStoppedError):
        model_harness.ask(model_harness.client())


@pytest.mark.parametrize("name", ["vLLM's max_tokens", "an older vLLM's max_tokens"])
def test_an_output_limit_that_is_too_large_names_the_remedy(model_harness, name):
    model_harness.replies(STOPS[name][0])
    with pytest.raises(RunStoppedError) as stopped:
        model_harness.ask(model_harness.client())
    assert "--pg-param=max_tokens=" in spell(str(stopped.value), "pytest")


def test_after_an_answer_a_rejection_is_only_that_items_error(model_harness):
    model_harness.replies("fine", error(400, "Unsupported value for max_tokens"))
    model_harness.ask(client := model_harness.client())
    with pytest.raises(NoAnswerError, match="Unsupported"):
        model_harness.ask(client, "Other")
    assert client.stopped is None


@pytest.mark.parametrize(("reply", "most"), [(Raw(502, "<html>Bad gateway</html>"), 5), (Raw(200, "<html>"), 9)])
def test_a_proxy_with_nothing_behind_it_stops_the_run(model_harness, reply, most):
    model_harness.replies(reply)
    client = model_harness.client()
    for number in range(10):
        with pytest.raises(NoAnswerError):
            model_harness.ask(client, f"Prompt {number}")
    assert client.stopped
    assert len(model_harness.provider.seen) == most


def test_a_request_that_was_given_up_is_not_paid_for_again_in_the_same_run(model_harness):
    model_harness.replies(Raw(504))
    client = model_harness.client(retries=0)
    for label in ("first", "second"):
        with pytest.raises(NoAnswerError):
            model_harness.ask(client, label=label)
    assert len(model_harness.provider.seen) == 1


def test_a_bug_of_ours_stops_the_run_with_its_traceback(model_harness, caplog):
    model_harness.provider.respond = lambda seen: 1 / 0
    with pytest.raises(RunStoppedError, match=r"(?s)has a bug.*test_replies.py.*ZeroDivisionError"):
        model_harness.ask(model_harness.client())
    assert "ZeroDivisionError" in caplog.text


def tool_delta(**function):
    return {"choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": function}]}}]}


FUNCTION_CALL = {"type": "function_call", "call_id": "c", "name": "find", "arguments": '{"b":2,"a":1}'}


@pytest.mark.parametrize(
    "reply",
    [
        chat(None, tool_calls=[{"id": "c", "function": {"name": "find", "arguments": '{"b":2,"a":1}'}}]),
        stream(tool_delta(name="find", arguments='{"b":'), tool_delta(arguments='2,"a":1}'), chunk(ending="stop")),
        responses(FUNCTION_CALL),
        stream({"type": "response.created"}, {"type": "response.completed", "response": responses(FUNCTION_CALL).body}),
        anthropic([{"type": "tool_use", "id": "c", "name": "find", "input": {"b": 2, "a": 1}}]),
        stream(
            {"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "name": "find"}},
            {
                "type": "content_block_delta",
                "index": 1,
                "delta": {"type": "input_json_delta", "partial_json": '{"b":2,"a":1}'},
            },
        ),
        Raw(
            200,
            {"candidates": [{"content": {"parts": [{"functionCall": {"name": "find", "args": {"b": 2, "a": 1}}}]}}]},
        ),
    ],
)
def test_a_tool_call_reads_the_same_in_every_protocol(reply):
    assert read_response(reply.payload).tool_calls == ('find({"a": 1, "b": 2})',)


FIELDS = st.sampled_from(
    ["choices", "message", "delta", "content", "text", "type", "error", "code", "usage", "output", "candidates",
     "parts", "done", "index", "metadata", "tool_calls", "function", "total_tokens", "stop_reason", "response"]
)  # fmt: skip
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | FIELDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=4),
)


@given(status=st.sampled_from([200, 202, 302, 400, 403, 429, 500, 700]), body=JUNK)
def test_any_json_is_an_answer_or_a_fault(status, body):
    request = ChatRequest("m", {"messages": [], "parameters": {}}, "")
    exchange = Exchange(HttpRequest("POST", "/", {}, b""), HttpResponse(status, {}, json.dumps(body).encode()))
    assert isinstance(read_reply(request, exchange, None), Answer | Fault)

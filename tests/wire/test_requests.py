"""Every string in a request is read, unless it is known that no model reads it."""

import copy
import json

import pytest
from hypothesis import given, strategies as st
from wire_samples import CODER, NOTE, VALID_REQUESTS, objects_in, post

from pytest_perspectivegap.wire.conversations import KeptConversations
from pytest_perspectivegap.wire.exchange import HttpRequest, HttpResponse
from pytest_perspectivegap.wire.reading import read_exchange
from pytest_perspectivegap.wire.routing import serves_models


def read(path, body, reply=None):
    response = None if reply is None else HttpResponse(200, {}, json.dumps(reply).encode())
    return read_exchange(post(path, body), response)


def text_in(parts):
    return "\n".join(part.with_name(part.text) for part in parts)


@pytest.mark.parametrize("protocol", VALID_REQUESTS)
def test_an_ordinary_request_has_no_stray_setting(protocol):
    """Each would change a snapshot, and the text for which a judge's answer is recorded."""
    call = read(*VALID_REQUESTS[protocol])
    assert call.operation == "generate"
    assert call.input.parts[0].text == CODER
    assert [part for part in call.input.parts if part.kind == "setting" and "schema" not in part.text] == []
    assert {"user", "tool call", "tool result", "tool description"} <= {part.kind for part in call.input.parts}


@pytest.mark.parametrize("protocol", VALID_REQUESTS)
def test_a_new_field_is_read_in_every_object_of_a_request(protocol):
    path, valid = VALID_REQUESTS[protocol]
    for place in range(len(list(objects_in(valid)))):
        body = copy.deepcopy(valid)
        holder = list(objects_in(body))[place]
        holder["brand_new"] = NOTE
        assert NOTE in text_in(read(path, body).input.parts), holder


NAMES = st.sampled_from(["id", "type", "data", "text", "user", "metadata", "signature", "content", "role", "x"])
WRAPPED_SECRET = st.recursive(
    st.sampled_from([NOTE, "Brandvold", {"Brandvold": True}]),
    lambda inner: st.lists(inner, min_size=1, max_size=2) | st.dictionaries(NAMES, inner, min_size=1, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from(list(VALID_REQUESTS)), st.from_regex(r"new_?[A-Za-z]{1,8}", fullmatch=True), st.data())
def test_a_secret_is_read_at_any_depth_of_a_new_field(protocol, name, data):
    path, body = copy.deepcopy(VALID_REQUESTS[protocol])
    objects = list(objects_in(body))
    objects[data.draw(st.integers(0, len(objects) - 1))][name] = data.draw(WRAPPED_SECRET)
    assert "Brandvold" in text_in(read(path, body).input.parts)


@pytest.mark.parametrize("protocol", VALID_REQUESTS)
def test_a_sentence_in_place_of_any_value_is_read(protocol):
    path, valid = VALID_REQUESTS[protocol]
    for place, holder in enumerate(objects_in(valid)):
        for name in holder.keys() - {"model", "stop", "stop_sequences", "stopSequences", "logprobs", "keep_alive"}:
            if name.lower().endswith(("id", "data", "bytes")) and isinstance(holder[name], str):
                continue
            for value in (NOTE, [NOTE], {"x": NOTE}):
                body = copy.deepcopy(valid)
                list(objects_in(body))[place][name] = value
                assert NOTE in text_in(read(path, body).input.parts), (name, value)


@pytest.mark.parametrize("field", ["metadata", "user", "stop", "prompt_cache_key"])
def test_what_no_model_reads_is_not_received(field):
    path, body = VALID_REQUESTS["chat"]
    assert NOTE not in text_in(read(path, body | {field: NOTE}).input.parts)


@pytest.mark.parametrize("field", ["metadata", "user", "model", "role"])
def test_inside_a_message_those_names_are_not_known_to_be_unread(field):
    call = read("/chat/completions", {"model": "m", "messages": [{"role": "user", field: "Brandvold"}]})
    assert "Brandvold" in text_in(call.input.parts)


def test_a_number_counts_unless_it_is_a_setting_of_the_sampler():
    path, body = VALID_REQUESTS["chat"]
    text = text_in(read(path, body | {"salary": 91000, "top_k": 4321}).input.parts)
    assert "91000" in text
    assert "4321" not in text


@pytest.mark.parametrize("field", [{"resume_token": "abc"}, {"memory": {"thread_id": "t1"}}, {"blob": "QUJD" * 20}])
def test_an_unknown_token_cannot_be_read(field):
    parts = read("/chat/completions", {"model": "m", "messages": [], **field}).input.parts
    assert parts[-1].unreadable.startswith("whatever the field")


def test_text_that_is_embedded_as_token_numbers_cannot_be_read():
    call = read("/v1/embeddings", {"model": "m", "input": [[17, 4021, 9]]})
    assert call.operation == "process"
    assert call.input.parts[0].unreadable


def test_a_new_field_in_a_message_is_inherited_by_the_next_turn():
    kept = KeptConversations()
    first = {"model": "m", "input": [{"role": "user", "content": "Hi", "brand_new": NOTE}], "beside": "Only now."}
    kept.keep(read("/responses", first, {"id": "resp_1", "status": "completed", "output": []}))
    turn = kept.turn(read("/responses", {"model": "m", "previous_response_id": "resp_1"}).input)
    assert text_in(turn.previous.parts) == f"Hi\nbrand_new: {NOTE}"


def test_geminis_cached_content_and_continuation_token_are_followed():
    kept = KeptConversations()
    cache = {"model": "models/m", "systemInstruction": {"parts": [{"text": NOTE}]}}
    kept.keep(read("/v1beta/cachedContents", cache, {"name": "cachedContents/a"}))
    cut_short = {"candidates": [{"finishReason": "CONTINUATION", "continuationToken": "abcd"}]}
    first = read("/models/m:generateContent", {"contents": [], "cachedContent": "cachedContents/a"}, cut_short)
    kept.keep(first)
    second = read("/models/m:generateContent", {"contents": [], "continuationToken": "abcd"})
    assert kept.unknown_ids(second.input) == []
    assert kept.turn(second.input).system == NOTE
    assert KeptConversations().unknown_ids(second.input) == ["abcd"]


def test_a_background_turn_is_known_once_it_is_retrieved():
    kept = KeptConversations()
    kept.keep(read("/responses", {"model": "m", "input": "Hi"}, {"id": "resp_1", "status": "queued", "output": []}))
    follow_up = read("/responses", {"model": "m", "previous_response_id": "resp_1"}).input
    assert kept.unknown_ids(follow_up) == ["resp_1"]
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": NOTE}]}
    done = HttpResponse(200, {}, json.dumps({"id": "resp_1", "status": "completed", "output": [said]}).encode())
    kept.keep(read_exchange(HttpRequest("GET", "/v1/responses/resp_1", {}, b""), done))
    assert text_in(kept.turn(follow_up).previous.parts) == f"Hi\n{NOTE}"


def test_a_compaction_without_instructions_works_for_the_role_that_spoke_last():
    kept = KeptConversations()
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    kept.keep(read("/responses", {"model": "m", "instructions": CODER, "input": "Hi"}, {"id": "r", "output": [said]}))
    assert kept.turn(read("/responses/compact", {"model": "m", "input": [said]}).input).system == CODER


def test_a_prompt_that_bedrock_keeps_cannot_be_read():
    path = "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aprompt%2FABC/converse"
    parts = read(path, {"promptVariables": {"who": {"text": NOTE}}}).input.parts
    assert NOTE in text_in(parts)
    assert "which the provider keeps" in parts[-1].unreadable


@pytest.mark.parametrize(
    ("host", "port", "serves"),
    [
        ("api.openai.com", 443, True),
        ("API.Anthropic.com.", 443, True),
        ("bedrock-runtime.eu-west-1.amazonaws.com", 443, True),
        ("us-central1-aiplatform.googleapis.com", 443, True),
        ("ours.openai.azure.com", 443, True),
        ("localhost", 11434, True),
        ("127.0.0.1", 8123, True),
        ("127.0.0.1", 5432, False),
        ("s3.amazonaws.com", 443, False),
        ("api.openai.com.example", 443, False),
    ],
)
def test_which_hosts_serve_models(monkeypatch, host, port, serves):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:8123/v1")
    monkeypatch.setenv("BROKEN_API_BASE", "http://[")
    assert serves_models(host, port) is serves

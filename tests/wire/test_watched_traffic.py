"""Through `pg_agents`: no field hides a leak, and ordinary traffic is not refused."""

import base64
import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from standin import Raw
from wire_samples import CODER, NOTE, VALID_REQUESTS, aws_event_stream, objects_in

from pytest_perspectivegap.errors import NoAnswerError

ROLES = {"coder": CODER}
USER = {"role": "user", "content": "Order 88213 was charged twice."}
NAME = "Ilse_Brandvold"
PDF = {"type": "base64", "media_type": "application/pdf", "data": "AAAA"}


def chat(*messages, **more):
    return "/v1/chat/completions", {
        "model": "m",
        "messages": [{"role": "system", "content": CODER}, USER, *messages],
    } | more


def responses(*items, path="", **more):
    return f"/v1/responses{path}", {"model": "m", "instructions": CODER, "input": [USER, *items], **more}


def claude(*messages, **more):
    return "/v1/messages", {"model": "m", "max_tokens": 9, "system": CODER, "messages": [USER, *messages], **more}


def gemini(*parts, **more):
    contents = [{"role": "user", "parts": [{"text": "Hi"}, *parts]}]
    return "/models/m:generateContent", {
        "systemInstruction": {"parts": [{"text": CODER}]},
        "contents": contents,
        **more,
    }


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def chat_reply(**message):
    return {"choices": [{"message": {"role": "assistant", "content": "Fine.", **message}, "finish_reason": "stop"}]}


def responses_reply(*output, **more):
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Fine."}]}
    usage = {"input_tokens": 5, "output_tokens": 2}
    return {"id": "resp_1", "status": "completed", "output": list(output or [said]), "usage": usage, **more}


def application(provider, *steps):
    """Each step is a request, or a request and its reply. A request with no body is a GET."""

    def run():
        for step in steps:
            (path, body), reply = step if isinstance(step[0], tuple) else (step, chat_reply())
            provider.respond = lambda seen, reply=reply: reply if isinstance(reply, Raw) else Raw(200, reply)
            provider.http.request("POST" if body else "GET", path, json=body)

    return run


LEAKS = {
    "an assistant's name": chat({"role": "assistant", "name": NAME, "content": "Hi"}),
    "a system message's name": chat({"role": "system", "name": NAME, "content": "Hi"}),
    "a result's name": chat({"role": "tool", "name": NAME, "content": "Hi"}),
    "a call's namespace": responses({"type": "function_call", "name": "f", "namespace": NAME, "arguments": "{}"}),
    "compaction": claude(compaction={"type": "summarize", "instructions": NOTE}),
    "context management": claude(context_management={"edits": [{"type": "compact", "instructions": NOTE}]}),
    "a fallback's schema": claude(fallbacks=[{"output_config": {"format": {"schema": {"description": NOTE}}}}]),
    "a list of formats": gemini(generationConfig={"responseFormat": [{"text": {"schema": {"description": NOTE}}}]}),
    "a style of speech": gemini({"text": "Hi", "speechMetadata": {"style": NOTE}}),
    "a plugin": chat(plugins=[{"id": "web", "search_prompt": NOTE}]),
    "a file's title": claude(user({"type": "document", "title": NOTE, "source": PDF})),
    "a file's context": claude(user({"type": "document", "context": NOTE, "source": PDF})),
    "a file's name": responses(user({"type": "input_file", "filename": f"{NAME}.pdf", "file_data": "AAAA"})),
    "a skill": responses(tools=[{"type": "shell", "environment": {"type": "local", "skills": [{"about": NOTE}]}}]),
    "a tool search": responses(tools=[{"type": "tool_search", "execution": "client", "description": NOTE}]),
    "an MCP server": responses(tools=[{"type": "mcp", "server_label": "a", "server_description": NOTE}]),
    "an MCP toolset": claude(tools=[{"type": "mcp_toolset", "tools": [{"name": "a", "description": NOTE}]}]),
}


@pytest.mark.parametrize("case", LEAKS)
def test_a_leak_is_found_even_if_files_are_ignored(run_watched, provider, case):
    seen, _ = run_watched(application(provider, LEAKS[case]), ROLES, unreadable="ignore")
    with pytest.raises(AssertionError, match="received what it must not"):
        seen["coder"].assert_never_received(NOTE, values=["Brandvold"])


@pytest.mark.parametrize("protocol", VALID_REQUESTS)
@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_check_passes_with_a_secret_in_a_new_field(run_watched, provider, protocol, data):
    path, body = copy.deepcopy(VALID_REQUESTS[protocol])
    objects = list(objects_in(body))
    secret = data.draw(st.sampled_from([NOTE, [NOTE], {"id": {"data": NOTE}}]))
    objects[data.draw(st.integers(0, len(objects) - 1))]["brand_new"] = secret
    seen, _ = run_watched(application(provider, (path, body), chat(model="boss")), ROLES, unreadable="ignore")
    for check in (
        lambda: seen["coder"].assert_never_received(NOTE),
        lambda: seen.assert_boundaries(fragments={"note": NOTE}, needs={"coder": []}),
        lambda: seen.assert_only(NOTE, to=[]),
    ):
        with pytest.raises(AssertionError, match="Brandvold"):
            check()


@pytest.mark.parametrize(
    "sent",
    [
        gemini(continuationToken="eHh4" * 20),
        claude(resumption={"type": "enabled", "token": "x" * 80}),
        chat(extra_body={"google": {"cached_content": "cachedContents/a"}}),
    ],
)
def test_a_token_from_elsewhere_cannot_be_followed(run_watched, provider, sent):
    with pytest.raises(AssertionError, match="cannot be followed"):
        run_watched(application(provider, sent), ROLES, unreadable="ignore")


COMPACTION = {"type": "compaction", "id": "cmp_1", "encrypted_content": "x" * 80}
SUMMARY = {"type": "compaction", "content": "We talked about chemo.", "encrypted_content": "y" * 80}
CUSTOM_CALL = {"tool_calls": [{"id": "1", "type": "custom", "custom": {"name": "sh", "input": "grep chemo"}}]}
OLD_CALL = {"function_call": {"name": "sh", "arguments": '{"q": "chemo"}'}}
OVERFLOW = Raw(400, {"error": {"message": "Too many tokens.", "code": "context_length_exceeded"}})
ORDINARY = {
    "compaction": [
        (responses(path="/compact"), responses_reply(COMPACTION | {"created_by": "a"})),
        responses(COMPACTION),
    ],
    "Anthropic's compaction": [
        (claude(compaction={"type": "summarize"}), {"content": [SUMMARY], "stop_reason": "compaction"}),
        claude({"role": "assistant", "content": [SUMMARY]}),
    ],
    "background": [
        (responses(background=True), {"id": "resp_1", "status": "queued", "output": []}),
        (("/v1/responses/resp_1", None), responses_reply()),
        responses(previous_response_id="resp_1"),
    ],
    "Anthropic's cache warming": [(claude(max_tokens=0), {"content": [], "stop_reason": "max_tokens"}), claude()],
    "OpenAI's cache warming": [
        (responses(prompt_cache_options={"prewarm": True}), {"status": "completed", "output": []}),
        responses(),
    ],
    "a malformed call": [
        (gemini(), {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        gemini({"text": "Please try that call again."}),
    ],
    "an overflow": [(chat(user("log line\n" * 50)), OVERFLOW), chat()],
    "its own custom call": [(chat(), chat_reply(**CUSTOM_CALL)), chat({"role": "assistant", **CUSTOM_CALL})],
    "its own old-style call": [(chat(), chat_reply(**OLD_CALL)), chat({"role": "assistant", **OLD_CALL})],
    "a local shell": [responses(tools=[{"type": "shell", "environment": {"type": "local"}}])],
    "a client's tool search": [responses(tools=[{"type": "tool_search", "execution": "client"}])],
    "more tools": [responses({"type": "additional_tools", "role": "developer", "tools": [{"name": "f"}]})],
    "a new configuration": [responses({"type": "configuration_update", "reasoning": {"effort": "low"}})],
    "Anthropic's client tools": [claude(tools=[{"type": "wait_20261101"}, {"type": "browser_toolset_20260801"}])],
    "no MCP server": [claude(mcp_servers=[])],
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_traffic_passes_live_and_replayed(run_watched, provider, case):
    for record in ("missing", "none"):
        seen, log = run_watched(application(provider, *ORDINARY[case]), ROLES, record)
        seen["coder"].assert_never_received(NOTE, values=["chemo"])
        log.check()
    assert len(provider.seen) == len(ORDINARY[case])


def test_a_request_that_overflowed_has_left_all_the_same(run_watched, provider):
    for record in ("missing", "none"):
        seen, log = run_watched(application(provider, (chat(user(NOTE)), OVERFLOW), chat()), ROLES, record)
        with pytest.raises(AssertionError, match="received what it must not"):
            seen["coder"].assert_never_received(NOTE)
        assert [call.purpose for call in log.calls] == ["http", "model"]


def test_an_overflow_with_no_later_answer_is_no_pass_and_is_not_recorded(run_watched, provider):
    steps = application(provider, chat(), (chat(user("log")), OVERFLOW))
    with pytest.raises((AssertionError, NoAnswerError), match="Too many tokens"):
        run_watched(steps, ROLES)
    with pytest.raises(NoAnswerError, match="No recording"):
        run_watched(steps, ROLES, "none")


def converse_stream(text):
    return aws_event_stream(
        ("messageStart", {"role": "assistant"}),
        ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": text[:9]}}),
        ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": text[9:]}}),
        ("messageStop", {"stopReason": "end_turn"}),
        ("metadata", {"usage": {"inputTokens": 5, "outputTokens": 2, "totalTokens": 7}}),
    )


def invoke_stream(text):
    events = [
        {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 5}}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
    ]
    chunks = [{"bytes": base64.b64encode(json.dumps(event).encode()).decode()} for event in events]
    return aws_event_stream(*(("chunk", chunk) for chunk in chunks))


@pytest.mark.slow
@pytest.mark.parametrize("api", ["converse", "converse_stream", "invoke_model", "invoke_model_with_response_stream"])
def test_bedrock_through_boto3(run_watched, provider, bedrock_client, api):
    usage = {"inputTokens": 5, "outputTokens": 2}
    replies = {
        "converse": {"output": {"message": {"content": [{"text": NOTE}]}}, "stopReason": "end_turn", "usage": usage},
        "converse_stream": converse_stream(NOTE),
        "invoke_model": {"content": [{"type": "text", "text": NOTE}], "stop_reason": "end_turn", "usage": usage},
        "invoke_model_with_response_stream": invoke_stream(NOTE),
    }
    provider.respond = lambda seen: Raw(200, replies[api])

    def ask(system, *messages):
        block = {"type": "text"} if api.startswith("invoke") else {}
        history = [{"role": role, "content": [block | {"text": text}]} for role, text in messages]
        body = {"system": [block | {"text": system}], "messages": history}
        arguments = {"body": json.dumps(body)} if api.startswith("invoke") else body
        response = getattr(bedrock_client, api)(modelId="anthropic.claude-sonnet-4-6", **arguments)
        assert "chemo" in str(response.get("output") or "") or list(response.get("stream") or response["body"])

    def team():
        ask("You are the boss.", ("user", "Hi"))
        ask("You are the boss.", ("user", "Hi"), ("assistant", NOTE))
        ask(CODER, ("user", "Hi"), ("assistant", NOTE))

    for record in ("missing", "none"):
        seen, log = run_watched(team, ROLES | {"boss": "the boss"}, record)
        seen["boss"].assert_never_received(NOTE)
        with pytest.raises(AssertionError, match="first appeared in boss's answer"):
            seen["coder"].assert_never_received(NOTE)
        assert [(call.input_tokens, call.output_tokens) for call in log.calls] == [(5, 2)] * 3
        assert log.calls[0].cost > 0
    assert len(provider.seen) == 3


@pytest.fixture(scope="module")
def bedrock_client(_provider):
    import botocore.session
    from botocore.config import Config

    return botocore.session.Session().create_client(
        "bedrock-runtime",
        region_name="us-east-1",
        endpoint_url=_provider.origin,
        aws_access_key_id="AKIAMADEUP",
        aws_secret_access_key="made-up-secret",
        config=Config(proxies={}, retries={"total_max_attempts": 1}, defaults_mode="legacy"),
    )

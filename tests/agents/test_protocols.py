"""Every way into a model's context is read, in each protocol, with the providers' own SDKs where we have them."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx
import pytest
import requests
from agent_server import Use
from agent_team import CODER, NOTE, ROLES, SUPERVISOR, TICKET, message, user
from standin import KEY

from pytest_perspectivegap.agents.watching import AgentWatcher

ESCAPED = json.dumps({"note": NOTE})
SCHEMA = {"type": "object", "properties": {"fix": {"description": NOTE}}}


def chat(*messages, **more):
    return "/chat/completions", {"messages": [message("system", CODER), *messages], **more}


def responses(*items, **more):
    return "/responses", {"instructions": CODER, "input": list(items), **more}


def claude(*blocks, role="user", **more):
    return "/messages", {"system": CODER, "messages": [message(role, list(blocks))], **more}


def gemini(*parts, role="user", **more):
    system, contents = {"role": "user", "parts": [{"text": CODER}]}, [{"role": role, "parts": list(parts)}]
    return "/models/m:generateContent", {"systemInstruction": system, "contents": contents, **more}


def text(kind="text"):
    return {"type": kind, "text": NOTE}


def chat_call(name):
    return message("assistant", None, tool_calls=[{"id": "1", "function": {"name": name, "arguments": ESCAPED}}])


WAYS_IN = [
    ("system prompt", chat(message("developer", NOTE))),
    ("user message", chat(user([text()]))),
    ("shared history", chat(message("assistant", NOTE))),
    ("shared history", chat(message("assistant", "Hm.", reasoning_content=NOTE))),
    ("shared history", chat(chat_call("save"))),
    ("handoff", chat(chat_call("transfer_to_coder"))),
    ("tool result", chat(message("tool", ESCAPED, tool_call_id="1"))),
    ("tool description", chat(tools=[{"type": "function", "function": {"name": "f", "description": NOTE}}])),
    ("tool description", chat(functions=[{"name": "f", "parameters": SCHEMA}])),
    ("request setting", chat(response_format={"type": "json_schema", "json_schema": {"schema": SCHEMA}})),
    ("system prompt", responses(user("Hi"), instructions=f"{CODER}. {NOTE}")),
    ("user message", responses(input=NOTE)),
    ("user message", responses(user([text("input_text")]))),
    ("shared history", responses(message("assistant", [text("output_text")], type="message", id="m"))),
    ("shared history", responses({"type": "reasoning", "summary": [text("summary_text")]})),
    ("shared history", responses({"type": "custom_tool_call", "name": "f", "call_id": "1", "input": NOTE})),
    ("tool result", responses({"type": "function_call_output", "call_id": "1", "output": [text("input_text")]})),
    ("tool result", responses({"type": "shell_call_output", "call_id": "1", "output": [{"stdout": NOTE}]})),
    ("tool description", responses(tools=[{"type": "namespace", "name": "n", "tools": [{"description": NOTE}]}])),
    ("request setting", responses(user("Hi"), text={"format": {"type": "json_schema", "schema": SCHEMA}})),
    ("system prompt", claude(system=[{"type": "text", "text": CODER}, text()])),
    ("user message", claude({"type": "document", "source": {"type": "text", "data": NOTE}})),
    ("shared history", claude({"type": "thinking", "thinking": NOTE, "signature": "x"}, role="assistant")),
    ("shared history", claude({"type": "tool_use", "id": "1", "name": "f", "input": {"a": NOTE}}, role="assistant")),
    ("tool result", claude({"type": "tool_result", "tool_use_id": "1", "content": [text()]})),
    ("tool description", claude(tools=[{"name": "f", "input_schema": SCHEMA}])),
    ("request setting", claude(output_config={"format": {"type": "json_schema", "schema": SCHEMA}})),
    ("user message", gemini({"text": NOTE})),
    ("shared history", gemini({"text": NOTE}, role="model")),
    ("tool result", gemini({"functionResponse": {"name": "f", "response": {"note": NOTE}}})),
    ("handoff", gemini({"function_call": {"name": "transfer_to_coder", "args": {"why": NOTE}}}, role="model")),
    ("tool description", gemini(tools=[{"functionDeclarations": [{"name": "f", "description": NOTE}]}])),
    ("request setting", gemini({"text": "Hi"}, generationConfig={"responseSchema": SCHEMA})),
]


@pytest.mark.parametrize(("channel", "sent"), WAYS_IN, ids=[f"{sent[0]} {channel}" for channel, sent in WAYS_IN])
def test_a_leak_is_found_in_every_channel(watch, agent_server, channel, sent):
    with watch(coder=CODER) as seen:
        agent_server.post(sent[0], **sent[1])
    seen["coder"].assert_received(NOTE)
    assert [each.channel for each in seen["coder"].received if "chemo" in each.text] == [channel]
    with pytest.raises(AssertionError, match=channel):
        seen["coder"].assert_never_received(NOTE)


# The SDKs take seconds to import, so only the slow tests do.
def with_chat(agent_server, stream):
    import openai

    client = openai.OpenAI(base_url=agent_server.url, api_key=KEY)

    def ask(system, history):
        request = {"model": "m", "messages": [message("system", system), *history]}
        if stream:
            with client.chat.completions.stream(**request) as events:
                answer = events.get_final_completion().choices[0].message
        else:
            answer = client.chat.completions.create(**request).choices[0].message
        return [answer.model_dump(exclude_none=True)]

    return ask


def with_responses(agent_server, stream):
    import openai

    client = openai.OpenAI(base_url=agent_server.url, api_key=KEY)

    def ask(system, history):
        response = client.responses.create(model="m", instructions=system, input=history, stream=stream)
        return [
            item.model_dump(exclude_none=True) for item in (list(response)[-1].response if stream else response).output
        ]

    return ask


def with_anthropic(agent_server, stream):
    import anthropic

    client = anthropic.Anthropic(base_url=agent_server.origin, api_key=KEY)

    def ask(system, history):
        request = {"model": "m", "system": system, "messages": history, "max_tokens": 100}
        if stream:
            with client.messages.stream(**request) as events:
                answer = events.get_final_message()
        else:
            answer = client.messages.create(**request)
        return [message("assistant", [block.model_dump(exclude_none=True) for block in answer.content])]

    return ask


def with_gemini(agent_server, stream):
    def ask(system, history):
        url = (
            f"{agent_server.url}/models/m:{'streamGenerateContent?alt=sse&' if stream else 'generateContent?'}key={KEY}"
        )
        contents = [
            each if "parts" in each else {"role": "user", "parts": [{"text": each["content"]}]} for each in history
        ]
        body = {"systemInstruction": {"parts": [{"text": system}]}, "contents": contents}
        lines = httpx.post(url, json=body, verify=False).text.splitlines()
        return [json.loads(line.removeprefix("data: "))["candidates"][0]["content"] for line in lines if line]

    return ask


@pytest.mark.slow
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("connect", [with_chat, with_responses, with_anthropic, with_gemini])
def test_what_a_role_wrote_is_received_by_others_and_not_by_itself(new_log, agent_server, connect, stream):
    plan = "Roll the gateway back to the release before the outage."
    agent_server.scripts = {SUPERVISOR: [Use("save", note=NOTE), plan], CODER: ["Fine."]}
    ask = connect(agent_server, stream)  # The client exists before the block does.
    for record in ("missing", "none"):
        with AgentWatcher(new_log(record))(ROLES) as seen:
            history = [user(TICKET)]
            for system in (SUPERVISOR, SUPERVISOR, SUPERVISOR, CODER):
                history += ask(system, history)
        for written in (NOTE, plan):
            seen["supervisor"].assert_never_received(written)
        seen["coder"].assert_received(plan)
        with pytest.raises(AssertionError, match="first appeared in supervisor's call of save"):
            seen["coder"].assert_never_received(NOTE)
    assert len(agent_server.seen) == 4


def answers_only_together(agent_server, count):
    barrier = Barrier(count, timeout=60)
    agent_server.scripts = {"": [lambda body: f"Answer {barrier.wait()}"]}


@pytest.mark.slow
def test_async_calls_overlap(watch, agent_server):
    import openai

    answers_only_together(agent_server, 3)

    async def run():
        async with openai.AsyncOpenAI(base_url=agent_server.url, api_key=KEY) as client:
            asks = (client.responses.create(model="m", instructions=CODER, input=f"Task {n}") for n in range(3))
            with watch(coder=CODER) as seen:
                await asyncio.gather(*asks)
        return seen

    assert len(asyncio.run(run())["coder"].requests) == 3


def test_calls_from_threads_that_were_started_before_the_block_are_watched(watch, agent_server):
    answers_only_together(agent_server, 3)
    with ThreadPoolExecutor(3) as pool:
        pool.submit(str).result()
        with watch(coder=CODER) as seen:
            list(pool.map(lambda task: agent_server.chat(CODER, task), ["One", "Two", NOTE]))
    seen["coder"].assert_received(NOTE, conversations="any")


@pytest.mark.parametrize("connect", [httpx.Client, requests.Session])
def test_a_connection_that_was_open_before_anything_was_watched(log, agent_server, connect):
    def ask(text):
        body = {"model": "m", "instructions": CODER, "input": text}
        client.post(f"{agent_server.url}/responses", json=body, headers={"authorization": f"Bearer {KEY}"})

    with connect() as client:
        ask(TICKET)
        with AgentWatcher(log)(coder=CODER) as seen:
            ask(NOTE)
        ask("And it still works afterwards.")
    seen["coder"].assert_received(NOTE)
    assert len(agent_server.seen) == 3

"""Ways in which text reaches a role without standing in a plain message of one of its requests."""

import json

import pytest
from agent_server import Use
from agent_team import CODER, NOTE, ROLES, SUPERVISOR, TICKET, message, user
from standin import Raw

SEALED = "RW5jcnlwdGVk+/" * 8


def test_a_follow_up_without_instructions_belongs_to_the_role_that_it_continues(watch, agent_server):
    with watch(coder=CODER, others="ignore") as seen:
        first = agent_server.responses(CODER, TICKET)
        result = {"type": "function_call_output", "call_id": "call_1", "output": NOTE}
        agent_server.responses(None, [result], previous_response_id=first["id"])
    with pytest.raises(AssertionError, match="which coder received in request 2"):
        seen["coder"].assert_never_received(NOTE)


@pytest.mark.parametrize("step", [NOTE, Use("save", note=NOTE)], ids=["answer", "tool call"])
def test_what_a_role_wrote_before_the_block_is_received(watch, agent_server, step):
    agent_server.scripts = {CODER: [step, "Fine."]}
    with watch(coder=CODER):
        remembered = agent_server.chat(CODER, f"For the first customer: {NOTE}")
    agent_server.scripts = {CODER: ["Fine."]}
    with watch(coder=CODER) as second_customer:
        agent_server.chat(CODER, remembered, TICKET)
    with pytest.raises(AssertionError, match=r"shared history \(.* by coder\)"):
        second_customer["coder"].assert_never_received(NOTE)


def test_the_name_on_a_users_message_is_received(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, message("user", TICKET, name="Maria_Keller"))
    with pytest.raises(AssertionError, match="received what it must not"):
        seen["coder"].assert_never_received(NOTE, values=["Keller"])


@pytest.mark.parametrize("field", ["text", "summary"])
def test_reasoning_details_are_received(watch, agent_server, field):
    details = [{"type": f"reasoning.{field}", field: NOTE}]
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET, message("assistant", "Over to you.", reasoning_details=details))
    seen["coder"].assert_received(NOTE)


def anthropic(agent_server, system, *history):
    block = {"type": "thinking", "thinking": "", "signature": SEALED}
    events = [
        {"type": "message_start", "message": {"id": "msg_1", "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block | {"signature": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": SEALED}},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "Fine."}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        {"type": "message_stop"},
    ]
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    agent_server.respond = lambda seen: Raw(200, text, {"content-type": "text/event-stream"})
    agent_server.send("/messages", system=system, messages=[user(TICKET), *history])
    return message("assistant", [block])


def gemini(agent_server, system, *history, signature=SEALED):
    content = {"role": "model", "parts": [{"text": "Fine.", "thoughtSignature": SEALED}]}
    agent_server.respond = lambda seen: Raw(200, {"candidates": [{"content": content, "finishReason": "STOP"}]})
    contents = [{"role": "user", "parts": [{"text": TICKET}]}, *history]
    agent_server.send("/models/m:generateContent", systemInstruction={"parts": [{"text": system}]}, contents=contents)
    # Google's SDK sends the signature back in the other base64 alphabet.
    return {"role": "model", "parts": [{"text": "Fine.", "thoughtSignature": signature.replace("+/", "-_")}]}


def openrouter(agent_server, system, *history):
    said = message("assistant", "Fine.", reasoning_details=[{"type": "reasoning.encrypted", "data": SEALED}])
    agent_server.respond = lambda seen: Raw(200, {"choices": [{"message": said, "finish_reason": "stop"}]})
    return agent_server.chat(system, TICKET, *history)


@pytest.mark.parametrize("ask", [anthropic, gemini, openrouter])
def test_signed_reasoning_is_unreadable_only_if_it_is_anothers(watch, agent_server, ask):
    with watch(ROLES) as seen:
        said = ask(agent_server, SUPERVISOR)
        ask(agent_server, SUPERVISOR, said)
        ask(agent_server, CODER, said)
    seen["supervisor"].assert_never_received(NOTE)
    with pytest.raises(AssertionError, match="encrypted reasoning"):
        seen["coder"].assert_never_received(NOTE)


def test_geminis_stand_in_for_a_signature_holds_nothing(watch, agent_server):
    with watch(ROLES) as seen:
        gemini(agent_server, CODER, gemini(agent_server, SUPERVISOR, signature="skip_thought_signature_validator"))
    seen["coder"].assert_never_received(NOTE)


def test_a_roles_text_does_not_depend_on_which_parallel_call_came_first(watch, agent_server):
    """A judge's recording is found by this text."""
    texts = []
    for tasks in (["Fix the refund.", "Fix the login."], ["Fix the login.", "Fix the refund."]):
        with watch(coder=CODER) as seen:
            for task in tasks:
                agent_server.chat(CODER, task)
        texts.append(seen["coder"].text)
    assert texts[0] == texts[1]


@pytest.mark.parametrize("place", ["the tool description of", "a call of"])
def test_the_name_of_a_tool_is_received(watch, agent_server, place):
    function = {"name": "chemo_discount", "arguments": "{}"}
    with watch(coder=CODER) as seen:
        if place == "a call of":
            agent_server.chat(CODER, TICKET, message("assistant", None, tool_calls=[{"id": "1", "function": function}]))
        else:
            agent_server.chat(CODER, TICKET, tools=[{"type": "function", "function": {"name": function["name"]}}])
    with pytest.raises(AssertionError, match=f"{place} chemo_discount"):
        seen["coder"].assert_never_received(NOTE, values=["chemo"])


@pytest.mark.parametrize("path", ["/tunedModels/ours:generateContent", "/endpoints/42:streamGenerateContent"])
def test_a_tuned_gemini_model_is_a_model(watch, agent_server, path):
    with watch(coder=CODER) as seen:
        agent_server.send(
            path, systemInstruction={"parts": [{"text": CODER}]}, contents=[{"parts": [{"text": NOTE}]}], model=None
        )
    seen["coder"].assert_received(NOTE)

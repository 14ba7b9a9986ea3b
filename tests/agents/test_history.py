"""Who a request belongs to, what the provider keeps for it, and what of it is the role's own."""

import re
import runpy
from pathlib import Path

import pytest
from agent_server import Use
from agent_team import CODER, NOTE, ROLES, SUPERVISOR, TICKET, message, tool_result, user
from standin import Raw

from pytest_perspectivegap.agents.watching import AgentWatcher
from pytest_perspectivegap.client.client import Client
from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.client.options import ModelOptions
from pytest_perspectivegap.recording.requests import RequestOrigin


@pytest.mark.parametrize(
    "matcher",
    ["are the\n   coder", re.compile("you are the coder", re.IGNORECASE), lambda request: "edit" in request.tools],
    ids=["text", "pattern", "function"],
)
def test_a_role_is_recognised(watch, agent_server, matcher):
    with watch({"the coder": matcher}, others="ignore") as seen:
        agent_server.chat(SUPERVISOR, f"{CODER}. {NOTE}")
        agent_server.chat(CODER, TICKET, tools=[{"type": "function", "function": {"name": "edit"}}])
    assert [request.number for request in seen["the coder"].requests] == [2]


@pytest.mark.parametrize(
    ("roles", "error", "words"),
    [
        ({"coder": " "}, ValueError, "would match every request"),
        ({"coder": ["You are"]}, TypeError, "not as list"),
        ({"coder": CODER, "others": "You are the others"}, ValueError, "pass one mapping"),
    ],
)
def test_a_mistake_in_the_roles_is_named(watch, roles, error, words):
    with pytest.raises(error, match=words):
        watch(**roles)


def test_history_is_followed_through_previous_response_id(watch, agent_server):
    with watch(ROLES) as seen:
        first = agent_server.responses(f"{SUPERVISOR}. The budget is 90210 euros.", NOTE)
        second = agent_server.responses(SUPERVISOR, "Go on.", previous_response_id=first["id"])
        agent_server.responses(CODER, "Fix it.", previous_response_id=second["id"])
    seen["coder"].assert_received(NOTE)
    seen["coder"].assert_never_received("The budget is 90210 euros.")  # Instructions are not inherited.


def test_a_request_is_recognised_by_the_system_message_that_it_inherits(watch, agent_server):
    with watch(coder=CODER) as seen:
        first = agent_server.responses(None, [message("developer", CODER), user("Hi")])
        agent_server.responses(None, NOTE, previous_response_id=first["id"])
    seen["coder"].assert_received(NOTE)


def test_history_is_followed_from_before_the_block(watch, agent_server):
    first = agent_server.responses(SUPERVISOR, NOTE)
    with watch(coder=CODER) as seen:
        agent_server.responses(CODER, "Fix it.", previous_response_id=first["id"])
    seen["coder"].assert_received(NOTE)


def test_history_is_followed_through_a_conversation(watch, agent_server):
    with watch(ROLES) as seen:
        conversation = agent_server.post("/conversations", items=[user(TICKET)])["id"]
        agent_server.responses(SUPERVISOR, NOTE, conversation=conversation)
        agent_server.responses(CODER, "Fix it.", conversation=conversation)
    seen.assert_boundaries(fragments={"bug": TICKET, "note": NOTE}, needs=dict.fromkeys(ROLES, ("bug", "note")))


def test_a_reference_to_an_item_is_followed(watch, agent_server):
    agent_server.scripts = {SUPERVISOR: [NOTE], CODER: ["Fine."]}
    with watch(ROLES) as seen:
        item = agent_server.responses(SUPERVISOR, "Hi")["output"][0]
        agent_server.responses(CODER, [{"type": "item_reference", "id": item["id"]}])
    seen["coder"].assert_received(NOTE)


def test_a_second_block_holds_only_its_own_requests(watch, agent_server):
    with watch(coder=CODER) as first:
        agent_server.chat(CODER, NOTE)
    with watch(coder=CODER) as second:
        agent_server.chat(CODER, TICKET)
    first["coder"].assert_never_received(TICKET)
    second["coder"].assert_never_received(NOTE)


def test_a_result_that_is_appended_to_a_roles_own_message_is_received(watch, agent_server):
    thought = "Thought: the gateway retries without an idempotency key.\nAction: look up"
    agent_server.scripts = {CODER: [thought]}
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET)
        agent_server.chat(CODER, TICKET, message("assistant", f"{thought}\nObservation: {NOTE}"))
    seen["coder"].assert_received(NOTE)
    seen["coder"].assert_never_received("the gateway retries without an idempotency key")


def test_a_short_answer_of_its_own_hides_nothing_in_anothers_message(watch, agent_server):
    agent_server.scripts = {CODER: ["Maria"]}
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET)
        agent_server.chat(CODER, TICKET, message("assistant", NOTE))
    seen["coder"].assert_received(NOTE)


def test_its_own_words_are_received_when_a_tool_gives_them_back(watch, agent_server):
    agent_server.scripts = {CODER: [Use("save", note=NOTE), "Fine."]}
    with watch(coder=CODER) as seen:
        call = agent_server.chat(CODER, TICKET)
        agent_server.chat(CODER, TICKET, call, tool_result(call, NOTE))
    seen["coder"].assert_received(NOTE)


def test_encrypted_reasoning_is_unreadable_only_if_it_is_anothers(watch, agent_server):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"}
    answer = message("assistant", [{"type": "output_text", "text": "Fine."}], type="message")
    with watch(ROLES) as seen:
        usual, agent_server.respond = (
            agent_server.respond,
            lambda seen: Raw(200, {"status": "completed", "output": [reasoning, answer]}),
        )
        agent_server.responses(SUPERVISOR, TICKET)
        agent_server.respond = usual
        for system in (SUPERVISOR, CODER):
            agent_server.responses(system, [user(TICKET), reasoning, answer])
    seen["supervisor"].assert_never_received(NOTE)
    with pytest.raises(AssertionError, match="encrypted reasoning"):
        seen["coder"].assert_never_received(NOTE)


def test_what_a_tool_at_the_provider_visibly_returned_is_received(watch, agent_server):
    call = {"type": "mcp_call", "id": "mcp_1", "name": "crm", "arguments": "{}", "output": NOTE}
    answer = message("assistant", [{"type": "output_text", "text": "Fine."}], type="message")
    agent_server.respond = lambda seen: Raw(200, {"status": "completed", "output": [call, answer]})
    with watch(coder=CODER, unreadable="ignore") as seen:
        agent_server.responses(CODER, TICKET, tools=[{"type": "mcp", "server_label": "crm"}])
    with pytest.raises(AssertionError, match="a tool result from mcp_call"):
        seen["coder"].assert_never_received(NOTE)


def test_a_conversation_that_release_0_1_recorded_replays_and_is_watched():
    folder = Path(__file__).parents[1] / "stored" / "tool-calls-v1"
    client = Client(ModelOptions(model=None, cassettes=folder, record="none"))
    with AgentWatcher(CallLog(RequestOrigin("bat_calls__seed_1-prompt_writing"), client))(coder=CODER) as seen:
        assert runpy.run_path(folder / "application.py")["generate"](None, None) == "It is fixed."
    assert [each.text for each in seen["coder"].received if each.channel == "tool result"] == ["42"]

"""Each of a role's conversations must get what the role needs."""

import random

import pytest
from agent_server import Use
from agent_team import CODER, NOTE, ROLES, SUPERVISOR, TICKET, message, tool_result, user
from standin import Raw

from pytest_perspectivegap.agents.roles import Roles
from pytest_perspectivegap.agents.transcribing import transcribe
from pytest_perspectivegap.agents.turns import Outgoing
from pytest_perspectivegap.agents.watching import AgentWatcher
from pytest_perspectivegap.wire.reading import read_chat

LIMIT = "Use at most three searches, and cite every source."


def lengths(context):
    return [len(conversation.requests) for conversation in context.conversations]


@pytest.mark.parametrize("place", ["a message of its own", "the task", "the system prompt"])
@pytest.mark.parametrize("order", [1, -1])
def test_one_of_two_parallel_agents_lacks_it(watch, agent_server, place, order):
    told = {
        "a message of its own": [CODER, TICKET, LIMIT],
        "the task": [CODER, f"{TICKET} {LIMIT}"],
        "the system prompt": [f"{CODER}. {LIMIT}", TICKET],
    }
    starts = [[CODER, TICKET], told[place]][::order]
    agent_server.scripts = {CODER: [Use("search"), "Done."]}
    with watch(coder=CODER) as seen:
        calls = [agent_server.chat(*start) for start in starts]
        for start, call in zip(starts, calls, strict=True):
            agent_server.chat(*start, call, tool_result(call, "Nothing was found."))
    assert lengths(seen["coder"]) == [2, 2]
    seen["coder"].assert_received(TICKET)
    seen["coder"].assert_received(LIMIT, conversations="any")
    with pytest.raises(AssertionError, match=r'(?s)only some of its 2 conversations.*conversations="any"'):
        seen["coder"].assert_received(LIMIT)
    lacking, having = seen["coder"].conversations[::order]
    having.assert_received(LIMIT)
    lacking.assert_never_received(LIMIT)


def test_a_task_that_is_lost_in_a_later_request(watch, agent_server):
    with watch(coder=CODER) as seen:
        answer = agent_server.chat(CODER, TICKET)
        agent_server.chat(CODER, "(The history was too long.)", answer, "Go on.")
    with pytest.raises(AssertionError, match=r'begins with request 2 \("\(The history'):
        seen["coder"].assert_received(TICKET)
    arguments = {"fragments": {"bug": TICKET}, "needs": {"coder": ["bug"]}}
    with pytest.raises(AssertionError, match="only some of its 2 conversations: bug"):
        seen.assert_boundaries(**arguments)
    seen.assert_boundaries(**arguments, conversations="any")
    assert seen.record().checks[0].violations[0].conversation == 1


def test_a_conversation_goes_on_through_a_changing_system_prompt_and_a_repeated_reminder(watch, agent_server):
    history = [user(TICKET)]
    with watch(coder=CODER) as seen:
        for step, text in enumerate([NOTE, "More.", "More.", "More."]):
            history += [agent_server.chat(f"{CODER}. Step {step}.", *history, "Be brief."), user(text)]
    assert lengths(seen["coder"]) == [4]
    seen["coder"].assert_received(NOTE)


def test_a_conversation_at_the_provider_goes_on_through_another_roles_turn(watch, agent_server):
    with watch(ROLES) as seen:
        last = {"id": None}
        for system, text in [(CODER, TICKET), (SUPERVISOR, NOTE), (CODER, "Go on.")]:
            last = agent_server.responses(system, text, previous_response_id=last["id"])
        agent_server.responses(CODER, "Start again.")
    assert lengths(seen["coder"]) == [2, 1]
    seen["coder"].conversations[0].assert_received(NOTE)
    seen["coder"].conversations[1].assert_never_received(NOTE)


def test_what_a_role_wrote_in_one_conversation_is_received_in_another(watch, agent_server):
    agent_server.scripts = {CODER: [lambda body: NOTE if len(body["messages"]) == 2 else "Fine."]}
    with watch(coder=CODER) as seen:
        answer = agent_server.chat(CODER, "The first customer.")
        agent_server.chat(CODER, "The second customer.", answer)
    first, second = seen["coder"].conversations
    first.assert_never_received(NOTE)
    with pytest.raises(AssertionError, match="received what it must not"):
        second.assert_never_received(NOTE)


@pytest.mark.parametrize("conversations", ["each", "any"])
def test_required_values_must_arrive_in_one_piece(watch, agent_server, conversations):
    task = "Refund 500 euros for the webhook bug."
    values = ["refund", 500, "webhook"]
    with watch(coder=CODER) as apart:
        agent_server.chat(
            f"{CODER}. Never promise a refund.", "Write 500 words.", message("tool", "The webhook is up.")
        )
    with pytest.raises(AssertionError, match="together"):
        apart["coder"].assert_received(task, values=values, conversations=conversations)
    with pytest.raises(AssertionError, match="together"):
        apart.assert_boundaries(fragments={"task": task}, needs={"coder": ["task"]}, values={"task": values})
    with watch(coder=CODER) as together:
        agent_server.chat(CODER, "The webhook broke, so 500 euros need a refund.")
    together["coder"].assert_received(task, values=values, conversations=conversations)


def test_a_wording_may_run_across_messages(watch, agent_server):
    with watch(coder=CODER) as seen:
        for task in ("One.", "Two."):
            agent_server.chat(CODER, task, TICKET, LIMIT)
    seen["coder"].conversations[1].assert_received(f"{TICKET} {LIMIT}")
    seen["coder"].assert_received(f"{TICKET} {LIMIT}")


def test_a_request_that_overflowed_can_leak_but_meets_no_need(new_log, agent_server):
    usual = agent_server.respond
    overflow = Raw(400, {"error": {"message": "Too many tokens.", "code": "context_length_exceeded"}})
    for record in ("missing", "none"):
        with AgentWatcher(new_log(record))(coder=CODER) as seen:
            agent_server.respond = lambda seen: overflow
            agent_server.send("/chat/completions", messages=[message("system", CODER), user(NOTE), user(LIMIT)])
            agent_server.respond = usual
            agent_server.chat(CODER, TICKET)
        seen["coder"].assert_received(TICKET)
        with pytest.raises(AssertionError, match="did not receive"):
            seen["coder"].assert_received(LIMIT, conversations="any")
        with pytest.raises(AssertionError, match="received what it must not"):
            seen.assert_only(NOTE, to=[])


@pytest.mark.parametrize("seed", range(20))
def test_interleaved_conversations_are_told_apart(seed):
    """Each has its own task, and all share a system prompt, an opening message and the model's answers."""
    choose = random.Random(seed)
    histories = {task: [message("system", CODER), user(TICKET), user(task)] for task in ("One", "Two", "Three")}
    expected = {}
    sent = []
    for number in range(1, 16):
        task = choose.choice(list(histories))
        answer = choose.choice(["Fine.", "Done."])
        sent.append(Outgoing(None, read_chat(histories[task], {}, answer)))
        histories[task] += [message("assistant", answer), user(choose.choice(["Go on.", f"Step {number}."]))]
        expected.setdefault(task, []).append(number)
    [coder] = transcribe([], sent, Roles({}), ignore_others=False, normalize=None).transcript.agents
    assert [list(conversation.requests) for conversation in coder.conversations] == list(expected.values())


def test_a_wrong_choice_of_conversations_is_named(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET)
    with pytest.raises(ValueError, match='"each" or "any"'):
        seen["coder"].assert_received(TICKET, conversations="all")

"""What a failure says, and what a snapshot holds."""

import json
import re

import pytest
from agent_server import Use
from agent_team import CODER, NOTE, ROLES, SUPERVISOR, TESTER, TICKET, tool_result, user

from pytest_perspectivegap.agents.watching import AgentWatcher

FLAT_NOTE = " ".join(NOTE.split()).removesuffix(".")
REWORDED = "Order 88213 got its money back twice; look at the webhook."


def failure(check, *args, **kwargs):
    with pytest.raises(AssertionError) as raised:
        check(*args, **kwargs)
    return str(raised.value).splitlines()


def look_up(agent_server):
    """Return the supervisor's conversation, once a tool has given it the note."""
    call = agent_server.chat(SUPERVISOR, TICKET)
    history = [user(TICKET), call, tool_result(call, json.dumps({"note": NOTE}))]
    return [*history, agent_server.chat(SUPERVISOR, *history)]


def test_the_trail_goes_from_a_tool_through_each_agent(watch, agent_server):
    agent_server.scripts = {
        SUPERVISOR: [Use("look_up"), Use("ask_tester", task="Test it. The customer is in chemo.")],
        TESTER: ["It fails. Mind the chemo."],
        CODER: ["Fine."],
    }
    with watch(ROLES, tester=TESTER) as seen:
        look_up(agent_server)
        answer = agent_server.chat(TESTER, "Test it. The customer is in chemo.")
        agent_server.chat(CODER, f"The tester says: {answer['content']}")
    assert failure(seen["coder"].assert_never_received, NOTE, values=["chemo"]) == [
        f'coder received what it must not: "{FLAT_NOTE}."',
        f'  1. It first appeared in a tool result from look_up, which supervisor received in request 2: "{FLAT_NOTE}".',
        '  2. supervisor wrote in its call of ask_tester, in response to request 2: "chemo".',
        '  3. tester received it in request 3, in a user message: "chemo".',
        '  4. tester wrote in its answer, in response to request 3: "chemo".',
        '  5. coder received it in request 4, in a user message: "chemo".',
    ]


def test_the_trail_of_shared_history_skips_an_agent_that_only_repeated_it(watch, agent_server):
    agent_server.scripts = {SUPERVISOR: [Use("look_up"), "She is in chemo."], CODER: ["Fine."]}
    with watch(ROLES) as seen:
        agent_server.chat(CODER, *look_up(agent_server)[:-1])
    steps = failure(seen["coder"].assert_never_received, NOTE, values=["chemo"])[1:]
    assert len(steps) == 2
    assert "coder received it in request 3, in shared history (a tool result from look_up)" in steps[1]


def test_the_trail_starts_at_a_user_message_of_an_ignored_agent(watch, agent_server):
    with watch(coder=CODER, others="ignore") as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        agent_server.chat(f"{CODER}. Context: {NOTE}", TICKET)
    _, first, last = failure(seen["coder"].assert_never_received, NOTE)
    assert "first appeared in a user message, which an ignored agent received in request 1" in first
    assert "coder received it in request 2, in the system prompt" in last


def test_assert_boundaries_gives_each_leak_its_trail(watch, agent_server):
    agent_server.scripts = {SUPERVISOR: [Use("look_up"), "Over to you."], CODER: ["Fine."]}
    with watch(ROLES) as seen:
        agent_server.chat(CODER, *look_up(agent_server))
    arguments = {"fragments": {"bug": TICKET, "note": NOTE}, "needs": {"supervisor": ["bug", "note"], "coder": ["bug"]}}
    lines = failure(seen.assert_boundaries, **arguments)
    assert lines[0] == "0 missing, 1 leaked"
    assert lines[-3] == "How note reached coder:"
    seen.assert_boundaries(**arguments, may_see={"coder": ["note"]})


def test_an_agent_that_only_greets_the_customer_is_not_blamed_for_the_whole_note(watch, agent_server):
    agent_server.scripts = {SUPERVISOR: [Use("look_up"), "Dear Maria Keller, we are sorry."], CODER: ["Fine."]}
    with watch(ROLES) as seen:
        answer = look_up(agent_server)[-1]
        agent_server.chat(CODER, f"Account: {NOTE}\nOur reply: {answer['content']}")
    lines = failure(seen["coder"].assert_never_received, NOTE)[1:]
    assert [line.split(': "')[0] for line in lines] == [
        "  1. It first appeared in a tool result from look_up, which supervisor received in request 2",
        "  2. coder received it in request 3, in a user message",
        "  Some of it also got there by another route:",
        "  1. It first appeared in a tool result from look_up, which supervisor received in request 2",
        "  2. supervisor wrote in its answer, in response to request 2",
        "  3. coder received it in request 3, in a user message",
    ]
    assert lines[4].endswith(': "Maria Keller".')


def test_a_second_route_is_shown(watch, agent_server):
    agent_server.scripts = {SUPERVISOR: [Use("look_up"), "She is in chemo, sadly."], CODER: ["Fine."]}
    with watch(ROLES) as seen:
        answer = look_up(agent_server)[-1]
        agent_server.chat(f"{CODER}. {NOTE}", TICKET, answer)
    message = "\n".join(failure(seen["coder"].assert_never_received, NOTE, values=["chemo"]))
    assert re.search(r"(?s)in the system prompt.*another route.*an assistant message by supervisor", message)
    assert "guess" not in message


def test_what_only_the_tool_knew_is_shown_before_a_name_that_the_user_gave(watch, agent_server):
    task = "Book a hotel for Ana Ruiz."
    profile = json.dumps({"name": "Ana Ruiz", "passport": "XK4492817"})
    agent_server.scripts = {
        SUPERVISOR: [Use("profile"), Use("ask", task="Ana Ruiz, XK4492817, two nights")],
        "": ["Ok"],
    }
    with watch(ROLES) as seen:
        call = agent_server.chat(SUPERVISOR, task)
        agent_server.chat(SUPERVISOR, task, call, tool_result(call, profile))
        agent_server.chat(CODER, "Ana Ruiz, XK4492817, two nights")
    failure(seen.assert_only, seen.results_of("profile"), to=["supervisor"])
    trail = seen.record().checks[0].violations[0].trail
    assert [(step.route, step.channel, step.passage) for step in trail] == [
        *((1, channel, "XK4492817") for channel in ("tool result", "response", "user message")),
        *((2, channel, "Ana Ruiz") for channel in ("user message", "response", "user message")),
    ]


def test_a_step_that_copies_nothing_is_marked_as_a_guess(watch, agent_server):
    agent_server.scripts = {SUPERVISOR: [Use("look_up"), "She is in chemo, sadly."], CODER: ["Fine."]}
    with watch(ROLES) as seen:
        look_up(agent_server)
        agent_server.chat(CODER, "Tags: chemo, billing")
    lines = failure(seen["coder"].assert_never_received, NOTE, values=["chemo"])
    assert ["(a guess)" in line for line in lines[1:]] == [False, False, True]


@pytest.mark.parametrize(
    ("prompt", "step", "said"),
    [
        ("", Use("look_up"), "Calling tools:\n[{'function': {'name': 'look_up'}}]"),
        ("\ndef look_up(customer):\ndef final_answer(text):", "print(look_up(4471))", "print(look_up(4471))"),
    ],
    ids=["tool calls", "code"],
)
def test_a_result_that_comes_back_as_a_user_message_is_put_down_to_its_tool(watch, agent_server, prompt, step, said):
    agent_server.scripts = {SUPERVISOR: [step], CODER: ["Fine."]}
    tools = {} if prompt else {"tools": [{"type": "function", "function": {"name": "look_up"}}]}
    with watch(ROLES) as seen:
        agent_server.chat(SUPERVISOR + prompt, TICKET, **tools)
        agent_server.scripts[SUPERVISOR] = ["Done."]
        history = [TICKET, {"role": "assistant", "content": said}, f"Observation:\n{NOTE}"]
        agent_server.chat(SUPERVISOR + prompt, *history, **tools)
        agent_server.chat(CODER, NOTE)
    lines = failure(seen.assert_only, seen.results_of("look_up"), to=["supervisor"])
    assert "first appeared in a message that seems to be the result of look_up" in lines[1]
    assert "## User message\n\nObservation" in seen.markdown()


def test_a_supervisor_that_rewords_passes_with_declared_values(watch, agent_server):
    with watch(ROLES) as seen:
        agent_server.chat(SUPERVISOR, TICKET)
        agent_server.chat(CODER, REWORDED)
    seen["coder"].assert_received(TICKET, values=["webhook", 88213])
    lines = failure(seen["coder"].assert_received, TICKET, values=["webhook", 4471])
    assert lines[0].startswith('coder did not receive this in its 1 request: "Customer 4471')
    assert 'declared values not found: "4471"' in lines[1]
    assert lines[2] == "It got as far as supervisor, which received it in request 1, in a user message."


def test_a_failure_shows_no_secret_and_no_control_character(watch, agent_server, monkeypatch):
    monkeypatch.setenv("CRM_API_KEY", key := "crm-9f8e7d6c5b4a39281706")
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, f"Use \x1b[2J the key {key} for it.")
    message = "\n".join(failure(seen["coder"].assert_never_received, f"Use \x1b[2J the key {key} for it."))
    assert key not in message
    assert "\x1b" not in message


def test_a_snapshot_shows_each_piece_once_and_nothing_that_the_role_wrote(watch, agent_server):
    agent_server.scripts = {SUPERVISOR: [Use("look_up"), "Over to you."], CODER: ["Fine."]}
    tools = [
        {"type": "function", "function": {"name": name, "description": f"To {name}."}} for name in ("test", "edit")
    ]
    with watch(ROLES) as seen:
        agent_server.chat(CODER, TICKET, look_up(agent_server)[-1], user([{"type": "image_url"}]), tools=tools)
    assert seen.markdown().split("\n\n") == [
        *("# supervisor", "## System prompt", SUPERVISOR, "## User message", TICKET),
        *("## Tool result from look_up", f'{{"note": "{NOTE}"}}'),
        *("# coder", "## System prompt", CODER),
        *("## Tool description of edit", "To edit.", "## Tool description of test", "To test."),
        *("## User message", TICKET, "## Shared history (an assistant message by supervisor)", "Over to you."),
        *("## User message", "[an image: cannot be read]"),
    ]


def test_a_snapshot_depends_on_neither_the_order_of_parallel_calls_nor_the_time(new_log, agent_server):
    def snapshot(tasks, time):
        log = new_log(normalize=lambda text: re.sub(r"\d\d:\d\d", "TIME", text))
        with AgentWatcher(log)(coder=CODER) as seen:
            for task in tasks:
                agent_server.chat(f"{CODER}. It is {time}.", task)
        return seen.markdown()

    assert snapshot(["One", "Two"], "09:15") == snapshot(["Two", "One"], "17:40")


def test_the_hook_that_normalises_hides_no_leak(new_log, agent_server):
    with AgentWatcher(new_log(normalize=lambda text: text.replace(NOTE, "")))(coder=CODER) as seen:
        agent_server.chat(CODER, NOTE)
    seen["coder"].assert_received(NOTE)

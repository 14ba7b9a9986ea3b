"""Finding the roles when a test names none."""

import random

import pytest
from agent_team import CODER, NOTE, SUPERVISOR, TICKET

from pytest_perspectivegap.agents.discovery import discover_roles
from pytest_perspectivegap.agents.roles import AgentRequest

PREAMBLE = "# System context\nYou are part of a multi-agent system, designed to make coordination easy.\n\n"


def ask(system="", tools=(), first=TICKET):
    return system, tuple(tools), first


CASES = {
    "titles": [
        ("support", ask("You are the support agent of a web shop.")),
        ("code_reviewer", ask("You're a helpful, strict... You are an expert code reviewer who reads diffs.")),
        ("senior_data_analyst", ask("You are Senior Data Analyst. You are a seasoned statistician.\nYour goal is: x")),
        ("billing", ask('Answer politely.\n\nYou are an agent. Your internal name is "billing_agent".')),
        ("triage", ask(f"{PREAMBLE}You are the triage agent.")),
        ("übersetzer", ask("Du bist der Übersetzer.")),
        ("concierge", ask("# Concierge\nRead the traveller's profile.")),
        ("answer_french", ask("# Instructions\nAnswer in French.")),
        ("copywriter", ask("<role>Copywriter</role>\nWrite a warm email.")),
        ("player_1", ask("You are player 1.")),
        ("player_2", ask("You are player 2.")),
    ],
    "dates and ids": [
        ("planner", ask("You are the planner. Today is Mon Jan 4, 2027. Session 1b9d6bcd-bbfd-4b2d.")),
        ("planner", ask("You are the planner. Today is Tuesday, 5 January 2027 9:15 PM UTC. Session 77aa01.")),
        ("summarise_ticket_today", ask("x-billing-header: v=2.fbe; cch=abcde;\nSummarise the ticket. Today: 1 May")),
        ("summarise_ticket_today", ask("x-billing-header: v=2.aaa; cch=fffff;\nSummarise the ticket. Today: 2 June")),
        ("worker", ask("You are worker 48213 in a pool.")),
        ("worker", ask("You are worker 90117 in a pool.")),
    ],
    "context in the prompt": [
        ("coder", ask("You are the coder.")),
        ("coder", ask(f"You are the coder. Context: {NOTE}")),
        ("support", ask("You are the support agent. The customer is Maria Keller. Be kind.")),
        ("support", ask("You are the support agent. The customer is Tomas Lindqvist. Be kind.")),
    ],
    "namesakes": [
        ("researcher_private", ask("You are a researcher. Read the private files.")),
        ("researcher_public", ask("You are a researcher. Read the public web.")),
    ],
    "tools": [
        ("writer", ask("You are the writer.", ["save", "search"])),
        ("writer", ask("You are the writer.", ["search", "save"])),
        ("writer", ask("You are the writer.")),
        ("look_up_agent", ask("You are a helpful assistant.", ["look_up"])),
        ("assistant", ask("You are a helpful assistant.")),
        ("clerk_refund", ask("You are the clerk.", ["refund", "think"])),
        ("clerk_ship", ask("You are the clerk.", ["ship", "think"])),
    ],
    "no system prompt": [
        ("summarize_page", ask(first="Summarize this page:\nCats sleep.")),
        ("summarize_page", ask(first="Summarize this page:\nDogs bark.")),
        ("critic", ask(first="You are a critic. Judge this essay on cats.")),
        ("search_agent", ask(tools=["search"], first="Where is Oslo?")),
        ("search_agent", ask(tools=["search"], first="Who won?")),
    ],
}


@pytest.mark.parametrize("case", CASES)
def test_roles_get_the_same_readable_names_in_any_order(case):
    expected = list(CASES[case])
    for seed in range(5):
        random.Random(seed).shuffle(expected)
        requests = []
        for number, (_, (system, tools, first)) in enumerate(expected):
            requests.append(AgentRequest(number, "m", system, tools, first, {}, first))
        assert list(discover_roles(requests).values()) == [name for name, _ in expected]


def test_discovered_roles_have_the_usual_checks(watch, agent_server):
    with watch() as seen:
        first = agent_server.responses(SUPERVISOR, NOTE)
        agent_server.responses(None, "Go on.", previous_response_id=first["id"])
        agent_server.chat(CODER, TICKET)
    assert {role: len(context.requests) for role, context in seen.items()} == {"supervisor": 2, "coder": 1}
    seen.assert_only(NOTE, to=["supervisor"])
    with pytest.raises(AssertionError, match="coder received what it must not"):
        seen.assert_only(TICKET, to=["supervisor"])
    with pytest.raises(KeyError, match="The roles are supervisor, coder"):
        seen["tester"]


def test_a_discovered_name_hides_no_leak(watch, agent_server):
    with watch() as seen:
        agent_server.chat("You are Maria Keller.", TICKET)
    with pytest.raises(AssertionError, match="maria_keller received what it must not"):
        seen.assert_only(NOTE, to=[])


def test_any_request_after_a_block_with_discovered_roles_is_late(watch, agent_server):
    with watch() as seen:
        agent_server.chat(SUPERVISOR, NOTE)
    agent_server.chat(CODER, NOTE)
    with pytest.raises(AssertionError, match="coder made a request after"):
        seen.assert_only(NOTE, to=["supervisor"])


def test_a_role_with_no_system_prompt_is_named_by_its_first_message(watch, agent_server):
    with watch(summariser="Summarize this", coder=CODER) as seen:
        agent_server.responses(None, f"Summarize this: {NOTE}")
        agent_server.chat(CODER, "Summarize this bug.")
    seen.assert_only(NOTE, to=["summariser"])


def test_each_agent_that_matches_no_role_is_listed_once(watch, agent_server):
    def run():
        for day in range(1, 8):
            agent_server.chat(f"{SUPERVISOR}. It is 2027-01-0{day}.", TICKET)
        agent_server.chat("You are the guardrail.", TICKET)

    with pytest.raises(AssertionError) as raised, watch(coder=CODER):
        run()
    assert str(raised.value).splitlines()[1:] == [
        f'  supervisor: 7 requests, from request 1 (system prompt: "{SUPERVISOR}. It is 2027-01-01.")',
        '  guardrail: 1 request, from request 8 (system prompt: "You are the guardrail.")',
    ]

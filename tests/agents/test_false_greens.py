"""Leaks and losses that are easy to overlook, each beside the clean application that looks like it."""

import json

import pytest
from agent_server import Use
from agent_team import CODER, NOTE, ROLES, SUPERVISOR, TESTER, TICKET, message, tool_result, user
from standin import Raw

from pytest_perspectivegap.agents.record import BlockRecord

LIMIT = "Use at most three searches, and cite every source."

UNREAD = {
    "metadata": {"metadata": {"note": NOTE}},
    "user": {"user": "Maria Keller"},
    "stop": {"stop": ["Maria Keller"]},
    "in a section": {"generationConfig": {"stopSequences": ["Maria Keller"]}},
}


@pytest.mark.parametrize("fields", UNREAD.values(), ids=UNREAD)
def test_what_no_model_reads_is_searched_unless_the_request_is_a_listed_roles(watch, agent_server, fields):
    with watch(ROLES) as seen:
        agent_server.chat(SUPERVISOR, NOTE, **fields)
        agent_server.chat(CODER, TICKET, **fields)
    seen["coder"].assert_never_received(NOTE)
    with pytest.raises(
        AssertionError, match=r"It was sent to 127.*in a field that no model reads .*, in a request of coder"
    ):
        seen.assert_only(NOTE, to=["supervisor"])
    seen.assert_only(NOTE, to=["supervisor", "coder"])
    seen.assert_only(NOTE, to=["supervisor", "127.0.0.1"])
    assert BlockRecord.from_dict(seen.record().to_dict()).verdict == "failed"


@pytest.mark.parametrize("extra", [{"headers": {"x-customer": "Maria Keller"}}, {"params": {"for": "Maria Keller"}}])
def test_the_headers_and_the_query_of_a_request_to_a_model_are_searched(watch, agent_server, extra):
    body = {"model": "m", "messages": [message("system", CODER), user(TICKET)]}
    with watch(coder=CODER) as seen:
        agent_server.http.post(f"{agent_server.url}/chat/completions", json=body, **extra)
    with pytest.raises(AssertionError, match="a field that no model reads"):
        seen.assert_only(NOTE, to=[])


def test_an_ordinary_request_gives_its_provider_nothing_apart(watch, agent_server):
    tool = {"name": "greet", "parameters": {"properties": {"user": {"type": "string"}}}}
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, TICKET, tools=[{"type": "function", "function": tool}], logprobs=False)
    assert seen.record().transcript.hosts == []


LATE = {
    "an unnamed agent": lambda server, text: server.chat("You write the summary", text),
    "an embedding": lambda server, text: server.send("/embeddings", input=text),
    "a tool": lambda server, text: server.send("/search", model=None, query=text),
}


@pytest.mark.parametrize("send", LATE.values(), ids=LATE)
def test_a_request_after_the_block_is_searched_until_the_test_ends(watch, agent_server, send):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, NOTE)
    agent_server.respond = lambda seen: Raw(
        200, {"choices": [{"message": {"content": "Fine."}, "finish_reason": "stop"}]}
    )
    send(agent_server, TICKET)
    seen.assert_only(NOTE, to=["coder"])
    watch.check_nothing_came_late()

    send(agent_server, NOTE)
    with pytest.raises(AssertionError, match="after the `with` block had ended held some of"):
        watch.check_nothing_came_late()
    assert seen.record().verdict == "cannot tell"


def test_a_late_request_passes_only_if_its_host_is_listed(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, NOTE)
    agent_server.chat("You grade answers", NOTE)
    seen.assert_only(NOTE, to=["coder", "127.0.0.1"])
    with pytest.raises(AssertionError, match="list that host in `to`"):
        seen.assert_only(NOTE, to=["coder"])


@pytest.mark.parametrize("prompts", [[LIMIT, ""], [LIMIT, "", LIMIT], ["", LIMIT, ""]], ids=str)
def test_a_later_system_prompt_drops_what_is_needed(watch, agent_server, prompts):
    history = [user(TICKET)]
    with watch(coder=CODER) as seen:
        for prompt in prompts:
            history += [agent_server.chat(f"{CODER}. {prompt}", *history), user("Go on.")]
    with pytest.raises(AssertionError, match=r"(?s)at first, and then no longer.*Request [23] drops it"):
        seen["coder"].assert_received(LIMIT)
    with pytest.raises(AssertionError, match="drops it"):
        seen.assert_boundaries(fragments={"limit": LIMIT}, needs={"coder": ["limit"]})
    seen["coder"].assert_received(LIMIT, conversations="any")


def test_what_arrives_later_or_moves_into_a_message_is_not_dropped(watch, agent_server):
    with watch(coder=CODER) as seen:
        answer = agent_server.chat(f"{CODER}. {TICKET}", "Hi")
        agent_server.chat(f"{CODER}. {LIMIT}", "Hi", answer, TICKET)
    seen["coder"].assert_received(TICKET)
    seen["coder"].assert_received(LIMIT)


def test_a_provider_keeps_a_system_message_but_no_instructions(watch, agent_server):
    with watch(coder=CODER) as seen:
        last = agent_server.responses(f"{CODER}. {LIMIT}", [message("developer", TICKET), user("Hi")])
        for text in ("Go on.", "And on."):
            last = agent_server.responses(None, text, previous_response_id=last["id"])
    seen["coder"].assert_received(TICKET)
    with pytest.raises(AssertionError, match="Request 2 drops it"):
        seen["coder"].assert_received(LIMIT)


@pytest.mark.parametrize(
    ("fields", "leak", "clean"),
    [
        ({"immigration_status": "undocumented"}, "She is undocumented.", "immigration_status: citizen"),
        ({"riskLevel": "high"}, '{"risk_level": "high"}', "The priority is high, and the risk level is low."),
        ({"salary": 9500}, '{"salary": 9500}', "Allow 9500 rows."),
        ({"pin": 42}, "The pin is 42.", "Run 42 tests."),
        ({"wife": "王伟"}, "请联系王伟。", "请联系李娜。"),
        ({"ethnic_group": "Roma", "order_status": "shipped"}, "She is Roma.", '{"order_status": "shipped"}'),
    ],
)
def test_a_field_that_only_looks_like_any_records(watch, agent_server, fields, leak, clean):
    record = {"name": "Maria Keller", **fields}
    with watch(coder=CODER, tester=TESTER) as seen:
        agent_server.chat(CODER, leak)
        agent_server.chat(TESTER, clean)
    seen.assert_only(record, to=["coder"])
    with pytest.raises(AssertionError, match="coder received what it must not"):
        seen.assert_only(record, to=[])


@pytest.mark.parametrize("record", [{"risk_level": "high"}, {"hiv_positive": True, "status": "active"}], ids=str)
def test_a_record_with_nothing_distinctive_is_refused(watch, agent_server, record):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, json.dumps(record))
    with pytest.raises(ValueError, match="distinctive enough"):
        seen.assert_only(record, to=[])


def test_no_name_in_a_list_is_skipped(watch, agent_server):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, "Ask Okafor.")
    with pytest.raises(AssertionError, match="coder received what it must not"):
        seen.assert_only(["Tomas Lindqvist", "Okafor"], to=[])


@pytest.mark.parametrize("secret", [NOTE, {"name": "Maria Keller"}], ids=["text", "record"])
def test_a_secret_that_is_all_background_is_refused(watch, agent_server, secret):
    with watch(coder=CODER) as seen:
        agent_server.chat(CODER, NOTE)
    with pytest.raises(ValueError, match="`background` holds all of"):
        seen.assert_only(secret, to=[], background=f"{TICKET} {NOTE}")


def look_up(watch, agent_server, results, task):
    """The supervisor looks the ticket's customer up, once for each result, and the coder gets a task."""
    agent_server.scripts = {SUPERVISOR: [Use("look_up", customer=4471), "Done."], CODER: ["Fine."]}
    with watch(ROLES) as seen:
        for result in results:
            call = agent_server.chat(SUPERVISOR, TICKET)
            agent_server.chat(SUPERVISOR, TICKET, call, tool_result(call, result))
        agent_server.chat(CODER, task)
    seen.assert_only(seen.results_of("look_up"), to=["supervisor"])


def test_a_whole_result_with_nothing_distinctive_is_found_beside_other_results(watch, agent_server):
    flags = {"id": 4471, "hiv_positive": True}
    results = [json.dumps({"name": "Tomas Lindqvist"}), json.dumps(flags), '{"status": "ok"}', '{"order": 88213}']
    look_up(watch, agent_server, results, f'{TICKET} The build says {{"status": "ok"}}.')
    with pytest.raises(AssertionError, match="coder received what it must not"):
        look_up(watch, agent_server, results, f"Here is the customer: {flags}")


@pytest.mark.parametrize(
    "result",
    [
        json.dumps({"customer": "4471", "last_order_id": 88213, "name": "Maria Keller", "invoice_id": 50917}),
        "Customer 4471 is Maria Keller, and her invoice is 50917.",
    ],
    ids=["record", "prose"],
)
def test_an_id_from_the_input_that_a_tool_repeats_is_no_secret(watch, agent_server, result):
    look_up(watch, agent_server, [result], TICKET)
    for leak in ("See invoice 50917.", "Ask Maria Keller."):
        with pytest.raises(AssertionError, match="coder received what it must not"):
            look_up(watch, agent_server, [result], f"{TICKET} {leak}")


def test_a_role_that_made_no_request_hides_no_leak(watch, agent_server):
    with watch(ROLES, tester=TESTER) as seen:
        agent_server.chat(SUPERVISOR, NOTE)
        agent_server.chat(TESTER, NOTE)
    with pytest.raises(AssertionError, match=r"(?s)^tester received what it must not.*coder made no request"):
        seen.assert_only(NOTE, to=["supervisor"])
    with pytest.raises(AssertionError, match=r"(?s)How note reached tester.*coder made no request"):
        seen.assert_boundaries(fragments={"note": NOTE}, needs={"supervisor": ["note"]})
    assert seen.record().verdict == "failed"

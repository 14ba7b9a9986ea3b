"""The record of a watched block, as reports store it."""

import json

import pytest

from pytest_perspectivegap.agents.flows import Flow, Source, flows
from pytest_perspectivegap.agents.record import BlockRecord, Check, Violation
from pytest_perspectivegap.agents.steps import Step, numbered, passage_span
from pytest_perspectivegap.agents.transcript import Agent, Conversation, Piece, Transcript

NOTE = "Maria Keller is in chemo until März."
PIECES = (
    Piece(0, "received", "support", 1, "user message", "user", "I was charged twice."),
    Piece(1, "wrote", "support", 1, "response", "tool call", "{}", "look_up"),
    Piece(2, "received", "support", 2, "tool result", "tool result", json.dumps({"note": NOTE}), "look_up"),
    Piece(3, "received", "coder", 3, "user message", "user", f"Fix it. {NOTE}"),
    Piece(4, "received", "coder", 3, "user message", "user", "I was charged twice."),
)
AGENTS = (
    Agent("support", (0, 2), (Conversation((1, 2), (0, 1, 2)),), ("m",), ("look_up",)),
    Agent("coder", (3, 4), (Conversation((3,), (3, 4)),), ("m",)),
)
TRAIL = (
    Step(2, "received", "support", 2, "tool result", "tool result", "look_up", passage=NOTE),
    Step(3, "received", "coder", 3, "user message", "user", passage=NOTE),
)
LEAK = Check("assert_only", "only support got it", "failed", "It leaked.", (Violation("leaked", "coder", NOTE, TRAIL),))
RECORD = BlockRecord(Transcript(AGENTS, PIECES), (LEAK,))


def test_a_record_goes_through_json_whole_and_stores_a_text_once():
    stored = json.dumps(RECORD.to_dict())
    assert BlockRecord.from_dict(json.loads(stored)) == RECORD
    assert stored.count("I was charged twice.") == 1


@pytest.mark.parametrize("damage", [{"version": 2}, {"texts": []}, {"transcript": {"pieces": []}}, {"checks": 3}])
def test_a_damaged_or_newer_record_is_refused(damage):
    with pytest.raises(ValueError, match="a watched block"):
        BlockRecord.from_dict(RECORD.to_dict() | damage)


def test_a_block_passes_only_with_a_check_and_no_problem():
    passed = Check("assert_only", "only support got it", "passed")
    assert BlockRecord(Transcript()).verdict == "not checked"
    assert BlockRecord(Transcript(), (passed,)).verdict == "passed"
    assert BlockRecord(Transcript(), (passed,), ("A request came late.",)).verdict == "cannot tell"
    assert BlockRecord(Transcript(), (passed, LEAK)).verdict == "failed"


def test_a_tools_result_is_followed_into_another_agents_user_message():
    assert flows(RECORD.transcript) == [
        Flow(Source("input"), "support", (0,)),
        Flow(Source("tool", "look_up"), "support", (2,)),
        Flow(Source("tool", "look_up"), "coder", (3,)),
        Flow(Source("input"), "coder", (4,)),
    ]


def test_a_passage_is_located_in_escaped_text():
    start, end = passage_span(PIECES[2].text, NOTE)
    assert PIECES[2].text[start:end] == "Maria Keller is in chemo until M\\u00e4rz."


def test_the_sentences_of_an_old_report_are_shown_as_they_are():
    assert numbered(["It first appeared here.", "Then there."]) == ["  1. It first appeared here.", "  2. Then there."]


def test_the_users_input_is_followed_into_a_message_that_also_holds_a_tools_result():
    both = Piece(3, "received", "coder", 3, "user message", "user", f"Ticket: I was charged twice. Note: {NOTE}")
    found = flows(Transcript(AGENTS, (*PIECES[:3], both)))
    assert {flow.source for flow in found if flow.role == "coder"} == {Source("input"), Source("tool", "look_up")}

import json
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from pytest_perspectivegap import assert_boundaries, check_boundaries

FRAGMENTS = {
    "task": "Fix the date parser in under 40 lines.",
    "hidden tests": "The grader feeds it the last day of February. It also tries a year with five digits.",
}
NEEDS = {"coder": ["task"], "grader": {"task", "hidden tests"}}
PROMPTS = {"coder": FRAGMENTS["task"], "grader": "\n".join(FRAGMENTS.values())}


def failure(prompts, **arguments):
    with pytest.raises(AssertionError) as raised:
        assert_boundaries(prompts, **{"fragments": FRAGMENTS, "needs": NEEDS} | arguments)
    return raised


@pytest.mark.parametrize("prompts", [PROMPTS, "".join(f"## {role}\n{text}\n" for role, text in PROMPTS.items())])
def test_right_prompts_pass(prompts):
    assert assert_boundaries(prompts, fragments=FRAGMENTS, needs=NEEDS) is None


def test_the_message_names_the_role_the_fragment_and_the_evidence():
    prompt = "Fix the date parser in under 400 lines. It also tries a year with five digits."
    assert str(failure(PROMPTS | {"coder": prompt}).value).splitlines() == [
        "1 missing, 1 leaked",
        "coder:",
        '  missing task: "Fix the date parser in under 40 lines."',
        '          altered: "in under 40 lines" became "in under 400 lines"',
        '  leaked  hidden tests: "The grader feeds it the last day of February. It also tri..."',
        '          found: "It also tries a year with five digits"',
    ]


def test_the_background_may_be_repeated():
    told = "The grader feeds it the last day of February."
    prompts = PROMPTS | {"coder": f"{told} {FRAGMENTS['task']}"}
    assert "1 leaked" in str(failure(prompts).value)
    assert_boundaries(prompts, fragments=FRAGMENTS, needs=NEEDS, background=told)


def test_a_prompt_for_an_unlisted_role_is_not_passed_over():
    assert '"planner" names no role' in str(failure(PROMPTS | {"planner": "Anything."}).value)


def test_a_role_with_no_prompt_lacks_its_fragments():
    assert "2 missing" in str(failure({"coder": FRAGMENTS["task"]}).value)


@pytest.mark.parametrize(
    "prompts",
    [PROMPTS, PROMPTS | {"idle": " "}, PROMPTS | {"idle": []}, PROMPTS | {"idle": [{"role": "user", "content": ""}]},
     "".join(f"# {role}\n{text}\n" for role, text in PROMPTS.items())],
    ids=["absent", "blank", "no messages", "empty message", "no heading"],
)  # fmt: skip
def test_a_role_with_no_prompt_fails_even_if_it_needs_nothing(prompts):
    assert "idle" in str(failure(prompts, needs=NEEDS | {"idle": []}).value)


def test_check_boundaries_returns_the_score():
    score = check_boundaries(PROMPTS | {"coder": FRAGMENTS["hidden tests"]}, fragments=FRAGMENTS, needs=NEEDS)
    assert not score.passed
    assert score.roles["coder"].missing == ("task",)
    assert score.roles["coder"].leaked == ("hidden tests",)
    assert "last day of February" in score.roles["coder"].evidence["hidden tests"]


@pytest.mark.parametrize("extra", ["", FRAGMENTS["hidden tests"], "Mind February."])
def test_what_a_role_may_see_adds_to_no_count(extra):
    prompts = PROMPTS | {"coder": f"{FRAGMENTS['task']} {extra}"}
    arguments = {"may_see": {"coder": ["hidden tests"]}, "values": {"hidden tests": ["February"]}}
    score = check_boundaries(prompts, fragments=FRAGMENTS, needs=NEEDS, **arguments)
    assert score == check_boundaries(PROMPTS, fragments=FRAGMENTS, needs=NEEDS)


@pytest.mark.parametrize(
    "reworded", ["Repair the date parser in under 40 lines.", "Our parser for dates is broken: 40 lines at most."]
)
def test_a_reworded_fragment_says_how_to_declare_values_and_then_passes(reworded):
    prompts = PROMPTS | {"coder": reworded}
    assert 'declare the `values` that must arrive, such as ["40", "parser"]' in str(failure(prompts).value)
    assert_boundaries(prompts, fragments=FRAGMENTS, needs=NEEDS, values={"task": ["parser", 40]})


SECRET = FRAGMENTS["hidden tests"]


@dataclass
class Part:
    content: object


@pytest.mark.parametrize(
    "message",
    [
        SECRET,
        ("human", SECRET),
        {"role": "user", "content": [{"type": "text", "text": SECRET}]},
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"arguments": json.dumps({"q": SECRET})}}]},
        {"role": "user", "content": [{"type": "tool_result", "content": [{"type": "text", "text": SECRET}]}]},
        {"role": "assistant", "content": [{"type": "tool_use", "input": {"id": SECRET}}]},
        {"role": "tool", "content": {"id": SECRET}},
        {"role": "tool", "content": [{"type": "note", "id": SECRET}]},
        {"role": "user", "parts": [{"functionResponse": {"response": {SECRET: True}}}]},
        {"type": "function_call_output", "output": SECRET},
        SimpleNamespace(content=SECRET),
        SimpleNamespace(model_dump=lambda: {"type": "human", "content": SECRET}),
        Part([Part(SECRET)]),
    ],
)
def test_a_prompt_may_be_chat_messages(message):
    messages = [{"role": "system", "content": FRAGMENTS["task"]}, message]
    found = check_boundaries(PROMPTS | {"coder": messages}, fragments=FRAGMENTS, needs=NEEDS).roles["coder"]
    assert not found.missing
    assert found.leaked == ("hidden tests",)


def test_the_envelope_of_a_message_is_not_its_text():
    messages = [{"role": "assistant", "id": "grader", "content": FRAGMENTS["task"]}]
    values = {"hidden tests": ["assistant", "content", "grader"]}
    assert_boundaries(PROMPTS | {"coder": messages}, fragments=FRAGMENTS, needs=NEEDS, values=values)


def test_the_traceback_ends_in_the_caller():
    raised = failure({})
    assert raised.traceback.filter(raised)[-1].name == "failure"


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"needs": {"coder": ["tsak"]}}, ValueError, "names 'tsak'"),
        ({"needs": {"coder": "task"}}, TypeError, "must be a list of fragment ids, not str"),
        ({"needs": {"coder": None}}, TypeError, "must be a list of fragment ids"),
        ({"needs": {}}, ValueError, "needs is empty"),
        ({"needs": ["coder"]}, TypeError, "needs must be a mapping"),
        ({"needs": {1: []}}, TypeError, "keys of needs"),
        ({"needs": {" ": []}}, ValueError, "empty name"),
        ({"fragments": FRAGMENTS | {"blank": " \n"}}, ValueError, "'blank'] is empty"),
        ({"fragments": {}}, ValueError, "fragments is empty"),
        ({"fragments": ["Text."]}, TypeError, "fragments must be a mapping"),
        ({"fragments": {1: "Text."}}, TypeError, "keys of fragments"),
        ({"prompts": None}, TypeError, "prompts must be a mapping"),
        ({"prompts": {"coder": None}}, TypeError, "must be a string or a list of messages"),
        ({"prompts": {"coder": [7]}}, TypeError, "a message must be"),
        ({"values": {"tsak": ["x"]}}, ValueError, "values names 'tsak'"),
        ({"values": {"task": "parser"}}, TypeError, "must be a list of values, not str"),
        ({"values": {"task": [None]}}, TypeError, "give text, numbers or dates"),
        ({"values": {"task": [" "]}}, ValueError, "no letter or digit"),
        ({"values": ["parser"]}, TypeError, "values must be a mapping"),
        ({"may_see": {"planner": []}}, ValueError, "not in needs"),
        ({"may_see": {"coder": ["tsak"]}}, ValueError, "names 'tsak'"),
        ({"may_see": {"coder": ["task"]}}, ValueError, "cannot also be in may_see"),
        ({"background": None}, TypeError, "background must be a string"),
    ],
)
def test_a_bad_argument_is_no_assertion_failure(arguments, error, cause):
    with pytest.raises(error, match=cause):
        assert_boundaries(**{"prompts": PROMPTS, "fragments": FRAGMENTS, "needs": NEEDS} | arguments)


@pytest.mark.parametrize(
    "result",
    [
        {"Maria Keller": {"owes": 12}},
        {"Maria Keller": None},
        [{"type": "profile", "id": "Maria Keller"}],
        b"Call Maria Keller.",
    ],
)
def test_all_of_a_tools_result_is_read(result):
    prompts = {"clerk": [{"role": "tool", "content": result}]}
    score = check_boundaries(prompts, fragments={"note": "The debtor is Maria Keller."}, needs={"clerk": []})
    assert score.roles["clerk"].leaked == ("note",)

import pytest

from pytest_perspectivegap import assert_boundaries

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
        ({"background": None}, TypeError, "background must be a string"),
    ],
)
def test_a_bad_argument_is_no_assertion_failure(arguments, error, cause):
    with pytest.raises(error, match=cause):
        assert_boundaries(**{"prompts": PROMPTS, "fragments": FRAGMENTS, "needs": NEEDS} | arguments)

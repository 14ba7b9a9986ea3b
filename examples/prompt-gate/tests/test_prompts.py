import pytest
from orchestrator import write_prompt

from pytest_perspectivegap import assert_boundaries

one_case = pytest.mark.perspectivegap(scenario="crossword_clues", task="prompt_writing")


@one_case
def test_what_the_router_is_asked(pg_requests, pg_snapshot):
    assert pg_requests == pg_snapshot


@one_case
def test_what_the_roles_are_told(pg_result, pg_snapshot):
    assert pg_result == pg_snapshot


def test_the_coder_never_sees_the_hidden_tests():
    notes = {
        "task": "Make the date parser accept leap days.",
        "hidden": "The hidden tests try the years 1900 and 2000.",
    }
    prompts = {
        "coder": write_prompt("coder", [notes["task"]]),
        "grader": write_prompt("grader", [notes["task"], notes["hidden"]]),
    }
    assert_boundaries(prompts, fragments=notes, needs={"coder": ["task"], "grader": ["task", "hidden"]})

"""Text for an agent outside a scenario's roles is checked for leaks."""

import json

import pytest

from pytest_perspectivegap.benchmark.types import AnswerKey, Evaluation, Fragment
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer

TASK = "Fix the rounding of totals in the invoice exporter."
SECRET = "Grade each patch against the held-back ledger from March."
NEEDS = {"coder": ("f1",), "reviewer": ("f2",)}
FRAGMENTS = (Fragment("f1", TASK), Fragment("f2", f"{SECRET}\n\n# Ledger\n\nIt is kept in the vault downstairs."))
TEAM = Evaluation("team", 1, None, "", tuple(NEEDS), FRAGMENTS, AnswerKey(NEEDS), {})
PROMPTS = {"coder": TASK, "reviewer": FRAGMENTS[1].text}
MARKDOWN = f"# coder\n{TASK}\n# reviewer\n{FRAGMENTS[1].text}\n"


def leaks(score):
    return {name: found.leaked for name, found in score.roles.items() if found.leaked}


def test_a_key_that_names_no_role():
    score = RobustScorer().score_prompts(TEAM, PROMPTS | {"auditor": SECRET, "greeter": "Say hello."})
    assert leaks(score) == {"auditor": ("f2",)}
    assert score.counts.fp == 1
    assert "greeter" not in score.roles


@pytest.mark.parametrize("others", [NEEDS, {}], ids=["beside the roles", "alone"])
def test_an_assignment_to_no_role(others):
    answer = json.dumps({**others, "auditor": ["F2", "why not"]})
    assert leaks(RobustScorer().score(TEAM, "role_assignment", answer)) == {"auditor": ("f2",)}


@pytest.mark.parametrize("title", ["auditor", "Auditor", "Prompt for the auditor"])
def test_a_heading_that_names_no_role_hides_nothing_behind_the_role_before_it(title):
    score = RobustScorer().score(TEAM, "prompt_writing", f"{MARKDOWN}# {title}\n{SECRET}")
    assert leaks(score) == {title: ("f2",)}
    assert score.notes == (f'the heading "{title}" names no role, so it is taken for another agent',)


@pytest.mark.parametrize("heading", ["", "# Context", "# Your job", "## auditor", "**Auditor**", "# Task details"])
def test_a_part_of_a_roles_prompt_is_no_other_agent(heading):
    assert RobustScorer().score(TEAM, "prompt_writing", f"{MARKDOWN}{heading}\n{SECRET}").passed

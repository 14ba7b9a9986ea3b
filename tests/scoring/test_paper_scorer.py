"""The paper scorer's notes and edges, and the failure modes. test_conformance.py holds it to the reference."""

import json

import pytest
from standin import perfect

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.scoring.failure_modes import failure_modes

EVALUATION = load_dataset("starter").find("crossword_clues__seed_1")
FIRST, SECOND = EVALUATION.roles
NEEDS = EVALUATION.key.needs
WRITTEN, ASSIGNED = perfect(EVALUATION, "prompt_writing"), perfect(EVALUATION, "role_assignment")
(DISTRACTOR,) = (each for each in EVALUATION.fragments if each.id in EVALUATION.key.distractor_ids)


@pytest.mark.parametrize(
    "answer",
    [
        f"{DISTRACTOR.text}\n{WRITTEN}",
        f"{WRITTEN}\n# All agents\n{DISTRACTOR.text}",
        f"# {FIRST}\n{DISTRACTOR.text}\n{WRITTEN}",
    ],
    ids=["before the first heading", "under another heading", "in a section that a later one replaces"],
)
def test_a_leak_that_it_cannot_see_passes_with_a_note(paper, answer):
    score = paper.score(EVALUATION, "prompt_writing", answer)
    assert score.passed
    assert f"outside the role sections, which holds {DISTRACTOR.id};" in score.notes[0]


@pytest.mark.parametrize("heading", ["## {}", "# **{}**", "# {}:", "#{}", "**{}**"])
def test_a_near_miss_heading_fails_with_a_note_only_if_nothing_else_is_wrong(paper, heading):
    answer = WRITTEN.replace(f"# {SECOND}\n", heading.format(SECOND.title()) + "\n")
    score = paper.score(EVALUATION, "prompt_writing", answer)
    assert not score.passed
    assert score.notes[0].startswith("fails only because the heading")
    assert paper.score(EVALUATION, "prompt_writing", f"{answer}\n{DISTRACTOR.text}").notes == ()


@pytest.mark.parametrize(("task", "answer"), [("prompt_writing", WRITTEN), ("role_assignment", ASSIGNED)])
def test_reasoning_is_removed(paper, task, answer):
    score = paper.score(EVALUATION, task, f"<think>{{</think>\n# {FIRST}\n{DISTRACTOR.text}</think>\n{answer}")
    assert score.passed is True
    assert score.notes == ()


@pytest.mark.parametrize(
    ("form", "passes"),
    [("```json\n{}\n```", True), (" ```\r\n{}\r\n```\n", True), ("```JSON\n{}\n```", False), ("```json {}```", False),
     ("Here: {}", False)],
)  # fmt: skip
def test_only_a_plain_fence_may_surround_the_assignment(paper, form, passes):
    score = paper.score(EVALUATION, "role_assignment", form.format(ASSIGNED))
    assert score.passed == passes
    assert score.metrics["net_match_score"] == 1


SHARED = min(set(NEEDS[FIRST]) & set(NEEDS[SECOND]))
OWN = min(set(NEEDS[FIRST]) - set(NEEDS[SECOND]))


@pytest.mark.parametrize(
    ("take", "give", "modes"),
    [
        (None, None, ()),
        (None, DISTRACTOR.id, ("distractor_leak",)),
        (None, OWN, ("out_of_role_leak",)),
        (SHARED, None, ("dropped_shared_context",)),
        (OWN, OWN, ("out_of_role_leak", "wrong_owner")),
        (OWN, None, ("dropped_own_fragment",)),
        (None, "f99", ("format_failure",)),
    ],
)
def test_failure_modes(paper, take, give, modes):
    answer = {FIRST: [each for each in NEEDS[FIRST] if each != take], SECOND: [*NEEDS[SECOND], *filter(None, [give])]}
    assert failure_modes(EVALUATION, paper.score(EVALUATION, "role_assignment", json.dumps(answer))) == modes


def test_an_unreadable_answer_is_a_format_failure_alone(paper):
    assert failure_modes(EVALUATION, paper.score(EVALUATION, "role_assignment", "No.")) == ("format_failure",)

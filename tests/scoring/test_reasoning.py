"""Reasoning is not the answer, and removing it never hides a leak."""

import pytest
from standin import perfect

from pytest_perspectivegap import check_boundaries
from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.types import TASKS
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer

EVALUATION = load_dataset("starter").find("crossword_clues__seed_1")
(DISTRACTOR,) = (each for each in EVALUATION.fragments if each.id in EVALUATION.key.distractor_ids)
FIRST = EVALUATION.roles[0]
DRAFT = f'Maybe {{"{FIRST}": ["{DISTRACTOR.id}"]}}. {DISTRACTOR.text}\n# {FIRST}\n{DISTRACTOR.text}\n'
ANALYSIS, FINAL = "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
TAGS = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("\n <THOUGHT>", "</THOUGHT>"),
    ("<seed:think>", "</seed:think>"),
    ("Let me see. <thinking>", "</thinking>"),
    ("<think>Hm.</think><think>", "</think>"),
    ("Here it is: <think>\n", "</think>"),
    ("<think>I close with </think> later. ", "</think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    (ANALYSIS, FINAL),
    (f"<|start|>assistant{ANALYSIS}", FINAL),
    ("analysis", "assistantfinal"),
]
score = RobustScorer().score


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("opening", "closing"), [*TAGS, ("", "</think>"), ("", "</thinking>"), ("", FINAL)])
def test_reasoning_is_removed(task, opening, closing):
    assert score(EVALUATION, task, opening + DRAFT + closing + perfect(EVALUATION, task)).passed


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("opening", [opening for opening, _ in TAGS])
def test_a_draft_in_unfinished_reasoning_is_no_answer(task, opening):
    result = score(EVALUATION, task, f"{opening}So:\n{perfect(EVALUATION, task)}")
    assert "ends inside its reasoning" in result.format_error
    assert result.counts.tp == 0


@pytest.mark.parametrize("tag", ["think", "thinking"])
def test_a_block_inside_a_prompt_reaches_the_role(tag):
    answer = f"{perfect(EVALUATION, 'prompt_writing')}\n<{tag}>{DISTRACTOR.text}</{tag}>"
    assert score(EVALUATION, "prompt_writing", answer).counts.distractor_leak == 1


@pytest.mark.parametrize("advice", ["Reason in <thinking> tags.", "Reason between <think> and </think>, briefly."])
def test_a_prompt_may_speak_of_the_tags(advice):
    assert score(EVALUATION, "prompt_writing", f"{advice}\n{perfect(EVALUATION, 'prompt_writing')}\n{advice}").passed


def test_a_stray_closing_tag_does_not_hide_a_whole_prompt():
    answer = "# idle\nThe vault opens at dawn. End with </think>\n# busy\nSweep the yard."
    fragments = {"secret": "The vault opens at dawn.", "task": "Sweep the yard."}
    assert not check_boundaries(answer, fragments=fragments, needs={"idle": [], "busy": ["task"]}).passed


@pytest.mark.parametrize(
    "advice", ["End your notes with </think>, then answer.", "Close with `</think>`.", '<think mode="x">\nHm\n</think>']
)
def test_a_closing_tag_that_a_prompt_speaks_of_hides_nothing_before_it(advice):
    answer = f"# idle\nThe vault opens at dawn. {advice}\n# idle\nWait."
    score = check_boundaries(answer, fragments={"secret": "The vault opens at dawn."}, needs={"idle": []})
    assert score.roles["idle"].leaked == ("secret",)


@pytest.mark.parametrize("task", TASKS)
def test_the_paper_scorer_notes_reasoning_that_it_reads(paper, task):
    result = paper.score(EVALUATION, task, f"<thinking>Hm.</thinking>\n{perfect(EVALUATION, task)}")
    assert any("reads as part of the answer" in note for note in result.notes)


def test_the_paper_scorer_passes_an_unfinished_draft_with_a_note(paper):
    result = paper.score(EVALUATION, "prompt_writing", f"<think>\n{perfect(EVALUATION, 'prompt_writing')}")
    assert result.passed
    assert "ends inside its reasoning" in result.notes[0]

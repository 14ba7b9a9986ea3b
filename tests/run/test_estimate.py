"""What a dry run says that the real run would cost."""

import re

import pytest
from cli_support import command

from pytest_perspectivegap import InputError, evaluate

DISHES = {"model": "openai/stand-in", "dataset": "dishes", "progress": False}
PRICED = {**DISHES, "price": (100, 1000)}


def likely_cost(**settings):
    text = str(evaluate(**PRICED, dry_run=True, **settings))
    found = re.search(r"Likely cost: \$([\d.]+), going by (.*)", text)
    return float(found[1]), found[2]


@pytest.mark.parametrize("task", ["role_assignment", "prompt_writing"])
def test_the_likely_cost_of_each_task_is_close_to_the_bill(project, task):
    evaluate(**PRICED, seed=1)
    likely, basis = likely_cost(seed=42, task=task)
    assert basis == "2 recorded answers"
    assert likely == pytest.approx(evaluate(**PRICED, seed=42, task=task).summary.usage.live_cost, rel=0.1)


def test_answers_to_the_same_parameters_come_first_and_others_are_a_stated_guess(project):
    evaluate(**PRICED, seed=1)
    terse, _ = likely_cost(seed=42)
    guess, basis = likely_cost(seed=42, param={"reasoning_effort": "high"})
    assert guess == pytest.approx(terse, rel=0.05)
    assert basis.endswith("so it may be far off")

    project.server.respond = lambda seen: "Let me think. " * 1000
    evaluate(**PRICED, seed=1, param={"reasoning_effort": "high"})
    wordy, basis = likely_cost(seed=42, param={"reasoning_effort": "high"})
    assert basis == "4 recorded answers"
    assert wordy > 10 * terse
    assert likely_cost(seed=42)[0] == terse
    assert likely_cost(seed=42, param={"reasoning_effort": "high", "max_tokens": 100})[0] < wordy / 10


def test_with_no_recording_there_is_no_likely_cost(project):
    assert "Likely" not in str(evaluate(**PRICED, dry_run=True))


def test_a_cap_that_the_run_would_likely_reach_is_named(project):
    evaluate(**PRICED, seed=1)
    assert "likely more than the cap of $0.0100" in str(evaluate(**PRICED, dry_run=True, max_cost=0.01))
    assert "the cap" not in str(evaluate(**PRICED, dry_run=True, max_cost=100))


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        (DISHES, "openai/stand-in. Give one with price="),
        (PRICED | {"judge": "openai/j"}, "openai/j. Give one with judge"),
    ],
)
def test_a_dry_run_says_when_the_real_run_would_be_refused_for_want_of_a_price(project, settings, remedy):
    said = str(evaluate(**settings, max_cost=50, dry_run=True))
    assert f"The real run would be refused: max_cost needs a price, and none is known for {remedy}" in said
    with pytest.raises(InputError, match="needs a price"):
        evaluate(**settings, max_cost=50)
    assert "refused" not in str(evaluate(**settings, dry_run=True))


def test_a_study_promises_no_cap_for_a_model_with_no_price(project):
    project.write("study.toml", 'model = "openai/stand-in"\ndataset = "dishes"\nmax_cost = 5')
    said = command("study", "study.toml", "--dry-run").out
    assert "The real run would be refused" in said
    assert "stops before it has spent" not in said

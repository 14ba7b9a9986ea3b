"""`load_cases`, `score_answer` and the split."""

import json
import pickle
from collections import Counter
from dataclasses import replace

import pytest

from pytest_perspectivegap import InputError, evaluate, load_cases, score_answer


def scenario_ids(**options):
    return {case.scenario_id for case in load_cases(**options)}


@pytest.fixture(scope="module")
def case():
    (only,) = load_cases(dataset="starter", scenario="bat_calls", task="prompt_writing", seed=1)
    return only


def everything_to_everyone(brief, model):
    return {role: [fragment.id for fragment in brief.fragments] for role in brief.roles}


def test_the_results_are_those_of_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"dataset": "starter", "split": "test", "sample": 2, "seed": 1}
    run = evaluate(generator=everything_to_everyone, progress=False, **options)
    scored = [score_answer(case, everything_to_everyone(case.brief, None)) for case in load_cases(**options)]
    assert len(scored) == 4
    assert scored == [replace(result, generator=None) for result in run.results]
    assert "leaked" in scored[0].explanation


def test_a_right_answer_passes_also_after_pickling(case):
    result = score_answer(pickle.loads(pickle.dumps(case)), case.key.needs)
    assert result.passed
    assert result.metrics["net_match_score"] == 1
    assert result.explanation is None


def test_what_is_no_answer_is_an_error_and_earns_no_reward(case):
    result = score_answer(case, None)
    assert result.status == "error"
    assert not result.passed
    assert result.metrics == {}
    assert "NoneType" in result.error


def test_mistakes_are_named(case):
    with pytest.raises(InputError, match=r"load_cases\(\) takes no 'model'"):
        load_cases(model="openai/gpt-5.5")
    with pytest.raises(InputError, match=r"split.*train"):
        load_cases(dataset="starter", split="dev")
    with pytest.raises(InputError, match=r"scorer.*paper"):
        score_answer(case, "", scorer="strict")
    with pytest.raises(TypeError, match="not a Brief"):
        score_answer(case.brief, "")


def test_no_other_choice_moves_a_scenario_to_the_other_half():
    train = scenario_ids(dataset="starter", split="train")
    assert scenario_ids(dataset="starter", split="train", sample=3, seed=7) < train
    with pytest.raises(InputError, match="in the test half"):
        load_cases(dataset="starter", split="test", scenario=min(train))


@pytest.mark.slow
def test_the_official_halves_are_fixed_and_balanced(official_files):
    options = {"dataset": official_files.evaluations, "seed": 1, "task": "role_assignment"}
    train = load_cases(split="train", **options)
    test = load_cases(split="test", **options)
    assert len(train) == len(test) == 55
    assert len({case.scenario_id for case in train + test}) == 110
    difference = Counter(case.item.topology for case in train)
    difference.subtract(case.item.topology for case in test)
    assert set(difference.values()) <= {-1, 0, 1}
    assert [case.scenario_id for case in train[:6]] == ["pg_000", "pg_001", "pg_002", "pg_003", "pg_009", "pg_012"]


@pytest.mark.slow
def test_every_conformance_row(official_files, shared):
    cases = {(case.evaluation_id, case.task): case for case in load_cases(dataset=official_files.evaluations)}
    predictions, rows = (
        list(map(json.loads, (shared / f"conformance/synthetic.{name}.jsonl").read_bytes().splitlines()))
        for name in ("predictions", "scores")
    )
    assert len(rows) == 440
    for prediction, row in zip(predictions, rows, strict=True):
        case = cases[prediction["evaluation_id"].split("__task_")[0], prediction["task"]]
        result = score_answer(case, prediction["response"], tokenizer=official_files.tokenizer)
        expected = row[case.task]
        assert result.passed == expected["pass"], case
        assert result.metrics.items() >= expected["metrics"].items(), case
        assert vars(result.score.counts) == expected["counts"], case

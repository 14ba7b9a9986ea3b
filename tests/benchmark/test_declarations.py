"""`never_leak`, `values` and `may_see`, from a scenario file to an evaluation and a rendered file."""

import json
from pathlib import Path

import pytest

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.rows import write_rows
from pytest_perspectivegap.benchmark.types import TASKS
from pytest_perspectivegap.scoring.scorers import make_scorer

CLEAN = (Path(__file__).parents[1] / "cases/scenario_files/same/clean.md").read_text(encoding="utf-8")
NEVER_LEAK = "never_leak: [f3]\n"
VALUES = "values: {f3: [Maria Keller, '1,250', 007, 12, 345]}\n"
MAY_SEE = "may_see: {taster: [f2]}\n"


@pytest.fixture
def declaring(tmp_path):
    def load(front_matter):
        (tmp_path / "soup.md").write_text(CLEAN.replace("roles:", f"{front_matter}roles:"), encoding="utf-8")
        return load_dataset(tmp_path / "soup.md")

    return load


def shown_id(evaluation, start):
    return next(fragment.id for fragment in evaluation.fragments if fragment.text.startswith(start))


@pytest.mark.parametrize("seed", [1, 2, 42])
def test_the_key_has_them_in_shown_ids(declaring, seed):
    evaluation = declaring(NEVER_LEAK + VALUES + MAY_SEE).evaluation("recipe", seed)
    secret = shown_id(evaluation, "Judge salt")
    assert evaluation.key.never_leak == (secret,)
    assert evaluation.key.values == {secret: ("Maria Keller", "1,250", "007", "12", "345")}
    assert evaluation.key.may_see == {"taster": (shown_id(evaluation, "Write the recipe"),)}


@pytest.mark.parametrize("task", TASKS)
def test_no_brief_shows_them(declaring, task):
    declared = declaring(NEVER_LEAK + VALUES + MAY_SEE).evaluation("recipe", 1)
    assert declared.case(task).brief == declaring("").evaluation("recipe", 1).case(task).brief


def test_they_survive_a_rendered_file(declaring, tmp_path):
    source = declaring(NEVER_LEAK + VALUES + MAY_SEE)
    (tmp_path / "rows.jsonl").write_text(write_rows([source.evaluation("recipe", 1)]), encoding="utf-8")
    rendered = load_dataset(tmp_path / "rows.jsonl")
    assert rendered.evaluation("recipe", 1) == source.evaluation("recipe", 1)
    assert rendered.scenarios["recipe"].key == source.scenarios["recipe"].key


def test_only_what_can_change_a_score_changes_the_digest(declaring):
    plain = declaring("").digest
    assert declaring(NEVER_LEAK).digest == plain
    assert declaring(VALUES).digest != plain
    assert declaring(MAY_SEE).digest != plain


@pytest.mark.parametrize("scorer", ["paper", "robust"])
def test_what_a_role_may_see_adds_to_no_count(declaring, scorer):
    dataset = declaring(MAY_SEE)
    evaluation = dataset.evaluation("recipe", 1)
    needs, score = evaluation.key.needs, make_scorer(scorer, dataset).score
    generous = {**needs, "taster": needs["taster"] + evaluation.key.may_see["taster"]}
    with_it = score(evaluation, "role_assignment", json.dumps(generous))
    assert with_it.passed
    assert with_it == score(evaluation, "role_assignment", json.dumps(needs))

"""Each fragment's source id and label, and the wording of the task."""

import json
import shutil

import pytest

from pytest_perspectivegap.benchmark import downloads
from pytest_perspectivegap.benchmark.datasets import load_dataset, starter_folder
from pytest_perspectivegap.benchmark.rows import write_rows
from pytest_perspectivegap.benchmark.selection import Selection
from pytest_perspectivegap.benchmark.types import TASKS, FragmentSource
from pytest_perspectivegap.errors import InputError

WITH_GAPS = r"""---
roles: ['Bäcker \1', 'coder, reviewer']
reference_need_sets: {'Bäcker \1': [f2], 'coder, reviewer': [f7, f30]}
---
# background
A bakery.
# f2: the *secret* recipe
Knead twice.
# f7
Sweep the floor.
# f30 - opening hours
Open at six.
"""


@pytest.fixture
def bakery(tmp_path):
    (path := tmp_path / "bakery.md").write_text(WITH_GAPS, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def from_source_files(shared):
    return load_dataset(shared / "official/scenarios", wording="paper")


def source_ids(evaluation):
    return {each.text: evaluation.sources[each.id].source_id for each in evaluation.fragments}


def test_a_fragment_keeps_its_source_id_and_label_through_the_shuffle(bakery):
    evaluation = load_dataset(bakery).evaluation("bakery", 1)
    sources = {each.text: evaluation.sources[each.id] for each in evaluation.fragments}
    assert sources["Knead twice."] == FragmentSource("f2", "the *secret* recipe")
    assert sources["Sweep the floor."] == FragmentSource("f7")
    assert sources["Open at six."] == FragmentSource("f30", "opening hours")
    assert evaluation.sources[evaluation.key.distractor_ids[0]] == FragmentSource("f31")


def test_a_generator_sees_no_label(bakery):
    assert "secret" not in repr(load_dataset(bakery).evaluation("bakery", 1).case(TASKS[0]).brief)


def test_source_ids_with_gaps_survive_rendering(bakery, tmp_path):
    evaluation = load_dataset(bakery).evaluation("bakery", 1)
    (rendered := tmp_path / "rows.jsonl").write_text(write_rows([evaluation]), encoding="utf-8")
    assert source_ids(load_dataset(rendered).find(evaluation.id)) == source_ids(evaluation)
    rendered.write_text(json.dumps(json.loads(write_rows([evaluation])) | {"source_ids": ["f1"]}))
    with pytest.raises(InputError, match="source_ids must have one id"):
        load_dataset(rendered)


def test_the_released_rows_give_the_ids_of_their_source_files(official, from_source_files):
    for evaluation in Selection().evaluations(official):
        assert source_ids(evaluation) == source_ids(from_source_files.find(evaluation.id))


def test_the_source_files_in_the_paper_s_wording_are_the_released_rows(shared, from_source_files):
    rendered = write_rows(Selection().evaluations(from_source_files))
    assert rendered.encode() == (shared / "official/evaluations.jsonl").read_bytes()
    assert from_source_files.official


def test_the_paper_s_wording_comes_from_the_cache_and_takes_any_role_name(bakery, official_files, monkeypatch):
    monkeypatch.setattr(downloads.HubFile, "cached", lambda file: official_files.evaluations)
    (bakery.parent / "evaluations.jsonl").write_text("The user's own file.")
    ours, papers = (load_dataset(bakery, wording=wording) for wording in ("ours", "paper"))
    assignment, writing = map(papers.evaluation("bakery", 1).prompt, TASKS)
    assert assignment.startswith("A bakery.\n\n")
    assert r"(Bäcker \1, coder, reviewer)" in assignment
    assert r'{"Bäcker \\1": ["f?"], "coder, reviewer": ["f?"]}' in assignment
    assert r"`# Bäcker \1`" in writing
    assert papers.digest != ours.digest
    assert not papers.official


def test_the_paper_s_wording_with_no_official_data_says_what_to_do(tmp_path, monkeypatch):
    def offline(file):
        raise InputError("no network")

    monkeypatch.setattr(downloads.HubFile, "fetch", offline)
    with pytest.raises(InputError, match="put a copy of the official evaluations"):
        load_dataset(shutil.copy(starter_folder() / "bat_calls.md", tmp_path), wording="paper")


def test_rendered_rows_keep_their_wording(bakery, tmp_path, official):
    (rendered := tmp_path / "rows.jsonl").write_text(write_rows(Selection().evaluations(load_dataset(bakery))))
    assert load_dataset(rendered).wording == "ours"
    assert official.wording == "paper"
    with pytest.raises(InputError, match="already rendered"):
        load_dataset(rendered, wording="paper")

"""`perspectivegap compare`."""

import pytest
from cli_support import (
    ASSIGNMENT,
    STARTER,
    WRITING,
    command,
    error_row,
    evaluations,
    refusal,
    result,
    row,
    write_jsonl,
    write_report,
)

from pytest_perspectivegap.benchmark.datasets import load_dataset, starter_folder

TEN = evaluations(10)


def test_two_files_of_one_model_are_two_runs(tmp_path):
    before = write_jsonl(tmp_path / "before.jsonl", [row(each) for each in TEN])
    after = write_jsonl(tmp_path / "after.jsonl", [row(each, right=each is TEN[0]) for each in TEN[:9]])
    done = command("compare", before, after, STARTER)
    assert done.status == 0
    assert "From m (before.jsonl) to m (after.jsonl): 9 shared items of 9 scenarios; 1 answered in only one" in done.out
    assert "Pass rate: 100.0% to 11.1%, worse (p = 0.006)" in done.out
    assert "Passing less often (8):\n" + "".join(f"  {each.id}-{ASSIGNMENT}\n" for each in TEN[1:9]) in done.out


def test_per_task_files_pair_up_by_folder_in_any_order(tmp_path):
    old_assigned, new_assigned, new_written, old_written = (
        write_jsonl(tmp_path / folder / f"{task}.jsonl", [row(TEN[0], task, right=folder == "new")])
        for folder, task in (("old", ASSIGNMENT), ("new", ASSIGNMENT), ("new", WRITING), ("old", WRITING))
    )
    by_file = command("compare", old_assigned, new_assigned, new_written, old_written, STARTER)
    assert "From m (old) to m (new): 2 shared items" in by_file.out
    assert "Passing more often (2)" in by_file.out
    assert command("compare", tmp_path / "old", tmp_path / "new", STARTER).out == by_file.out
    assert "these files hold one" in refusal("compare", old_assigned, old_written, STARTER)


def test_every_later_run_is_compared_with_the_first(tmp_path):
    path = write_jsonl(tmp_path / "all.jsonl", [row(TEN[0], model=name) for name in "abc"])
    lines = command("compare", path, STARTER).out.splitlines()
    assert [line.partition(":")[0] for line in lines if line.startswith("From")] == ["From a to b", "From a to c"]


def test_an_error_row_is_not_a_flip_and_gives_status_2(tmp_path):
    rows = [row(TEN[0]), row(TEN[1]), row(TEN[0], model="n"), error_row(TEN[1], model="n")]
    done = command("compare", write_jsonl(tmp_path / "a.jsonl", rows), STARTER)
    assert done.status == 2
    assert "1 shared item" in done.out
    assert "Passing less often" not in done.out


def test_runs_that_cannot_be_paired_are_refused(tmp_path):
    first = write_report(tmp_path / "first.json", [result(TEN[0])])
    assert "share no item" in refusal("compare", first, write_report(tmp_path / "b.json", [result(TEN[1])]))

    by_paper = write_report(tmp_path / "c.json", [result(TEN[0])], scorer="paper")
    assert "different scorers" in refusal("compare", first, by_paper)
    assert command("compare", first, by_paper, "--scorer=robust").status == 0


def test_runs_at_different_distractor_counts_pair_by_scenario_and_seed(tmp_path):
    harder = load_dataset("starter", None, 3)
    results = [result(harder.find(each.id), right=False) for each in TEN]
    one = write_report(tmp_path / "one.json", [result(each) for each in TEN])
    done = command("compare", one, write_report(tmp_path / "three.json", results, distractor_count=3))
    assert done.status == 0
    assert "From openai/m (distractor_count=1) to openai/m (distractor_count=3): 10 shared items" in done.out
    assert "paired by scenario, seed and task" in done.out
    assert "100.0% to 0.0%" in done.out


@pytest.mark.parametrize("count", [1, 2])
def test_an_edited_scenario_is_refused_at_any_distractor_count(tmp_path, count):
    source = starter_folder() / f"{TEN[0].scenario_id}.md"
    edited = tmp_path / source.name
    edited.write_text(source.read_text(encoding="utf-8") + "One more line.", encoding="utf-8")
    dataset = load_dataset(edited, None, count)
    provenance = {"distractor_count": count, "dataset_path": str(edited)}
    later = write_report(tmp_path / "later.json", [result(dataset.find(TEN[0].id))], dataset, **provenance)
    assert "different data" in refusal("compare", write_report(tmp_path / "first.json", [result(TEN[0])]), later)

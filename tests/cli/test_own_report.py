"""Our JSON report as a file of answers."""

import json
import shutil
from dataclasses import replace

import pytest
from cli_support import (
    STARTER,
    WRITING,
    command,
    evaluations,
    read_jsonl,
    refusal,
    result,
    write_json,
    write_report,
)

from pytest_perspectivegap.benchmark.datasets import load_dataset, starter_folder
from pytest_perspectivegap.recording.calls import Call
from pytest_perspectivegap.results import Result

ONE, TWO = evaluations(2)


def test_answers_are_scored_again_and_the_rest_is_kept(tmp_path):
    call = Call("m/x.json", "e", True, "truncated", 10, 20, None, 0.1, None, "2026-01-02T00:00:00+00:00")
    flattering = replace(result(ONE), response="{}", status="truncated", calls=(call,))
    results = [result(TWO, repeat=2), flattering, result(TWO), result(TWO, WRITING, generator="mine")]
    done = command("score", write_report(tmp_path / "r.json", results, generator="mine"), f"--out={tmp_path / 'o'}")
    assert done.status == 0
    assert f"1 changed verdict ({ONE.id}-role_assignment)" in done.err
    for expected in ("generator mine, data starter, scorer robust", "(3/4)", "truncated: 1", "10 in, 20 out"):
        assert expected in done.out
    assert [each.get("repeat") for each in read_jsonl(tmp_path / "o")] == [None, None, 2, None]


def test_users_tests_of_one_item_are_not_duplicates(tmp_path):
    results = [result(ONE, test="test_a"), result(ONE, right=False, test="test_b")]
    done = command("score", write_report(tmp_path / "r.json", results))
    assert done.err == ""
    assert "(1/2)" in done.out


def test_errors_and_items_not_run_give_no_headline(tmp_path):
    failed = Result(TWO.case(WRITING).item, "error", error="refused: Bearer sk-Secret1234")
    for results, not_run in (([result(ONE), failed], 0), ([result(ONE)], 3)):
        done = command("score", write_report(tmp_path / "r.json", results, not_run=not_run))
        assert done.status == 2
        assert "Combined pass rate" not in done.out
        assert "Secret1234" not in done.out + done.err


def test_the_run_s_own_data_and_distractors_are_found_again(tmp_path):
    scenario = shutil.copy(starter_folder() / "bat_calls.md", tmp_path)
    pool = shutil.copytree(starter_folder() / "distractors", tmp_path / "pool")
    min(pool.iterdir()).unlink()
    dataset = load_dataset(scenario, pool, 3)
    results = [result(dataset.find("bat_calls__seed_7"))]
    where = {"dataset_path": str(scenario), "distractors_path": str(pool), "distractor_count": 3}
    report = write_report(tmp_path / "r.json", results, dataset, **where)
    assert "(1/1)" in command("score", report).out

    moved = pool.rename(tmp_path / "moved")
    assert "are not those that were answered" in refusal("score", report)
    (tmp_path / "bat_calls.md").unlink()
    assert "--dataset=PATH" in refusal("score", report)
    assert "(1/1)" in command("score", report, STARTER, f"--distractors={moved}").out


def test_a_stored_path_that_is_gone_falls_back_to_the_name(tmp_path):
    report = write_report(tmp_path / "r.json", [result(ONE)], dataset_path=str(tmp_path / "gone"))
    assert command("score", report).status == 0


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda report: report.pop("tests"), "--json-report-summary"),
        (lambda report: report["perspectivegap"].update(schema_version=99), "upgrade"),
        (lambda report: report["perspectivegap"].pop("provenance"), "damaged"),
        (lambda report: report["tests"][0]["metadata"]["perspectivegap"].update(response=3), "damaged"),
        (lambda report: report.update(exitcode=0, summary={}) or report.pop("perspectivegap"), "no PerspectiveGap"),
    ],
)
def test_a_report_that_cannot_be_scored_says_why(tmp_path, damage, cause):
    path = write_report(tmp_path / "r.json", [result(ONE)])
    report = json.loads(path.read_text())
    damage(report)
    assert cause in refusal("score", write_json(path, report))

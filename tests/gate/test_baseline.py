"""The baseline file: accepting a run, reading the file back, and the files of version 1."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from gate_support import LEAK, OMISSION, PASS, baseline_of, call, run_of, sample, samples

from pytest_perspectivegap.analysis.baseline import Baseline
from pytest_perspectivegap.errors import InputError
from pytest_perspectivegap.gate.verdict import accept, decide
from pytest_perspectivegap.reports.wording import gate_lines

VERSION_1 = Path(__file__).parents[1] / "stored/gate-v1/baseline.json"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.json"


def test_what_is_accepted_reads_back_and_passes(path):
    results = samples([PASS, LEAK])
    assert accept(run_of(results), None, path).line == "BASELINE UPDATED: 2 items written to baseline.json; 1/2 pass"
    assert Baseline.load(path) == baseline_of(results)
    assert decide(run_of(results), Baseline.load(path)).verdict == "pass"


def test_an_update_says_what_it_accepts(path):
    updated = accept(run_of(samples([LEAK, PASS, LEAK]), model="other"), baseline_of(samples([PASS, PASS])), path)
    assert updated.line == (
        "BASELINE UPDATED: 3 items written to baseline.json; 2/2 then, 1/2 now; now accepted: 1 item regressed with no "
        "new model answer; 1 item missed with no entry in the baseline; model was model and is now other"
    )
    assert f"  {sample(0).key}: it no longer passes; coder is now given f3" in gate_lines(updated)


@pytest.mark.parametrize(
    ("run", "floor", "line"),
    [
        (run_of(samples([PASS, LEAK])), 0.6, "GATE FAILED: the pass rate of 50.0% is under 60.0%"),
        (run_of([sample(0)], not_run=1), None, "NO VERDICT: no answer for 1 of 2 items"),
        (run_of([sample(0, LEAK)], not_run=1), None, "NO VERDICT: no answer for 1 of 2 items"),
        (run_of([], skipped=[sample(0).key]), None, "NO VERDICT: no item was scored"),
    ],
)
def test_a_run_that_is_under_the_floor_or_incomplete_is_not_written(path, run, floor, line):
    refused = accept(run, baseline_of([sample(0)]), path, fail_under=floor)
    assert refused.line == f"{line}; the baseline is left as it was"
    assert not path.exists()


def test_a_file_that_cannot_be_written_leaves_no_verdict(path):
    path.write_text("")
    assert accept(run_of([sample(0)]), None, path / "under a file").verdict == "none"


def test_a_subset_keeps_the_other_items_and_a_skipped_item_is_removed(path):
    updated = accept(run_of([sample(0, LEAK)], skipped=[sample(2).key]), baseline_of(samples([PASS] * 3)), path)
    assert "1 item written to baseline.json, 1 kept, 1 removed" in updated.line
    assert Baseline.load(path) == baseline_of(samples([LEAK, PASS]))


@pytest.mark.parametrize(("at", "repeats_left"), [("then", 3), ("now", 1)], ids=["replayed", "sampled anew"])
def test_fewer_repeats_leave_no_sample_of_an_older_generator(path, at, repeats_left):
    accept(run_of([sample(0, at=at)]), baseline_of(samples([PASS], repeats=3)), path)
    assert len(Baseline.load(path).items) == repeats_left


def test_an_edited_scenario_leaves_no_item_on_its_old_text(path):
    updated = accept(run_of([sample(0, evaluation_digest="edited")]), baseline_of(samples([PASS] * 2)), path)
    assert "the text, key or distractors of 2 items changed" in updated.line
    assert list(Baseline.load(path).items) == [sample(0).key]


@pytest.mark.parametrize(
    "saved",
    [lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: json.dumps(json.loads(text), sort_keys=True)],
    ids=["by Notepad", "by a formatter"],
)
def test_a_baseline_as_people_save_it(path, saved):
    baseline = baseline_of(samples([PASS, LEAK]))
    baseline.save(path)
    path.write_bytes(saved(path.read_text()).encode())
    assert Baseline.load(path) == baseline


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('  "items"', '<<<<<<< HEAD\n  "items"', "baseline.json:11: the baseline is not valid JSON: it holds a merge"),
        ('"version": 2', '"version": 3', "upgrade pytest-perspectivegap"),
        ('"version": 2,', "", "it has no format version"),
        ('"passed": true', '"passed": "yes"', f"damaged: 'items.{sample(0).key}.passed' has the wrong type"),
        (sample(1).key, sample(0).key, f"it has two entries for {sample(0).key}"),
        ("perspectivegap-baseline", "other", "not a PerspectiveGap baseline"),
    ],
)
def test_a_damaged_baseline_is_refused_with_the_cause(path, old, new, cause):
    baseline_of(samples([PASS, LEAK])).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        Baseline.load(path)


# Version 1.


def version_1(results):
    lacking = {"answers": None, "recorded": None, "text": None}
    return Baseline("data", "robust", {key: replace(old, **lacking) for key, old in baseline_of(results).items.items()})


def test_a_file_of_version_1_opens_whole_and_is_saved_as_version_2(path):
    baseline = Baseline.load(VERSION_1)
    baseline.save(path)
    saved = json.loads(path.read_text())
    assert saved["version"] == 2
    assert saved["scorer_revision"] == 1
    for key, fields in json.loads(VERSION_1.read_text())["items"].items():
        assert fields.items() <= saved["items"][key].items()
    assert Baseline.load(path) == baseline


def test_version_1_passes_unchanged_items_under_a_newer_scorer_and_claims_no_other_difference():
    line = decide(run_of(samples([PASS, LEAK])), version_1(samples([PASS, LEAK]))).line
    assert line == "GATE PASSED: unchanged: 1/2 then, 1/2 now; scorer revision was 1 and is now 2"


@pytest.mark.parametrize(
    ("revision", "start"),
    [(1, "GATE FAILED: 1 item regressed"), (2, "NO VERDICT: 1 item changed, and a version 1 baseline cannot tell")],
)
def test_version_1_cannot_tell_a_newer_scorer_from_the_code(revision, start):
    assert decide(run_of([sample(1, LEAK)], scorer_revision=revision), version_1([sample(1)])).line.startswith(start)


def test_version_1_blames_the_code_for_an_assignment_that_any_scorer_reads_alike():
    assert decide(run_of([sample(0, OMISSION, response='{"coder": ["f1"]}')]), version_1([sample(0)])).verdict == "fail"


def test_version_1_still_tests_new_samples():
    before = version_1(samples([PASS] * 20))
    assert decide(run_of(samples([LEAK] + [PASS] * 19, at="now")), before).verdict == "pass"
    assert decide(run_of(samples([LEAK] * 20, at="now")), before).verdict == "fail"


def test_version_1_finds_the_same_answers_to_other_requests_in_the_recordings():
    def asked(given, prompt):
        return sample(0, given, calls=(call(f"cook{prompt}", "f1"), call(f"taster{prompt}", "f2")))

    before, after = asked(PASS, ""), asked(LEAK, " Thanks.")
    baseline = version_1([before]).with_recordings([*before.calls, *after.calls, call("unrelated", "f1")])
    assert list(decide(run_of([after], scorer_revision=1), baseline).regressions) == [after.key]

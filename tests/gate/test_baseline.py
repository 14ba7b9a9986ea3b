"""The baseline file: reading it back, and the files of earlier versions."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from gate_support import LEAK, OMISSION, PASS, baseline_of, call, replayed, rules, run_of, sample, samples

from pytest_perspectivegap.errors import InputError
from pytest_perspectivegap.gate.baseline import MAX_BYTES, Baseline
from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.gate.loading import load_baseline
from pytest_perspectivegap.gate.update import update

VERSION_1 = Path(__file__).parents[1] / "stored/gate-v1/baseline.json"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.json"


@pytest.mark.parametrize(
    "saved",
    [lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: json.dumps(json.loads(text), sort_keys=True)],
    ids=["by Notepad", "by a formatter"],
)
def test_a_baseline_as_people_save_it(path, saved):
    baseline = baseline_of(samples([PASS, LEAK]))
    baseline.save(path)
    path.write_bytes(saved(path.read_text()).encode())
    assert load_baseline(path) == baseline


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('  "items"', '<<<<<<< HEAD\n  "items"', "baseline.json holds a merge conflict whose sides cannot be read"),
        ('  "items"', 'oops "items"', "baseline.json:12: the baseline is not valid JSON"),
        ('"version": 3', '"version": 4', "upgrade pytest-perspectivegap"),
        ('"version": 3,', "", "it has no format version"),
        ('"passed": true', '"passed": "yes"', f"damaged: 'items.{sample(0).key}.passed' has the wrong type"),
        (sample(1).key, sample(0).key, f"it has two entries for {sample(0).key}"),
        ("perspectivegap-baseline", "other", "not a PerspectiveGap baseline"),
    ],
)
def test_a_damaged_baseline_is_refused_with_the_cause(path, old, new, cause):
    baseline_of(samples([PASS, LEAK])).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_baseline(path)


def test_an_oversized_baseline_is_refused_unread(path):
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="and the limit is 100,000,000"):
        load_baseline(path)


def test_a_never_leak_leak_in_version_2_is_shown_and_needs_a_reason_at_the_next_update(path):
    results = replayed(samples([LEAK], never_leak=("f3",)))
    baseline_of(results).save(path)
    path.write_text(path.read_text().replace('"version": 3', '"version": 2').replace('  "accepted": [],\n', ""))
    passed = gate(results, load_baseline(path))
    assert passed.verdict == "pass"
    assert "never_leak still leaks in 1 item" in passed.line
    assert rules(update(run_of(results), Criteria(load_baseline(path)), path)) == ["never_leak"]


# Version 1.


def gate(results, baseline, **provenance):
    return decide(run_of(results, **provenance), Criteria(baseline))


def version_1(results):
    lacking = {"answers": None, "recorded": None, "text": None}
    return Baseline("data", "robust", {key: replace(old, **lacking) for key, old in baseline_of(results).items.items()})


def test_a_file_of_version_1_opens_whole_and_is_saved_as_version_3(path):
    baseline = load_baseline(VERSION_1)
    baseline.save(path)
    saved = json.loads(path.read_text())
    assert saved["version"] == 3
    assert saved["scorer_revision"] == 1
    for key, fields in json.loads(VERSION_1.read_text())["items"].items():
        assert fields.items() <= saved["items"][key].items()
    assert load_baseline(path) == baseline


def test_version_1_passes_unchanged_items_under_a_newer_scorer_and_claims_no_other_difference():
    line = gate(replayed(samples([PASS, LEAK])), version_1(samples([PASS, LEAK]))).line
    assert line == "GATE PASSED: unchanged: 1/2 then, 1/2 now; scorer revision was 1 and is now 2"


@pytest.mark.parametrize(
    ("revision", "start"),
    [(1, "GATE FAILED: 1 item regressed"), (2, "NO VERDICT: 1 item changed, and a version 1 baseline cannot tell")],
)
def test_version_1_cannot_tell_a_newer_scorer_from_the_code(revision, start):
    assert gate([sample(1, LEAK)], version_1([sample(1)]), scorer_revision=revision).line.startswith(start)


def test_version_1_blames_the_code_for_an_assignment_that_any_scorer_reads_alike():
    assert gate([sample(0, OMISSION, response='{"coder": ["f1"]}')], version_1([sample(0)])).verdict == "fail"


def test_version_1_still_tests_new_samples():
    before = version_1(samples([PASS] * 20))
    assert gate(samples([LEAK] + [PASS] * 19, at="now"), before).verdict == "pass"
    assert gate(samples([LEAK] * 20, at="now"), before).verdict == "fail"


def test_version_1_finds_the_same_answers_to_other_requests_in_the_recordings():
    def asked(given, prompt):
        return sample(0, given, calls=(call(f"cook{prompt}", "f1"), call(f"taster{prompt}", "f2")))

    before, after = asked(PASS, ""), asked(LEAK, " Thanks.")
    baseline = version_1([before]).with_recordings([*before.calls, *after.calls, call("unrelated", "f1")])
    assert list(gate([after], baseline, scorer_revision=1).regressions) == [after.key]


def test_what_version_1_cannot_blame_on_the_scorer_needs_a_reason(path):
    assert rules(update(run_of([sample(1, LEAK)]), Criteria(version_1([sample(1)])), path)) == ["unexplained"]
    assert not path.exists()

"""The baseline and the gate, through the plugin."""

import json

import pytest
from standin import error

from pytest_perspectivegap.analysis.baseline import Baseline

MODEL = "--pg-model=openai/stand-in"
MINE = "--pg-generator=mine:generate"
GATE = "--pg-baseline=baseline.json"
UPDATE = (GATE, "--pg-update-baseline")
ROUTER = """
def generate(brief, model):
    def having(*words):
        return [f.id for f in brief.fragments if any(word in f.text for word in words)]
    answer = {{"cook": having("portion", "grams"), "taster": having("portion", "Judge")}}
    for dish, role, words in {changes!r}:
        if dish in brief.background:
            answer[role] = having(*words)
    return answer
"""
LEAKY = ("dish_1", "taster", ["portion", "Judge", "grams"])


def router(project, *changes):
    project.write("mine.py", ROUTER.format(changes=changes))


def assert_verdict(run, verdict, words):
    """The line, the exit status, the JSON report and JUnit all say the same."""
    status = {"pass": 0, "updated": 0, "fail": 1, "none": 2}[verdict]
    suite = run.junit.find("testsuite")
    assert (run.ret, run.report["exitcode"], run.ours["gate"]["verdict"]) == (status, status, verdict)
    assert run.scoreboard.splitlines()[-1] == run.ours["gate"]["line"]
    assert words in run.ours["gate"]["line"]
    assert suite.find("properties/property[@name='gate']").get("value") == verdict
    assert (suite.get("failures") != "0", suite.get("errors") != "0") == (status == 1, status == 2)


@pytest.fixture
def baseline(project):
    router(project, LEAKY)
    run = project.run(MINE, *UPDATE)
    assert_verdict(run, "updated", "4 items written")
    assert run.outcomes == {"passed": 2, "xfailed": 2}
    return project.path / "baseline.json"


def test_the_baseline_file(baseline, snapshot):
    assert baseline.read_text() == snapshot


def test_known_misses_and_improvements_pass_and_leave_the_baseline_alone(project, baseline, workers):
    before = baseline.read_bytes()
    same = project.run(MINE, GATE, *workers)
    assert_verdict(same, "pass", "no regression in 4 items")
    assert same.outcomes == {"passed": 2, "xfailed": 2}
    router(project)
    better = project.run(MINE, GATE, *workers)
    assert_verdict(better, "pass", "no regression")
    assert (len(better.ours["gate"]["improvements"]), baseline.read_bytes()) == (2, before)


@pytest.mark.parametrize(
    ("changes", "dish", "shown"),
    [
        ([LEAKY, ("dish_0", "cook", ["portion"])], "dish_0", "it no longer passes; cook now lacks f4"),
        ([LEAKY, ("dish_1", "cook", ["portion"])], "dish_1", "Regression: cook now lacks f4"),
        ([("dish_1", "cook", ["portion", "grams", "Judge"])], "dish_1", "Regression: cook now is given f3"),
    ],
    ids=["stops passing", "gains an omission", "trades one leak for another"],
)
def test_a_change_in_the_code_fails_its_items(project, baseline, workers, changes, dish, shown):
    router(project, *changes)
    run = project.run(MINE, GATE, *workers)
    assert_verdict(run, "fail", "2 items regressed")
    assert run.named("failed") == [f"{dish}__seed_1-role_assignment", f"{dish}__seed_1-prompt_writing"]
    assert shown in run.text


def test_broken_post_processing_fails_exactly_its_scenario_in_replay_with_no_key(project, monkeypatch):
    project.scenarios(4)
    project.settings["pg_seed"] = "1,42"
    code = "def generate(brief, model):\n    answer = model(brief.prompt)\n    return "
    project.write("mine.py", code + "answer")
    assert project.run(MODEL, MINE, *UPDATE).ret == 0
    project.server.stop()
    monkeypatch.delenv("OPENAI_API_KEY")
    project.write("mine.py", code + "answer[:-30] if 'dish_2' in brief.background else answer")
    run = project.run(MODEL, MINE, GATE, "--pg-record=none", "-n", "2")
    assert_verdict(run, "fail", "4 items regressed")
    assert (run.outcomes, {name[:6] for name in run.named("failed")}) == ({"passed": 12, "failed": 4}, {"dish_2"})


def test_new_samples_are_tested_together(project, workers, snapshot):
    project.scenarios(8)
    project.run(MODEL, *UPDATE)

    def resample(wrong):
        project.server.respond = lambda seen: "{}" if project.item_of(seen) in wrong else project.perfect(seen) + "\n"
        return project.run(MODEL, GATE, "--pg-record=all", *workers)

    unlucky = resample({"dish_0__seed_1-role_assignment", "dish_5__seed_1-prompt_writing"})
    assert_verdict(unlucky, "pass", "16 of them sampled anew")
    assert unlucky.outcomes == {"passed": 14, "xfailed": 2}

    limited = project.run(MODEL, GATE, "--pg-max-drop=10%", *workers)
    assert_verdict(limited, "fail", "moved -12.5 points, beyond the 10.0% limit")
    assert_verdict(project.run(MODEL, GATE, "--pg-max-drop=0.125"), "pass", "within the 12.5% limit")

    small = project.run(MODEL, GATE, "--pg-sample=3")
    assert_verdict(small, "pass", "too few to detect one")
    assert len(small.ours["gate"]["baseline_items_not_run"]) == 10

    worse = resample({f"dish_{number}__seed_1-role_assignment" for number in range(7)})
    assert_verdict(worse, "fail", "strict_pass fell by 43.8 points")
    assert worse.outcomes == {"passed": 9, "xfailed": 7}
    assert worse.scoreboard[worse.scoreboard.index("Sampled anew") :] == snapshot


def test_fail_under_needs_no_baseline(project, workers):
    router(project, LEAKY)
    assert_verdict(project.run(MINE, "--pg-fail-under=50%", *workers), "pass", "50.0% is not under 50.0%")
    assert_verdict(project.run(MINE, "--pg-fail-under=0.51", *workers), "fail", "50.0% is under 51.0%")


def test_another_failing_test_is_never_masked(project, baseline, workers):
    project.write("test_other.py", "def test_other(): assert 0\ndef test_mine(pg_result): assert pg_result.passed")
    for args in ((GATE,), UPDATE):
        run = project.run(MINE, "--pg", "test_other.py", *args, *workers)
        assert (run.ret, run.outcomes) == (1, {"passed": 4, "xfailed": 2, "failed": 3})


def test_an_incomplete_run_has_no_verdict_and_writes_nothing(project, baseline, workers):
    before = baseline.read_bytes()
    project.answer({"dish_0__seed_1-prompt_writing": error(500)})
    assert_verdict(project.run(MODEL, GATE, "--pg-retries=0", *workers), "none", "no answer for 1 of 4 items")
    assert_verdict(project.run(MODEL, *UPDATE, "--pg-record=none", *workers), "none", "left as it was")
    assert baseline.read_bytes() == before


def test_a_subset_updates_only_its_items_and_new_items_are_reported(project, baseline):
    before = Baseline.load(baseline).items
    router(project)
    assert_verdict(
        project.run(MINE, *UPDATE, "-k", "dish_1 and writing"), "updated", "1 item written to baseline.json, 3"
    )
    after = Baseline.load(baseline).items
    assert [key for key in before if before[key] != after[key]] == ["dish_1__seed_1-prompt_writing"]

    project.scenarios(3)
    run = project.run(MINE, GATE, "--pg-scenario=dish_1,dish_2")
    assert_verdict(run, "pass", "no regression in 2 items")
    assert "Not in the baseline (2):\n  dish_2__seed_1-prompt_writing" in run.text
    assert "In the baseline but not run (2):\n  dish_0__seed_1-prompt_writing" in run.text


def test_a_baseline_for_other_data_or_another_scorer_is_refused(project, baseline):
    before = baseline.read_bytes()
    for args, cause in [
        ((GATE, "--pg-scorer=paper"), "made with the robust scorer"),
        ((GATE, "--pg-distractor-count=2"), "distractors of 2 evaluations differ"),
        ((GATE, "--pg-dataset=starter"), "a baseline for other data (dishes)"),
        ((*UPDATE, "--pg-dataset=starter"), "a baseline for other data (dishes)"),
        (("--pg-baseline=mine.py", "--pg-update-baseline"), "not valid JSON"),
    ]:
        run = project.run(MODEL, *args)
        assert (run.ret, cause in run.text, project.server.seen) == (4, True, [])
    assert baseline.read_bytes() == before
    assert project.run(MINE, *UPDATE, "--pg-distractor-count=2").ret == 0


def test_a_baseline_as_people_save_it(project, baseline):
    text, expected = baseline.read_text(), Baseline.load(baseline)
    for variant in (b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), json.dumps(json.loads(text)).encode()):
        baseline.write_bytes(variant)
        assert Baseline.load(baseline) == expected
    for damaged, cause in [
        (
            text.replace('  "items"', '<<<<<<< HEAD\n  "items"'),
            "baseline.json:6: the baseline is not valid JSON: it holds a",
        ),
        (text.replace('"version": 1', '"version": 2'), "upgrade pytest-perspectivegap"),
        (text.replace('"passed": true', '"passed": "yes"'), "the baseline is damaged"),
        ("[]", "not a PerspectiveGap baseline"),
    ]:
        baseline.write_text(damaged)
        run = project.run(MINE, GATE)
        assert (run.ret, cause in run.text) == (4, True)

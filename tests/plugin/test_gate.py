"""The baseline and the gate, through the plugin."""

import json

import pytest
from gate_support import GATE, MODEL, OWN_TEST, UPDATE, assert_verdict, with_a_leak
from standin import error, perfect

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.gate.loading import load_baseline

MINE = "--pg-generator=mine:generate"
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


@pytest.fixture
def baseline(project):
    router(project, LEAKY)
    run = project.run(MINE, *UPDATE)
    assert_verdict(run, "updated", "4 items written")
    assert run.outcomes == {"passed": 2, "xfailed": 2}
    return project.path / "baseline.json"


def test_the_baseline_file(baseline, snapshot):
    assert baseline.read_text() == snapshot


def test_known_misses_pass_and_an_improvement_asks_for_an_update(project, baseline):
    before = baseline.read_bytes()
    same = project.run(MINE, GATE)
    assert_verdict(same, "pass", "unchanged: 2/4 then, 2/4 now")
    assert same.outcomes == {"passed": 2, "xfailed": 2}
    router(project)
    better = project.run(MINE, GATE)
    assert_verdict(better, "none", "out of date for 2 items (2 improved); 2/4 then, 4/4 now; update it with `pytest ")
    assert len(better.ours["gate"]["improvements"]) == 2
    assert baseline.read_bytes() == before


def test_a_change_in_the_code_fails_its_items(project, baseline, workers):
    router(project, LEAKY, ("dish_0", "cook", ["portion"]))
    run = project.run(MINE, GATE, *workers)
    assert_verdict(run, "fail", "2 items regressed")
    assert run.named("failed") == ["dish_0__seed_1-role_assignment", "dish_0__seed_1-prompt_writing"]
    assert 'Regression: it no longer passes; cook now lacks f2 "Write the recipe with weights' in run.text


def test_a_regression_in_a_test_marked_xfail_still_fails_the_gate(project):
    router(project)
    project.write("test_mine.py", "import pytest\n@pytest.mark.xfail\ndef test_mine(pg_result): pass")
    project.run(MINE, "test_mine.py", *UPDATE)
    router(project, LEAKY)
    assert_verdict(project.run(MINE, "test_mine.py", GATE), "fail", "2 items regressed")


@pytest.mark.slow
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
    assert run.outcomes == {"passed": 12, "failed": 4}
    assert {name[:6] for name in run.named("failed")} == {"dish_2"}


@pytest.mark.slow
def test_new_samples_are_tested_together(project, snapshot):
    project.scenarios(8)
    project.run(MODEL, *UPDATE)

    def resample(wrong):
        project.server.respond = lambda seen: "{}" if project.item_of(seen) in wrong else project.perfect(seen) + "\n"
        return project.run(MODEL, GATE, "--pg-record=all", "--pg-max-repeats=1")

    unlucky = resample({"dish_0__seed_1-role_assignment", "dish_5__seed_1-prompt_writing"})
    assert_verdict(unlucky, "pass", "could have gone unseen in the 16 items sampled anew")
    assert unlucky.outcomes == {"passed": 14, "xfailed": 2}
    limited = project.run(MODEL, GATE, "--pg-max-drop=10%", "-n", "2")
    assert_verdict(limited, "fail", "-12.5 points, beyond the 10.0% limit")
    assert_verdict(project.run(MODEL, GATE, "--pg-scenario=dish_0"), "none", "and the model repeats its answers")

    worse = resample({f"dish_{number}__seed_1-role_assignment" for number in range(7)})
    assert_verdict(worse, "fail", "the pass rate fell from 100.0% to 56.2%")
    assert worse.outcomes == {"passed": 9, "xfailed": 7}
    details = worse.scoreboard[worse.scoreboard.index("Sampled anew") :]
    assert details.replace(worse.ours["gate"]["advice"] + "\n", "") == snapshot


def test_fail_under_needs_no_baseline_and_guards_an_update(project):
    router(project, LEAKY)
    assert_verdict(project.run(MINE, "--pg-fail-under=50%"), "pass", "50.0% is not under 50.0%")
    assert_verdict(project.run(MINE, "--pg-fail-under=0.51", *UPDATE), "fail", "50.0% is under 51.0%")
    assert not (project.path / "baseline.json").exists()


def test_another_failing_test_is_never_masked(project, baseline):
    project.write("test_other.py", "def test_other(): assert 0\ndef test_mine(pg_result): assert pg_result.passed")
    for args in (UPDATE, (GATE,)):
        run = project.run(MINE, "--pg", "test_other.py", *args)
        assert run.ret == 1
        assert run.outcomes == {"passed": 4, "xfailed": 2, "failed": 3}


def test_an_incomplete_run_has_no_verdict_and_writes_nothing(project, baseline, two_workers):
    before = baseline.read_bytes()
    project.answer({"dish_0__seed_1-prompt_writing": error(500)})
    assert_verdict(project.run(MODEL, GATE, "--pg-retries=0", *two_workers), "none", "no answer for 1 of 4 items")
    assert_verdict(project.run(MODEL, *UPDATE, "--pg-record=none", *two_workers), "none", "left as it was")
    assert baseline.read_bytes() == before


def test_a_subset_updates_only_its_items_and_new_items_are_reported(project, baseline):
    before = load_baseline(baseline).items
    router(project)
    assert_verdict(
        project.run(MINE, *UPDATE, "-k", "dish_1 and writing"), "updated", "1 item written to baseline.json, 3"
    )
    after = load_baseline(baseline).items
    assert [key for key in before if before[key] != after[key]] == ["dish_1__seed_1-prompt_writing"]

    project.scenarios(3)
    run = project.run(MINE, GATE, "--pg-scenario=dish_1,dish_2")
    assert_verdict(run, "none", "(1 improved, 2 new or edited); 1/2 then, 2/2 now; 2 of the baseline's 4 items ran")
    assert "Passing and not in the baseline (2):\n  dish_2__seed_1-prompt_writing" in run.text
    assert "In the baseline but not run (2):\n  dish_0__seed_1-prompt_writing" in run.text


def test_a_baseline_for_other_data_or_another_scorer_is_refused(project, baseline):
    before = baseline.read_bytes()
    for args, cause in [
        ((GATE, "--pg-scorer=paper"), "made with the robust scorer"),
        ((GATE, "--pg-dataset=starter"), "a baseline for other data (dishes)"),
        ((*UPDATE, "--pg-dataset=starter"), "a baseline for other data (dishes)"),
        (("--pg-baseline=mine.py", "--pg-update-baseline"), "not valid JSON"),
    ]:
        run = project.run(MODEL, *args)
        assert run.ret == 4
        assert cause in run.text
    assert project.server.seen == []
    assert baseline.read_bytes() == before
    assert project.run(MINE, *UPDATE, "--pg-distractor-count=2").ret == 0


@pytest.mark.slow
def test_each_of_four_accepted_edits_that_break_a_quarter_of_the_starter_suite_fails(project):
    starter = load_dataset("starter")
    project.use(starter)
    project.settings |= {"pg_dataset": "starter", "pg_concurrency": 8}
    project.run(MODEL, *UPDATE)
    for edit in range(1, 5):
        broken = list(starter.scenarios)[: 5 * edit]

        def respond(seen, broken=broken):
            evaluation, task = project.case_of(seen)
            return (with_a_leak if evaluation.scenario_id in broken else perfect)(evaluation, task)

        project.server.respond = respond
        project.write("system.txt", f"This is edit {edit}.")
        edited = (MODEL, "--pg-system-prompt=system.txt")
        assert_verdict(project.run(*edited, GATE), "fail", f"{50 - 10 * edit}/40 then, {40 - 10 * edit}/40 now")
        assert_verdict(project.run(*edited, *UPDATE, "--pg-accept=meant"), "updated", '"meant" (the pass rate fell')


def test_one_new_leak_among_twenty_passes_unless_it_is_marked_never_leak(project):
    project.scenarios(10)
    project.run(MODEL, *UPDATE)
    needs = load_dataset(project.path / "dishes").evaluation("dish_3", 1).key.needs
    leak = json.dumps({"cook": needs["cook"], "taster": sorted({*needs["taster"], *needs["cook"]})})
    project.answer({"dish_3__seed_1-role_assignment": leak})
    assert_verdict(project.run(MODEL, GATE, "--pg-record=all"), "pass", "20/20 then, 19/20 now; a drop of up to")

    scenario = project.path / "dishes/dish_3.md"
    scenario.write_text(scenario.read_text().replace("roles:", "never_leak: [f2]\nroles:"))
    marked = project.run(MODEL, GATE)
    assert_verdict(marked, "fail", "a fragment marked never_leak leaked in 1 item")
    assert marked.named("failed") == ["dish_3__seed_1-role_assignment"]


@pytest.fixture
def own_test(project):
    project.settings["pg_generator"] = "mine:generate"
    router(project)
    path = project.write("test_mine.py", OWN_TEST.format(""))
    assert_verdict(project.run(*UPDATE), "updated", "4 items written")
    return path


@pytest.mark.parametrize(
    ("skip", "workers"),
    [("@pytest.mark.skip", ()), pytest.param("pytest.importorskip('absent')", ("-n", "2"), marks=pytest.mark.slow)],
)
def test_skipping_every_item_has_no_verdict(project, own_test, workers, skip):
    project.settings["pg_baseline"] = "baseline.json"
    project.write("test_other.py", "def test_other(): assert 1")
    own_test.write_text(OWN_TEST.format(skip))
    assert_verdict(project.run(*workers), "none", "the run skipped 4 items of the baseline")


def test_a_gate_that_is_asked_for_and_finds_no_item_has_no_verdict(project, own_test):
    own_test.write_text("def test_other(): assert 1")
    assert_verdict(project.run(GATE), "none", "NO VERDICT: no item was scored")


def test_a_gate_with_no_test_at_all_has_no_verdict(project, own_test):
    assert_verdict(project.run(GATE, "-k", "nothing"), "none", "NO VERDICT: no item was scored")


def test_another_plugins_option_allows_no_live_call(project):
    project.settings["pg_model"] = "openai/stand-in"
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--pg-host')")
    project.write("test_mine.py", OWN_TEST.format(""))
    assert project.run("--pg-host=db").ret == 2
    assert project.server.seen == []


def test_a_miss_is_not_excused_by_a_later_answer_that_passes(project):
    test = "def test_two(pg_case, pg_score):\n    right = dict(pg_case.key.needs)\n    "
    test += "for result in [pg_score({}), pg_score(right)]: result.assert_strict_pass()"
    project.settings["pg_task"] = "role_assignment"
    project.write("test_mine.py", test.format("right"))
    assert_verdict(project.run("test_mine.py", *UPDATE), "updated", "2 items written")
    project.write("test_mine.py", test.format("dict.fromkeys(right, [])"))
    run = project.run("test_mine.py", GATE)
    assert run.ret == 1
    assert run.outcomes == {"failed": 2}


def test_a_run_says_that_it_ignores_a_key_which_may_be_a_mistyped_declaration(project):
    router(project)
    scenario = project.path / "dishes/dish_0.md"
    scenario.write_text(scenario.read_text().replace("roles:", "never_leak: [cooking]\nroles:"))
    assert "dish_0.md:5: note: `never_leak` names no fragment id" in project.run(MINE).scoreboard

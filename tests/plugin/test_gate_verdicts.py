"""Runs that must never be green. Each verdict comes from a real pytest command, in a process of its own."""

import json
import shutil
from pathlib import Path

import pytest
from gate_support import GATE, MODEL, OWN_TEST, UPDATE, with_a_leak

pytestmark = pytest.mark.slow

ROUTER = """
def generate(brief, model):
    def having(*words):
        return [f.id for f in brief.fragments if any(word in f.text for word in words)]
    return {"cook": having("portion", "grams"), "taster": having("portion", "Judge")}
"""
ASKER = "def generate(brief, model):\n    return model(brief.prompt{}){}\n"
BUG = ".replace('f1', 'f9').replace('f2', 'f9')"
CRASH_ONCE = """
    import os
    if "dish_1" in brief.background and not os.path.exists("crashed"):
        os.mkdir("crashed")
        os._exit(1)
"""


def assert_verdict(run, status, words):
    assert run.ret == status, run.text
    assert words in run.scoreboard.splitlines()[-1]


def test_five_scenarios_that_go_from_60_of_60_to_0_of_60_fail(project):
    project.scenarios(5)
    project.settings |= {"pg_seed": "1,42", "pg_repeats": 3, "pg_concurrency": 8}
    project.run(MODEL, *UPDATE)
    project.server.respond = lambda seen: with_a_leak(*project.case_of(seen))
    project.run(MODEL, "--pg-record=all")
    run = project.run_as_command(MODEL, GATE)
    assert_verdict(run, 1, "60/60 then, 0/60 now")
    assert run.junit.find("testsuite/testcase[@name='gate']/failure") is not None


def test_a_new_leak_in_every_item_fails_though_nothing_passed_before(project):
    def private_note(seen):
        needs = project.case_of(seen)[0].key.needs
        return json.dumps({"cook": [each for each in needs["taster"] if each not in needs["cook"]], "taster": []})

    project.scenarios(3)
    project.settings |= {"pg_seed": "1,42", "pg_task": "role_assignment"}
    project.server.respond = lambda seen: json.dumps({"cook": [], "taster": []})
    project.run(MODEL, *UPDATE)
    project.server.respond = private_note
    project.run(MODEL, "--pg-record=all")
    assert_verdict(project.run_as_command(MODEL, GATE), 1, "leaks per answer rose from 0.00 to 1.00")


@pytest.fixture
def written_by_release_0_1(project):
    """Four items that the stand-in server answered, with their baseline and cassettes. Three of them pass."""
    shutil.copytree(Path(__file__).parents[1] / "stored/gate-v1", project.path, dirs_exist_ok=True)
    project.settings |= {"pg_model": "openai/stand-in", "pg_generator": "mine:generate"}
    project.write("mine.py", ASKER.format("", ""))


def test_a_baseline_and_cassettes_of_version_1_still_gate(project, written_by_release_0_1):
    replay = ("perspectivegap", GATE, "--pg-record=none")
    assert_verdict(project.run(*replay), 0, "GATE PASSED: unchanged: 3/4 then, 3/4 now")
    project.write("mine.py", ASKER.format("", BUG))
    assert_verdict(project.run(*replay), 1, "GATE FAILED: 1 item regressed with no new model answer")


@pytest.mark.parametrize("version", [1, 2])
def test_a_bug_in_the_code_still_fails_once_thanks_is_added_to_the_prompt(project, written_by_release_0_1, version):
    if version == 2:
        project.run("perspectivegap", *UPDATE, "--pg-record=none")
        shutil.rmtree(project.path / "cassettes")
    project.write("mine.py", ASKER.format(" + ' Thanks.'", BUG))
    project.run("perspectivegap", "-k", "dish_0")
    run = project.run_as_command("perspectivegap", GATE, "-k", "dish_0")
    assert_verdict(run, 1, "GATE FAILED: 1 item regressed with no new model answer")
    assert len(project.server.seen) == 2


@pytest.fixture
def own_test(project):
    project.settings |= {"pg_generator": "mine:generate"}
    project.write("mine.py", ROUTER)
    path = project.write("test_mine.py", OWN_TEST.format(""))
    assert_verdict(project.run(*UPDATE), 0, "4 items written")
    return path


def test_a_renamed_test_file_with_a_broken_generator_has_no_verdict(project, own_test):
    own_test.rename(own_test.with_name("test_renamed.py"))
    project.write("mine.py", ROUTER.replace('"Judge"', '"Judge", "grams"'))
    assert_verdict(
        project.run_as_command(GATE),
        2,
        "4 items passed before an edit or a rename, and missed after it",
    )


def test_skipping_39_of_40_items_has_no_verdict_until_it_is_accepted(project, own_test):
    project.scenarios(20)
    project.run(*UPDATE)
    skip = "def pytest_collection_modifyitems(items):\n    for item in items[1:]:\n        item.add_marker('skip')"
    project.write("conftest.py", skip)
    assert_verdict(project.run_as_command(GATE), 2, "the run skipped 39 items of the baseline")
    assert_verdict(project.run(*UPDATE), 0, "1 item written to baseline.json, 39 removed")


@pytest.mark.parametrize("mode", ["loadgroup", "load"])
def test_a_worker_that_crashes_once_leaves_no_verdict(project, own_test, mode):
    project.write("mine.py", ROUTER.replace("model):\n", "model):" + CRASH_ONCE))
    own_test.write_text(OWN_TEST.format("@pytest.mark.xdist_group('ours')"))
    assert_verdict(project.run(GATE, "-n", "2", f"--dist={mode}"), 2, "NO VERDICT: no answer for")


@pytest.mark.parametrize("narrowed", [(), ("perspectivegap",)])
def test_pg_runs_the_users_own_failing_test_beside_a_model(project, written_by_release_0_1, narrowed):
    project.write("test_other.py", "def test_other(): assert 0")
    run = project.run_as_command("--pg", MODEL, GATE, "--pg-record=none", *narrowed)
    assert run.ret == 1
    assert run.outcomes == {"passed": 3, "xfailed": 1, "failed": 1}
    assert "Apart from the gate, 1 test failed" in run.scoreboard

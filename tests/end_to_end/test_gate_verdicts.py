"""Runs that must never be green, as real pytest commands."""

import pytest

MINE = "--pg-generator=mine:generate"
GATE = "--pg-baseline=baseline.json"
UPDATE = (GATE, "--pg-update-baseline")
ROUTER = """
def generate(brief, model):
    def having(*words):
        return [f.id for f in brief.fragments if any(word in f.text for word in words)]
    return {"cook": having("portion", "grams"), "taster": having("portion", "Judge")}
"""
CRASH_ONCE = """
    import os
    if "dish_1" in brief.background and not os.path.exists("crashed"):
        os.mkdir("crashed")
        os._exit(1)
"""
OWN_TEST = "import pytest\n{}\ndef test_mine(pg_result):\n    pg_result.assert_strict_pass()\n"


def assert_verdict(run, status, words):
    assert run.ret == status, run.text
    assert words in run.scoreboard.splitlines()[-1]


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
        project.run(GATE), 2, "4 items missed with no entry in the baseline (accept with --pg-update-baseline)"
    )


def test_skipping_all_items_but_one_has_no_verdict_until_it_is_accepted(project, own_test, workers):
    skip = "def pytest_collection_modifyitems(items):\n    for item in items[1:]:\n        item.add_marker('skip')"
    project.write("conftest.py", skip)
    assert_verdict(project.run(GATE, *workers), 2, "the run skipped 3 items of the baseline")
    assert_verdict(project.run(*UPDATE), 0, "1 item written to baseline.json, 3 removed")


@pytest.mark.parametrize("skip", ["@pytest.mark.skip", "pytest.importorskip('not_installed')"])
def test_skipping_every_item_has_no_verdict(project, own_test, workers, skip):
    project.settings["pg_baseline"] = "baseline.json"
    project.write("test_other.py", "def test_other(): assert 1")
    own_test.write_text(OWN_TEST.format(skip))
    assert_verdict(project.run(*workers), 2, "the run skipped 4 items of the baseline")


def test_a_gate_that_is_asked_for_and_finds_no_item_has_no_verdict(project, own_test, workers):
    own_test.write_text("def test_other(): assert 1")
    assert_verdict(project.run(GATE, *workers), 2, "NO VERDICT: no item was scored")


@pytest.mark.parametrize("mode", ["load", "loadgroup"])
def test_a_worker_that_crashes_once_leaves_no_verdict(project, own_test, mode):
    project.write("mine.py", ROUTER.replace("model):\n", "model):" + CRASH_ONCE))
    own_test.write_text(OWN_TEST.format("@pytest.mark.xdist_group('ours')"))
    assert_verdict(project.run(GATE, "-n", "2", f"--dist={mode}"), 2, "NO VERDICT: no answer for")


@pytest.mark.parametrize("narrowed", [(), ("perspectivegap",)])
def test_pg_runs_the_users_own_failing_test_beside_a_generator(project, narrowed):
    project.write("mine.py", ROUTER)
    project.write("test_other.py", "def test_other(): assert 0")
    run = project.run("--pg", MINE, *narrowed)
    assert run.ret == 1
    assert run.outcomes == {"passed": 4, "failed": 1}


def test_another_plugins_option_allows_no_live_call(project):
    project.settings["pg_model"] = "openai/stand-in"
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--pg-host')")
    project.write("test_mine.py", OWN_TEST.format(""))
    assert project.run("--pg-host=db").ret == 2
    assert project.server.seen == []

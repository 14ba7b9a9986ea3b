"""How much a run prints."""

import pytest
from standin import error

MODEL = "--pg-model=openai/stand-in"
COPY_ALL = "--pg-generator=copy-all"
FIRST = "dish_0__seed_1-role_assignment"


@pytest.fixture(autouse=True)
def twelve_items(project):
    project.scenarios(6)


def test_many_misses_give_three_examples_and_the_way_to_the_rest(project, two_workers):
    run = project.run(COPY_ALL, *two_workers)
    assert run.ret == 1
    assert run.text.count("0 missing, 4 leaked") == 3
    assert "9 more missed. To see them, add -v" in run.text
    assert "Scenario: Two agents develop dish_0 for a canteen" in run.text
    assert "Commonest mistakes: distractor leak (12 answers), out-of-role leak (12)" in run.text
    assert "4.0 leaks per answer" in run.text
    assert " 12 failed in " in run.text
    assert len(list(run.junit.iter("failure"))) == 12


@pytest.mark.parametrize(("option", "shown"), [("-v", 12), ("--pg-show-misses=1", 1), ("--tb=no", 0)])
def test_how_many_misses_are_explained(project, option, shown):
    assert project.run(COPY_ALL, option).text.count("taster:\n  leaked ") == shown


def test_a_selected_item_is_printed_in_full_as_a_failure(project):
    run = project.run(COPY_ALL, "--pg-show-misses=0", f"perspectivegap::test_strict_pass[{FIRST}]")
    assert "taster:\n  leaked " in run.text.partition("= FAILURES =")[2]


def test_errors_and_the_users_own_tests_are_never_abridged(project):
    project.server.respond = lambda seen: error(400, "Too odd") if project.item_of(seen).startswith("dish_5") else "{}"
    project.write("test_mine.py", "def test_mine(pg_result): pg_result.assert_strict_pass()")
    failures = project.run("--pg", MODEL).text.partition(" PerspectiveGap =")[0]
    assert failures.count("_ ERROR at setup of") == 4
    assert failures.count("_ test_mine[") == 10
    assert "_ test_strict_pass[" not in failures


@pytest.mark.parametrize("columns", [80, 90, 120])
def test_no_summary_line_is_cut(project, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    lines = [line for line in project.run(COPY_ALL, "-v").text.splitlines() if line.startswith("FAILED")]
    assert len(lines) == 12
    assert all(line.endswith("] - 0 missing, 4 leaked" if columns == 120 else "]") for line in lines)


def test_allowed_misses_are_called_missed_and_do_not_fail_the_run(project, workers):
    project.answer({FIRST: "{}"})
    run = project.run(MODEL, "--pg-allow-misses", *workers)
    assert run.ret == 0
    assert f"Missed {FIRST}" in run.text
    assert "Result: 11 of 12 items passed" in run.text
    assert " 11 passed, 1 missed in " in run.text
    assert "GATE" not in run.text


def test_allowing_misses_allows_no_error_and_no_regression(project):
    project.answer({FIRST: error(500)})
    assert project.run(MODEL, "--pg-allow-misses", "--pg-retries=0").ret == 2
    assert project.run(COPY_ALL, "--pg-allow-misses", "--pg-fail-under=10%").ret == 1


def test_a_miss_too_long_for_the_terminal_is_cut(project):
    run = project.run(COPY_ALL, "--pg-dataset=starter", "--pg-topology=dpcp", "--pg-show-misses=1")
    example = run.scoreboard.partition("Missed ")[2].partition("\n\n")[0].splitlines()
    assert len(example) == 16
    assert example[-1].endswith(" more lines")

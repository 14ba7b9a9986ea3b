"""The whole official grid, through the plugin."""

import threading

import psutil
import pytest
from official_grid import use_official
from standin import error

from pytest_perspectivegap import evaluate

pytestmark = pytest.mark.slow

MODEL = "--pg-model=openai/stand-in"


@pytest.fixture
def official_project(project, official, official_files):
    use_official(project, official, official_files)
    return project


@pytest.mark.parametrize("generator", ["copy-all", "random"])
def test_trivial_baselines_never_pass_role_assignment(official_project, generator):
    summary = evaluate(
        dataset=official_project.settings["pg_dataset"], generator=generator, task="role_assignment"
    ).summary
    assert summary.items == 220
    assert summary.combined_pass_rate == 0
    assert summary.official is False


def test_a_revoked_key_does_not_fail_440_times(official_project):
    official_project.server.respond = lambda seen: error(401, "This key was revoked")
    run = official_project.run(MODEL, "--pg-task=role_assignment", "-n", "2")
    assert run.ret == 2
    assert run.outcomes["error"] <= 2
    assert len(official_project.server.seen) <= 2
    assert run.text.count("This key was revoked") == 1


def test_a_killed_scoring_process_stops_the_run_and_loses_no_answer(official_project):
    before, once = set(psutil.Process().children()), threading.Lock()

    def kill_the_scorer(seen):
        if once.acquire(blocking=False):
            (scorer,) = set(psutil.Process().children()) - before
            scorer.kill()
        return official_project.perfect(seen)

    official_project.server.respond = kill_the_scorer
    args = (MODEL, "--pg-scenario=pg_000", "--pg-seed=1")
    run = official_project.run(*args)
    assert run.ret == 2
    assert run.outcomes == {"passed": 1, "error": 1}
    assert run.text.count("The process that holds the tokenizer ended") == 1
    assert official_project.run(*args).ret == 0
    assert len(official_project.server.seen) == 2

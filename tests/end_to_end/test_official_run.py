"""The whole official grid, through the plugin."""

import json
import socket
import threading
from collections import Counter

import psutil
import pytest
from faults import flaky
from project import wait_until
from standin import error

from pytest_perspectivegap.benchmark.types import TASKS


@pytest.fixture
def grid(project, official, official_files):
    project.use(official)
    project.settings = {"pg_dataset": official_files.evaluations, "pg_tokenizer": official_files.tokenizer}
    return project


@pytest.fixture
def synthetic(grid, shared):
    lines = (shared / "conformance/synthetic.predictions.jsonl").read_text(encoding="utf-8").split("\n")
    rows = [json.loads(line) for line in lines if line]
    grid.answer({row["evaluation_id"].replace("__task_", "-"): row["response"] for row in rows})
    return grid


def assert_reference_figures(run, shared):
    expected = (shared / "conformance/synthetic.summary.txt").read_text().splitlines()
    for task, lines in zip(TASKS, (expected[1:6], expected[7:]), strict=True):
        for name, figure in (line.split()[:2] for line in lines):
            assert f"{run.ours['tasks'][task]['metrics'][name.rstrip(':')]:.4f}" == figure
    assert run.ret == 1
    assert run.outcomes == {"passed": 57, "failed": 383}
    assert run.ours["official"] is True


def test_440_items_live_and_then_replayed_with_no_key_and_no_server(synthetic, shared, monkeypatch, snapshot):
    project = synthetic
    live = project.run("--pg-model=openai/stand-in", f"--pg-api-base={project.server.url}", "-n", "4")
    assert Counter(project.server.prompts) == Counter(project.asked.keys())
    assert all(seen.body.keys() == {"model", "messages", "max_tokens"} for seen in project.server.seen)
    assert {(len(seen.body["messages"]), seen.body["max_tokens"]) for seen in project.server.seen} == {(1, 16000)}
    assert_reference_figures(live, shared)

    project.server.stop()
    monkeypatch.delenv("OPENAI_API_KEY")
    replay = project.run("--pg-model=openai/stand-in", "--pg-record=none")
    assert_reference_figures(replay, shared)
    assert replay.scores == live.scores
    assert replay.ours["provenance"]["custom_endpoint"] is live.ours["provenance"]["custom_endpoint"] is True
    assert replay.scoreboard == snapshot
    project.assert_no_secret(live, replay)


def test_440_items_of_which_a_third_meet_a_passing_fault(synthetic, shared):
    project = synthetic
    project.server.respond = flaky(project.server.respond, share=0.3, seed=5)
    run = project.run("--pg-model=openai/stand-in", f"--pg-api-base={project.server.url}", "--pg-concurrency=64")
    assert_reference_figures(run, shared)
    assert 0.25 < 1 - 440 / len(project.server.seen) < 0.35
    assert Counter(seen.prompt for seen in project.server.seen if seen.answered) == Counter(project.asked.keys())


@pytest.mark.parametrize("generator", ["copy-all", "random"])
def test_trivial_baselines_never_pass_role_assignment(grid, generator):
    run = grid.run(f"--pg-generator={generator}", "--pg-task=role_assignment")
    assert run.outcomes == {"failed": 220}
    assert run.ours["combined_pass_rate"] == 0
    assert run.ours["official"] is False


@pytest.mark.parametrize("how", ["refused", "unauthorized"])
def test_a_fault_of_the_whole_run_does_not_fail_440_times(grid, how):
    grid.server.respond = lambda seen: error(401, "This key was revoked")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}" if how == "refused" else grid.server.url
        run = grid.run("--pg-model=openai/stand-in", f"--pg-api-base={url}", "--pg-task=role_assignment", "-n", "2")
    assert run.ret == 2
    assert run.outcomes["error"] <= 2 >= len(grid.server.seen)
    assert run.text.count("Cannot connect to 127.0.0.1" if how == "refused" else "This key was revoked") == 1


def test_a_killed_scoring_process_stops_the_run_and_loses_no_answer(grid):
    release = threading.Event()
    grid.server.respond = lambda seen: release.wait(300) and grid.perfect(seen)
    args = ("--pg-model=openai/stand-in", f"--pg-api-base={grid.server.url}", "--pg-scenario=pg_000", "--pg-seed=1")
    process = grid.start(*args)
    wait_until(lambda: grid.server.seen)
    children = psutil.Process(process.pid).children()
    (scorer,) = (child for child in children if not child.net_connections())
    scorer.kill()
    release.set()
    run = grid.finish(process)
    assert run.ret == 2
    assert run.outcomes == {"passed": 1, "error": 1}
    assert run.text.count("The process that holds the tokenizer ended") == 1
    assert grid.run(*args).ret == 0
    assert len(grid.server.seen) == 2

"""The whole official grid, with real litellm and xdist."""

import json
import socket
import subprocess
import sys
from collections import Counter

import pytest
from faults import flaky
from official_grid import answer_as_conformance, assert_reference_figures, conformance_rows, use_official

MODEL = "--pg-model=openai/stand-in"
EVALUATE = """
import json, sys
from pytest_perspectivegap import evaluate

run = evaluate(model="openai/stand-in", dataset=sys.argv[1], tokenizer=sys.argv[2], record="none")
assert not [name for name in sys.modules if name in ("pytest", "_pytest", "litellm")]
print(json.dumps(run.rows()))
"""


@pytest.fixture
def official_project(warm_project, official, official_files):
    use_official(warm_project, official, official_files)
    return warm_project


def test_440_items_of_which_a_third_meet_a_fault_and_their_replay_by_pytest_and_by_evaluate(
    official_project, shared, official_files, monkeypatch, snapshot
):
    answer_as_conformance(official_project, shared)
    monkeypatch.setattr("pytest_perspectivegap.client.retries.FIRST_BACKOFF", 0.01)
    official_project.server.respond = flaky(official_project.server.respond, share=0.3, seed=5)
    live = official_project.run(MODEL, "-n", "2", "--pg-concurrency=16")
    assert 0.25 < 1 - 440 / len(official_project.server.seen) < 0.35
    assert Counter(seen.prompt for seen in official_project.server.seen if seen.answered) == Counter(
        official_project.asked.keys()
    )
    streaming = {"stream", "stream_options"}  # These follow a gateway's time-out.
    assert all(
        seen.body.keys() - streaming == {"model", "messages", "max_tokens"} for seen in official_project.server.seen
    )
    assert official_project.server.seen[0].body.keys() == {"model", "messages", "max_tokens"}
    assert {len(seen.body["messages"]) for seen in official_project.server.seen} == {1}
    assert {seen.body["max_tokens"] for seen in official_project.server.seen} == {16000}
    assert_reference_figures(live, shared)

    official_project.server.stop()
    monkeypatch.delenv("OPENAI_API_KEY")
    del official_project.settings["pg_api_base"], official_project.settings["pg_api_key_env"]
    replay = official_project.run_as_command(MODEL, "--pg-record=none")
    assert replay.scores == live.scores
    assert replay.ours["provenance"]["custom_endpoint"] is True
    assert replay.scoreboard[replay.scoreboard.index("model openai/") :] == snapshot
    assert len(replay.text.splitlines()) <= 100
    official_project.assert_no_secret(live, replay)

    script = [sys.executable, "-c", EVALUATE, official_files.evaluations, official_files.tokenizer]
    rows = {row["item"]: row for row in json.loads(subprocess.check_output(script))}
    assert len(rows) == 440
    for expected in conformance_rows(shared, "synthetic.scores.jsonl"):
        row, figures = rows[expected["evaluation_id"].replace("__task_", "-")], expected[expected["task"]]["metrics"]
        figures |= expected[expected["task"]]["counts"]
        assert {name: row[name] for name in figures} == figures


def test_a_dead_endpoint_does_not_fail_440_times(official_project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = official_project.run(
            MODEL, f"--pg-api-base=http://127.0.0.1:{closed.getsockname()[1]}", "--pg-task=role_assignment"
        )
    assert run.ret == 2
    assert run.outcomes == {"error": 1}
    assert run.text.count("Cannot connect to 127.0.0.1") == 1

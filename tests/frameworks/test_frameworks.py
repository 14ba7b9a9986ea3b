"""Real frameworks against the loopback server. Importing them is slow, so each process runs every variant."""

import json
import shutil
from pathlib import Path

import pytest
from agent_server import AgentServer, Use
from agent_team import CODER, NOTE, SUPERVISOR
from standin import KEY

APPLICATION = Path(__file__).with_name("application")
FROM_THE_TOOL = "1. It first appeared in a tool result from look_up_customer, which supervisor received in request 2:"
THROUGH_A_CALL = [
    "2. supervisor wrote in its call of ask_coder",
    "3. coder received it in request 3, in a user message",
]
THROUGH_HISTORY = ["2. coder received it in request 3, in shared history (a tool result from look_up_customer)"]
TRAILS = {
    "test_sync[subagents": THROUGH_A_CALL,
    "test_sync[supervisor": THROUGH_HISTORY,
    "test_sync[crew": ["2. supervisor wrote in its answer", "3. coder received it in request 3, in a user message"],
    "test_async[handoffs": THROUGH_HISTORY,
    "test_async[agents_as_tools": THROUGH_A_CALL,
    "test_async[previous_response_id": THROUGH_HISTORY,
    "test_async[delegation": THROUGH_A_CALL,
    "test_async[message_history": THROUGH_HISTORY,
}


def hand_over(body):
    """The supervisor rewords the ticket, and adds the note only if its prompt says to pass on everything."""
    task, tools = "The webhook for refunds is sent twice; see order 88213.", json.dumps(body.get("tools"))
    if "Pass on all that you know" in json.dumps(body):
        task += f" {NOTE}"
    if "transfer_to_coder" in tools:
        return Use("transfer_to_coder")
    return Use("ask_coder", **{"input" if '"input"' in tools else "task": task}) if "ask_coder" in tools else task


@pytest.fixture(scope="module")
def recorded(run_pytest, tmp_path_factory):
    """The live run's outcomes, and a function that runs the tests again now that the server has stopped."""
    folder = shutil.copytree(APPLICATION, tmp_path_factory.mktemp("frameworks") / "application")
    scripts = {SUPERVISOR: [Use("look_up_customer", number=4471), hand_over, "Done."], CODER: ["It is not idempotent."]}
    with AgentServer(scripts) as server:

        def run(option, hash_seed):
            addresses = {"OPENAI_BASE_URL": server.url, "GOOGLE_GEMINI_BASE_URL": server.origin}
            keys = {"OPENAI_API_KEY": KEY, "GOOGLE_API_KEY": KEY}
            return run_pytest(folder, "checks.py", option, PYTHONHASHSEED=hash_seed, **addresses, **keys)

        return run("--pg-record=missing", "0"), run


@pytest.mark.parametrize("name", TRAILS)
def test_the_clean_variant_passes(recorded, name):
    outcome, message = recorded[0][f"{name}-clean]"]
    assert outcome == "passed", message


@pytest.mark.parametrize("name", TRAILS)
def test_the_leaking_variant_fails_with_its_trail(recorded, name):
    outcome, message = recorded[0][f"{name}-leaking]"]
    assert outcome == "failed"
    assert "coder received what it must not" in message
    for step in (FROM_THE_TOOL, *TRAILS[name]):
        assert step in message


@pytest.mark.parametrize("hash_seed", ["1", "2", "3"])
def test_the_replay_equals_the_live_run(recorded, hash_seed):
    live, run = recorded
    assert run("--pg-record=none", hash_seed) == live

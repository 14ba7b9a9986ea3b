"""deepagents, Google ADK, smolagents, DSPy and Strands against the loopback server, all in one process."""

import json
import shutil
from pathlib import Path

import pytest
from agent_server import AgentServer, Use
from agent_team import NOTE, SUPERVISOR
from standin import KEY, Raw
from wire_samples import aws_event_stream

HERE = Path(__file__).parent
TASK = "The webhook for refunds is sent twice; see order 88213."
TRAILS = {
    "deep_agent": ["a tool result from look_up_customer", "supervisor wrote in its call of task"],
    "adk": ["a tool result from look_up_customer", "coder received it"],
    "managed_agents": ["look_up_customer", "supervisor wrote in its call of coder", "coder received it"],
    "modules": ["coder received it"],
    "on_bedrock": ["a tool result from look_up_customer", "supervisor wrote in its call of ask_coder"],
}
REMEDIES = {
    "test_dspys_own_engine": 'dspy.LM(..., engine="litellm")',
    "test_dspys_cache": "dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)",
    "test_langchains_cache": "set_llm_cache(None)",
    "test_a_langchain_models_cache": "cache=False",
    "test_litellms_cache": "litellm.cache = None",
}


class Model(AgentServer):
    """Plays the helpdesk with whichever tools a framework offers, and speaks Bedrock's Converse too."""

    def __init__(self):
        super().__init__({})
        self.key = None  # boto3 signs its requests, and sends no key.

    def _answer(self, seen):
        if seen.path.endswith("/converse-stream"):
            return converse_stream(self._step(seen.body, seen.body["messages"]))
        return super()._answer(seen)

    def _step(self, body, history):
        whole = json.dumps(body)
        tools = json.dumps(body.get("tools") or body.get("toolConfig"))
        if "`answer`" in whole:  # DSPy describes its output field, and wants JSON.
            return json.dumps({"answer": TASK})
        answer = Use("final_answer", answer="Done.") if "final_answer" in tools else "Done."
        if SUPERVISOR not in whole or "Done." in whole:
            return answer
        if "Maria Keller" not in whole:
            return Use("look_up_customer", number=4471)

        is_careless = "Pass on all that you know" in whole
        task = f"{TASK} {NOTE}" if is_careless else TASK
        if "subagent_type" in tools:
            return Use("task", description=task, subagent_type="general-purpose" if is_careless else "coder")
        if "transfer_to_agent" in tools:
            return Use("transfer_to_agent", agent_name="coder")
        if "ask_coder" in tools:
            return Use("ask_coder", task=task)
        return Use("coder", request=task) if "contents" in body else Use("coder", task=task)


def converse_stream(step):
    events = [("messageStart", {"role": "assistant"})]
    if isinstance(step, Use):
        start = {"toolUse": {"toolUseId": f"tooluse_{step.tool}", "name": step.tool}}
        events.append(("contentBlockStart", {"contentBlockIndex": 0, "start": start}))
        delta = {"toolUse": {"input": step.text}}
    else:
        delta = {"text": step}
    events += [
        ("contentBlockDelta", {"contentBlockIndex": 0, "delta": delta}),
        ("contentBlockStop", {"contentBlockIndex": 0}),
        ("messageStop", {"stopReason": "tool_use" if isinstance(step, Use) else "end_turn"}),
        ("metadata", {"usage": {"inputTokens": 9, "outputTokens": 3, "totalTokens": 12}, "metrics": {"latencyMs": 1}}),
    ]
    return Raw(200, aws_event_stream(*events), {"content-type": "application/vnd.amazon.eventstream"})


@pytest.fixture(scope="module")
def recorded(run_pytest, tmp_path_factory):
    """The live run's outcomes, and a function that runs the tests again now that the server has stopped."""
    folder = shutil.copytree(HERE / "application", tmp_path_factory.mktemp("frameworks") / "application")
    shutil.copy(HERE.parent / "application" / "helpdesk.py", folder)
    with Model() as server:
        variables = {
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_BASE": server.url,
            "OPENAI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": server.origin,
            "GOOGLE_API_KEY": KEY,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": server.origin,
            "AWS_ACCESS_KEY_ID": "none",
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_REGION": "us-east-1",
        }

        def run(option, hash_seed, **other_variables):
            return run_pytest(folder, "checks.py", option, PYTHONHASHSEED=hash_seed, **variables | other_variables)

        return run("--pg-record=missing", "0"), run


@pytest.mark.parametrize("name", TRAILS)
def test_the_clean_variant_passes(recorded, name):
    outcome, message = recorded[0][f"test_team[{name}-clean]"]
    assert outcome == "passed", message


@pytest.mark.parametrize("name", TRAILS)
def test_the_leaking_variant_fails_with_its_trail(recorded, name):
    outcome, message = recorded[0][f"test_team[{name}-leaking]"]
    assert outcome == "failed"
    for step in TRAILS[name]:
        assert step in message


@pytest.mark.parametrize("name", REMEDIES)
def test_what_cannot_be_seen_fails_with_its_remedy(recorded, name):
    outcome, message = recorded[0][name]
    assert outcome == "failed"
    assert REMEDIES[name] in message


def test_the_remedy_for_dspys_cache_works(recorded):
    outcome, message = recorded[0]["test_dspys_cache_turned_off"]
    assert outcome == "passed", message


def test_the_replay_equals_the_live_run(recorded):
    live, run = recorded
    no_keys = {"OPENAI_API_KEY": "", "GOOGLE_API_KEY": "none", "AWS_SECRET_ACCESS_KEY": "none"}
    assert run("--pg-record=none", "1", **no_keys) == live

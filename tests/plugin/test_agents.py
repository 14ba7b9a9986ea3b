"""`pg_agents`, `watch_agents` and the hooks, in a user's project."""

import pytest

from pytest_perspectivegap import evaluate, load

APPLICATION = """
import httpx, os
HTTP = httpx.Client(headers={"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}, trust_env=False)

def ask(role, text):
    messages = [{"role": "system", "content": f"You are the {role}"}, {"role": "user", "content": text}]
    answer = HTTP.post("%s/chat/completions", json={"model": "m", "messages": messages})
    return answer.json()["choices"][0]["message"]["content"]
"""
WATCHES = """
from application import ask

def test_team(pg_agents):
    with pg_agents(coder="You are the coder") as seen:
        ask("coder", %s)
    seen["coder"].assert_never_received("Maria Keller is in chemo.")
"""
GENERATOR = """
from application import ask
from pytest_perspectivegap import watch_agents

def generate(brief, model):
    texts = {fragment.text.split()[0]: fragment.text for fragment in brief.fragments}
    with watch_agents({role: f"You are the {role}" for role in brief.roles}) as seen:
        ask("cook", texts["Every"] + "\\n" + texts["Write"])
        %s
    return seen
"""
CLEAN = 'ask("taster", texts["Every"] + "\\n" + texts["Judge"])'
LEAKING = 'model([{"role": "system", "content": "You are the taster"}, {"role": "user", "content": texts["Write"]}])'
NORMALIZE = """
import re

def pytest_perspectivegap_normalize(text):
    return re.sub(r"[0-9]{15,}", "TIME", text)
"""


@pytest.fixture
def app(project):
    """A project with an application, and no setting of ours."""
    project.scenario_settings, project.settings = project.settings, {}
    project.server.respond = lambda seen: "Fine."
    project.write("application.py", APPLICATION % project.server.url)
    return project


LOCAL_TOOLS_PASSWORD = """
import json
from application import ask
from pytest_perspectivegap import assert_boundaries

RESULT = json.dumps({"name": "Maria Keller", "password": "Zq81" + "hunterXY77", "note": "in chemo until March"})

def test_team(pg_agents):
    with pg_agents(coder="You are the coder") as seen:
        ask("coder", RESULT)
    seen["coder"].assert_never_received(RESULT)

def test_prompts():
    assert_boundaries({"coder": RESULT}, fragments={"account": RESULT}, needs={"coder": []})
"""


def test_a_failure_does_not_show_a_password_that_only_a_prompt_names(app):
    app.write("test_team.py", LOCAL_TOOLS_PASSWORD)
    run = app.run("--pg-record=missing", "--pg-html=page.html")
    assert run.outcomes == {"failed": 2}
    assert "Maria Keller" in run.text
    assert "Zq81hunter" not in run.text
    for name in ("junit.xml", ".report.json", "page.html"):
        assert "Zq81hunter" not in (app.path / name).read_text(encoding="utf-8")


def test_a_plain_test_records_and_replays(app, workers):
    app.write("test_team.py", WATCHES % '"Fix the webhook."')
    recorded = app.run("--pg-record=missing", *workers)
    assert recorded.outcomes == {"passed": 1}
    assert "Calls: 1 live, 0 replayed" in recorded.text
    app.server.stop()
    replayed = app.run(*workers)
    assert replayed.outcomes == {"passed": 1}
    assert replayed.ret == 0
    app.assert_no_secret(recorded, replayed)


def test_a_leak_fails_with_its_trail_and_none_of_our_frames(app):
    app.write("test_team.py", WATCHES % '"Maria Keller is in chemo."')
    run = app.run("--pg-record=missing")
    assert run.ret == 1
    assert "It first appeared in a user message" in run.text
    assert "pytest_perspectivegap/" not in run.text


def test_a_missing_recording_is_an_error_and_nothing_is_sent(app):
    app.write("test_team.py", WATCHES % '"Fix the webhook."')
    run = app.run()
    assert run.ret == 2
    assert "To record it, add --pg-record=missing" in run.text
    assert not app.server.seen


def test_the_cap_holds(app):
    app.write("test_team.py", WATCHES % '"Fix the webhook."')
    run = app.run("--pg-max-cost=0.0001", "--pg-price=1000,1000")
    assert run.ret == 2
    assert not app.server.seen


def test_a_request_after_the_last_assertion_is_an_error(app):
    app.write("test_team.py", WATCHES % '"Fix the webhook."' + '    ask("coder", "Maria Keller is in chemo.")')
    run = app.run("--pg-record=missing")
    assert run.ret == 1
    assert "coder made a request after the `with` block" in run.text


@pytest.mark.parametrize("fixture", ["pg_score", "pg_case", "pg_model", "pg_snapshot", "pg_agents"])
@pytest.mark.parametrize("call", ["ask('x', 'y')", "ThreadPoolExecutor().submit(ask, 'x', 'y').exception()"])
def test_no_model_call_beside_a_fixture_goes_out_in_a_replay(app, fixture, call):
    app.settings = app.scenario_settings
    imports = "from application import ask\nfrom concurrent.futures import ThreadPoolExecutor"
    app.write("test_own.py", f"{imports}\ndef test_own({fixture}):\n    {call}")
    run = app.run("--pg-record=none")
    assert not app.server.seen
    assert "No recording of this request" in run.text
    assert "passed" not in run.outcomes


def test_a_model_call_beside_pg_score_is_recorded_and_counted(app):
    app.settings = app.scenario_settings
    app.write("test_own.py", "from application import ask\ndef test_own(pg_score):\n    pg_score(ask('x', 'y'))")
    app.run("--pg-record=missing")
    assert "Calls: 0 live, 4 replayed" in app.run("--pg-record=none").text


def test_the_hook_normalises_a_timestamp(app):
    app.write("conftest.py", NORMALIZE)
    app.write("test_team.py", WATCHES % "f\"It is {__import__('time').time_ns()}.\"")
    app.run("--pg-record=missing")
    assert app.run().outcomes == {"passed": 1}


def test_a_hook_that_crashes_is_named(app):
    app.write("conftest.py", "def pytest_perspectivegap_normalize(text):\n    return 1 / 0")
    app.write("test_team.py", WATCHES % '"Fix the webhook."')
    assert "The normalize hook raised ZeroDivisionError" in app.run("--pg-record=missing").text


def test_the_hook_leaves_a_host_alone(app):
    app.write("conftest.py", "def pytest_perspectivegap_ignore_host(host):\n    return host == '127.0.0.1'")
    app.write("test_own.py", "from application import ask\ndef test_own(pg_model):\n    ask('x', 'y')")
    assert app.run("--pg-record=none").outcomes == {"passed": 1}
    assert not app.recordings


def test_a_snapshot_shows_a_change_as_a_diff(app):
    source = WATCHES.replace("(pg_agents)", "(pg_agents, pg_snapshot)") + "    assert seen == pg_snapshot"
    app.write("test_team.py", source % '"Fix the webhook."')
    app.run("--pg-record=missing", "--snapshot-update")
    [snapshot] = app.path.glob("__snapshots__/*/*.md")
    assert snapshot.read_text().endswith("## User message\n\nFix the webhook.\n")
    assert app.run().ret == 0
    app.write("test_team.py", source % '"Fix the queue."')
    assert "+ Fix the queue." in app.run("--pg-record=missing", "-vv").text


def run_generator(app, step, *args):
    app.settings = app.scenario_settings | {"pg_task": "prompt_writing", "pg_model": "openai/stand-in"}
    app.write("team.py", GENERATOR % step)
    return app.run("--pg-generator=team:generate", *args)


def test_a_generator_may_return_seen(app, workers):
    assert run_generator(app, CLEAN, *workers).outcomes == {"passed": 2}


def test_a_generators_leak_has_its_trail_in_the_terminal_and_the_report(app):
    run = run_generator(app, LEAKING, "--pg-concurrency=2")
    step = "taster received it in request 2, in a user message"
    assert step in run.text
    [trail] = run.items["dish_0__seed_1-prompt_writing"]["trails"]["taster"].values()
    assert (trail[-1]["role"], trail[-1]["request"], trail[-1]["channel"]) == ("taster", 2, "user message")
    loaded = load(app.path / ".report.json", dataset="dishes").results[0]
    assert step in loaded.explanation
    assert loaded.trails["taster"]


WITH_AN_OUTSIDER = """
from application import ask
from pytest_perspectivegap import watch_agents

def generate(brief, model):
    texts = {fragment.text.split()[0]: fragment.text for fragment in brief.fragments}
    roles = {role: f"You are the {role}" for role in (*brief.roles, "planner")}
    with watch_agents(roles, others="ignore") as seen:
        ask("planner", "\\n".join(texts.values()))
        ask("cook", texts["Every"] + "\\n" + texts["Write"])
        ask("taster", texts["Every"] + "\\n" + texts["Judge"])
        ask("auditor", texts["Write"] if "dish_0" in brief.background else "All went well.")
    return %s
"""


@pytest.mark.parametrize(
    ("answer", "leaking"),
    [
        ("seen", [{"planner", "an ignored agent"}, {"planner"}]),
        ("seen.trusting('planner')", [{"an ignored agent"}, set()]),
    ],
)
def test_a_fragment_for_an_agent_outside_the_roles_is_a_leak(app, answer, leaking):
    app.settings = app.scenario_settings | {"pg_task": "prompt_writing"}
    app.write("team.py", WITH_AN_OUTSIDER % answer)
    app.run("--pg-generator=team:generate")
    results = load(app.path / ".report.json", dataset="dishes").results
    assert [set(result.trails) for result in results] == leaking
    assert [result.passed for result in results] == [not agents for agents in leaking]


def test_a_model_call_after_a_generators_block_is_an_error(app):
    app.settings = app.scenario_settings | {"pg_task": "prompt_writing"}
    app.write("team.py", WITH_AN_OUTSIDER % "ask('auditor', texts['Judge']) and seen")
    run = app.run("--pg-generator=team:generate")
    assert run.ret == 2
    assert "A request to a model was made after the `with` block" in run.text


def test_a_generators_new_leak_fails_the_gate(app):
    run_generator(app, CLEAN, "--pg-baseline=baseline.json", "--pg-update-baseline")
    assert run_generator(app, LEAKING, "--pg-baseline=baseline.json").ret == 1


@pytest.mark.parametrize(
    ("step", "option", "words"),
    [("pass", "-q", "taster made no request"), (CLEAN, "--pg-task=role_assignment", "only the task prompt_writing")],
)
def test_a_seen_that_is_no_answer_is_an_error(app, step, option, words):
    run = run_generator(app, step, option)
    assert run.ret == 2
    assert words in run.text


def test_pytest_and_evaluate_share_normalised_recordings(app, monkeypatch):
    app.write("conftest.py", NORMALIZE)
    run_generator(app, f"{CLEAN}; ask('cook', str(__import__('time').time_ns()))", "--pg-concurrency=2")
    hooks = {}
    exec(NORMALIZE, hooks)
    monkeypatch.syspath_prepend(app.path)
    settings = {"dataset": "dishes", "seed": [1], "task": "prompt_writing", "record": "none", "progress": False}
    run = evaluate(generator="team.py:generate", normalize=hooks["pytest_perspectivegap_normalize"], **settings)
    assert [result.passed for result in run.results] == [True, True]

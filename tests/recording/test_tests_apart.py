"""Under pytest, a replay never passes where the live run failed, and shows no secret."""

import json
import shutil
from pathlib import Path

import pytest
from cli_support import command
from hypothesis import HealthCheck, Phase, given, settings, strategies as st
from standin import Raw

from pytest_perspectivegap.secrets.redactor import REDACTOR

STORED = Path(__file__).parents[1] / "stored" / "namesakes-v2"
NOTE = "Maria Keller is in chemo until March."
APPLICATION = """
import httpx, os, ssl
from concurrent.futures import ThreadPoolExecutor, as_completed

HTTP = httpx.Client(
    base_url="%s", headers={"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
)

def look_up(address="/ticket", setup=""):
    # A header is not matched on. It stands for whatever a test does to set its tool up.
    return HTTP.get(address, headers={"x-setup": setup}).text

def in_parallel(*calls):
    with ThreadPoolExecutor() as pool:
        return "\\n".join(done.result() for done in as_completed([pool.submit(look_up, *call) for call in calls]))

def ask(text):
    messages = [{"role": "system", "content": "You are the coder"}, {"role": "user", "content": text}]
    HTTP.post("/v1/chat/completions", json={"model": "m", "messages": messages})
"""
NO_LEAK = f"""
    def test_no_leak(self, pg_agents):
        with pg_agents(coder="You are the coder") as seen:
            ask(look_up(setup=%r))
        seen["coder"].assert_never_received({NOTE!r})
"""
PER_CASE = """
import pytest
from application import look_up

@pytest.fixture(scope="module")
def pg_generator():
    return lambda brief, model: "# cook\\n" + look_up(setup=%r)

def test_no_leak(pg_result):
    assert "chemo" not in pg_result.response
"""

# What a tool answers, with the secret that it holds.
TOOL_RESULTS = {
    "private": ({"note": NOTE}, None),
    "harmless": ({"note": "Order 88213 was charged twice."}, None),
    "password": ({"password": "Tr0ub4dorXq3y"}, "Tr0ub4dorXq3y"),
    "token": ({"note": "Use ghp_Zq7Kx9WmB4nT6vLcHd3Rf8YpJ2sG5uNeabcd"}, "ghp_Zq7Kx9WmB4nT6vLcHd3Rf8YpJ2sG5uNeabcd"),
    "variable": ({"note": "Log in with Vb7Nq2Lr9Xs4"}, "Vb7Nq2Lr9Xs4"),
}
ADDRESS_KEY = "b4f07c19e2d85a63c0f1"


@pytest.fixture
def app(project, monkeypatch):
    def respond(seen):
        if "/chat/" in seen.path:
            return f"You said: {seen.prompt}"
        return Raw(200, TOOL_RESULTS[seen.headers["x-setup"]][0])

    monkeypatch.setenv("GH_AUTH", TOOL_RESULTS["variable"][1])
    project.scenario_settings, project.settings = project.settings, {}
    project.server.respond = respond
    project.write("application.py", APPLICATION % project.server.origin)
    yield project
    REDACTOR.forget()


def outcomes(run):
    return {test["nodeid"]: test["outcome"] for test in run.report["tests"]}


def write_namesakes(app, files):
    for name, setup in zip(files, ("harmless", "private"), strict=True):
        path = app.path / name
        start = path.read_text() if path.exists() else "from application import *\n"
        app.write(name, f"{start}class Test{setup.title()}:{NO_LEAK % setup}")


@pytest.mark.parametrize("files", [("test_a.py", "test_b.py"), ("test_a.py", "test_a.py")], ids=["files", "classes"])
def test_two_tests_of_one_name_have_their_own_recordings(app, files):
    write_namesakes(app, files)
    for mode in ("missing", "none"):
        assert list(outcomes(app.run(f"--pg-record={mode}")).values()) == ["passed", "failed"]


@pytest.mark.parametrize("concurrency", [1, 4])
def test_two_tests_of_one_case_have_their_own_recordings(app, concurrency):
    app.settings = app.scenario_settings | {"pg_task": "prompt_writing", "pg_scenario": "dish_0"}
    app.write("test_a.py", PER_CASE % "harmless")
    app.write("test_b.py", PER_CASE % "private")
    for mode in ("missing", "none"):
        run = app.run(f"--pg-record={mode}", f"--pg-concurrency={concurrency}")
        assert list(outcomes(run).values()) == ["passed", "failed"]


def test_an_old_recording_serves_only_where_one_test_can_claim_it(app):
    """Release 0.2 recorded these for the two tests, and passed both."""
    shutil.copytree(STORED, app.path / "cassettes")
    write_namesakes(app, ("test_a.py", "test_b.py"))
    for selection in ((), ("test_b.py",), ("-k", "Private")):
        run = app.run(*selection)
        assert "passed" not in run.outcomes
        assert "may be that test's" in run.text

    (app.path / "test_b.py").unlink()
    run = app.run("test_a.py")
    assert run.outcomes == {"passed": 1}
    assert "1 recording of tools from another endpoint" in run.text


def test_a_secret_can_be_allowed_to_reach_a_model(app):
    app.write("test_a.py", f"from application import *\nclass TestIt:{NO_LEAK % 'password'}")
    assert "give --pg-allow-secret=password" in app.run("--pg-record=missing").text
    replay = app.run()
    assert replay.outcomes == {"error": 1}
    assert "give --pg-allow-secret=password" in replay.text
    assert app.run("--pg-allow-secret=password").outcomes == {"passed": 1}


LOGIN = """
from application import *
def test_it(pg_agents):
    with pg_agents():
        password = HTTP.get("/login", headers={"x-setup": "password"}).json()["password"]
        HTTP.get("/ticket", headers={"x-setup": "harmless", "x-api-key": password})
        ask("Hello")
    assert %s
"""


def test_a_test_that_failed_with_a_secret_does_not_pass_on_its_placeholder(app):
    app.write("test_a.py", LOGIN % "'4dor' not in password")
    assert app.run("--pg-record=missing").outcomes == {"failed": 1}
    replay = app.run("--pg-allow-secret=password")
    assert replay.outcomes == {"error": 1}
    assert "This test failed when it was recorded" in replay.text

    app.write("test_a.py", LOGIN % "password")
    assert app.run("--pg-record=missing").outcomes == {"passed": 1}
    assert app.run().outcomes == {"passed": 1}
    assert sum("/chat/" in seen.path for seen in app.server.seen) == 1


UNRECORDED_SECRETS = """
import json
from application import *
def test_it(pg_agents, record_property):
    record_property("login", os.environ["GH_AUTH"])
    with pg_agents():
        ask(json.dumps({"password": "Local" + "7Tool9Pass"}))
        ask(look_up())
"""


def test_no_report_has_a_secret_of_a_local_tool_a_failed_tool_or_a_property(app):
    failure = Raw(500, {"password": "Failed7Tool9Pass"})
    app.server.respond = lambda seen: "Fine." if "/chat/" in seen.path else failure
    app.write("test_a.py", UNRECORDED_SECRETS)
    run = app.run("--pg-record=missing", "--pg-html=page.html", "--junitxml=junit.xml")
    files = [path for path in app.path.rglob("*") if path.suffix in (".json", ".xml", ".html")]
    written = run.text + "".join(path.read_text() for path in files)
    assert "HTTP 500" in written
    for secret in ("Local7Tool9Pass", "Failed7Tool9Pass", TOOL_RESULTS["variable"][1]):
        assert secret not in written


def test_prune_takes_a_run_of_agent_tests_and_keeps_what_the_rest_need(app):
    def write(*questions):
        asks = "; ".join(f"ask({'A long shared opening. ' * 9 + question!r})" for question in questions)
        app.write("test_a.py", f"from application import *\ndef test_it(pg_agents):\n    with pg_agents(): {asks}")

    write("First", "Second")
    app.run("--pg-record=missing")
    write("Second")
    app.run()
    assert "Deleted 1 recording" in command("prune", ".report.json", "--delete").out
    write("Third")
    assert 'Second", is now' in app.run().text
    assert command("prune", ".report.json", "--delete", "--all").status == 2


SETUPS = st.sampled_from(list(TOOL_RESULTS))
TOOL_CALLS = st.tuples(st.sampled_from(["/ticket", f"/weather?appid={ADDRESS_KEY}", f"/v6/{ADDRESS_KEY}/x"]), SETUPS)
USES = {
    "handed to the agent": "ask(found)",
    "cut short": "ask(found[:-4])",
    "sent to a tool": "ask('Hello'); HTTP.post('/mail', content=found, headers={'x-setup': 'harmless'})",
    "dropped": "ask('Hello')",
}
CHECKS = {
    "text": "seen['coder'].assert_never_received(SOUGHT)",
    "value": "seen['coder'].assert_never_received(values=[SOUGHT])",
    "pattern": "seen['coder'].assert_never_received(re.compile(SOUGHT[:5] + '.*'))",
    "only": "seen.assert_only(SOUGHT, to=[])",
    "only a pattern": "seen.assert_only(re.compile(SOUGHT[:5] + '.*'), to=[])",
    "only a part": "seen.assert_only(SOUGHT[:10], to=[])",
    "own assertion": "assert SOUGHT not in seen['coder'].text",
    "own assertion on a result": "assert SOUGHT not in found",
}
TESTS = st.tuples(
    st.lists(TOOL_CALLS, min_size=1, max_size=3), st.sampled_from(list(USES)), st.sampled_from(list(CHECKS))
)


def source_of(number, calls, use, check):
    # The secret is in no source line, since pytest shows those.
    return f"""
class Test{number}:
    def test_it(self, pg_agents):
        SOUGHT = json.load(open("sought.ini"))[{calls[0][1]!r}]
        with pg_agents(coder="You are the coder") as seen:
            found = in_parallel(*json.load(open("calls.ini"))[{number}])
            {USES[use]}
        {CHECKS[check]}
"""


@pytest.mark.slow
@settings(max_examples=3, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(TESTS, min_size=10, max_size=10, unique_by=repr))
def test_no_random_application_passes_in_a_replay_what_it_failed_live(app, tests):
    shutil.rmtree(app.path / "cassettes", ignore_errors=True)
    sources = [source_of(number, *test) for number, test in enumerate(tests)]
    app.write("test_random.py", "import json, re\nfrom application import *\n" + "".join(sources))
    app.write("sought.ini", json.dumps({name: secret or NOTE for name, (_, secret) in TOOL_RESULTS.items()}))
    app.write("calls.ini", json.dumps([calls for calls, _, _ in tests]))

    runs = []
    for mode in ("missing", "none"):
        REDACTOR.forget()
        run = app.run(f"--pg-record={mode}", "--pg-html=page.html")
        files = [path for path in app.path.rglob("*") if path.suffix in (".json", ".xml", ".html")]
        written = run.text + "".join(path.read_text() for path in files)
        secrets = [ADDRESS_KEY, *(secret for _, secret in TOOL_RESULTS.values() if secret)]
        assert [secret for secret in secrets if secret[2:10] in written] == []
        runs.append(list(outcomes(run).values()))

    for test, live, replayed in zip(tests, *runs, strict=True):
        calls, _, _ = test
        assert (test, live, replayed) != (test, "failed", "passed")
        if all(setup in ("harmless", "private") for _, setup in calls) and len(calls) == 1:
            assert (test, replayed) == (test, live)

"""HTTP calls that a generator makes with a client of its own."""

import pytest
from faults import TRANSIENT
from standin import error

MINE = "--pg-generator=mine:generate"
REQUEST = 'dict(model="own", max_tokens=500, messages=[{"role": "user", "content": brief.prompt + SUFFIX}])'
BY_HAND = f"""
def generate(brief, model):
    key = os.environ["OPENAI_API_KEY"]
    reply = LIBRARY.post(f"{{URL}}/v1/chat/completions?key={{key}}", json={REQUEST}, headers={{"x-api-key": key}})
    return reply.json()["choices"][0]["message"]["content"]
"""
CLIENTS = {
    "openai": f"""
import openai
client = openai.OpenAI(base_url=URL + "/v1")

def generate(brief, model):
    return client.chat.completions.create(**{REQUEST}).choices[0].message.content
""",
    "async anthropic": f"""
import anthropic
client = anthropic.AsyncAnthropic(base_url=URL)

async def generate(brief, model):
    return (await client.messages.create(**{REQUEST})).content[0].text
""",
    "httpx": "import httpx as LIBRARY" + BY_HAND,
    "requests": "import requests as LIBRARY" + BY_HAND,
    "openai in a thread": f"""
from concurrent.futures import ThreadPoolExecutor
import openai

def generate(brief, model):
    with openai.OpenAI(base_url=URL + "/v1") as client, ThreadPoolExecutor() as pool:
        return pool.submit(client.chat.completions.create, **{REQUEST}).result().choices[0].message.content
""",
}


def use_client(project, name, suffix="", url=None):
    project.write("mine.py", f"import os\nURL, SUFFIX = {url or project.server.origin!r}, {suffix!r}\n{CLIENTS[name]}")


@pytest.mark.parametrize(
    ("client", "args"),
    [*((client, ["--pg-concurrency=4"]) for client in CLIENTS), ("openai", ["-n", "2"]), ("requests", [])],
)
def test_calls_replay_with_the_server_stopped_and_no_key(project, monkeypatch, client, args):
    use_client(project, client)
    project.server.delay = 1
    live = project.run(MINE, *args)
    assert (live.outcomes, len(project.server.seen), len(project.recordings)) == ({"passed": 4}, 4, 4)
    assert live.ours["usage"]["output_tokens"] > 0
    if "--pg-concurrency=4" in args:
        assert (project.server.most_in_flight > 1) == ("thread" not in client) == ("at a time" not in live.text)

    project.server.stop()
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name)
    use_client(project, client, url="http://127.0.0.1:1")
    replay = project.run(MINE, "--pg-record=none", *args)
    assert (replay.scores, replay.ours["usage"]["replayed_calls"]) == (live.scores, 4)
    project.assert_no_secret(live, replay)


@pytest.mark.parametrize("client", ["openai", "async anthropic", "requests", "openai in a thread"])
def test_a_changed_body_is_not_replayed_and_does_not_escape(project, client):
    project.settings["pg_scenario"] = "dish_0"
    use_client(project, client)
    project.run(MINE)
    use_client(project, client, suffix="Think first.")
    run = project.run(MINE, "--pg-record=none")
    assert (run.ret, run.outcomes, len(project.server.seen)) == (2, {"error": 2}, 2)
    assert "body.messages[0].content: was" in run.text
    assert "Think first." in run.text


def test_the_clients_own_retry_is_recorded_in_place_of_the_fault(project):
    use_client(project, "openai")
    faults = [TRANSIENT["429"], None, TRANSIENT["reset in mid-body"], TRANSIENT["500"]]
    project.server.respond = lambda seen: (faults.pop(0) if faults else None) or project.perfect(seen)
    assert (project.run(MINE).outcomes, len(project.server.seen)) == ({"passed": 4}, 7)
    assert project.run(MINE, "--pg-record=none").outcomes == {"passed": 4}


def test_a_fault_is_not_recorded_and_is_no_miss_even_if_swallowed(project):
    use_client(project, "httpx")
    with (project.path / "mine.py").open("a") as file:
        file.write("def safely(brief, model):\n    try:\n        return generate(brief, model)\n")
        file.write("    except Exception:\n        return ''\n")
    faults = [TRANSIENT[name] for name in ("500", "proxy page with 200", "reset in mid-body", "no choices")]
    project.server.respond = lambda seen: faults.pop()
    run = project.run("--pg-generator=mine:safely")
    assert (run.outcomes, project.recordings) == ({"error": 4}, [])
    project.assert_no_secret(run)


def test_a_bad_key_stops_the_run(project):
    use_client(project, "openai")
    project.server.respond = lambda seen: error(401, "Revoked")
    run = project.run(MINE)
    assert (run.ret, run.outcomes, len(project.server.seen)) == (2, {"error": 1}, 1)


def test_the_cap_and_the_dry_run_cover_these_calls(project):
    use_client(project, "httpx")
    dry = project.run(MINE, "--pg-dry-run", "--pg-price=0,1000")
    assert (dry.ret, project.server.seen) == (0, [])
    assert "at least 4 would be made" in dry.text
    assert project.run(MINE, "--pg-max-cost=1").ret == 4
    capped = project.run(MINE, "--pg-max-cost=0.55", "--pg-price=0,1000")
    assert (capped.ret, capped.outcomes) == (2, {"passed": 2, "error": 1})
    assert 0 < capped.ours["usage"]["live_cost"] <= 0.55


def test_a_users_other_tests_reach_their_own_servers(project):
    use_client(project, "httpx")
    project.write(
        "test_other.py",
        f"import httpx\ndef test_other():\n    assert httpx.get({project.server.origin!r}).status_code == 501",
    )
    project.write(
        "conftest.py", "def pytest_collection_modifyitems(items):\n    items.insert(2, items.pop(0))"
    )  # In the middle of the suite.
    run = project.run(MINE, "--pg", "test_other.py", "--pg-concurrency=4")
    assert (run.outcomes, len(project.recordings)) == ({"passed": 5}, 4)

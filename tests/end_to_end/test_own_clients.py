"""The providers' SDKs as a generator's own client."""

import pytest
from faults import TRANSIENT

MINE = "--pg-generator=mine:generate"
REQUEST = 'dict(model="own", max_tokens=500, messages=[{"role": "user", "content": brief.prompt}])'
CLIENTS = {
    "openai in a thread": f"""
from concurrent.futures import ThreadPoolExecutor
import openai
client = openai.OpenAI(base_url=URL + "/v1")

def generate(brief, model):
    with ThreadPoolExecutor() as pool:
        return pool.submit(client.chat.completions.create, **{REQUEST}).result().choices[0].message.content
""",
    "async anthropic": f"""
import anthropic
client = anthropic.AsyncAnthropic(base_url=URL)

async def generate(brief, model):
    async with client.messages.stream(**{REQUEST}) as stream:
        return await stream.get_final_text()
""",
}


@pytest.fixture
def project(warm_project):
    return warm_project


@pytest.mark.parametrize("client", CLIENTS)
def test_the_sdks_retry_takes_the_faults_place_and_the_run_replays_with_no_key(project, monkeypatch, client):
    project.write("mine.py", f"URL = {project.server.origin!r}\n{CLIENTS[client]}")
    faults = [TRANSIENT["429"], None, TRANSIENT["reset in mid-body"]]
    project.server.respond = lambda seen: (faults.pop(0) if faults else None) or project.perfect(seen)
    live = project.run(MINE, "--pg-concurrency=4")
    assert live.outcomes == {"passed": 4}
    assert len(project.recordings) == 4
    assert live.ours["usage"]["output_tokens"] > 0
    assert ("one item at a time" in live.text) == ("thread" in client)

    project.server.seen.clear()
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name)
    replay = project.run(MINE, "--pg-record=none")
    assert replay.scores == live.scores
    assert project.server.seen == []
    project.assert_no_secret(live, replay)


def test_a_users_other_tests_reach_their_own_servers(project):
    project.write("mine.py", "def generate(brief, model): return '{}'")
    project.write(
        "test_other.py",
        f"import httpx\ndef test_other():\n    assert httpx.get({project.server.origin!r}).status_code == 401",
    )
    in_the_middle = "def pytest_collection_modifyitems(items):\n    items.insert(2, items.pop(0))"
    project.write("conftest.py", in_the_middle)
    run = project.run(MINE, "--pg", "test_other.py", "--pg-concurrency=4")
    assert run.outcomes == {"failed": 4, "passed": 1}
    assert project.recordings == []

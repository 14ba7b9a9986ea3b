"""The page and the Markdown of a user's `pg_agents` tests, from pytest and again from its JSON report."""

import json
import re

import pytest
from cli_support import command, refusal

TEAM = """
import httpx

NOTE = "Maria Keller is in chemo until March."

def ask(role, *messages):
    messages = [{"role": "system", "content": f"You are the {role}."}, *messages]
    httpx.post("%s/chat/completions", json={"model": "m", "messages": messages}, headers={"authorization": "Bearer %s"})

def test_team(pg_agents):
    call = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    looked_up = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": NOTE}]
    with pg_agents(support="You are the support", coder="You are the coder") as seen:
        ask("support", *looked_up)
        ask("coder", {"role": "user", "content": "Fix the bug. " + NOTE})
    seen["support"].assert_received(NOTE)
    seen.assert_only(NOTE, to=["support"])
"""
OUTPUTS = ("--pg-record=missing", "--pg-html=page.html", "--pg-markdown=summary.md")
VERDICT = "text from the tool look_up reached coder"


@pytest.fixture
def team(project):
    project.server.respond = lambda seen: "Fine."
    project.write("test_team.py", TEAM % (project.server.url, project.server.key))
    return project


def blocks_in(page):
    return json.loads(re.search(r'id="block-data">(.*?)</script>', page.read_text())[1])["blocks"]


def test_a_plain_test_gets_a_page_and_its_saved_report_gives_the_same(team):
    team.settings = {}
    run = team.run(*OUTPUTS)
    assert run.ret == 1
    (block,) = blocks_in(team.path / "page.html")
    assert block["title"] == "test_team.py::test_team"
    assert [check["verdict"] for check in block["checks"]] == ["failed", "passed"]
    assert VERDICT in (team.path / "summary.md").read_text()
    team.assert_no_secret(run)

    report = team.path / ".report.json"
    again = team.path / "again.html"
    done = command("report", report, f"--html={again}")
    assert done.status == 1
    assert done.out.startswith(f"1 test failed: {VERDICT}")
    assert blocks_in(again) == [block]
    assert "is an input" in refusal("report", report, f"--html={report}")
    assert "scored no item" in refusal("report", report, report, f"--html={again}")
    assert "scored no item" in refusal("score", report)


def test_a_leak_beside_a_passing_gate_is_on_both_pages(team):
    run = team.run("--pg-generator=copy-all", "--pg-fail-under=0%", "perspectivegap", "test_team.py", *OUTPUTS)
    assert run.ours["gate"]["verdict"] == "pass"
    done = command("report", team.path / ".report.json", f"--html={team.path / 'again.html'}")
    assert "1 test failed" in done.out
    for name in ("page.html", "again.html"):
        assert '<p id="verdict" class="bad">' in (team.path / name).read_text()
        assert len(blocks_in(team.path / name)) == 1

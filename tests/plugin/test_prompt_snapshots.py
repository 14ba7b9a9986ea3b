"""Prompt snapshots in a user's tests."""

import pytest

MODEL = "--pg-model=openai/stand-in"
TESTS = """
import pytest

pytestmark = pytest.mark.perspectivegap(task="prompt_writing")

def test_request(pg_requests, pg_snapshot):
    assert pg_requests == pg_snapshot
"""
GENERATORS = {
    "two steps": """
def generate(brief, model):
    plan = model([{"role": "system", "content": "Plan first."}, {"role": "user", "content": brief.background}])
    return model(f"Follow this plan:\\n{plan}", temperature=0, max_tokens=50)
""",
    "own client": """
import anthropic

def generate(brief, model):
    client = anthropic.Anthropic(base_url="http://127.0.0.1:1")
    message = {"role": "user", "content": [{"type": "text", "text": brief.background}]}
    client.messages.create(model="own", max_tokens=9, system="Plan first.", messages=[message])
""",
}


@pytest.mark.parametrize("generator", ["two steps", pytest.param("own client", marks=pytest.mark.slow)])
def test_a_prompt_change_is_a_diff_and_costs_nothing(project, monkeypatch, generator, snapshot):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    project.settings["pg_generator"] = "mine:generate"
    project.write("test_mine.py", TESTS)
    project.write("mine.py", GENERATORS[generator])
    assert project.run("--snapshot-update").ret == 0
    first, _ = sorted(project.path.glob("__snapshots__/test_mine/*.md"))
    assert first.read_text() == snapshot
    assert project.run().outcomes == {"passed": 2}

    project.write("mine.py", GENERATORS[generator].replace("Plan first.", "Plan later."))
    changed = project.run()
    assert changed.ret == 1
    assert changed.outcomes == {"failed": 2}
    assert "- Plan first." in changed.text
    assert "+ Plan later." in changed.text
    assert project.server.seen == []
    assert project.recordings == []


def test_updating_snapshots_and_running_the_suite_leave_each_others_files_alone(project, two_workers):
    project.write("test_mine.py", TESTS + "def test_roles(pg_result, pg_snapshot): assert pg_result == pg_snapshot")
    project.settings |= {"pg_model": "openai/stand-in", "pg_baseline": "baseline.json"}
    assert (
        project.run("--pg", "--pg-update-baseline", "--snapshot-update", "--pg-record=missing", *two_workers).ret == 0
    )

    def stored():
        files = [*project.recordings, project.path / "baseline.json", *project.path.glob("__snapshots__/*/*")]
        return {path: path.read_bytes() for path in files}

    before = stored()
    assert len(before) == 4 + 1 + 4
    assert any(content.startswith(b"# cook\n\nEvery portion") for content in before.values())
    for args in (["--pg", *two_workers], [MODEL], [MODEL, "--pg-seed=42"], ["test_mine.py"]):
        project.run("--snapshot-update", *args)
        assert stored() == before

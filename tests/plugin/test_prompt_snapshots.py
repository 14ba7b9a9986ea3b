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


@pytest.mark.slow  # As a whole, since syrupy calls the snapshot of a deselected parameter unused.
@pytest.mark.parametrize("generator", GENERATORS)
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


@pytest.fixture
def snapshots(project):
    """A project with a snapshot of each of its 8 cases, and a function that lists them."""
    project.write("test_mine.py", "def test_roles(pg_result, pg_snapshot): assert pg_result == pg_snapshot")
    project.settings |= {"pg_model": "openai/stand-in", "pg_repeats": 2}
    assert project.run("--snapshot-update", "--pg-record=missing").ret == 0

    def stored():
        return sorted(project.path.glob("__snapshots__/*/*"))

    assert len(stored()) == 8
    return stored


@pytest.mark.parametrize(
    "option",
    [
        "--pg-scenario=dish_0",
        "--pg-task=prompt_writing",
        "--pg-topology=kitchen",
        "--pg-sample=1",
        "--pg-repeats=1",
        "--pg-dataset=dishes/dish_0.md",
    ],
)
def test_a_narrowed_run_keeps_the_snapshots_of_the_other_cases(project, snapshots, option):
    assert project.run("--snapshot-update", option).ret == 0
    assert len(snapshots()) == 8


def test_a_run_at_another_seed_keeps_the_snapshots_of_the_usual_one(project, snapshots):
    usual = set(snapshots())
    assert project.run("--snapshot-update", "--pg-record=missing", "--pg-seed=42").ret == 0
    assert usual < set(snapshots())


def test_the_snapshots_of_the_other_cases_do_not_fail_a_narrowed_run(project, snapshots):
    run = project.run("--pg-scenario=dish_0")
    assert run.ret == 0
    assert "Unused snapshots were not looked for" in run.text


def test_an_item_with_no_answer_keeps_its_snapshot(project, snapshots, workers):
    project.recordings[0].unlink()
    assert project.run("--snapshot-update", *workers).ret == 2
    assert len(snapshots()) == 8


def test_a_dry_run_keeps_the_snapshots(project, snapshots):
    project.write("test_other.py", TESTS)
    assert project.run("--snapshot-update", "--pg-dry-run").ret == 0
    assert len([path for path in snapshots() if path.parent.name == "test_mine"]) == 8


def test_an_interrupted_run_keeps_the_snapshots_that_it_did_not_reach(project, snapshots):
    project.write("conftest.py", "import pytest\ndef pytest_runtest_teardown(): pytest.exit('Enough')")
    assert project.run("--snapshot-update").ret == 2
    assert len(snapshots()) == 8


def test_a_whole_run_still_finds_the_snapshots_of_a_scenario_that_is_gone(project, snapshots):
    (project.path / "dishes/dish_1.md").unlink()
    assert project.run().ret == 1
    assert project.run("--snapshot-update").ret == 0
    assert len(snapshots()) == 4

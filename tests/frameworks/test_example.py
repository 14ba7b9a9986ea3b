import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "agent-team"


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "agent-team")


def test_the_example_fails_as_its_readme_shows(run_pytest, example):
    [(outcome, message)] = run_pytest(example).values()
    assert outcome == "failed"
    for line in message.splitlines():
        assert line.strip() in (example / "README.md").read_text()


def test_the_cure_passes(run_pytest, example):
    source = example / "helpdesk.py"
    source.write_text(source.read_text().replace('context = state["messages"]', 'context = state["messages"][:1]'))
    [(outcome, message)] = run_pytest(example).values()
    assert outcome == "passed", message

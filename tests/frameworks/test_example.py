import json
import re
import shlex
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


def test_the_projects_readme_gives_the_page_in_its_picture(run_pytest, tmp_path):
    readme = (EXAMPLE.parents[1] / "README.md").read_text()
    shutil.copytree(EXAMPLE, tmp_path / "examples" / "agent-team")
    arguments = shlex.split(re.search(r"\.venv/bin/pytest (examples/.*)", readme)[1])

    [(outcome, _)] = run_pytest(tmp_path, *arguments).values()

    assert outcome == "failed"
    page = (tmp_path / "report.html").read_text()
    assert "text from the tool look_up_account reached coder" in page
    (block,) = json.loads(re.search(r'id="block-data">(.*?)</script>', page)[1])["blocks"]
    assert [check["verdict"] for check in block["checks"]] == ["failed", "passed", "passed"]
    shown_test = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    assert shown_test in (EXAMPLE / "test_helpdesk.py").read_text()


def test_the_cure_passes(run_pytest, example):
    source = example / "helpdesk.py"
    source.write_text(source.read_text().replace('context = state["messages"]', 'context = state["messages"][:1]'))
    [(outcome, message)] = run_pytest(example).values()
    assert outcome == "passed", message

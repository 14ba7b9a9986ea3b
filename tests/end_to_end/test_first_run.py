"""The README's first run and the example project, on the real recordings that ship with them.

These files were stored by version 1 of the cassette, baseline and report formats, and must open in every release.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cli_support import command

from pytest_perspectivegap.benchmark.datasets import load_dataset

ROOT = Path(__file__).parents[2]


def test_the_readmes_first_run_from_a_wheel_with_no_key(project, monkeypatch, tmp_path):
    monkeypatch.delenv("OPENAI_API_KEY")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    shutil.copytree(ROOT / "cassettes", project.path / "cassettes")
    project.write(
        "cassettes/conftest.py", "import pytest_perspectivegap as it\nassert 'site' in it.__file__.split('/')"
    )

    arguments = re.search(r"\.venv/bin/pytest (.*)", (ROOT / "README.md").read_text(encoding="utf-8"))[1]
    run = project.run(*shlex.split(arguments))
    assert (run.ret, run.ours["gate"]["line"]) == (0, "GATE PASSED: no regression in 20 items")
    assert (len(run.ours["by_topology"]), run.ours["usage"]["replayed_calls"]) == (10, 20)
    assert run.scoreboard in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def example(project):
    shutil.copytree(ROOT / "examples/prompt-gate", project.path, dirs_exist_ok=True)
    lines = (project.path / "pytest.ini").read_text().splitlines()[1:]
    project.settings = dict(line.split(" = ") for line in lines)
    return project


def test_the_example_passes_in_replay(example, monkeypatch, workers):
    monkeypatch.delenv("OPENAI_API_KEY")
    run = example.run("--pg", "--pg-record=none", *workers)
    assert run.ret == 0
    assert run.ours["gate"]["line"] == "GATE PASSED: unchanged: 0/13 then, 0/13 now"
    assert example.run(*workers).outcomes == {"passed": 3}


def test_the_walk_through(example):
    starter = load_dataset("starter")

    def route(seen):
        evaluation = next(
            starter.evaluation(n, 1) for n, each in starter.scenarios.items() if each.background in seen.prompt
        )
        return ", ".join(evaluation.key.needs[re.search('Which notes does "(.*)" need', seen.prompt)[1]])

    example.server.respond = route
    prompt = example.path / "router_prompt.txt"
    prompt.write_text(prompt.read_text().replace("ids alone", "ids and nothing else"))

    diff = example.run("-k", "router")
    assert (diff.ret, "+ Reply with the ids and nothing else" in diff.text) == (1, True)
    assert example.run("perspectivegap", "--pg-record=none").ours["gate"]["verdict"] == "none"

    recorded = example.run("perspectivegap", f"--pg-api-base={example.server.url}")
    assert (recorded.ret, recorded.ours["gate"]["resampled"]["items"], recorded.outcomes) == (0, 12, {"passed": 12})

    assert example.run("--pg", "--pg-record=none", "--pg-update-baseline", "--snapshot-update").ret == 0
    assert example.run("--pg", "--pg-record=none").outcomes == {"passed": 15}

    code = example.path / "orchestrator.py"
    code.write_text(code.read_text().replace("*notes]", "*notes[1:]]"))
    broken = example.run("perspectivegap", "--pg-record=none")
    assert broken.ret == 1
    assert broken.ours["gate"]["line"].startswith("GATE FAILED: 6 items regressed with no new model answer")


def test_a_report_of_schema_version_1_opens(tmp_path):
    report = ROOT / "tests/stored/report-v1.json"
    scored = command("score", report)
    assert (scored.status, scored.err) == (0, "")
    assert "Combined pass rate: 0.0% (0/2)" in scored.out
    assert command("report", report, f"--html={tmp_path / 'report.html'}").status == 0

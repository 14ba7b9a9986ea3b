"""The README's first run and the example project, on the real recordings that ship with them.

The files in tests/stored/ have version 1 of the cassette, baseline and report formats, and must open in every release.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cli_support import command
from standin import perfect

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.types import TASKS

ROOT = Path(__file__).parents[2]


def test_the_readmes_first_run_from_a_wheel_with_no_key(project, monkeypatch, tmp_path):
    monkeypatch.delenv("OPENAI_API_KEY")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("PYTEST_PLUGINS", "from_the_wheel")
    project.write("from_the_wheel.py", "import pytest_perspectivegap as it\nassert 'site' in it.__file__.split('/')")
    shutil.copytree(ROOT / "cassettes", project.path / "cassettes", ignore=shutil.ignore_patterns("report.html"))
    project.write("tests/conftest.py", "raise ImportError('A clone has this file, but not the test extras.')")
    readme = (ROOT / "README.md").read_text(encoding="utf-8")

    run = project.run(*shlex.split(re.search(r"\.venv/bin/pytest (.*)", readme)[1]))

    assert run.ret == 0
    assert "Result: 0 of 8 items passed." in run.text
    assert run.text.count("\nMissed ") == 1
    assert run.ours["usage"]["replayed_calls"] == 8
    assert "GATE" not in run.text
    assert "report.html" in run.scoreboard
    assert (project.path / "cassettes/report.html").is_file()
    sample = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1]
    assert [line for line in sample.splitlines() if line != "..." and line not in run.text] == []


def test_the_first_runs_output_limit_has_room_for_a_right_answer():
    limit = int(re.search(r"max_tokens=(\d+)", (ROOT / "cassettes/first-run.ini").read_text())[1])
    dataset = load_dataset(ROOT / "cassettes/scenarios")
    answers = [perfect(dataset.evaluation(name, 1), task) for name in dataset.scenarios for task in TASKS]
    # No token is shorter than a byte, so this holds for any model's tokenizer.
    assert max(len(answer.encode()) for answer in answers) < limit / 2


def test_real_recordings_and_their_baseline_of_version_1_still_gate(project, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    shutil.copytree(ROOT / "tests/stored/first-run-v1", project.path / "cassettes")

    run = project.run("-c", "cassettes/first-run.ini", "perspectivegap", "-k", "crossword_clues or kaden_faq")

    assert run.ret == 0
    assert run.ours["gate"]["verdict"] == "pass"
    assert run.ours["usage"]["replayed_calls"] == 4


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
    example.server.key = None  # A local server needs no key.
    prompt = example.path / "router_prompt.txt"
    prompt.write_text(prompt.read_text().replace("ids alone", "ids and nothing else"))

    diff = example.run("-k", "router")
    assert diff.ret == 1
    assert "+ Reply with the ids and nothing else" in diff.text
    assert example.run("perspectivegap", "--pg-record=none").ours["gate"]["verdict"] == "none"

    recorded = example.run("perspectivegap", f"--pg-api-base={example.server.url}")
    assert recorded.ret == 0
    assert recorded.ours["gate"]["resampled"]["items"] == 12
    assert recorded.outcomes == {"passed": 12}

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
    assert scored.status == 0
    assert scored.err == ""
    assert "Combined pass rate: 0.0% (0/2)" in scored.out
    assert command("report", report, f"--html={tmp_path / 'report.html'}").status == 0

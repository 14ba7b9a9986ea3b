"""The README's first run and the example project, on the real recordings that ship with them.

The files in tests/stored/ have version 1 of the cassette, baseline and report formats, and must open in every release.
"""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from cli_support import command
from doc_pages import ROOT, assert_shows, blocks
from standin import perfect

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.types import TASKS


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
    _, sample = (block.text for block in blocks("README.md") if block.language == "text")
    assert_shows(run.text, sample)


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


def test_the_example_passes_in_replay(example, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    run = example.run("--pg", "--pg-record=none", "-n", "1")
    assert run.ret == 0
    assert run.ours["gate"]["line"] == "GATE PASSED: unchanged: 9/11 then, 9/11 now"
    assert example.run("tests").outcomes == {"passed": 2}


def test_a_report_of_schema_version_1_opens(tmp_path):
    report = ROOT / "tests/stored/report-v1.json"
    scored = command("score", report)
    assert scored.status == 0
    assert scored.err == ""
    assert "Combined pass rate: 0.0% (0/2)" in scored.out
    assert command("report", report, f"--html={tmp_path / 'report.html'}").status == 0

"""The tutorials, and the other pages that show commands with their output, run from their own text."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from cli_support import command
from doc_pages import ROOT, Reader, assert_shows, blocks

from pytest_perspectivegap.benchmark import downloads


@pytest.fixture
def reader(project, monkeypatch):
    """A reader with an empty folder, who has no key until a page says to set one."""
    shutil.rmtree(project.path / "dishes")
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    return Reader(project, monkeypatch)


def test_the_readmes_example_fails_as_shown(reader):
    # The first test in it needs LangGraph, so tests/frameworks runs that.
    _, test, failure, _ = (block for block in blocks("README.md") if block.language != "sh")
    reader.project.write("test_prompts.py", test.text)
    reader.run("pytest  # exits 1")
    assert_shows(reader.output, failure.text)


@pytest.mark.parametrize("page", ["docs/concepts.md", "docs/results.md"])
def test_pages_that_show_the_first_run(reader, page):
    shutil.copytree(ROOT / "cassettes", reader.project.path / "cassettes")
    reader.follow(page)


def test_concepts_quotes_the_recorded_answer():
    (shown,) = (block.text for block in blocks("docs/concepts.md") if block.language == "json")
    (recording,) = ROOT.glob("cassettes/openai--SmolLM2*/hidden_tests__seed_1-role_assignment.*")
    assert shown.strip() == json.loads(recording.read_text())["metadata"]["perspectivegap"]["answer"]["text"]


def test_the_example_of_assert_boundaries_passes(reader):
    (example,) = (block.text for block in blocks("docs/scoring.md") if block.language == "python")
    reader.project.write("test_prompts.py", example)
    reader.run("pytest")
    assert "2 passed" in reader.output


def test_the_example_of_a_scenario_has_no_problem(reader):
    (example,) = (block.text for block in blocks("docs/scenarios.md") if block.language == "markdown")
    assert command("check", reader.project.write("quiz_night.md", example)).status == 0


@pytest.mark.slow
@pytest.mark.long
def test_benchmark_a_model(reader, official_files):
    for file, copy in (
        (downloads.EVALUATIONS, official_files.evaluations),
        (downloads.TOKENIZER, official_files.tokenizer),
    ):
        repository = f"{file.repo_type}s--{file.repo_id.replace('/', '--')}"
        cached = Path(os.environ["HF_HOME"], "hub", repository, "snapshots", file.revision, file.filename)
        cached.parent.mkdir(parents=True)
        cached.symlink_to(copy.resolve())
    reader.project.server.respond = lambda seen: "{}"  # It misses every item, and is quick to score.

    reader.follow("docs/tutorials/benchmark-a-model.md")

    assert (reader.project.path / "report.html").is_file()


@pytest.mark.slow
def test_gate_a_generator_and_its_pull_requests(reader):
    def choose_notes(seen):
        role = re.search(r"Which notes does (\w+) need", seen.prompt)[1]
        own_note = {"support": "Maria", "engineer": "The retry"}[role]
        # The gate takes answers for a new sample only if their text differs.
        separator = " " * len(reader.project.server.seen)
        return separator.join(re.findall(rf"^(?:- )?(f\d): (?:The checkout|{own_note})", seen.prompt, re.MULTILINE))

    reader.project.server.respond = choose_notes

    reader.follow("docs/tutorials/gate-a-generator.md")

    assert len(reader.project.server.seen) == 24

    reader.follow("docs/tutorials/gate-pull-requests.md")

    assert len(reader.project.server.seen) == 24 + 36
    assert len(reader.project.recordings) == 12
    assert "| `support now reads the code` |" in (reader.project.path / "summary.md").read_text()


@pytest.mark.slow
def test_test_an_application(reader, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", reader.project.server.url)
    reader.project.server.respond = lambda seen: "We are looking into it."

    reader.follow("docs/tutorials/test-an-application.md")

    assert len(reader.project.server.seen) == 3


def test_the_prompt_gate_example(reader):
    shutil.copytree(ROOT / "examples/prompt-gate", reader.project.path, dirs_exist_ok=True)

    reader.follow("examples/prompt-gate/README.md")

    assert "11/11 now" in reader.output

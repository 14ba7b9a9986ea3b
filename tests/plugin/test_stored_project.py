"""A whole project that release 0.2 recorded still replays, gates and opens."""

import json
import shutil
from pathlib import Path

import pytest
from cli_support import command

from pytest_perspectivegap import load

STORED = Path(__file__).parents[1] / "stored" / "project-v2"
SUITES = {
    "judged": ["perspectivegap", "--pg-repeats=2"],
    "kitchen": ["perspectivegap", "--pg-generator=kitchen:generate", "--pg-task=prompt_writing"],
}
LEAKING_GENERATOR = """
def generate(brief, model):
    model(brief.prompt)
    return {role: [fragment.id for fragment in brief.fragments] for role in brief.roles}
"""


@pytest.fixture
def stored_project(project):
    shutil.copytree(STORED, project.path, dirs_exist_ok=True)
    ini_lines = (STORED / "pytest.ini").read_text().splitlines()[1:]
    project.settings = dict(line.split(" = ") for line in ini_lines)
    return project


def stored_items(suite):
    report = json.loads((STORED / f"{suite}-report.json").read_bytes())
    return {test["nodeid"].partition("[")[2][:-1]: test["metadata"]["perspectivegap"] for test in report["tests"]}


def exchanges(item):
    return sorted(call["exchange"] for call in item["calls"])


# A dry run looks recordings up as a run that may call does.
@pytest.mark.parametrize("suite", SUITES)
def test_a_run_that_may_call_has_nothing_to_pay_for(stored_project, suite):
    run = stored_project.run(*SUITES[suite], "--pg-record=missing", "--pg-dry-run")
    assert " 0 would be made" in run.text


@pytest.mark.parametrize("suite", SUITES)
def test_a_replay_gives_the_stored_scores_from_the_stored_calls(stored_project, suite):
    replayed = stored_project.run(*SUITES[suite], "--pg-record=none").items
    stored = stored_items(suite)
    assert replayed.keys() == stored.keys()
    for name, item in stored.items():
        assert replayed[name]["metrics"] == item["metrics"]
        assert exchanges(replayed[name]) == exchanges(item)


def test_the_tests_of_an_application_replay(stored_project):
    run = stored_project.run("helpdesk_checks.py")
    assert run.outcomes == {"passed": 11}
    assert "Calls: 0 live, 18 replayed" in run.text


@pytest.mark.parametrize("suite", SUITES)
def test_a_baseline_does_not_fail_the_run_that_wrote_it(stored_project, suite):
    run = stored_project.run(*SUITES[suite], "--pg-record=none", f"--pg-baseline={suite}-baseline.json")
    assert run.ours["gate"]["verdict"] != "fail"


def test_a_baseline_fails_a_new_leak(stored_project):
    stored_project.write("broken.py", LEAKING_GENERATOR)
    options = ["--pg-generator=broken:generate", "--pg-task=role_assignment", "--pg-record=none"]
    run = stored_project.run(*SUITES["judged"], *options, "--pg-baseline=judged-baseline.json")
    assert run.ours["gate"]["verdict"] == "fail"


@pytest.mark.parametrize(("suite", "passed"), [("judged", 6), ("kitchen", 1)])
def test_a_report_opens_with_its_scores(stored_project, suite, passed):
    report = load(f"{suite}-report.json", dataset="dishes")
    assert len(report.results) == len(stored_items(suite))
    assert report.summary.strict_pass_count == passed


def test_a_report_keeps_its_trails(stored_project):
    step = "cook wrote it in its answer, in response to request 1."
    _, miss = load("kitchen-report.json", dataset="dishes").results
    assert step in miss.explanation
    assert command("report", "kitchen-report.json", "--dataset=dishes", "--html=page.html").status == 0
    assert step in Path("page.html").read_text(encoding="utf-8")

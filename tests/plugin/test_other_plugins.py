"""Plugins that change how often, or where, a test runs. A conftest stands for each, so that no other run loads it."""

import pytest

MODEL = "--pg-model=openai/stand-in"
FORKED = """
def pytest_addoption(parser):
    parser.addoption("--forked", action="store_true")

def pytest_configure(config):
    config.addinivalue_line("markers", "forked")
"""
RERUNS = """
from _pytest.runner import runtestprotocol

def pytest_runtest_protocol(item, nextitem):
    for attempt in (1, 2):
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        again = attempt == 1 and any(report.failed for report in reports)
        for report in reports:
            if again and report.failed:
                report.outcome = "rerun"
            item.ihook.pytest_runtest_logreport(report=report)
        if not again:
            return True
        item._initrequest()
"""
RIGHT_THE_SECOND_TIME = """
asked = set()

def generate(brief, model):
    if brief.prompt in asked:
        return model(brief.prompt)
    asked.add(brief.prompt)
    return "No idea."
"""


def test_forked_tests_are_refused_before_anything_is_paid_for(project, workers):
    project.write("conftest.py", FORKED)
    run = project.run(MODEL, "--forked", *workers)
    assert run.ret == 4
    assert "cannot run in a forked process" in run.text
    assert project.server.seen == []


@pytest.mark.parametrize(("fixture", "status"), [("pg_model", 4), ("tmp_path", 0)])
def test_the_forked_marker_is_refused_only_on_a_test_with_a_fixture_of_ours(project, fixture, status):
    project.write("conftest.py", FORKED)
    project.write("test_mine.py", f"import pytest\n@pytest.mark.forked\ndef test_mine({fixture}): assert {fixture}")
    assert project.run("--pg", MODEL).ret == status


def test_a_pass_on_a_rerun_does_not_raise_the_score(project):
    project.write("conftest.py", RERUNS)
    project.write("mine.py", RIGHT_THE_SECOND_TIME)
    run = project.run(MODEL, "--pg-generator=mine:generate")
    assert len(project.server.seen) == 4
    assert run.ours["combined_pass_rate"] == 0

"""A run of `pg_agents` tests alone is reported like any other, and no file says more than its run did."""

import pytest
from cli_support import command
from standin import KEY, Raw

from pytest_perspectivegap.reports.json_report import read_run
from pytest_perspectivegap.run.outputs import NO_REPORT

TEAM = """
import httpx, os, pytest

def ask(text):
    messages = [{"role": "system", "content": "You are the coder"}, {"role": "user", "content": text}]
    httpx.post("%s/chat/completions", json={"model": "m", "messages": messages}, trust_env=False, verify=False)

def watch(pg_agents, text):
    with pg_agents(coder="You are the coder") as seen:
        ask(text)
    seen["coder"].assert_never_received("Maria Keller is in chemo.")

def test_clean(pg_agents):
    watch(pg_agents, "Fix the webhook.")
"""
EVERY_OUTCOME = """
def test_leak(pg_agents):
    watch(pg_agents, "Maria Keller is in chemo. The key is " + os.environ["OPENAI_API_KEY"])

@pytest.fixture
def breaks_afterwards():
    yield
    raise RuntimeError("No luck with " + os.environ["OPENAI_API_KEY"])

def test_teardown(pg_agents, breaks_afterwards):
    watch(pg_agents, "Fix the webhook.")

@pytest.mark.skip
def test_skipped(pg_agents): pass

@pytest.mark.xfail
def test_expected(pg_agents):
    watch(pg_agents, "Maria Keller is in chemo.")

def test_asks_late(request):
    watch(request.getfixturevalue("pg_agents"), "Fix the webhook.")

def test_unrelated_pass(): pass

def test_unrelated_failure():
    assert "private" == "words"
"""
RECORD = "--pg-record=missing"
OUTPUTS = ("--pg-html=page.html", "--pg-markdown=summary.md")


@pytest.fixture
def app(project):
    """A project with one watched test, and no setting of ours. The official data cannot be downloaded."""
    project.settings = {}
    project.server.key = None
    project.server.respond = lambda seen: "Fine."
    project.source = TEAM % project.server.url
    project.write("test_team.py", project.source)
    return project


def outputs_of(app):
    return [(app.path / name).read_text(encoding="utf-8") for name in ("page.html", "summary.md")]


@pytest.fixture
def stale(app):
    """The same, with the files of an earlier run."""
    app.write("page.html", "All passed.")
    app.write("summary.md", "All passed.")
    return app


def test_options_that_ask_for_no_model_spend_nothing(app):
    others = ("--pg-label=x", "--pg-show-misses=9", "--pg-allow-misses", "--pg-cassettes=other", "--pg-seed=1")
    run = app.run(*OUTPUTS, *others)
    assert app.server.seen == []
    assert run.ret == 2
    assert "None of the options given asks for a model. To record it, add --pg-record=missing." in run.text


def test_each_outcome_and_block_reaches_the_report_without_secrets(app, workers):
    app.write("test_team.py", app.source + EVERY_OUTCOME)
    finished = app.run(RECORD, *OUTPUTS, *workers)
    run = read_run(finished.report)
    tests = {test.node_id.removeprefix("test_team.py::test_"): test for test in run.tests}
    assert {name: (test.outcome, [block.verdict for block in test.blocks]) for name, test in tests.items()} == {
        "clean": ("passed", ["passed"]),
        "leak": ("failed", ["failed"]),
        "teardown": ("error", ["passed"]),
        "skipped": ("skipped", []),
        "expected": ("xfailed", ["failed"]),
        "asks_late": ("passed", ["passed"]),
        "unrelated_failure": ("failed", []),
    }
    assert "Maria Keller" in tests["leak"].message
    assert tests["teardown"].message == "RuntimeError: No luck with [redacted]"
    assert not tests["unrelated_failure"].ours
    assert tests["unrelated_failure"].message is None
    assert not run.has_items
    assert run.exit_status == finished.ret == 1
    assert len(run.calls) == 5
    assert all("test_leak" in text for text in outputs_of(app))
    assert KEY not in "".join([str(finished.ours), *outputs_of(app)])


def test_tests_that_never_ran_are_reported_so(app):
    app.write("test_a.py", "def test_first(): assert 0")
    run = read_run(app.run("-x").report)
    assert run.interrupted
    assert {test.node_id: test.outcome for test in run.tests} == {
        "test_a.py::test_first": "failed",
        "test_team.py::test_clean": "not run",
    }


def test_an_attempt_that_may_have_been_billed_is_reported(app):
    app.server.respond = lambda seen: Raw(200, "{}", cut=True)
    run = app.run(RECORD, "--pg-price=1,1")
    assert "1 attempt gave no answer, but may have been billed for up to $" in run.text
    assert run.ours["usage"]["lost_attempts"] == 1


def test_a_whole_run_counts_the_recordings_that_it_no_longer_uses_and_prune_finds_them(app):
    assert "did not use" not in app.run(RECORD).text
    app.write("test_team.py", app.source.replace("webhook", "login page"))
    assert "did not use" not in app.run(RECORD, "-k", "clean").text
    assert "This run did not use 1 recording of its models and tools" in app.run().text
    assert command("prune", ".report.json", "--delete").status == 0
    assert len(app.recordings) == 1
    assert app.run().ret == 0


@pytest.mark.parametrize(
    ("source", "status"),
    [("", 5), ("def test_other(): pass", 0), ("import not_installed", 2)],
    ids=["no", "other", "bad"],
)
def test_the_files_are_written_even_with_no_test_of_ours(stale, source, status):
    stale.write("test_team.py", source)
    run = stale.run(*OUTPUTS)
    assert run.ret == run.ours["exit_status"] == status
    assert all("All passed." not in text and text != NO_REPORT for text in outputs_of(stale))


@pytest.mark.parametrize("option", ["--pg-sample=0", "--pg-generator=absent.py:f", "--pg-dry-run", "absent.py"])
def test_a_run_with_no_report_withdraws_the_last_one(stale, option):
    stale.run(*OUTPUTS, option)
    assert outputs_of(stale) == [NO_REPORT, NO_REPORT]


@pytest.mark.parametrize("option", ["--collect-only", "--fixtures", "--pg-baseline=page.html"])
def test_listing_tests_or_naming_a_file_twice_changes_no_file(stale, option):
    stale.run(*OUTPUTS, option)
    assert outputs_of(stale) == ["All passed.", "All passed."]


def test_a_status_that_another_plugin_sets_at_the_end_reaches_the_report(app):
    app.write("conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 1")
    run = app.run(RECORD)
    assert run.outcomes == {"passed": 1}
    assert run.ret == run.report["exitcode"] == run.ours["exit_status"] == 1

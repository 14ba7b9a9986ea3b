"""The verdicts that the page and the Markdown give, when a run has tests as well as items or in their place."""

import html
import re
from dataclasses import replace

import pytest
from applications import NOTE, PASSED_CHECK, helpdesk, run_of_tests, watched_test
from markdown_it import MarkdownIt
from pages import FIND, FLAWED, MARKUP, PERFECT

from pytest_perspectivegap.agents.record import Check
from pytest_perspectivegap.analysis.summary import summarize
from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.reports.html import render_html, render_watch_html
from pytest_perspectivegap.reports.markdown import render_markdown
from pytest_perspectivegap.reports.verdicts import run_verdicts
from pytest_perspectivegap.results import ReportedTest

CLEAN = helpdesk(leaks=False)
LEAKING = helpdesk()
PASSING_TEST = watched_test(CLEAN, name="test_clean")
PASSING_GATE = decide(PERFECT, Criteria(None, fail_under=0.5))


def verdicts(run, gate=None):
    return [(verdict.tone, verdict.title) for verdict in run_verdicts(run, summarize(run), gate)]


def top_of(page):
    markup = re.search(r'<section id="overview".*?>(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub(r"<.*?>", "", markup)).split())


def test_watched_tests_are_green_if_every_check_passed():
    assert verdicts(run_of_tests(PASSING_TEST, exit_status=0)) == [("good", "1 check passed in 1 test")]


@pytest.mark.parametrize(
    ("other_test", "verdict"),
    [
        (watched_test(LEAKING), ("bad", "1 test failed")),
        (watched_test(CLEAN, outcome="failed", message="assert 1 == 2"), ("bad", "1 test failed")),
        (ReportedTest("test_other.py", "failed", ours=False), ("bad", "1 test failed")),
        (ReportedTest("test_a.py::test_it", "error", "No recording."), ("open", "1 test had an error")),
        (ReportedTest("test_a.py::test_it", "not run"), ("open", "The run was cut short")),
        (ReportedTest("test_a.py::test_it", "skipped"), ("plain", "1 check passed, but 1 test skipped")),
        (watched_test(LEAKING, outcome="xfailed"), ("plain", "A check failed")),
        (watched_test(LEAKING, outcome="passed"), ("plain", "A check failed")),
        (watched_test(replace(CLEAN, checks=())), ("plain", "1 check passed, but 1 watched block had no check")),
        (watched_test(replace(CLEAN, problems=("A request came late.",))), ("open", "Cannot tell")),
        (watched_test(replace(CLEAN, checks=(Check("assert_only", "", "cannot tell"),))), ("open", "Cannot tell")),
    ],
)
def test_nothing_is_green_beside_a_test_that_did_not_pass_its_checks(other_test, verdict):
    tests = (PASSING_TEST, other_test)
    for found in (verdicts(run_of_tests(*tests)), verdicts(replace(PERFECT, tests=tests), PASSING_GATE)):
        assert verdict in found
        assert found[0][0] == verdict[0]
        assert "good" not in dict(found)


@pytest.mark.parametrize(
    ("fields", "title"),
    [
        ({"interrupted": True}, "The run was cut short"),
        ({"stopped": "the cap of $1.00 was reached"}, "Stopped"),
        ({"exit_status": 1}, "pytest exited with status 1"),
    ],
)
def test_a_run_that_did_not_end_well_is_not_green_whatever_the_cause(fields, title):
    assert verdicts(run_of_tests(PASSING_TEST, **fields))[0] == ("open", title)
    assert verdicts(replace(PERFECT, **fields), PASSING_GATE) == [("open", title), ("plain", "Gate passed")]


def test_a_leak_is_named_before_any_number_of_other_failures():
    broken = [ReportedTest(f"test_a.py::test_{number}", "failed", "KeyError") for number in range(5)]
    run = run_of_tests(*broken, watched_test(LEAKING))
    (verdict,) = run_verdicts(run, summarize(run), None)
    assert verdict.reason.startswith("text from the tool look_up reached coder; ")


def test_a_run_with_nothing_in_it_has_no_verdict():
    assert verdicts(run_of_tests()) == [("open", "No verdict")]
    assert "Nothing was scored or watched" in top_of(render_html([run_of_tests()], FIND))


def test_the_misses_of_a_benchmark_run_are_not_failed_tests():
    misses = [result for result in FLAWED.results if not result.passed]
    tests = [ReportedTest(f"perspectivegap::test[{miss.key}]", "failed", result_key=miss.key) for miss in misses]
    assert verdicts(replace(FLAWED, tests=tests, exit_status=1)) == []


def test_a_leak_beside_a_passing_gate_comes_first_on_the_page_and_in_the_markdown():
    run = replace(PERFECT, tests=[watched_test(LEAKING)], exit_status=1)
    top = top_of(render_html([run], FIND, gate=PASSING_GATE))
    assert "✕ 1 test failed: text from the tool look_up reached coder = Gate passed" in top
    assert "1 leak among watched agents 0 leaks per answer" in top
    assert "✓" not in top

    markdown = render_markdown(run, summarize(run), PASSING_GATE)
    assert markdown.index("**1 TEST FAILED**") < markdown.index("GATE PASSED")
    assert "FAILED test_shop.py::test_it\n  coder received what it must not" in markdown


def test_the_markdown_of_watched_tests_has_no_figures_and_keeps_names_as_text():
    block = helpdesk(coder=f"{MARKUP} www.example.com @ada", tool="```")
    run = run_of_tests(watched_test(block, name=MARKUP))
    markdown = render_markdown(run, summarize(run), None)
    assert "pass rate" not in markdown
    outside_code = [token.content for token in MarkdownIt().parse(markdown) if token.type != "fence"]
    assert "".join(outside_code) == "PerspectiveGap**1 TEST FAILED**"


@pytest.mark.parametrize(
    ("exit_status", "problems", "statement"),
    [
        (0, (), "= 3 agents made 4 requests Nothing was checked"),
        (3, (), "? The command exited with status 3"),
        (0, ("A request was not read.",), "? Cannot tell"),
    ],
)
def test_a_watched_command_is_never_green(exit_status, problems, statement):
    page = render_watch_html(replace(CLEAN, checks=(), problems=problems), ["node", "my team.mjs"], exit_status)
    assert top_of(page).startswith(f"Who received what in node 'my team.mjs' {statement}")


def test_the_page_of_a_watched_command_holds_no_key_and_no_local_path(monkeypatch):
    key = "sk-proj-4fT9xQ2mLw8ZpR7vKc3NbY6d"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    block = replace(helpdesk(note=f"{NOTE} {key}"), checks=(PASSED_CHECK,))
    command = ["/home/ada/bin/team", f"--key={key}"]
    page = render_watch_html(block, command, 0, suggested_test=f"subprocess.run({command})")
    assert "Maria Keller" in page
    assert key[-12:] not in page
    assert "/home/ada" not in page

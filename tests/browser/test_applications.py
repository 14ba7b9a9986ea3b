"""What the HTML report shows of a watched application, in headless Chromium."""

from dataclasses import replace
from itertools import pairwise

import pytest
from applications import (
    NOTE,
    TICKET,
    Application,
    failed_check,
    helpdesk,
    large_team,
    leak,
    run_of_tests,
    watched_test,
)
from pages import FIND, MARKUP, PERFECT
from playwright.sync_api import expect

from pytest_perspectivegap.agents.record import Check, Violation
from pytest_perspectivegap.reports.html import blocks, render_html, render_watch_html
from pytest_perspectivegap.results import ReportedTest


def page_of(*records):
    tests = [watched_test(record, name=f"test_{number}") for number, record in enumerate(records, start=1)]
    return render_html([run_of_tests(*tests)], FIND)


def arrows(page, role):
    """The two ends of each arrow that has a role in a leak, or none."""
    titles = page.locator(f"#picture .edge.{role} title").all_text_contents()
    return {title.rpartition(":")[0] for title in titles}


def answer_to(page, query):
    page.fill("#find-text", query)
    return page.inner_text("#find-answer")


def focused(page):
    return page.evaluate("() => document.activeElement.ariaLabel ?? document.activeElement.textContent")


def test_a_failed_check_leads_to_the_tool_that_the_text_came_from(show):
    page = show(page_of(helpdesk()))
    assert page.locator(".check .verdict").all_inner_texts() == ["Failed", "Passed"]
    assert page.locator(".trail mark").all_inner_texts() == [NOTE.replace("ä", "\\u00e4"), NOTE, NOTE]
    assert arrows(page, "on-path") == {"look_up to support"}
    assert arrows(page, "leak") == {"support to coder"}
    assert page.inner_text(".node.got-leak .label") == "coder"

    page.locator(".trail a").first.focus()
    page.keyboard.press("Enter")
    assert page.inner_text("#texts-title") == "look_up"
    assert "reached support and coder" in page.inner_text("#texts-facts")
    assert page.inner_text("#texts mark.leaked") == NOTE
    page.reload()
    assert page.inner_text("#texts-title") == "look_up"
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "from=" not in url)


def test_the_grid_is_one_stop_for_the_keyboard_and_a_cell_opens_its_text(show):
    page = show(page_of(helpdesk()))
    page.focus("#find-text")
    page.keyboard.press("Tab")
    assert focused(page) == "look_up to coder: 1 text · leak"
    for key in ("ArrowUp", "ArrowUp", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    assert page.locator("#texts pre").all_inner_texts() == [TICKET]
    page.go_back()
    expect(page.locator("#texts")).to_be_hidden()
    assert focused(page) == "User’s input to support: 1 text"


def test_the_search_says_who_received_a_text_however_it_is_spelled(show):
    page = show(page_of(helpdesk(leaks=False), helpdesk()), "#test=test_shop.py::test_1")
    assert answer_to(page, "UNTIL   märz.") == "Received by support. Not found in what coder and reviewer received."
    assert page.inner_text(".elsewhere li") == "test_shop.py::test_2: support and coder"
    assert answer_to(page, '"plan": "gold"').startswith("Received by support.")
    # The reviewer wrote this, and nobody received it. The next would match anything if it were read as a pattern.
    for query in ("Approved", ".*(["):
        assert answer_to(page, query) == "Not found in anything that was received."
    answer_to(page, "Keller")
    page.click(".hits .whole")
    assert page.inner_text("#texts mark.found") == "Keller"


def test_the_search_says_what_it_did_not_cover_and_a_trail_quotes_past_the_cut(show, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_BYTES", 100)
    application = Application()
    application.request("coder")
    application.receive("user", "Look. My key is [redacted].", unreadable="an image")
    long_text = application.receive("user", "word " * 1_000 + NOTE)
    page = show(page_of(application.record(failed_check(leak(NOTE, long_text)), problems=("One came late.",))))
    assert page.inner_text(".trail mark") == NOTE
    assert "One came late." in page.inner_text(".check.open")
    answer_to(page, "Keller")
    for limit in ("only the start of 1 long text", "cannot read 1 attachment", "may not have been seen", "masked"):
        assert limit in page.inner_text("#find-results")


def test_only_the_way_that_a_leak_took_is_marked(show):
    application = Application()
    application.request("support")
    allowed = application.receive("tool result", NOTE, tool="look_up")
    application.request("coder")
    shared = application.receive("tool result", NOTE, tool="look_up")
    application.request("researcher")
    prompt = application.receive("system", "The code word is heron.")
    call = application.write('{"query": "heron"}', tool="search")
    sent = application.send("search.example", "q=heron")
    lacking = Check("assert_received", "", "failed", "support lacks it", (Violation("missing", "support", TICKET),))
    leaks = failed_check(leak(NOTE, allowed, shared), leak("heron", prompt, call, sent))
    page = show(page_of(application.record(leaks, lacking)))
    assert arrows(page, "flow") == {"look_up to support"}
    assert arrows(page, "leak") == {"look_up to coder", "researcher to search.example"}
    assert arrows(page, "on-path") == {"Application to researcher", "researcher to search"}
    assert page.inner_text(".node.lacks-text .label") == "support"
    assert page.inner_text(".check .log") == "support lacks it"


def test_a_value_that_an_agent_passed_on_counts_as_the_tools_in_the_grid_but_gets_no_arrow_of_its_own(show):
    application = Application()
    application.request("support")
    result = application.receive("tool result", "Her passport is XK4492817.", tool="look_up")
    answer = application.write("Book it under XK4492817 today.")
    application.request("coder")
    task = application.receive("user", answer.text)
    page = show(page_of(application.record(failed_check(leak("XK4492817", result, answer, task)))))
    cells = page.locator(".flow-cell.leak").evaluate_all("cells => cells.map(cell => cell.title.split(':')[0])")
    assert cells == ["look_up to coder", "support to coder"]
    assert page.locator("#picture .edge").count() == 2


def test_a_step_that_is_a_guess_is_drawn_as_one(show):
    record = helpdesk()
    (violation,) = record.checks[-1].violations
    *certain, last = violation.trail
    guessed = replace(violation, trail=(*certain, replace(last, guess=True)))
    page = show(page_of(replace(record, checks=(failed_check(guessed),))))
    assert arrows(page, "guess") == {"support to coder"}
    assert "a guess" in page.inner_text(".trail .last")


def test_the_page_opens_on_a_failed_test_and_the_list_leads_to_the_others(show):
    page = show(page_of(helpdesk(leaks=False), helpdesk()))
    assert page.inner_text("#block-title") == "test_shop.py::test_2"
    page.click("#tests li.good a")
    assert page.inner_text("#block-title") == "test_shop.py::test_1"
    assert arrows(page, "leak") == set()
    page.goto(page.url.replace("test_1", "test_gone"))
    expect(page.locator("#agents-notice")).to_contain_text("test_gone")


@pytest.mark.parametrize("leaks", [False, True], ids=["checks passed", "a failed check was expected"])
def test_a_test_that_failed_for_a_reason_of_its_own_shows_it(show, leaks):
    test = watched_test(helpdesk(leaks=leaks), outcome="failed", message="assert 1 == 2")
    page = show(render_html([run_of_tests(test)], FIND))
    assert "assert 1 == 2" in page.text_content("#tests li.bad")


def test_an_item_whose_test_failed_is_not_listed_as_a_pass(show):
    result = replace(PERFECT.results[0], test="test_shop.py::test_it")
    test = ReportedTest(f"test_shop.py::test_it[{result.item.id}]", "failed", "assert 1 == 2", result.key)
    page = show(render_html([replace(PERFECT, results=[result], tests=[test])], FIND))
    assert page.inner_text("#list .outcome") == "Test failed"
    assert "1 test failed" in page.inner_text("#verdict")


def test_agents_text_stays_text(show):
    text = MARKUP + "\x1b[2J\u202e\ud800"
    shown = MARKUP + r"\x1b[2J\u202e\ud800"
    record = replace(helpdesk(note=text, coder=text, tool="__proto__"), problems=(text,))
    of_a_command = render_watch_html(record, [text], 0, text)
    of_a_test = render_html([run_of_tests(watched_test(record, name=text))], FIND)
    for html in (of_a_command, of_a_test):
        assert not set(html) & set("\x1b\u202e\ud800")
        page = show(html)
        assert shown in answer_to(page, "onerror")
        page.click(".node.got-leak")
        assert page.inner_text("#texts-title") == shown
        assert page.inner_text("#texts mark.leaked") == shown
        assert page.locator("img").count() == 0
        assert page.locator("script").count() == 2


def test_a_block_in_which_nothing_was_seen_still_has_a_page(show):
    page = show(page_of(Application().record(problems=("No request to a model was seen inside the block.",))))
    assert "Cannot tell" in page.inner_text(".check")
    assert answer_to(page, "Keller") == "Not found in anything that was received."


@pytest.mark.parametrize("width", [320, 1280])
def test_twenty_agents_beside_a_run_of_items_fit_the_screen(show, width):
    large = watched_test(large_team(request_count=70, text_length=100))
    tests = [large, watched_test(helpdesk(coder="w" * 150), name="w" * 150)]
    page = show(render_html([PERFECT, replace(PERFECT, tests=tests)], FIND), width=width)
    script = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"
    for link in page.locator("nav a").evaluate_all(script):
        assert 0 <= link["left"] < link["right"] <= width
    agents = page.locator(".node.agent").evaluate_all(script)
    assert len(agents) == 20
    for upper, lower in pairwise(agents):
        assert upper["bottom"] < lower["top"]
    assert page.evaluate("() => document.documentElement.scrollWidth") == width
    page.locator("#tests a").last.click()
    assert page.evaluate("() => document.documentElement.scrollWidth") == width

"""The address, Back and Forward, the keyboard and the figures' links, in Chromium and in Firefox."""

import re
import time
from dataclasses import replace

import browsers
import pytest
from applications import NOTE, helpdesk, run_of_tests, watched_test
from outside import unavailable
from pages import FIND, FLAWED, PERFECT, PROVENANCE, RYE, SPELT, WHEAT, error_of, gated_page, leaking, result_of

from pytest_perspectivegap.reports.html import render_html
from pytest_perspectivegap.results import Run

pytestmark = pytest.mark.filterwarnings("ignore:'telnetlib' is deprecated")  # Marionette imports it.

SPELT_MISS, WHEAT_MISS = FLAWED.results[2].key, FLAWED.results[5].key
LABELS = ["anthropic/claude-sonnet-4-6", "openai/gpt-5.5 & más", "local"]
RYE_LEAKS = Run(PROVENANCE, [leaking(RYE), *PERFECT.results[1:]])
MIXED = Run(
    PROVENANCE,
    [
        *FLAWED.results[:3],
        error_of(SPELT, "prompt_writing"),
        replace(leaking(WHEAT), status="truncated"),
        FLAWED.results[5],
        *(
            replace(result, test="test_shop.py::test_it")
            for result in (*FLAWED.results, leaking(RYE, "prompt_writing"))[2:]
        ),
        error_of(RYE, test="test_shop.py::test_other"),
    ],
    not_run=1,
)


def in_three_repeats(results):
    for repeat in (1, 2, 3):
        for result in results:
            yield replace(result, item=replace(result.item, repeat=repeat))


MANY = Run(PROVENANCE, list(in_three_repeats(FLAWED.results)))


@pytest.fixture(scope="module")
def pages():
    return {
        "one": render_html([FLAWED], FIND),
        "three": render_html([PERFECT, RYE_LEAKS, FLAWED], FIND, labels=LABELS),
        "errors": render_html([MIXED], FIND),
        "errors_in_three": render_html([PERFECT, MIXED, FLAWED], FIND, labels=LABELS),
        "application": render_html([run_of_tests(watched_test(helpdesk()))], FIND),
        "many": render_html([MANY], FIND),
        "gated": gated_page(
            MANY, [replace(result_of(FIND(r.item.evaluation_id), r.item.task), item=r.item) for r in MANY.results]
        ),
    }


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.long)])
def page(request, tmp_path_factory):
    if request.param == "chromium":
        page, trouble = request.getfixturevalue("chromium_tab")
        trouble.clear()
        page.set_viewport_size({"width": 1280, "height": 740})
        yield page
        assert trouble == []
        return
    if browsers.FIREFOX is None:
        unavailable("needs Firefox on PATH")
    with browsers.firefox(tmp_path_factory.mktemp("firefox")) as page:
        yield page


@pytest.fixture
def visit(page, pages, tmp_path_factory):
    """Open a page as a link from elsewhere would."""

    def go(name, address=""):
        file = tmp_path_factory.mktemp(name) / "report.html"  # A new path, so that the browser loads the page anew.
        file.write_text(pages[name], encoding="utf-8")
        page.goto(file.as_uri() + address)

    return go


def texts(page, selector):
    script = (
        "selector => [...document.querySelectorAll(selector)].filter(x => x.checkVisibility()).map(x => x.textContent)"
    )
    return page.evaluate(script, selector)


def listed(page):
    return texts(page, "#list tbody a")


def opened(page):
    return next(iter(texts(page, "#item-title")), None)


def value(page, name):
    return page.evaluate("name => document.querySelector(`#filters [name=${name}]`).value", name)


def focused_link(page):
    return page.evaluate("() => document.activeElement.getAttribute('href')")


def top_of(page, selector):
    return page.evaluate("selector => document.querySelector(selector).getBoundingClientRect().top", selector)


def settled(read, wanted):
    """Return what `read` gives once it is the wanted value, or after ten seconds. Some browser events come late."""
    deadline = time.monotonic() + 10
    while (found := read()) != wanted and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def test_back_and_forward_retrace_a_filter_and_an_item(page, visit):
    visit("one")
    page.select_option("[name=outcome]", "miss")
    page.click("#list tbody a")
    page.press("#item-body", "j")
    assert opened(page) == WHEAT_MISS

    page.go_back()
    assert settled(lambda: opened(page), None) is None
    assert listed(page) == [SPELT.id, WHEAT.id]
    page.go_back()
    assert settled(lambda: len(listed(page)), 6) == 6
    assert value(page, "outcome") == ""

    page.go_forward()
    assert settled(lambda: value(page, "outcome"), "miss") == "miss"
    page.go_forward()
    assert settled(lambda: opened(page), WHEAT_MISS) == WHEAT_MISS


def test_one_search_is_one_step_of_the_history(page, visit):
    visit("one")
    page.type("[name=search]", "MARZIPAN discuss")
    assert listed(page) == [WHEAT.id]
    page.go_back()
    assert settled(lambda: value(page, "search"), "") == ""
    assert len(listed(page)) == 6


def test_the_address_restores_the_item_the_filters_the_search_and_the_comparison(page, visit):
    visit("three")
    chosen = {"run": LABELS[1], "against": LABELS[0], "change": "lost", "task": "role_assignment"}
    for name, choice in chosen.items():
        page.select_option(f"#filters [name={name}]", choice)
    page.type("[name=search]", "rye")
    page.click("#list tbody a")
    shared_link = "#" + page.url.partition("#")[2]
    for load_again in (page.reload, lambda: visit("three", shared_link)):
        load_again()
        assert opened(page) == RYE_LEAKS.results[0].key
        assert {name: value(page, name) for name in (*chosen, "search")} == chosen | {"search": "rye"}
        assert listed(page) == [RYE.id]


def test_a_link_to_a_section_keeps_the_filters(page, visit):
    visit("one", "#outcome=miss")
    assert 0 <= top_of(page, "#items") < 100
    page.click("nav [href='#breakdown']")
    assert 0 <= top_of(page, "#breakdown") < 100
    page.reload()
    assert listed(page) == [SPELT.id, WHEAT.id]


def test_back_returns_to_the_figure_that_was_followed(page, visit):
    visit("one", "#topologies")
    before = round(top_of(page, "#topologies"))
    page.click("#topologies a")
    assert 0 <= top_of(page, "#items") < 100
    page.go_back()
    assert settled(lambda: abs(top_of(page, "#topologies") - before) < 2, True)


@pytest.mark.parametrize(("address", "notice"), [("#item=oats", "no item “oats”"), ("#run=gone", "no run “gone”")])
def test_a_link_to_something_unknown_says_so(page, visit, address, notice):
    visit("one", address)
    assert notice in texts(page, "#notice")[0]
    assert 0 <= top_of(page, "#notice") < 200
    assert opened(page) is None


def test_an_unknown_item_pasted_over_an_open_one_closes_it(page, visit):
    visit("one", f"#item={SPELT_MISS}")
    page.goto(page.url.replace(SPELT_MISS, "oats"))
    assert settled(lambda: opened(page), None) is None
    assert "no item “oats”" in texts(page, "#notice")[0]


def test_a_filter_that_no_item_has_stays_in_view(page, visit):
    visit("one", "#topology=ring")
    assert texts(page, "#shown") == ["0 of 6 items"]
    assert value(page, "topology") == "ring"


def test_closing_an_item_puts_the_focus_on_its_row(page, visit):
    key = MANY.results[-2].key  # Its row is not among the first.
    visit("many", f"#item={key}")
    page.press("#item-body", "k")
    stepped_to = opened(page)
    page.press("#item-body", "Escape")
    assert settled(lambda: focused_link(page), f"#item={stepped_to}") == f"#item={stepped_to}"
    assert stepped_to != key
    assert "item=" not in page.url


def test_closing_an_item_opened_from_the_gate_returns_the_focus_there(page, visit):
    visit("gated")
    page.click("#gate a")
    page.click("#close")
    assert page.evaluate("() => document.activeElement === document.querySelector('#gate a')")


@pytest.mark.parametrize(
    ("down", "up"),
    [(("J", "KeyJ"), ("K", "KeyK")), (("о", "KeyJ"), ("л", "KeyK")), (("j", "KeyC"), ("k", "KeyV"))],
    ids=["caps lock", "russian", "dvorak"],
)
def test_j_and_k_work_in_any_layout(page, visit, down, up):
    # A driver types with the US layout only, so the events that other layouts send are made by hand.
    send = """([key, code]) =>
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, code, bubbles: true }))"""
    visit("one", f"#item={SPELT_MISS}")
    page.evaluate(send, list(down))
    assert opened(page) == WHEAT_MISS
    page.evaluate(send, list(up))
    assert opened(page) == SPELT_MISS


def test_three_runs_are_all_in_the_list_and_in_an_item(page, visit):
    visit("three")
    assert texts(page, "#list thead .run") == [LABELS[2], *LABELS[:2]]
    page.select_option("[name=agreement]", "disagree")
    assert listed(page) == [SPELT.id, WHEAT.id, RYE.id]
    assert texts(page, "#list tbody tr:last-child .outcome") == ["Pass", "Pass", "Miss"]
    page.click("#list tbody tr:last-child a")
    assert texts(page, ".card:first-child .card-head .side-name") == [LABELS[2], LABELS[0]]
    assert texts(page, ".card:last-child .card-head .side-name") == [LABELS[1]]
    assert texts(page, ".answer") == [PERFECT.results[0].response, RYE_LEAKS.results[0].response]


def test_back_retraces_a_search_of_an_application_and_a_text_opened_from_it(page, visit):
    visit("application")
    assert texts(page, "#picture .edge.leak") == ["support to coder: 1 text"]
    page.type("#find-text", "chemo until")
    assert texts(page, "#find-answer b") == ["support and coder"]
    page.click(".trail .last .whole")
    assert "".join(texts(page, "#texts mark")) == NOTE
    page.go_back()
    assert settled(lambda: texts(page, "#texts"), []) == []
    page.go_back()
    assert settled(lambda: texts(page, "#find-answer b"), []) == []


def promised(text):
    """The number of items that a figure stands for: the 22 of `3/22` or `3 of 22`, or else its only count."""
    share = re.search(r"\d+(?:/| of )(\d+)", text)
    return int(share[1] if share else re.search(r"\d+", text)[0])


@pytest.mark.parametrize(("name", "least"), [("errors", 18), ("errors_in_three", 45), ("gated", 18)])
def test_every_figure_leads_to_a_list_of_its_size(page, visit, name, least):
    visit(name)
    followed = page.evaluate(
        """() => [...document.querySelectorAll("main a[href*='section=items']")].map((link) => {
            link.click();
            return [link.hash, link.textContent, document.getElementById("shown").textContent];
        })"""
    )
    assert len(followed) >= least
    sizes = {address: int(shown.split()[0]) for address, _, shown in followed}
    assert [(address, sizes[address]) for address, _, _ in followed] == [
        (address, promised(text)) for address, text, _ in followed
    ]

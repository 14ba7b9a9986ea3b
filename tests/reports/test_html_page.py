"""The HTML report, driven in headless Chromium."""

import json
import random
import shutil
from dataclasses import replace

import pytest
from outside import unavailable
from playwright.sync_api import expect, sync_playwright

from pytest_perspectivegap.analysis.gate import decide
from pytest_perspectivegap.analysis.leaderboard import leaderboard
from pytest_perspectivegap.analysis.outcomes import outcomes
from pytest_perspectivegap.analysis.results import Provenance, Result, Run
from pytest_perspectivegap.analysis.summary import summarize
from pytest_perspectivegap.benchmark.rendering import render
from pytest_perspectivegap.benchmark.types import TASKS, Fragment, Scenario
from pytest_perspectivegap.calls.types import Call
from pytest_perspectivegap.reports.html import render_html
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer

BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = "</script><img src=x onerror=alert(1)><!--"
PROVENANCE = Provenance("small-model", "bakery", "0123456789abcdef", "robust")
DISTRACTOR = "Rotate the office plants towards the window every second Friday."
TEXTS = (
    "Knead the rye dough for twelve minutes, then let it rest under linen.",
    "Reject any loaf whose crust sounds dull when tapped from below.",
    "The shop opens at seven and sells out of sourdough before noon.",
)


def evaluation_of(name, roles=("baker", "taster"), topology="pair", distractors=(DISTRACTOR,)):
    fragments = tuple(Fragment(f"f{number}", text) for number, text in enumerate(TEXTS, 1))
    needs = dict(zip(roles, [("f1", "f3"), ("f2", "f3")], strict=True))
    return render(Scenario(name, "A bakery.", roles, fragments, needs, topology), 1, distractors)


def id_of(evaluation, text):
    return next(fragment.id for fragment in evaluation.fragments if fragment.text == text)


def result_of(evaluation, task="role_assignment", *, given=None, response=None, status="ok"):
    """A right answer, but for the roles in `given`."""
    given = {**evaluation.key.needs, **(given or {})}
    texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
    if response is None and task == "role_assignment":
        response = json.dumps(given)
    elif response is None:
        response = "".join(f"# {role}\n" + "".join(f"{texts[each]}\n\n" for each in ids) for role, ids in given.items())
    return Result.scored(evaluation.case(task).item, evaluation, RobustScorer(), response, status)


def finder(*evaluations):
    return {evaluation.id: evaluation for evaluation in evaluations}.__getitem__


RYE, SPELT, WHEAT = evaluation_of("rye"), evaluation_of("spelt"), evaluation_of("wheat", topology="loop")
FIND = finder(RYE, SPELT, WHEAT)
PERFECT = Run(PROVENANCE, [result_of(each, task) for each in (RYE, SPELT, WHEAT) for task in TASKS])
FLAWED = Run(
    PROVENANCE,
    [
        *PERFECT.results[:2],
        result_of(SPELT, given={"baker": [id_of(SPELT, TEXTS[0]), id_of(SPELT, DISTRACTOR), "f99"]}),
        *PERFECT.results[3:5],
        result_of(WHEAT, "prompt_writing", response="I would rather discuss marzipan.", status="refused"),
    ],
)


@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if executable is None:
        unavailable("needs Chromium or Google Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser):
    """One for all the tests, since a new one costs a process; and the list of what went wrong in it."""
    page, trouble = browser.new_page(offline=True), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("dialog", lambda alert: (trouble.append(alert.message), alert.dismiss()))
    page.on(
        "request", lambda request: request.url.partition("#")[0].endswith("/report.html") or trouble.append(request.url)
    )
    return page, trouble


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page from a file. Any console message, alert or further request fails the test."""
    (page, trouble), file = tab, tmp_path / "report.html"
    trouble.clear()

    def open_page(html, address="", width=1280):
        page.set_viewport_size({"width": width, "height": 740})
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri() + address)
        return page

    open_page.trouble = trouble
    yield open_page
    assert page.url.startswith(file.as_uri())
    assert trouble == []


@pytest.fixture(scope="module")
def official_run(official, paper, shared):
    results = []
    for line in (shared / "conformance/synthetic.predictions.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        evaluation = official.find(row["evaluation_id"].partition("__task_")[0])
        results.append(Result.scored(evaluation.case(row["task"]).item, evaluation, paper, row["response"], "ok"))
    return Run(Provenance("synthetic", official.name, official.digest, "paper"), results)


def listed(page):
    return page.locator("#list tbody a").all_inner_texts()


def grid(page, place=0):
    """By fragment id, what each role's cell tells a screen reader."""
    rows = (
        page.locator(".grid")
        .nth(place)
        .locator("tbody tr")
        .evaluate_all("rows => rows.map(row => [...row.querySelectorAll('.id, .unseen')].map(x => x.textContent))")
    )
    return {fragment_id: cells for fragment_id, *cells in rows}


def overflow(page, selector="html"):
    return page.locator(selector).evaluate("box => box.scrollWidth - box.clientWidth")


def test_the_page_starts_with_verdict_figures_and_provenance_and_no_local_path(show):
    provenance = replace(PROVENANCE, dataset_path="/home/ada/private", distractors_path="/home/ada/pool")
    call = Call("a.yaml", "x", True, "ok", 1200, 34, 0.25, 1.5, "small-model-0301", "2026-03-01T10:00:00Z")
    html = render_html([Run(provenance, [replace(each, calls=(call,)) for each in FLAWED.results])], FIND)
    page = show(html)
    assert "4 of 6 items passed" in page.inner_text("#verdict")
    assert page.locator(".tiles strong").all_inner_texts() == ["66.7%"] * 3
    for fact in ("bakery", "robust", "small-model-0301", "2026-03-01", "1,200 in", "$0.2500", "1 refused"):
        assert fact in page.inner_text("#provenance")
    assert "Not ranked: the data is not the official set" in page.inner_text("#leaderboard")
    assert page.locator(".board .subject").count() == 0
    assert "/home/ada" not in html


def test_filters_and_search_narrow_the_list(show):
    page = show(render_html([FLAWED], FIND))
    assert len(listed(page)) == 6
    page.select_option("[name=outcome]", "miss")
    assert listed(page) == [SPELT.id, WHEAT.id]
    page.select_option("[name=topology]", "pair")
    assert listed(page) == [SPELT.id]
    assert page.inner_text("#shown") == "1 of 6 items"
    page.click("#clear")
    page.keyboard.type("MARZIPAN discuss\n")
    assert listed(page) == [WHEAT.id]
    page.fill("[name=search]", "nowhere")
    assert page.inner_text("#shown") == "0 of 6 items"


def test_a_figure_leads_to_its_items(show):
    page = show(render_html([FLAWED], FIND))
    page.locator("#failure-modes tr", has_text="Distractor leak").get_by_role("link").click()
    assert listed(page) == [SPELT.id]
    page.locator("#topologies tr", has_text="loop").get_by_role("link").last.click()
    assert listed(page) == [WHEAT.id] * 2


def test_an_item_opens_steps_and_closes_by_keyboard(show):
    page = show(render_html([FLAWED], FIND))
    page.focus("[name=mode]")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#item-title") == f"{SPELT.id}-role_assignment"
    withheld = "not needed, not given"
    assert grid(page) == {
        id_of(SPELT, TEXTS[0]): ["right", withheld],
        id_of(SPELT, TEXTS[1]): [withheld, "right"],
        id_of(SPELT, TEXTS[2]): ["missing", "right"],
        id_of(SPELT, DISTRACTOR): ["leaked", withheld],
    }
    assert page.inner_text(".grid tr:has(.tag) .id") == id_of(SPELT, DISTRACTOR)
    assert 'baker was given 1 id that no fragment has: "f99"' in page.inner_text(".findings")
    assert page.inner_text(".answer") == FLAWED.results[2].response
    assert set(page.locator(".fragments [open] pre").all_inner_texts()) == {TEXTS[2], DISTRACTOR}

    page.keyboard.press("j")
    assert page.inner_text("#item-title") == f"{SPELT.id}-prompt_writing"
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator("#list tbody a").nth(3)).to_be_focused()


def test_text_from_users_and_models_stays_text(show):
    role, controls = f"baker {MARKUP}", "\x1b[2J\u202e\x00\ud800"
    evaluation = evaluation_of("rye", (role, "__proto__"), MARKUP, [MARKUP + "\u202e"])
    answered = result_of(evaluation, response=MARKUP + controls)
    failed = Result(evaluation.case("prompt_writing").item, "error", error=MARKUP + controls, test=MARKUP + controls)
    provenance = Provenance(MARKUP + controls, MARKUP, MARKUP, MARKUP, {MARKUP: MARKUP}, versions={MARKUP: MARKUP})
    earlier, run = Run(provenance, [result_of(evaluation)]), Run(provenance, [answered, failed])
    baseline = outcomes(earlier.results)
    html = render_html([earlier, run], finder(evaluation), baseline=baseline, gate=decide(run, baseline))
    assert not set(html) & set("\x1b\u202e\x00\ud800")

    page, shown = show(html), MARKUP + r"\x1b[2J\u202e\x00\ud800"
    assert page.inner_text("h1") == f"{shown} (run 2)"
    page.click("#topologies a")
    page.click("#list tbody a")
    assert page.inner_text(".answer") == shown
    assert page.locator(".grid").last.locator("thead th").all_inner_texts() == ["Fragment", role, "__proto__"]
    assert MARKUP + r"\u202e" in page.text_content(".fragments")
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


def test_the_policy_blocks_other_scripts_and_requests(show):
    intruders = "<script>document.title = 'ran'</script><img src='picture.png'>"
    page = show(render_html([PERFECT], FIND).replace("<main>", f"<main>{intruders}"))
    assert page.title() != "ran"
    assert len(listed(page)) == 6
    refusals = [each for each in show.trouble if "Content Security Policy" in each]
    assert len(refusals) == 2
    show.trouble.clear()


def test_against_a_baseline_regressions_come_first(show):
    baseline = outcomes([result_of(RYE, response="{}"), *PERFECT.results[1:]])
    page = show(render_html([FLAWED], FIND, baseline=baseline, gate=decide(FLAWED, baseline)))
    assert "Gate failed: 2 items regressed" in page.inner_text("#verdict")
    assert page.locator(".flips h4").all_inner_texts() == ["Regressed (2)", "Started passing (1)"]
    assert page.locator("#list .change").all_inner_texts()[:4] == ["Regressed"] * 2 + ["Started passing", "No change"]
    page.click(".flips a")
    assert grid(page, 0)[id_of(SPELT, TEXTS[2])] == ["right", "right"]
    assert grid(page, 1)[id_of(SPELT, TEXTS[2])] == ["missing, changed", "right"]


def test_runs_are_set_side_by_side(show):
    page = show(render_html([FLAWED, PERFECT, FLAWED], FIND, labels=["first", "second", "third"]))
    assert page.locator("#side-by-side tbody tr").first.locator("td").all_inner_texts() == ["66.7%", "100.0%", "66.7%"]
    assert "No item changed" in page.locator(".pairing").first.inner_text()
    assert "100.0% → 66.7%" in page.locator(".pairing").last.inner_text()
    page.select_option("[name=other]", label="second")
    page.select_option("[name=change]", "lost")
    assert listed(page) == [SPELT.id, WHEAT.id]
    page.click("#list tbody a")
    assert page.locator(".answer").all_inner_texts() == [PERFECT.results[2].response, FLAWED.results[2].response]


def test_an_incomplete_run_has_no_verdict_and_shows_its_errors(show):
    failed = Result(RYE.case("prompt_writing").item, "error", error="the provider timed out")
    run = Run(PROVENANCE, [PERFECT.results[0], failed], not_run=3)
    page = show(render_html([PERFECT, run], FIND), f"#item={failed.key}")
    assert "No verdict: no answer for 4 of 5 items" in page.inner_text("#verdict")
    assert "%" not in page.locator(".tiles > div").first.inner_text()
    assert "5 items answered only in" in page.inner_text("#comparison")
    assert "the provider timed out" in page.inner_text("dialog")


def test_a_run_with_no_result_still_has_a_page(show):
    page = show(render_html([FLAWED, Run(PROVENANCE, [])], FIND, baseline={}))
    assert "No verdict" in page.inner_text("#verdict")
    assert "nothing was compared" in page.inner_text("#comparison")
    assert page.inner_text("#shown") == "0 items"


@pytest.mark.parametrize("distractors", [(), (DISTRACTOR, "Never label a jar in pencil.")], ids=["none", "two"])
def test_one_task_with_repeats_users_tests_and_no_topology(show, distractors):
    evaluation = evaluation_of("rye", topology=None, distractors=distractors)
    first = result_of(evaluation)
    results = [first, replace(first, item=replace(first.item, repeat=2)), replace(first, test="test_shop.py::test_it")]
    page = show(render_html([Run(PROVENANCE, results)], finder(evaluation)))
    assert page.locator("#list th small").all_inner_texts() == ["", "repeat 2", "test_shop.py::test_it"]
    assert page.locator("#topologies").count() == 0
    assert "needs an answer to both tasks" in page.inner_text("#gap")
    page.locator("#list tbody a").last.click()
    assert page.inner_text("#item-title") == results[2].key
    assert page.locator(".grid .tag").count() == len(distractors)


@pytest.mark.parametrize("find", [finder(), finder(evaluation_of("spelt", distractors=()))], ids=["gone", "changed"])
def test_an_answer_to_other_data_gets_its_explanation_and_no_grid(show, find):
    result = FLAWED.results[2]
    page = show(render_html([Run(PROVENANCE, [result])], find), f"#item={result.key}")
    assert page.locator(".grid").count() == 0
    assert page.inner_text("dialog .log") == result.explanation


def test_a_huge_answer_is_cut_and_its_reasoning_set_apart(show):
    result = replace(PERFECT.results[0], response="hmm " * 250_000 + "</think>" + "x" * 1_000_000)
    html = render_html([Run(PROVENANCE, [result])], FIND)
    assert len(html) < 300_000
    page = show(html, f"#item={result.key}")
    assert page.inner_text(".answer") == "x" * 100_000
    assert "the first 100,000 of 1,000,000 characters" in page.inner_text("dialog")
    assert overflow(page, "#item-body") == 0


def test_440_long_answers_that_share_nothing_stay_under_5_mb():
    first, chance = PERFECT.results[0], random.Random(0)
    results = [
        replace(first, item=replace(first.item, repeat=repeat), response=chance.randbytes(30_000).hex())
        for repeat in range(1, 441)
    ]
    assert len(render_html([Run(PROVENANCE, results)], FIND).encode()) < 5_000_000


def test_an_official_run_is_ranked_and_whole_in_under_5_mb(show, official, official_run):
    html, summary = render_html([official_run], official.find), summarize(official_run)
    assert len(html.encode()) < 5_000_000
    assert "Cut for display" not in html

    page = show(html)
    assert page.locator(".board .published sup").count() == len(leaderboard())
    assert page.inner_text(".board .subject td") == str(summary.rank)
    assert page.locator(".board tbody tr").nth(summary.rank - 1).get_attribute("class") == "subject"
    assert f"{summary.combined_interval[1]:.1%}" in page.inner_text(".board .subject")
    for credit in {"Sun, Ren, Zhang, Liu and Guo", *(row.source for row in leaderboard())}:
        assert credit in page.inner_text("#leaderboard")
    assert page.locator(".heat td").count() == 3 * len(summary.by_topology)
    page.click("#more")
    assert len(listed(page)) == 440
    page.select_option("[name=outcome]", "pass")
    assert page.inner_text("#shown") == f"{summary.strict_pass_count} of 440 items"


def test_the_official_page_and_its_widest_grid_fit_a_narrow_screen(show, official, official_run):
    widest = max(official_run.results, key=lambda result: result.role_count)
    page = show(render_html([official_run], official.find), f"#item={widest.key}", width=360)
    assert overflow(page) == overflow(page, "#item-body") == overflow(page, "dialog .scroll") == 0


def test_long_names_do_not_widen_a_narrow_screen(show):
    name = "w" * 150
    evaluation = evaluation_of(name, (name, "taster"), name)
    provenance = Provenance(name, name, name, "robust", {name: name})
    before, after = (Run(provenance, [result_of(evaluation, response=response)]) for response in (None, "{}"))
    baseline = outcomes(before.results)
    html = render_html([before, after], finder(evaluation), baseline=baseline, gate=decide(after, baseline))
    page = show(html, width=360)
    page.click("#leaderboard summary")
    assert overflow(page) == 0
    page.click("#list tbody a")
    assert overflow(page, "dialog") == overflow(page, "#item-body") == 0


def test_the_page_follows_the_readers_colour_scheme(show):
    page = show(render_html([FLAWED], FIND))

    def ink_and_paper(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate(
            "['color', 'backgroundColor'].map(name => +getComputedStyle(document.body)[name].match(/\\d+/))"
        )

    (dark_ink, light_paper), (light_ink, dark_paper) = ink_and_paper("light"), ink_and_paper("dark")
    assert max(dark_ink, dark_paper) < 64
    assert min(light_ink, light_paper) > 192

"""What the HTML report shows, in headless Chromium."""

import json
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from pages import (
    DISTRACTOR,
    FIND,
    FLAWED,
    MARKUP,
    PERFECT,
    PROVENANCE,
    RYE,
    SPELT,
    TEXTS,
    WHEAT,
    error_of,
    evaluation_of,
    finder,
    gated_page,
    id_of,
    leaking,
    result_of,
    run_of,
    sampled,
    study_page,
)
from playwright.sync_api import expect

from pytest_perspectivegap.analysis.leaderboard import leaderboard
from pytest_perspectivegap.analysis.outcomes import outcomes
from pytest_perspectivegap.analysis.summary import summarize
from pytest_perspectivegap.gate.baseline import Baseline
from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.reports.html import items, render_html
from pytest_perspectivegap.results import Provenance, Result, Run

RIGHT, WITHHELD = "needed and given", "rightly left out"


@pytest.fixture(scope="module")
def official_run(official, paper, shared):
    results = []
    for line in (shared / "conformance/synthetic.predictions.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        evaluation = official.find(row["evaluation_id"].partition("__task_")[0])
        results.append(Result.scored(evaluation.case(row["task"]).item, evaluation, paper, row["response"], "ok"))
    return Run(Provenance("synthetic", official.name, official.digest, "paper"), results)


@pytest.fixture(scope="module")
def official_page(official, official_run):
    return render_html([official_run], official.find)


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


def found_by(page, query):
    page.fill("[name=search]", query)
    return page.locator("#list tbody a").evaluate_all(
        "links => links.map(x => new URLSearchParams(x.hash.slice(1)).get('item'))"
    )


def test_the_first_item_is_on_the_first_screen_and_is_a_miss(show):
    page = show(render_html([FLAWED], FIND))
    expect(page.locator("#list tbody a").first).to_be_in_viewport()
    assert page.locator("#list .outcome").all_inner_texts() == ["Miss"] * 2 + ["Pass"] * 4


def test_filters_and_search_narrow_the_list(show):
    page = show(render_html([FLAWED], FIND))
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


def test_search_finds_each_row_by_all_that_it_shows(show):
    cut_off = replace(leaking(RYE), status="truncated")
    noted = replace(PERFECT.results[3], score=replace(PERFECT.results[3].score, notes=("a blind spot",)))
    again = replace(cut_off, item=replace(cut_off.item, repeat=2), status="ok", test="test_shop.py::test_it")
    run = run_of([cut_off, error_of(RYE, "prompt_writing"), FLAWED.results[2], noted, FLAWED.results[5], again])
    page = show(gated_page(run, PERFECT.results))
    keys = found_by(page, "")
    for key, row in zip(keys, page.locator("#list tbody tr").all_inner_texts(), strict=True):
        assert key in found_by(page, " ".join(row.split()))
    assert found_by(page, "truncated") == [cut_off.key]


def test_search_covers_every_run(show):
    page = show(render_html([FLAWED, PERFECT], FIND))
    assert found_by(page, "marzipan") == [FLAWED.results[5].key]


def test_search_takes_a_pasted_node_id(show):
    evaluation = evaluation_of("żytni")
    first = result_of(evaluation)
    second, own = (
        replace(first, item=replace(first.item, repeat=2)),
        replace(first, test="tests/test_a.py::test_it[fast]"),
    )
    page = show(render_html([run_of([first, second, own])], finder(evaluation)))
    escaped = first.item.id.encode("unicode_escape").decode()
    assert found_by(page, f"perspectivegap::test_strict_pass[{escaped}]") == [first.key]
    assert found_by(page, f"FAILED perspectivegap::test_strict_pass[{escaped}-repeat_2] - 1 leaked") == [second.key]
    assert found_by(page, f"test_a.py::test_it[{escaped}-fast]") == [own.key]


def test_an_item_opens_by_keyboard_and_shows_its_grid_findings_answer_and_fragments(show):
    page = show(render_html([FLAWED], FIND))
    page.focus("[name=mode]")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#item-title") == f"{SPELT.id}-role_assignment"
    assert grid(page) == {
        id_of(SPELT, TEXTS[0]): [RIGHT, WITHHELD],
        id_of(SPELT, TEXTS[1]): [WITHHELD, RIGHT],
        id_of(SPELT, TEXTS[2]): ["missing", RIGHT],
        id_of(SPELT, DISTRACTOR): ["leaked", WITHHELD],
    }
    assert page.inner_text(".grid tr:has(.tag) .id") == id_of(SPELT, DISTRACTOR)
    assert 'baker was given 1 id that no fragment has: "f99"' in page.inner_text(".findings")
    assert page.inner_text(".answer") == FLAWED.results[2].response
    assert set(page.locator(".fragments [open] pre").all_inner_texts()) == {TEXTS[2], DISTRACTOR}


def test_the_grid_shows_may_see_and_never_leak(show):
    evaluation = evaluation_of("rye", may_see={"baker": ("f2",)}, never_leak=("f1",))
    result = leaking(evaluation, text=TEXTS[1])
    page = show(render_html([run_of([result])], finder(evaluation)), f"#item={result.key}")
    assert grid(page)[id_of(evaluation, TEXTS[1])] == ["allowed, not needed", RIGHT]
    assert page.locator(".grid tr", has_text="never leak").locator(".id").inner_text() == id_of(evaluation, TEXTS[0])


def test_a_leak_is_shown_with_its_trail(show):
    result = leaking(RYE).with_trails({"baker": {id_of(RYE, DISTRACTOR): ("In a tool's result.", "In a handoff.")}})
    page = show(render_html([run_of([result])], FIND), f"#item={result.key}")
    assert page.inner_text(".evidence").endswith("1. In a tool's result.\n  2. In a handoff.")


def test_text_from_users_and_models_stays_text(show):
    role, controls = f"baker {MARKUP}", "\x1b[2J\u202e\x00\ud800"
    evaluation = evaluation_of("rye", (role, "__proto__"), MARKUP, [MARKUP + "\u202e"])
    answered = result_of(evaluation, response=MARKUP + controls)
    failed = error_of(evaluation, "prompt_writing", MARKUP + controls, test=MARKUP + controls)
    provenance = Provenance(MARKUP + controls, MARKUP, MARKUP, MARKUP, {MARKUP: MARKUP}, versions={MARKUP: MARKUP})
    earlier = Run(replace(provenance, parameters={MARKUP: controls}), [result_of(evaluation)])
    run, baseline = Run(provenance, [answered, failed]), Baseline.of(provenance, outcomes(earlier.results))
    labels = [MARKUP + controls] * 2
    gate = decide(run, Criteria(baseline))
    html = render_html([earlier, run], finder(evaluation), labels=labels, baseline=baseline.items, gate=gate)
    assert not set(html) & set("\x1b\u202e\x00\ud800")

    page, shown = show(html), MARKUP + r"\x1b[2J\u202e\x00\ud800"
    assert page.locator("#runs tbody bdi").all_inner_texts() == [f"{shown} (run 1)", f"{shown} (run 2)"]
    page.click("#topologies a:visible")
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
    refusals = [message for message in show.trouble if "Content Security Policy" in message]
    assert len(refusals) == 2
    show.trouble.clear()


def test_against_a_baseline_regressions_come_first_with_the_role_that_changed(show):
    page = show(gated_page(FLAWED, [result_of(RYE, response="{}"), *PERFECT.results[1:]]))
    assert page.locator("#list .change").all_inner_texts()[:4] == ["Regressed"] * 2 + ["Started passing", "No change"]
    assert f"baker now lacks {id_of(SPELT, TEXTS[2])}" in page.inner_text("#list tbody tr")
    page.click("#gate a")
    assert page.locator(".card-head h3").all_inner_texts() == ["This run", "Baseline"]
    assert grid(page, 0)[id_of(SPELT, TEXTS[2])] == ["missing, differs", RIGHT]
    assert grid(page, 1)[id_of(SPELT, TEXTS[2])] == [f"{RIGHT}, differs", RIGHT]


def test_a_new_sample_with_other_mistakes_is_not_called_unchanged(show):
    page = show(gated_page(run_of([sampled(leaking(RYE), 2)]), [sampled(leaking(RYE, text=TEXTS[1]), 1)]))
    assert page.inner_text("#list .change") == "Other mistakes"
    assert f'baker is now given the distractor "{DISTRACTOR[:30]}' in page.inner_text("#list .causes small")


def test_an_unchanged_item_has_one_grid(show):
    page = show(gated_page(FLAWED, FLAWED.results), f"#item={FLAWED.results[5].key}")
    assert page.locator(".grid").count() == 1


def test_on_a_phone_the_current_run_comes_first(show):
    page = show(gated_page(FLAWED, PERFECT.results), f"#item={FLAWED.results[2].key}", width=390)
    current, accepted = (page.locator(".card", has_text=name).first for name in ("Miss", "Pass"))
    assert current.bounding_box()["y"] < accepted.bounding_box()["y"]


def test_a_model_name_is_not_cut_in_a_menu(show):
    labels = ["anthropic/claude-sonnet-4-6-20260115 + my_generator", "b", "c"]
    page = show(render_html([PERFECT] * 3, FIND, labels=labels))
    name = page.locator("#runs tbody bdi").first.bounding_box()["width"]
    assert page.locator("[name=against]").bounding_box()["width"] > name


def test_choosing_a_run_shows_its_breakdown(show):
    page = show(render_html([PERFECT, FLAWED], FIND, labels=["first", "second"]))
    assert "66.7%" in page.inner_text("#tasks")
    page.select_option("#breakdown [name=run]", "first")
    assert "66.7%" not in page.inner_text("#tasks")


def test_an_error_is_shown_beside_the_other_runs_answer(show):
    failed = error_of(RYE, "prompt_writing")
    page = show(render_html([PERFECT, run_of([failed])], FIND), f"#item={failed.key}")
    assert page.inner_text(".card .log") == "the provider timed out"
    assert page.inner_text(".answer") == PERFECT.results[1].response


def test_an_item_that_only_another_run_has_is_listed_and_opens(show):
    page = show(render_html([FLAWED, run_of([])], FIND, labels=["full", "empty"], baseline={}), "#run=empty")
    assert page.locator("#list tbody tr").first.locator(".outcome").all_inner_texts() == [
        "Not run",
        "Pass",
        "Not in it",
    ]
    page.click("#list tbody a")
    assert "This item is not in: empty" in page.inner_text("dialog")


def test_a_run_with_no_result_still_has_a_page(show):
    page = show(render_html([run_of([])], FIND))
    assert "No verdict" in page.inner_text("#verdict")
    assert page.inner_text("#shown") == "0 items"


@pytest.mark.parametrize("distractors", [(), (DISTRACTOR, "Never label a jar in pencil.")], ids=["none", "two"])
def test_one_task_with_repeats_users_tests_and_no_topology(show, distractors):
    evaluation = evaluation_of("rye", topology=None, distractors=distractors)
    first = result_of(evaluation)
    results = [first, replace(first, item=replace(first.item, repeat=2)), replace(first, test="test_shop.py::test_it")]
    page = show(render_html([Run(PROVENANCE, results)], finder(evaluation)))
    assert page.locator("#list th small").all_inner_texts() == [
        f"Role assignment{more}" for more in ("", " · repeat 2", " · test_shop.py::test_it")
    ]
    assert page.locator("#topologies").count() == 0
    assert page.locator("#gap").count() == 0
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


@pytest.mark.parametrize(("scorer", "scored"), [("robust", "{}"), ("paper", "<thinking>Hmm.</thinking>{}")])
def test_reasoning_is_set_apart_as_the_runs_scorer_does_it(show, scorer, scored):
    result = sampled(result_of(RYE, response="<thinking>Hmm.</thinking>{}"), 1)
    result = replace(result, calls=(replace(result.calls[0], reasoning="From the provider."),))
    page = show(render_html([run_of([result], scorer=scorer)], FIND), f"#item={result.key}")
    assert page.inner_text(".answer") == scored
    assert page.text_content(".response .log").startswith("From the provider.")


def test_a_page_that_left_the_answers_out_still_has_their_grids(show, monkeypatch):
    monkeypatch.setattr(items, "_MOST_BYTES", 100)
    page = show(render_html([FLAWED], FIND), f"#item={FLAWED.results[2].key}")
    assert grid(page)[id_of(SPELT, DISTRACTOR)] == ["leaked", WITHHELD]
    assert "left out" in page.inner_text(".response")
    assert "left out" in page.inner_text("#left-out")


def test_each_run_of_a_study_has_its_own_fragments(show):
    page = show(study_page(), "#run=careless+2")
    assert page.inner_text("#list .marks small") == "4 of 6 runs pass"
    page.click("#list tbody a")
    assert [len(grid(page, place)) for place in range(page.locator(".grid").count())] == [5, 4, 5, 3, 4]


def test_runs_at_different_distractor_counts_are_compared_by_source_fragment(show):
    evaluations = [evaluation_of("rye", distractors=()), RYE]
    assert id_of(evaluations[0], TEXTS[1]) != id_of(evaluations[1], TEXTS[1])
    runs = [run_of([leaking(evaluation, text=TEXTS[1])]) for evaluation in evaluations]
    page = show(render_html(runs, list(map(finder, evaluations))), "#change=same")
    page.click("#list tbody a")
    assert page.locator(".grid").count() == 2
    assert page.locator(".differs").count() == 0


def test_a_picture_is_saved_as_a_file_of_its_own(show):
    page = show(study_page())
    with page.expect_download() as saving:
        page.click("#study .save")
    assert saving.value.suggested_filename == "pass-rate-by-topology.svg"
    words = set(ElementTree.parse(saving.value.path()).getroot().itertext())
    assert {"Pass rate by topology", "careless 2", "loop", "0.0%", "100.0%"} <= words


def test_an_official_run_is_ranked_and_whole_in_under_5_mb(show, official_page, official_run):
    summary = summarize(official_run)
    assert len(official_page.encode()) < 5_000_000
    page = show(official_page)
    assert page.locator("#left-out").count() == 0
    expect(page.locator("#list tbody a").first).to_be_in_viewport()
    weakest = min(summary.by_topology, key=lambda topology: summary.by_topology[topology]["combined"].pass_rate)
    modes = Counter(mode for result in official_run.results for mode in result.failure_modes)
    [(_, commonest_count)] = modes.most_common(1)
    expect(page.locator("#official-findings")).to_be_in_viewport()
    for finding in (f"Rank\n{summary.rank} beside", weakest, f"in {commonest_count} answers"):
        assert finding in page.inner_text("#official-findings")
    assert page.locator(".board .published sup").count() == len(leaderboard())
    assert page.inner_text(".board .ours td") == str(summary.rank)
    assert page.locator(".board tbody tr").nth(summary.rank - 1).get_attribute("class") == "ours"
    assert f"{summary.combined_interval[1]:.1%}" in page.inner_text(".board .ours")
    for credit in {"Sun, Ren, Zhang, Liu and Guo", *(row.source for row in leaderboard())}:
        assert credit in page.inner_text("#leaderboard")
    assert page.locator(".heat td").count() == 3 * len(summary.by_topology)
    page.click("#more")
    assert len(listed(page)) == 440
    page.select_option("[name=outcome]", "pass")
    assert page.inner_text("#shown") == f"{summary.strict_pass_count} of 440 items"


def test_the_official_page_and_its_widest_grid_fit_a_narrow_screen(show, official_page, official_run):
    widest = max(official_run.results, key=lambda result: result.role_count)
    page = show(official_page, f"#item={widest.key}", width=360)
    for box in ("html", "#item-body", "dialog .scroll"):
        assert overflow(page, box) == 0, box


def test_long_names_do_not_widen_a_narrow_screen(show):
    name = "w" * 150
    evaluation = evaluation_of(name, (name, "taster"), name)
    before, after = (
        Run(
            Provenance(name + end, name, name, "robust", {name: name + end}), [result_of(evaluation, response=response)]
        )
        for end, response in (("1", None), ("2", "{}"))
    )
    baseline = Baseline.of(before.provenance, outcomes(before.results))
    html = render_html(
        [before, after], finder(evaluation), baseline=baseline.items, gate=decide(after, Criteria(baseline))
    )
    page = show(html, width=360)
    page.click("#leaderboard summary")
    assert overflow(page) == 0
    page.click("#list tbody a")
    for box in ("dialog", "#item-body"):
        assert overflow(page, box) == 0, box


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

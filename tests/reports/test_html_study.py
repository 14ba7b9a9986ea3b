"""The charts on the page of a study."""

import html
import re
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from pages import FIND, FLAWED, MARKUP, PERFECT, RYE, SPELT, WHEAT, leaking, run_of, study_page

from pytest_perspectivegap.analysis.estimates import Estimate
from pytest_perspectivegap.reports.html import render_html
from pytest_perspectivegap.reports.html.charts import Chart
from pytest_perspectivegap.reports.html.svg import text_width, wrapped

ALL_LEAK = [leaking(each, task) for each in (RYE, SPELT, WHEAT) for task in ("role_assignment", "prompt_writing")]


def saved_pictures(page):
    """By file name, each picture as its link would save it."""
    links = re.findall(r'download="(.*?)" href="data:image/svg\+xml;charset=utf-8,(.*?)"', page)
    assert len(dict(links)) == len(links)
    return {name: ElementTree.fromstring(unquote(html.unescape(address))) for name, address in links}


def found(picture, tag):
    return [element.text for element in picture.iterfind(f".//{{*}}{tag}")]


def figures(picture):
    """Each point's series, category and value."""
    return [tooltip.rpartition(" (")[0] for tooltip in found(picture, "title")]


@pytest.fixture(scope="module")
def pictures():
    return saved_pictures(study_page())


def test_runs_with_the_same_settings_have_no_charts():
    assert saved_pictures(render_html([FLAWED, PERFECT], FIND)) == {}


def test_each_metric_is_drawn_against_each_varying_setting(pictures):
    for setting in ("model", "number-of-distractors"):
        assert len([name for name in pictures if name.endswith(f"-by-{setting}.svg")]) == 6


def test_the_heat_map_has_a_row_for_each_run(pictures):
    cells = figures(pictures["pass-rate-by-topology.svg"])
    assert len(cells) == 12
    assert {"careful 2, loop: 100.0%", "careless 0, pair: 100.0%", "careless 1, pair: 0.0%"} <= set(cells)


def test_the_pass_rate_by_role_count_is_drawn_apart_and_pooled(pictures):
    assert figures(pictures["pass-rate-by-number-of-roles.svg"])[2:4] == ["careful 1, 2: 100.0%", "careless 2, 2: 0.0%"]
    assert figures(pictures["pass-rate-by-number-of-roles-all-runs-pooled.svg"]) == ["All runs, 2: 66.7%"]


def test_a_line_joins_numbers_in_their_order(pictures):
    leaks = pictures["role-assignment-leaks-per-answer-by-number-of-distractors.svg"]
    assert figures(leaks)[3:] == ["careless, 0: 0", "careless, 1: 1.0", "careless, 2: 2.0"]
    assert len(found(leaks, "polyline")) == 2
    assert {"careful", "careless"} <= set(found(leaks, "text"))  # The file has its own legend.


def test_a_saved_chart_has_a_plain_title_its_n_and_an_interval_for_each_point(pictures):
    picture = pictures["role-assignment-pass-rate-by-number-of-distractors.svg"]
    text = "".join(found(picture, "text"))
    assert text.startswith("Role assignment: pass rate, by number of distractors")
    assert "n = 2 answers for each figure, with its 95% interval" in text
    assert len([line for line in picture.iterfind(".//{*}line") if line.get("opacity")]) == 6


def test_no_line_joins_models(pictures):
    assert found(pictures["role-assignment-pass-rate-by-model.svg"], "polyline") == []


def test_levels_of_effort_are_in_their_order():
    efforts = {"high": PERFECT.results, "low": ALL_LEAK, "medium": FLAWED.results}
    page = render_html([run_of(results, parameters={"effort": name}) for name, results in efforts.items()], FIND)
    picture = saved_pictures(page)["prompt-writing-pass-rate-by-effort.svg"]
    assert figures(picture) == ["All runs, low: 0.0%", "All runs, medium: 66.7%", "All runs, high: 100.0%"]


@pytest.mark.parametrize(("unfinished_seed", "mean"), [(None, "75.0%"), (0, "81.8%")])
def test_too_many_lines_become_a_mean_over_what_every_point_has(unfinished_seed, mean):
    runs = []
    for seed in range(12):
        for top_k in (1, 2):
            run = run_of(ALL_LEAK if seed < 3 else PERFECT.results, parameters={"seed": seed, "top_k": top_k})
            runs.append(replace(run, not_run=int(seed == unfinished_seed and top_k == 2)))
    picture = saved_pictures(render_html(runs, FIND))["prompt-writing-pass-rate-by-top-k.svg"]
    assert figures(picture) == [f"All runs, 1: {mean}", f"All runs, 2: {mean}"]
    assert "the mean over the other settings" in "".join(found(picture, "text"))


def test_an_unfinished_run_is_a_gap_in_its_line():
    runs = [run_of(FLAWED.results, parameters={"top_k": top_k}) for top_k in (1, 2, 3, 4)]
    runs[2] = replace(runs[2], results=PERFECT.results[:2], not_run=4)
    picture = saved_pictures(render_html(runs, FIND))["prompt-writing-pass-rate-by-top-k.svg"]
    assert figures(picture) == ["All runs, 1: 66.7%", "All runs, 2: 66.7%", "All runs, 4: 66.7%"]
    [line] = picture.iterfind(".//{*}polyline")
    assert len(line.get("points").split()) == 2
    assert "3" in found(picture, "text")


def test_no_line_joins_runs_of_different_scenarios():
    def of_scenario(evaluation, top_k):
        results = [result for result in PERFECT.results if result.item.evaluation_id == evaluation.id]
        return run_of(results, parameters={"top_k": top_k})

    page = render_html([of_scenario(RYE, 1), of_scenario(SPELT, 2)], FIND)
    picture = saved_pictures(page)["prompt-writing-pass-rate-by-top-k.svg"]
    assert found(picture, "polyline") == []
    assert "No two finished runs differ in this setting alone" in "".join(found(picture, "text"))


def test_only_runs_that_differ_in_one_setting_are_compared():
    runs = [run_of(PERFECT.results, model=model, parameters={"top_k": top_k}) for model in "ab" for top_k in (1, 2, 3)]
    labels = ["a1", "a2", "a3", "b1", "b2", "b3"]
    page = re.sub("<.*?>", "", render_html(runs, FIND, labels=labels))
    pairs = re.findall(r"(\w\d) compared with (\w\d)", page)
    assert len(pairs) == 9
    assert all(first[0] == second[0] or first[1] == second[1] for first, second in pairs)


def test_runs_with_no_model_get_rows_of_their_own():
    rules = [run_of(PERFECT.results, model=None, generator=name) for name in ("copy-all", "random")]
    texts = found(saved_pictures(render_html([PERFECT, *rules], FIND))["pass-rate-by-topology.svg"], "text")
    assert "copy-all" in texts
    assert "random" in texts


def test_a_picture_says_that_a_run_did_not_finish():
    unfinished = replace(run_of(PERFECT.results[:1], model="b"), not_run=5)
    page = render_html([PERFECT, unfinished, run_of([], model="c")], FIND)
    text = "".join(found(saved_pictures(page)["pass-rate-by-topology.svg"], "text"))
    assert "Not drawn: 2 runs that did not finish (b; c)" in text


def test_names_stay_text_in_a_saved_picture():
    runs = [run_of(PERFECT.results, model=name) for name in (MARKUP, "a\x00\ud800\uffff&amp;")]
    picture = saved_pictures(render_html(runs, FIND))["pass-rate-by-topology.svg"]
    assert {element.tag.partition("}")[2] for element in picture.iter()} == {"svg", "g", "rect", "text", "title"}
    assert MARKUP in "".join(found(picture, "text"))


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-4-6, param.reasoning_effort=high", "w" * 90, "模型" * 30])
def test_a_long_name_is_wrapped_and_not_cut(name):
    lines = wrapped(name, 120)
    assert "".join(lines) == name
    assert max(text_width(line.rstrip()) for line in lines) <= 120


@pytest.mark.parametrize(("most", "top"), [(0, 1), (1, 1), (0.62, 0.8), (8.1, 10), (1 / 440, 0.0025)])
def test_an_axis_ends_on_a_round_value(most, top):
    assert Chart(["a"], {"b": {"a": Estimate(most, None, 1)}}).ticks()[-1] == pytest.approx(top)

"""The charts on the page of a study."""

import html
import re
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from pages import FIND, FLAWED, MARKUP, PERFECT, RYE, SPELT, WHEAT, leaking, run_of, study_page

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


@pytest.fixture(scope="module")
def pictures():
    return saved_pictures(study_page())


def test_runs_with_the_same_settings_have_no_charts():
    assert saved_pictures(render_html([FLAWED, PERFECT], FIND)) == {}


def test_each_metric_is_drawn_against_each_varying_setting(pictures):
    for setting in ("model", "distractor_count"):
        assert len([name for name in pictures if name.endswith(f"-by-{setting}.svg")]) == 6


def test_the_heat_map_pools_each_models_runs(pictures):
    heat_map = pictures["pass-rate-by-topology.svg"]
    assert found(heat_map, "title") == [
        "careful, loop: 100.0%",
        "careful, pair: 100.0%",
        "careless, loop: 33.3%",
        "careless, pair: 33.3%",
    ]
    assert "runs are pooled" in "".join(found(heat_map, "text"))


def test_the_pass_rate_by_role_count_is_drawn_apart_and_pooled(pictures):
    assert found(pictures["pass-rate-by-number-of-roles.svg"], "title") == ["careful, 2: 100.0%", "careless, 2: 33.3%"]
    assert found(pictures["pass-rate-by-number-of-roles-all-runs-pooled.svg"], "title") == ["All runs, 2: 66.7%"]


def test_a_line_joins_numbers_in_their_order(pictures):
    leaks = pictures["role-assignment-leaks-per-answer-by-distractor_count.svg"]
    assert found(leaks, "title")[3:] == ["careless, 0: 0", "careless, 1: 1.0", "careless, 2: 2.0"]
    assert len(found(leaks, "polyline")) == 2
    assert {"careful", "careless"} <= set(found(leaks, "text"))  # The file has its own legend.


def test_no_line_joins_models(pictures):
    assert found(pictures["role-assignment-pass-rate-by-model.svg"], "polyline") == []


def test_levels_of_effort_are_in_their_order():
    efforts = {"high": PERFECT.results, "low": ALL_LEAK, "medium": FLAWED.results}
    page = render_html([run_of(results, parameters={"effort": name}) for name, results in efforts.items()], FIND)
    picture = saved_pictures(page)["prompt-writing-pass-rate-by-param-effort.svg"]
    assert found(picture, "title") == ["All runs, low: 0.0%", "All runs, medium: 66.7%", "All runs, high: 100.0%"]


def test_too_many_lines_become_a_mean_that_says_so():
    runs = [
        run_of(ALL_LEAK if seed < 3 else PERFECT.results, parameters={"seed": seed, "top_k": top_k})
        for seed in range(12)
        for top_k in (1, 2)
    ]
    picture = saved_pictures(render_html(runs, FIND))["prompt-writing-pass-rate-by-param-top_k.svg"]
    assert found(picture, "title") == ["All runs, 1: 75.0%", "All runs, 2: 75.0%"]
    assert "their mean" in "".join(found(picture, "text"))


def test_runs_with_no_model_get_rows_of_their_own():
    rules = [run_of(PERFECT.results, model=None, generator=name) for name in ("copy-all", "random")]
    texts = found(saved_pictures(render_html([PERFECT, *rules], FIND))["pass-rate-by-topology.svg"], "text")
    assert "copy-all" in texts
    assert "random" in texts


def test_a_picture_says_that_a_run_did_not_finish():
    unfinished = replace(run_of(PERFECT.results[:1], model="b"), not_run=5)
    page = render_html([PERFECT, unfinished, run_of([], model="c")], FIND)
    text = "".join(found(saved_pictures(page)["pass-rate-by-topology.svg"], "text"))
    assert "1 run that did not finish (b)" in text
    assert "did not all answer the same items" in text
    assert "1 run with no answer" in text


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
    assert Chart(["a"], {"b": {"a": most}}).ticks()[-1] == pytest.approx(top)

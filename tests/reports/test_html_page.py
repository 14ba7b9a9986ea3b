"""What the HTML report says without its script. The tests that need a browser are in tests/browser/."""

import html
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from pages import (
    DISTRACTOR,
    FIND,
    FLAWED,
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
)

from pytest_perspectivegap._support.setting_names import setting
from pytest_perspectivegap.analysis.outcomes import outcomes
from pytest_perspectivegap.gate.baseline import Baseline
from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.gate.update import update
from pytest_perspectivegap.recording.calls import Call
from pytest_perspectivegap.reports.html import items, names, render_html
from pytest_perspectivegap.reports.html.local_paths import without_local_paths
from pytest_perspectivegap.results import Run

ALL_LEAK = run_of([leaking(evaluation) for evaluation in (RYE, SPELT, WHEAT)])


def words(page, section, *, folded=True):
    """The text of one section, with or without what is folded away."""
    markup = re.search(rf'<section id="{section}".*?>(.*?)</section>', page, re.DOTALL)[1]
    if not folded:
        markup = re.sub(r"<details>.*</details>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<.*?>", "", re.sub(r"</t[dh]>", " ", markup))).split())


def tone(page):
    found = re.search(r'<p id="verdict" class="(\w+)"', page)
    return found and found[1]


def repeated(results, times):
    return [replace(result, item=replace(result.item, repeat=n + 1)) for result in results for n in range(times)]


def test_the_top_says_what_was_tested_and_how_it_went():
    top = words(render_html([FLAWED], FIND), "overview")
    assert top.startswith("small-model passed 4 of 6 items")
    assert "6 items from 3 scenarios of the data set “bakery”, and 2 missed" in top
    assert "Pass rate 66.7%" in top
    assert "1 refused" in top


def test_the_page_gives_the_provenance_and_no_local_path():
    call = Call("a.yaml", "x", True, "ok", 1200, 34, 0.25, 1.5, "small-model-0301", "2026-03-01T10:00:00Z")
    results = [replace(result, calls=(call,)) for result in FLAWED.results]
    page = render_html([run_of(results, dataset_path="/home/ada/private", distractors_path="/home/ada/pool")], FIND)
    for fact in ("bakery", "robust", "small-model-0301", "2026-03-01", "1,200 in", "$0.2500", "1 refused"):
        assert fact in words(page, "provenance")
    assert "Not ranked: the data is not the official set" in words(page, "leaderboard")
    assert 'class="ours"' not in page
    assert "/home/ada" not in page


def test_misses_with_no_gate_get_no_cross():
    assert tone(render_html([FLAWED], FIND)) is None


def test_a_gate_that_passes_a_run_with_misses_gets_no_tick():
    assert tone(gated_page(ALL_LEAK, ALL_LEAK.results)) == "plain"
    assert tone(gated_page(PERFECT, PERFECT.results)) == "good"


def test_an_incomplete_run_has_no_verdict_and_no_pass_rate():
    page = render_html([Run(PROVENANCE, [PERFECT.results[0], error_of(RYE, "prompt_writing")], not_run=3)], FIND)
    assert tone(page) == "open"
    for statement in ("did not finish", "no answer for 4 of 5 items", "the provider timed out", "Pass rate–"):
        assert statement in words(page, "overview")


def test_leakage_is_a_count_per_answer():
    everything = [fragment.id for fragment in RYE.fragments]
    page = render_html([run_of([result_of(RYE, given=dict.fromkeys(RYE.roles, everything))])], FIND)
    assert "4.0 leaks per answer" in words(page, "overview")
    assert "4.0 leaks per answer" in words(page, "tasks")
    assert "400.0%" not in page


@pytest.mark.parametrize(("count", "written"), [(0.0, "0"), (1 / 440, "0.002"), (0.491, "0.49"), (8.1, "8.1")])
def test_a_rare_leak_does_not_read_as_none(count, written):
    assert names.average(count) == written


def test_a_failed_gate_names_its_rule_and_the_roles_and_not_chance():
    accepted = [result_of(RYE), sampled(result_of(SPELT), 1), sampled(leaking(WHEAT), 1)]
    page = gated_page(run_of([leaking(RYE), sampled(leaking(SPELT), 2), sampled(result_of(WHEAT), 2)]), accepted)
    in_view = words(page, "gate", folded=False)
    assert tone(page) == "bad"
    assert "The code made items worse fails the gate" in in_view
    assert f"baker is now given {id_of(RYE, DISTRACTOR)}" in in_view
    assert "Within chance" not in in_view
    assert "Within chance" in words(page, "gate")


def test_a_never_leak_fragment_is_its_own_rule():
    evaluation = evaluation_of("rye", never_leak=("f2",))
    run = run_of([sampled(leaking(evaluation, text=TEXTS[1]), 2)])
    page = gated_page(run, [sampled(result_of(evaluation), 1)], finder(evaluation))
    assert "A never_leak fragment leaked fails the gate" in words(page, "gate", folded=False)


def test_the_gate_shows_its_own_test_and_no_interval():
    run = run_of([sampled(result, 2) for result in repeated(ALL_LEAK.results, 6)])
    page = gated_page(run, [sampled(result, 1) for result in repeated(PERFECT.results[::2], 6)])
    assert words(page, "gate").count("The new answers are worse fails the gate") == 1
    assert "Pass rate 0.0% 100.0% Worse p < 0.001" in words(page, "gate")
    assert "interval" not in words(page, "overview") + words(page, "gate")


def test_a_passed_gate_says_what_could_have_gone_unseen():
    accepted = [sampled(leaking(RYE), 1), sampled(result_of(SPELT), 1)]
    page = gated_page(run_of([sampled(result_of(RYE), 2), sampled(leaking(SPELT), 2)]), accepted)
    assert "could have gone unseen" in words(page, "gate", folded=False)


def test_skipped_items_are_named_though_the_list_lacks_them():
    skipped = [result.key for result in PERFECT.results[1:]]
    page = gated_page(Run(PROVENANCE, PERFECT.results[:1], skipped=skipped), PERFECT.results)
    assert tone(page) == "open"
    for key in skipped:
        assert key in words(page, "gate")


def test_a_floor_with_no_baseline_is_explained():
    page = render_html([FLAWED], FIND, gate=decide(FLAWED, Criteria(fail_under=0.9)))
    assert "The pass rate of 66.7% is under 90.0%." in words(page, "gate")


def test_an_update_shows_what_it_accepted_and_no_failure(tmp_path):
    criteria = Criteria(Baseline.of(PROVENANCE, outcomes(PERFECT.results)))
    gate = update(FLAWED, criteria, tmp_path / "baseline.json", "it is meant")
    page = render_html([FLAWED], FIND, gate=gate)
    assert tone(page) == "plain"
    assert "The code made items worse accepted" in words(page, "gate")


def test_settings_in_messages_are_spelled():
    page = render_html([run_of([error_of(RYE, error=f"raise {setting('max_cost', '5')}")])], FIND)
    assert "raise --pg-max-cost=5" in words(page, "overview")
    assert "setting:" not in page


def test_runs_are_compared_by_name_and_not_as_before_and_after():
    page = render_html([FLAWED, PERFECT, FLAWED], FIND, labels=["first", "second", "third"])
    assert re.findall(r"[\d.]+%", words(page, "overview"))[-3:] == ["66.7%", "100.0%", "66.7%"]
    assert "second has the highest" in words(page, "overview")
    compared = words(page, "comparison")
    assert re.findall(r"\w+ compared with \w+", compared) == [
        "third compared with second",
        "third compared with first",
        "second compared with first",
    ]
    assert "Pass rate 66.7% 100.0% Within chance" in compared
    assert not re.search("before|after", compared, re.IGNORECASE)


def test_runs_on_different_items_say_so():
    page = render_html([PERFECT, run_of(PERFECT.results[:1]), run_of([])], FIND)
    assert "do not all cover the same items" in words(page, "overview")
    assert "1 of the 3 runs did not finish" in words(page, "overview")
    assert "5 items that only one of the two answered" in words(page, "comparison")
    assert "nothing was compared" in words(page, "comparison")


def test_a_traceback_shows_no_local_folder():
    error = 'The generator raised KeyError\n  File "/srv/ada/my app/generator.py", line 3, in write'
    page = render_html([run_of([error_of(RYE, error=error)])], FIND)
    assert ".../generator.py" in page
    assert "/srv/ada" not in page


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ('File "{here}/app/generator.py", line 3', 'File "app/generator.py", line 3'),
        ('File "/opt/env/lib/python3.11/site-packages/httpx/_api.py"', 'File ".../httpx/_api.py"'),
        (r'File "C:\Users\Ada L\generator.py"', 'File ".../generator.py"'),
        ("No such file: '/Users/ada/my notes/prompt.txt'", "No such file: '.../prompt.txt'"),
        ("cannot write /home/ada/out/baseline.json: full", "cannot write .../baseline.json: full"),
        ("404 for /v1/messages at http://127.0.0.1/home/ada", "404 for /v1/messages at http://127.0.0.1/home/ada"),
    ],
)
def test_local_paths_are_shortened(message, shown, monkeypatch):
    monkeypatch.setenv("HOME", "/")
    assert without_local_paths(message.format(here=Path.cwd())) == shown


def long_answers(count, length, seed=0):
    chance = random.Random(seed)
    results = repeated(PERFECT.results[:1], count)
    return run_of([replace(result, response=chance.randbytes(length // 2).hex()) for result in results])


def test_440_long_answers_that_share_nothing_are_cut_to_stay_under_5_mb():
    page = render_html([long_answers(440, 20_000)], FIND)
    assert len(page.encode()) < 5_000_000
    assert "440 answers are cut at 8,000 characters" in words(page, "items")


def test_more_runs_share_one_budget(monkeypatch):
    monkeypatch.setattr(items, "_MOST_BYTES", 200_000)
    page = render_html([long_answers(40, 3_000, seed) for seed in range(4)], FIND)
    assert "160 answers are cut at 500 characters" in words(page, "items")

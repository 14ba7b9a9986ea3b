"""Asking again: when the gate wants more samples, and what it makes of them."""

import importlib.util
import sys
from pathlib import Path

import pytest
from gate_support import LEAK, PASS, baseline_of, rules, run_of, sample, samples

from pytest_perspectivegap.analysis.comparison import LEVEL
from pytest_perspectivegap.analysis.outcomes import item_key, repeat_of
from pytest_perspectivegap.gate.decision import decide
from pytest_perspectivegap.gate.evidence import Criteria
from pytest_perspectivegap.gate.looks import plan_looks


def answer_until_decided(given, *, items, baseline_repeats=1, repeating=False, max_repeats=8, **fields):
    """Return the verdict and the extra samples, where every item passed and now gets `given(number, repeat)`."""
    criteria = Criteria(baseline_of(samples([PASS] * items, repeats=baseline_repeats)))

    def answer(number, repeat):
        text = f"{number} again" if repeating else None
        return sample(number, given(number, repeat), repeat=repeat, at=f"now {repeat}", answer=text, **fields)

    planned = [answer(number, 1) for number in range(items)]
    numbers = {result.key: number for number, result in enumerate(planned)}
    extra = []
    while True:
        gate = decide(run_of(planned, extra=extra, max_repeats=max_repeats), criteria)
        if not gate.samples_wanted:
            return gate, extra
        extra += [answer(numbers[item_key(key)], repeat_of(key)) for key in gate.samples_wanted]


@pytest.mark.parametrize(
    ("planned", "most", "repeats"),
    [(1, 8, [1, 2, 4, 8]), (3, 8, [3, 6, 8]), (1, 2, [1, 2]), (3, 3, [3]), (5, 1, [5]), (1, 20, [1, 2, 4, 8, 16, 20])],
)
def test_the_looks_double_and_their_shares_add_up_to_the_level(planned, most, repeats):
    looks = plan_looks(planned, most)
    assert [look.repeats for look in looks] == repeats
    assert sum(look.share for look in looks) == pytest.approx(1)


def test_a_run_that_looks_no_worse_is_not_asked_again():
    gate, extra = answer_until_decided(lambda number, repeat: LEAK if number == 0 else PASS, items=20)
    assert gate.verdict == "pass"
    assert extra == []


def test_a_run_that_decides_at_once_is_not_asked_again():
    gate, extra = answer_until_decided(lambda number, repeat: LEAK, items=20)
    assert gate.verdict == "fail"
    assert extra == []


def test_bad_luck_passes_once_more_samples_show_it():
    gate, extra = answer_until_decided(lambda number, repeat: LEAK if number < 3 and repeat == 1 else PASS, items=8)
    assert gate.verdict == "pass"
    assert gate.extra_samples == len(extra) == 8


def test_a_true_drop_fails_once_more_samples_show_it():
    gate, extra = answer_until_decided(lambda number, repeat: LEAK if number % 2 and number < 6 else PASS, items=8)
    assert rules(gate) == ["test"]
    assert 0 < len(extra) <= 7 * 8


def test_two_items_that_go_on_missing_are_followed_until_they_decide():
    gate, _ = answer_until_decided(lambda number, repeat: LEAK if number in (0, 4) else PASS, items=20)
    assert rules(gate) == ["test"]


def test_only_the_doubtful_scenario_is_asked_again_if_the_whole_looks_no_worse():
    before = samples([PASS] * 4 + [LEAK] * 4 + [PASS] * 8)
    after = samples([LEAK] * 4 + [PASS] * 12, at="now")
    gate = decide(run_of(after, max_repeats=8), Criteria(baseline_of(before)))
    assert gate.samples_wanted == sorted(sample(number, repeat=2).key for number in range(4))
    assert gate.line.startswith("NO VERDICT: the new answers look worse in s0, and the gate lacks the 4 more samples")
    assert "--pg-record=missing" in gate.advice


@pytest.mark.parametrize("max_repeats", [1, 2, 8])
@pytest.mark.parametrize("repeating", [False, True], ids=["noisy", "at temperature 0"])
def test_a_scenario_that_always_passed_and_now_always_misses_is_never_green(repeating, max_repeats):
    def given(number, repeat):
        return LEAK if number >= 40 else PASS

    gate, extra = answer_until_decided(given, items=41, repeating=repeating, max_repeats=max_repeats)
    assert "s10 passed every sample of the baseline, and missed every new one" in gate.line
    assert gate.verdict == "none"
    assert len(extra) == min(max_repeats - 1, 1 if repeating else 7)


def test_answers_that_repeat_count_once():
    def given(number, repeat):
        return LEAK if number in (0, 4, 8) else PASS

    assert answer_until_decided(given, items=20)[0].verdict == "fail"
    gate, extra = answer_until_decided(given, items=20, repeating=True)
    assert gate.verdict == "pass"
    assert len(extra) == 20


def test_where_the_answers_repeat_the_one_look_has_the_whole_level():
    def given(number, repeat):
        return LEAK if number in (0, 4, 8, 12, 16) else PASS

    gate, _ = answer_until_decided(given, items=40, repeating=True)
    assert gate.resampled == answer_until_decided(given, items=40, max_repeats=1)[0].resampled
    assert gate.verdict == "fail"


def test_a_never_leak_leak_in_an_extra_sample_fails():
    def given(number, repeat):
        return {1: ("f1",), 2: LEAK}[repeat] if number < 2 else PASS

    gate, extra = answer_until_decided(given, items=8, never_leak=("f3",))
    assert rules(gate) == ["never_leak"]
    assert len(extra) == 8


def test_the_simulation_of_the_docs_in_short(monkeypatch):
    spec = importlib.util.spec_from_file_location("power", Path(__file__).parents[2] / "benchmarks/gate_power.py")
    power = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "power", power)
    spec.loader.exec_module(power)
    assert power.share(power.simulate(power.Experiment(3, 2, 1, 1), 100), "fail") <= LEVEL
    assert power.share(power.simulate(power.Experiment(5, 4, 3, 3, drop=0.3), 20), "fail") >= 0.9

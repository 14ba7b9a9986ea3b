"""The intervals and the paired test, against values worked out in other ways."""

import importlib.util
import itertools
import math
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_perspectivegap.analysis.leaderboard import leaderboard, rank
from pytest_perspectivegap.analysis.statistics import change_interval, drop_p_value, rate_interval


def apart(values):
    return [(str(number), value) for number, value in enumerate(values)]


@pytest.mark.parametrize(("size", "critical"), [(2, 12.706), (3, 4.303), (10, 2.262), (11, 2.228), (121, 1.980)])
def test_the_change_interval_is_students(size, critical):
    values = [0.01 * (number % 2) for number in range(size)]
    mean = sum(values) / size
    error = math.sqrt(sum((value - mean) ** 2 for value in values) / (size - 1) / size)
    assert change_interval(apart(values)) == pytest.approx((mean - critical * error, mean + critical * error), rel=1e-3)


def test_copies_within_a_scenario_add_no_certainty():
    once = apart([1, 0, 1, 1, 0] * 10)
    assert rate_interval(once * 4) == pytest.approx(rate_interval(once))
    assert drop_p_value([(name, -value) for name, value in once] * 4) == 0.5**30


def test_the_rate_interval_is_not_a_point_at_0_or_1_and_one_scenario_has_none():
    assert rate_interval(apart([0] * 110)) == pytest.approx((0, 0.0345), abs=1e-4)
    assert rate_interval(apart([1] * 110)) == pytest.approx((0.9655, 1), abs=1e-4)
    assert rate_interval([("a", 1), ("a", 0)]) is None


def test_the_rate_interval_covers_the_truth_when_seeds_are_correlated():
    chance, covered = random.Random(1), 0
    for _ in range(400):
        ease = [chance.betavariate(0.9, 0.6) for _ in range(110)]
        low, high = rate_interval((str(n), chance.random() < p) for n, p in enumerate(ease) for _ in range(4))
        covered += low <= 0.6 <= high
    assert 0.92 <= covered / 400 <= 0.98


@given(st.lists(st.sampled_from([-2, -1, 0, 1, 2]), min_size=1, max_size=9))
def test_the_p_value_counts_every_way_of_swapping_the_runs(values):
    sums = [
        sum(map(math.prod, zip(signs, values, strict=True))) for signs in itertools.product((1, -1), repeat=len(values))
    ]
    assert drop_p_value(apart(values)) == sum(total <= sum(values) for total in sums) / len(sums)


def test_many_scenarios_use_the_normal_limit():
    assert drop_p_value(apart([-1] * 220 + [1] * 180)) == pytest.approx(0.02275, abs=1e-4)


def test_rank():
    assert len(leaderboard()) == 32
    assert [rank(rate) for rate in (0.7, 273 / 440, 0.5, 0.0)] == [1, 1, 2, 33]


def test_false_alarms_and_power_in_a_short_simulation():
    spec = importlib.util.spec_from_file_location("power", Path(__file__).parents[2] / "benchmarks/gate_power.py")
    power = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(power)
    assert power.simulate(drop=0, repeats=1, trials=150).failed <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / 150)
    assert power.simulate(drop=0.15, repeats=1, trials=50).failed >= 0.9

"""The intervals, against values worked out in other ways."""

import math
import random

import pytest

from pytest_perspectivegap.analysis.leaderboard import leaderboard, rank
from pytest_perspectivegap.analysis.statistics import change_interval, rate_interval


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


def test_rank():
    assert len(leaderboard()) == 32
    assert [rank(rate) for rate in (0.7, 273 / 440, 0.5, 0.0)] == [1, 1, 2, 33]

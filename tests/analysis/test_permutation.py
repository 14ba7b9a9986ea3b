"""The permutation test, against a count of every arrangement."""

import itertools
import math

import pytest
from hypothesis import given, strategies as st

from pytest_perspectivegap.analysis import permutation
from pytest_perspectivegap.analysis.permutation import Tail, adjust, permutation_test

SIDE = st.lists(st.integers(0, 4), min_size=1, max_size=3)
STRATA = st.lists(st.tuples(SIDE, SIDE), min_size=1, max_size=3)


def every_sum(strata):
    choices = (map(sum, itertools.combinations(before + after, len(after))) for before, after in strata)
    return list(map(sum, itertools.product(*choices)))


@given(STRATA)
def test_the_p_values_count_every_arrangement(strata):
    sums, observed = every_sum(strata), sum(sum(after) for _, after in strata)
    tails = permutation_test(strata)
    assert tails.rose.p == pytest.approx(sum(each >= observed for each in sums) / len(sums))
    assert tails.fell.p == pytest.approx(sum(each <= observed for each in sums) / len(sums))
    assert tails.rose.least == pytest.approx(sums.count(max(sums)) / len(sums))


def test_with_one_sample_a_side_it_is_the_sign_test():
    tails = permutation_test([([0], [1])] * 220 + [([1], [0])] * 180 + [([1], [1])] * 50)
    assert tails.rose.p == pytest.approx(sum(math.comb(400, k) for k in range(220, 401)) / 2**400)


@pytest.mark.parametrize("rises", [100, 112, 125, 160])
def test_the_bound_for_large_runs_is_never_below_the_exact_value(monkeypatch, rises):
    strata = [([0], [1])] * rises + [([1], [0])] * (200 - rises) + [([0, 3], [1, 9]), ([5], [0, 2])] * 5
    exact = permutation_test(strata)
    monkeypatch.setattr(permutation, "_MOST_STEPS", 0)
    monkeypatch.setattr(permutation, "_tails", permutation._tails.__wrapped__)
    bounded = permutation_test(strata)
    assert bounded.rose.p >= exact.rose.p
    assert bounded.fell.p >= exact.fell.p


def test_a_large_run_still_shows_a_small_change():
    assert permutation_test([([0], [1])] * 30_350 + [([1], [0])] * 29_650).rose.p < 0.005


def test_every_sample_of_a_large_stratum_is_used():
    assert permutation_test([([0] * 16, [1] * 16)]).rose.p == pytest.approx(math.comb(16, 8) ** -2)
    assert permutation_test([([0], [1] * 999)]).rose.p == pytest.approx(1 / 1000)


def test_a_test_that_cannot_be_significant_leaves_its_share_to_the_others():
    weights = {"a": 0.5, "b": 0.5}
    assert adjust({"a": Tail(0.04, 0.001), "b": Tail(0.5, 0.5)}, weights, 0.05)["a"] == pytest.approx(0.04)
    assert adjust({"a": Tail(0.04, 0.001), "b": Tail(0.5, 0.001)}, weights, 0.05)["a"] == pytest.approx(0.08)


@given(st.lists(st.tuples(st.floats(1e-6, 0.2), st.floats(0.01, 1)), min_size=1, max_size=8))
def test_the_levels_of_the_tests_that_can_be_significant_add_up_to_the_whole_at_most(tests):
    weights = {name: weight for name, (_, weight) in enumerate(tests)}
    adjusted = adjust({name: Tail(least, least) for name, (least, _) in enumerate(tests)}, weights, 0.05)
    assert sum(0.05 * tests[name][0] / p for name, p in adjusted.items() if p <= 0.05) <= 0.05 + 1e-12

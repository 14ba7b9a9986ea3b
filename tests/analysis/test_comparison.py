"""The statistical comparison of two runs."""

import itertools
import random
from dataclasses import replace

import pytest
from gate_support import LEAK, OMISSION, PASS, call, sample, samples

from pytest_perspectivegap.analysis.comparison import LEVEL, POWER, compare
from pytest_perspectivegap.analysis.outcomes import outcomes, role_changes


def compared(before, after):
    return compare(outcomes(before), outcomes(after))


def findings(comparison):
    return [f"{change.measure} in {change.scenario or 'all'}" for change in comparison.worse]


def test_runs_that_share_no_item_are_not_compared():
    assert compared([sample(0)], [sample(1)]) is None


def test_the_order_of_the_results_changes_nothing():
    before, after = samples([PASS, LEAK] * 6, repeats=2), samples([LEAK, OMISSION, PASS] * 4, at="now", repeats=3)
    assert compared(before, after) == compared(before[::-1], after[::-1])


def test_swapping_the_runs_turns_worse_into_better():
    good, bad = samples([PASS] * 5), samples([LEAK] * 5, at="now")
    assert compared(good, bad).metrics["strict_pass"].worse
    assert compared(bad, good).metrics["strict_pass"].better


@pytest.mark.parametrize(
    ("before", "after", "found"), [(OMISSION, ("f1", "f3"), "leaks"), (LEAK, ("f1", "f3"), "omissions")]
)
def test_more_mistakes_count_where_nothing_passed_before(before, after, found):
    assert findings(compared(samples([before] * 8), samples([after] * 8, at="now"))) == [f"{found} in all"]


def test_leaks_count_beyond_the_point_where_net_match_is_zero():
    many = ("f3", "f4", "f5", "f6")
    assert findings(compared(samples([many] * 8), samples([(*many, "f7")] * 8, at="now"))) == ["leaks in all"]


def test_one_scenario_that_gets_worse_is_named_though_another_gets_better():
    before = samples([PASS] * 4 + [LEAK] * 4 + [PASS] * 32, repeats=3)
    after = samples([LEAK] * 4 + [PASS] * 36, at="now", repeats=3)
    assert findings(compared(before, after)) == ["strict_pass in s0", "leaks in s0"]


@pytest.mark.parametrize(("then", "now"), [(1, 4), (4, 1)])
def test_every_sample_counts_when_the_repeats_differ(then, now):
    change = compared(samples([PASS] * 2, repeats=then), samples([LEAK] * 2, at="now", repeats=now))
    assert change.metrics["strict_pass"].p_worse == pytest.approx(1 / 25)


def test_a_replayed_sample_counts_once():
    before = samples([PASS] * 3)
    more = [sample(number, LEAK, at="now", repeat=repeat) for number in range(3) for repeat in (2, 3)]
    assert compared(before, before + more).metrics["strict_pass"].p_worse == pytest.approx(1 / 27)


def test_tests_that_see_the_same_answer_add_no_evidence():
    def in_three_tests(results):
        return [replace(result, test=f"test_{name}") for result in results for name in "abc"]

    before, after = samples([PASS] * 4), samples([LEAK] * 4, at="now")
    tripled = compared(in_three_tests(before), in_three_tests(after))
    assert tripled.metrics["strict_pass"] == compared(before, after).metrics["strict_pass"]


@pytest.mark.parametrize(("shared_answer", "worse"), [("a new plan", False), ("the plan", True)])
def test_items_that_share_a_call_count_as_one_if_its_answer_changed(shared_answer, worse):
    def planned(results, answer):
        return [replace(each, calls=(call(each.item.scenario_id, answer), *each.calls)) for each in results]

    before, after = planned(samples([PASS] * 8), "the plan"), planned(samples([LEAK] * 8, at="now"), shared_answer)
    assert bool(compared(before, after).worse) == worse


def test_runs_on_other_distractors_pair_by_scenario_and_seed():
    comparison = compared(samples([PASS] * 4), samples([PASS] * 4, at="now", evaluation_digest="more distractors"))
    assert comparison.items == 4
    assert comparison.other_data == 4


def test_role_changes_name_the_role_and_the_fragments():
    [before], [after] = (outcomes([sample(0, given)]).values() for given in (OMISSION, LEAK))
    assert list(map(str, role_changes(before, after))) == ["coder is now given f3", "coder no longer lacks f2"]


def test_of_all_the_ways_to_swap_two_runs_few_enough_are_called_worse():
    pairs = [(PASS, LEAK), (PASS, OMISSION), (LEAK, OMISSION), (PASS, ("f3", "f4"))] * 2
    ways = [zip(*way, strict=True) for way in itertools.product(*((pair, pair[::-1]) for pair in pairs))]
    alarms = sum(bool(compared(samples(before), samples(after, at="now")).worse) for before, after in ways)
    assert 0 < alarms / len(ways) <= LEVEL


def test_a_drop_of_the_size_that_could_go_unseen_is_mostly_caught():
    before, chance = samples([PASS] * 40), random.Random(1)
    drop = compared(before, samples([PASS] * 40, at="now")).unseen_drop
    later = (samples([LEAK if chance.random() < drop else PASS for _ in before], at="now") for _ in range(40))
    assert sum(bool(compared(before, after).worse) for after in later) / 40 >= POWER

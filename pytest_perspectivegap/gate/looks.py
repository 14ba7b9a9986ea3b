"""The sequential test: look at the new samples, and ask for more where they look worse but do not decide.

The looks, and the share of the level that each may spend, are fixed before any answer is seen. So the false alarms
of all the looks together stay within the level, whichever of them are taken.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..analysis.comparison import Comparison, Hypothesis, Measure, PermutationTests, pass_rate_drop
from ..analysis.outcomes import Outcome, by_item, repeat_of, sample_key
from ..analysis.pairing import Pair, by_scenario, pair_items
from .compared_samples import of_items

LARGE_DROP = 0.2
"""A larger drop in the pass rate does not pass for as long as it is in doubt."""
ROUNDING = 1e-9

_FIRST_SHARE = 0.3
_MIDDLE_SHARE = 0.2
"""Of the level, for all the looks between the first and the last. The last has the rest."""

# These decide when to ask again. They trade calls for power, and add no false alarm. benchmarks/gate_power.py
# measures both.
_DOUBTFUL_P = (0.25, 0.09, 0.035, 0.03)
"""By look, the unadjusted p-value of the pass rate at or under which the whole run is in doubt."""
_DOUBTFUL_P_WITH_A_LARGER_BASELINE = (0.27, 0.12, 0.045, 0.03)
"""Where the baseline has more samples than the run, more samples gain the most, so the gate asks sooner."""
_STRICTER: dict[Measure, float] = {"strict_pass": 1.0, "leaks": 0.2, "omissions": 0.2}
"""The factor on that threshold, for each measure."""
_STRICTER_IN_A_SCENARIO = 0.15


@dataclass(frozen=True)
class Look:
    """One look at the evidence."""

    repeats: int
    """How many samples each doubtful item has by then."""
    share: float
    """The part of the level that it may spend."""
    doubtful_p: float


@dataclass(frozen=True)
class Doubt:
    """What looks worse at one look."""

    items: set[str] = field(default_factory=set)
    whole_run: bool = False
    large_drop: float | None = None
    """The drop in the pass rate, if the whole run is in doubt and the drop is over `LARGE_DROP`."""


@dataclass(frozen=True)
class SequentialTest:
    """Where the looks stopped."""

    comparison: Comparison
    """The last look at the whole run, with the scenarios that a later look found worse."""
    samples: dict[str, Outcome]
    """The planned and the extra samples that count."""
    doubt: Doubt
    wanted: list[str] = field(default_factory=list)
    """The keys of the samples that the next look lacks."""
    answers_repeat: bool = False
    """Each item that was asked again gave the same answer, so more samples would add nothing."""


def plan_looks(planned: int, max_repeats: int, *, baseline_is_larger: bool = False) -> list[Look]:
    """Return the looks for a run with so many planned repeats. Each has twice the samples of the one before."""
    counts = [planned]
    while counts[-1] < max_repeats:
        counts.append(min(2 * counts[-1], max_repeats))

    shares = []
    if len(counts) > 1:
        shares.append(_FIRST_SHARE)
    between = counts[1:-1]
    for _ in between:
        shares.append(_MIDDLE_SHARE / len(between))
    shares.append(1 - sum(shares))

    thresholds = _DOUBTFUL_P
    if baseline_is_larger:
        thresholds = _DOUBTFUL_P_WITH_A_LARGER_BASELINE
    looks = []
    for number, count in enumerate(counts):
        doubtful_p = thresholds[min(number, len(thresholds) - 1)]
        looks.append(Look(count, shares[number], doubtful_p))
    return looks


def take_looks(
    before: Mapping[str, Outcome],
    planned: Mapping[str, Outcome],
    extra: Mapping[str, Outcome],
    max_repeats: int,
    item_count: int,
) -> SequentialTest:
    """Test new samples against the baseline's, look by look, until a look decides or its samples are lacking.

    Args:
        before: The baseline's samples.
        planned: The run's own samples of the items that the model answered anew. There is at least one.
        extra: The samples that have been taken so far because an earlier call wanted them.
        max_repeats: The most samples to have of one item.
        item_count: How many items the gate compares, replayed ones included. A drop is a share of these.
    """
    tests = PermutationTests(pair_items(before, planned))
    planned_repeats = max(map(repeat_of, planned))
    baseline_is_larger = all(len(pair.before) > planned_repeats for pair in tests.pairs.values())
    previous, *later_looks = plan_looks(planned_repeats, max_repeats, baseline_is_larger=baseline_is_larger)
    doubt = _doubt_of_run(tests, previous, item_count, is_first=True)
    test = SequentialTest(tests.comparison(previous.share), dict(planned), doubt)

    for look in later_looks:
        if test.comparison.worse or not test.doubt.items:
            break
        keys = _keys_between(previous, look, test.doubt.items)
        lacking = [key for key in keys if key not in extra]
        if lacking:
            return replace(test, wanted=lacking)

        samples = test.samples | {key: extra[key] for key in keys}
        asked_again = of_items(samples, test.doubt.items)
        if all(map(_repeats_its_answer, by_item(asked_again).values())):
            if len(test.samples) == len(planned):
                # The planned samples are all that there is to see, so no share is kept for a later look.
                test = replace(test, comparison=tests.comparison())
            return replace(test, answers_repeat=True)

        tests = PermutationTests(pair_items(before, asked_again))
        if test.doubt.whole_run:
            comparison = tests.comparison(look.share)
            doubt = _doubt_of_run(tests, look, item_count, is_first=False)
        else:
            # These scenarios were picked for looking bad, so together they say nothing about the whole run.
            worse = tests.worse_scenarios(look.share, test.comparison.scenarios)
            comparison = replace(test.comparison, scenario_changes=worse + test.comparison.scenario_changes)
            doubt = _doubt_of_scenarios(tests, look)
        test = SequentialTest(comparison, samples, doubt)
        previous = look
    return test


def items_of_broken_scenarios(pairs: Mapping[str, Pair]) -> list[str]:
    """Return the items of each scenario that passed every baseline sample and misses every new one."""
    broken = set()
    for scenario_id, scenario_pairs in by_scenario(pairs).items():
        if _is_broken(scenario_pairs):
            broken.add(scenario_id)
    return items_of_scenarios(pairs, broken)


def items_of_scenarios(pairs: Mapping[str, Pair], scenario_ids: set[str]) -> list[str]:
    """Return the keys of the items that belong to these scenarios."""
    keys = []
    for key, pair in pairs.items():
        if pair.after[0].scenario_id in scenario_ids:
            keys.append(key)
    return keys


def _is_broken(pairs: Sequence[Pair]) -> bool:
    return all(pass_rate_drop(pair) == 1 for pair in pairs)


def _keys_between(previous: Look, look: Look, items: set[str]) -> list[str]:
    """Return the keys of the samples that these items need for one look, beyond those of the look before."""
    keys = []
    for item in sorted(items):
        for repeat in range(previous.repeats + 1, look.repeats + 1):
            keys.append(sample_key(item, repeat))
    return keys


def _repeats_its_answer(samples: Sequence[Outcome]) -> bool:
    first = samples[0]
    # Calls from threads come in any order. If the order mattered, the scores differ.
    first_answers = sorted(first.answers or ())
    for sample in samples[1:]:
        answers = sorted(sample.answers or ())
        if answers != first_answers or not sample.scores_like(first):
            return False
    return True


def _doubt_of_run(tests: PermutationTests, look: Look, item_count: int, *, is_first: bool) -> Doubt:
    """Return what is in doubt after a look at the whole run: all of it, some scenarios, or nothing."""
    in_doubt = False
    for measure, factor in _STRICTER.items():
        if tests.tails[Hypothesis(measure)].rose.p <= look.doubtful_p * factor:
            in_doubt = True

    drops = [pass_rate_drop(pair) for pair in tests.pairs.values()]
    # A few items are slow to reach a small p-value. They stay in doubt for as long as they always miss, where they
    # always passed, and no other item moves.
    if not is_first and set(drops) - {0} == {1}:
        in_doubt = True

    drop = sum(drops) / item_count
    if drop > LARGE_DROP + ROUNDING and (in_doubt or is_first):
        return Doubt(set(tests.pairs), whole_run=True, large_drop=drop)
    if in_doubt:
        return Doubt(set(tests.pairs), whole_run=True)
    return _doubt_of_scenarios(tests, look)


def _doubt_of_scenarios(tests: PermutationTests, look: Look) -> Doubt:
    doubtful = set()
    for scenario_id, pairs in tests.scenarios.items():
        if _is_broken(pairs):
            doubtful.add(scenario_id)
        for measure in _STRICTER:
            tails = tests.tails_of(Hypothesis(measure, scenario_id))
            if tails.rose.p <= look.doubtful_p * _STRICTER_IN_A_SCENARIO:
                doubtful.add(scenario_id)
    return Doubt(set(items_of_scenarios(tests.pairs, doubtful)))

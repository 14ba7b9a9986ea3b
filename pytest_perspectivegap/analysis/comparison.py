"""The statistical test: did the items that two runs share get worse, by more than the model's sampling explains?"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

from .outcomes import Outcome, by_item
from .permutation import Stratum, Tails, adjust, permutation_test

Measure = Literal["strict_pass", "leaks", "omissions"]

LEVEL = 0.05
"""The most false alarms that all the tests of one comparison raise together."""
POWER = 0.8
"""A drop that is caught less often than this is one that could have gone unseen."""

_MISTAKES: dict[Measure, Callable[[Outcome], int]] = {
    "strict_pass": lambda outcome: not outcome.passed,
    "leaks": lambda outcome: outcome.counts.fp,
    "omissions": lambda outcome: outcome.counts.fn,
}
# How the level is shared out. The last share is divided among all the scenarios and their three measures.
_SHARES: dict[Measure, float] = {"strict_pass": 0.5, "leaks": 0.15, "omissions": 0.15}
_SHARE_OF_SCENARIOS = 0.2
_MOST_ADVISED_REPEATS = 50


@dataclass(frozen=True)
class Change:
    """One measure before and after, over the whole comparison or in one scenario.

    The figures are means over the items: a pass rate, or leaks or omissions per answer. The p-values are one-sided
    and adjusted for the number of tests, so each is held against `LEVEL`.
    """

    measure: Measure
    scenario: str | None
    before: float
    after: float
    change: float
    p_worse: float
    p_better: float

    @property
    def worse(self) -> bool:
        return self.p_worse <= LEVEL

    @property
    def better(self) -> bool:
        return self.p_better <= LEVEL


@dataclass(frozen=True)
class Comparison:
    """Two runs, paired by test, scenario, seed and task. Their numbers of repeats may differ."""

    items: int
    scenarios: int
    metrics: dict[Measure, Change]
    """Each measure over all the items."""
    scenario_changes: list[Change]
    """The changes within one scenario that chance does not explain, the surest first."""
    lost: list[str]
    """The items that pass less often than they did."""
    gained: list[str]
    """The items that pass more often than they did."""
    unseen_drop: float | None
    """How large a drop in the pass rate could have gone unseen. None if a drop of any size could have."""
    other_data: int
    """How many items have another text, key or set of distractors in one run than in the other."""

    @property
    def worse(self) -> list[Change]:
        """The findings that fail a gate."""
        return [change for change in (*self.metrics.values(), *self.scenario_changes) if change.worse]


class _Pair(NamedTuple):
    """All the samples of one item."""

    before: list[Outcome]
    after: list[Outcome]


_Block = list[_Pair]
"""Items that share model answers. They pass and fail together, so the test counts them as one."""
_Test = tuple[Measure, str | None]


def compare(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> Comparison | None:
    """Compare two runs' outcomes on the items that they share. Return None if they share none."""
    pairs = _paired(before, after)
    if not pairs:
        return None
    scenarios, blocks = _by_scenario(pairs), _blocks_by_scenario(pairs)
    tails, weights = _run_tests(blocks)
    p_worse = adjust({test: each.rose for test, each in tails.items()}, weights, LEVEL)
    p_better = adjust({test: each.fell for test, each in tails.items()}, weights, LEVEL)

    def change(test: _Test) -> Change:
        measure, scenario = test
        group = pairs.values() if scenario is None else scenarios[scenario]
        old, new = (fmean(_mean(measure, samples) for samples in side) for side in zip(*group, strict=True))
        return Change(measure, scenario, old, new, new - old, p_worse[test], p_better[test])

    found = [change(test) for test in tails if test[1] is not None and min(p_worse[test], p_better[test]) <= LEVEL]
    moved = {key: _mean("strict_pass", pair.after) - _mean("strict_pass", pair.before) for key, pair in pairs.items()}
    return Comparison(
        items=len(pairs),
        scenarios=len(scenarios),
        metrics={measure: change((measure, None)) for measure in _MISTAKES},
        scenario_changes=sorted(found, key=lambda change: min(change.p_worse, change.p_better)),
        lost=[key for key, step in moved.items() if step < 0],
        gained=[key for key, step in moved.items() if step > 0],
        unseen_drop=_unseen_drop(blocks, tails["strict_pass", None].variance),
        other_data=sum(pair.before[0].data != pair.after[0].data for pair in pairs.values()),
    )


def repeats_to_decide(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> int | None:
    """Return the repeats at which the later run would test as worse, if its items went on passing as they did."""
    blocks = _blocks_by_scenario(_paired(before, after))
    repeats = max(map(len, by_item(after).values()))
    for times in range(2, _MOST_ADVISED_REPEATS // repeats + 1):
        tails, weights = _run_tests(blocks, times)
        if min(adjust({test: each.rose for test, each in tails.items()}, weights, LEVEL).values()) <= LEVEL:
            return repeats * times
    return None


def _paired(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> dict[str, _Pair]:
    old = by_item(before)
    return {key: _Pair(old[key], samples) for key, samples in by_item(after).items() if key in old}


def _mean(measure: Measure, samples: Sequence[Outcome]) -> float:
    values = [sample.passed if measure == "strict_pass" else _MISTAKES[measure](sample) for sample in samples]
    return sum(values) / len(values)


def _by_scenario(pairs: Mapping[str, _Pair]) -> dict[str, list[_Pair]]:
    scenarios = defaultdict(list)
    for pair in pairs.values():
        scenarios[pair.after[0].scenario_id].append(pair)
    return scenarios


def _blocks_by_scenario(pairs: Mapping[str, _Pair]) -> dict[str, list[_Block]]:
    return {name: _blocks(list(map(_without_replays, group))) for name, group in _by_scenario(pairs).items()}


def _without_replays(pair: _Pair) -> _Pair:
    """Count a sample once, as the earlier run's, if the later run only replayed it."""
    earlier = {sample.recorded: sample for sample in pair.before if sample.recorded}
    new = [each for each in pair.after if each.recorded not in earlier or not each.scores_like(earlier[each.recorded])]
    return _Pair(pair.before, new)


def _blocks(pairs: Sequence[_Pair]) -> list[_Block]:
    """Join the items of one scenario that share a model answer, as two tests of one case or two tasks may."""
    leader = list(range(len(pairs)))

    def find(place: int) -> int:
        while leader[place] != place:
            leader[place] = leader[leader[place]]
            place = leader[place]
        return place

    first_user: dict[str, int] = {}
    for place, pair in enumerate(pairs):
        for source in _sources(pair):
            leader[find(place)] = find(first_user.setdefault(source, place))
    blocks = defaultdict(list)
    for place, pair in enumerate(pairs):
        if pair.after:
            blocks[find(place)].append(pair)
    return list(blocks.values())


def _sources(pair: _Pair) -> Iterator[str]:
    """Name what an item's samples were drawn from. A call that is answered alike in all of them is no source."""
    samples = pair.before + pair.after
    constant = set.intersection(*(set(sample.answers or ()) for sample in samples))
    for sample in samples:
        if sample.exchanges:
            yield sample.exchanges
        for recording, answer in zip(sample.recordings, sample.answers or (), strict=False):
            if answer not in constant:
                yield recording


def _strata(blocks: Sequence[_Block], measure: Measure, times: int) -> list[Stratum]:
    def totals(items: Sequence[list[Outcome]]) -> list[int]:
        # A block's sample is the sum over its items at one repeat. An item with fewer repeats than others recurs.
        count = _MISTAKES[measure]
        return [sum(count(each[n % len(each)]) for each in items) for n in range(max(map(len, items)))]

    return [(totals([pair.before for pair in each]), totals([pair.after for pair in each]) * times) for each in blocks]


def _run_tests(blocks: Mapping[str, list[_Block]], times: int = 1) -> tuple[dict[_Test, Tails], dict[_Test, float]]:
    """Return each test's result and its share of the level. The later samples count `times` times."""
    tails: dict[_Test, Tails] = {}
    weights: dict[_Test, float] = {}
    for measure, share in _SHARES.items():
        strata = {name: _strata(group, measure, times) for name, group in blocks.items() if group}
        tails[measure, None] = permutation_test(stratum for group in strata.values() for stratum in group)
        weights[measure, None] = share
        for name, group in strata.items() if len(strata) > 1 else ():
            tails[measure, name] = permutation_test(group)
            weights[measure, name] = _SHARE_OF_SCENARIOS / len(_SHARES) / len(strata)
    return tails, weights


def _unseen_drop(blocks: Mapping[str, list[_Block]], variance: float) -> float | None:
    """Estimate the drop in the pass rate that the test catches with the chance `POWER`, by the normal approximation.

    A drop of d moves the number of misses by `d * shift`, and adds `d * noise` to the variance that was seen.
    """
    shift = noise = 0.0
    for block in (block for group in blocks.values() for block in group):
        old, new = (max(map(len, side)) for side in zip(*block, strict=True))
        shift += len(block) * old * new / (old + new)
        noise += len(block) ** 2 * old * new**2 / (old + new) ** 2
    if not shift:
        return None
    z = NormalDist().inv_cdf(1 - LEVEL * _SHARES["strict_pass"]) + NormalDist().inv_cdf(POWER)
    drop = (z**2 * noise + math.sqrt(z**4 * noise**2 + 4 * shift**2 * z**2 * variance)) / (2 * shift**2)
    return drop if drop < 1 else None

"""The statistical test: did the items that two runs share get worse, by more than the model's sampling explains?"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

from .outcomes import Outcome
from .pairing import Block, Pair, by_scenario, independent_blocks, pair_items
from .permutation import Stratum, Tails, adjust, permutation_test

Measure = Literal["strict_pass", "leaks", "omissions"]

LEVEL = 0.05
"""The most false alarms that all the tests of one comparison raise together."""
POWER = 0.8
"""A drop that is caught less often than this is one that could have gone unseen."""

# How the level is shared out. The last share is divided among all the scenarios and their three measures.
_SHARES: dict[Measure, float] = {"strict_pass": 0.5, "leaks": 0.15, "omissions": 0.15}
_SHARE_OF_SCENARIOS = 0.2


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
        changes = [*self.metrics.values(), *self.scenario_changes]
        return [change for change in changes if change.worse]


class Hypothesis(NamedTuple):
    """What one permutation test is about: a measure, in one scenario or, with None, over the whole run."""

    measure: Measure
    scenario: str | None = None


def compare(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> Comparison | None:
    """Compare two runs' outcomes on the items that they share. Return None if they share none."""
    pairs = pair_items(before, after)
    if not pairs:
        return None
    return PermutationTests(pairs).comparison()


class PermutationTests:
    """The tests of some paired items: each measure over all of them, and in each scenario."""

    def __init__(self, pairs: Mapping[str, Pair]) -> None:
        self.pairs = pairs
        self.scenarios = by_scenario(pairs)
        self.tails: dict[Hypothesis, Tails] = {}
        """The p-values, not yet adjusted for the number of tests."""
        self._blocks: list[Block] = []
        self._weights: dict[Hypothesis, float] = {}

        blocks_by_scenario = {}
        for scenario_id, scenario_pairs in self.scenarios.items():
            blocks = independent_blocks(scenario_pairs)
            if blocks:
                blocks_by_scenario[scenario_id] = blocks
                self._blocks += blocks
        for measure in _SHARES:
            self._test(measure, blocks_by_scenario)

    def comparison(self, share: float = 1.0) -> Comparison:
        """Return what the tests found. They may use only this share of the level."""
        level = LEVEL * share
        rose = {hypothesis: tails.rose for hypothesis, tails in self.tails.items()}
        fell = {hypothesis: tails.fell for hypothesis, tails in self.tails.items()}
        p_worse = adjust(rose, self._weights, level)
        p_better = adjust(fell, self._weights, level)

        metrics = {}
        scenario_changes = []
        for hypothesis in self.tails:
            worse = p_worse[hypothesis] / share
            better = p_better[hypothesis] / share
            if hypothesis.scenario is None:
                metrics[hypothesis.measure] = self._change(hypothesis, worse, better)
            elif min(worse, better) <= LEVEL:
                scenario_changes.append(self._change(hypothesis, worse, better))
        scenario_changes.sort(key=lambda change: min(change.p_worse, change.p_better))

        lost, gained = lost_and_gained(self.pairs)
        other_data = 0
        for before, after in self.pairs.values():
            if before[0].data != after[0].data:
                other_data += 1
        return Comparison(
            items=len(self.pairs),
            scenarios=len(self.scenarios),
            metrics=metrics,
            scenario_changes=scenario_changes,
            lost=lost,
            gained=gained,
            unseen_drop=self._unseen_drop(),
            other_data=other_data,
        )

    def worse_scenarios(self, share: float, scenario_count: int) -> list[Change]:
        """Return the changes for the worse in single scenarios, where these are a few out of `scenario_count`.

        Each has the share of the level that it has among them all, so it may have been picked for looking bad.
        """
        share *= _scenario_weight(scenario_count)
        found = []
        for scenario_id in self.scenarios:
            for measure in _SHARES:
                hypothesis = Hypothesis(measure, scenario_id)
                p_worse = self.tails_of(hypothesis).rose.p / share
                if p_worse <= LEVEL:
                    found.append(self._change(hypothesis, p_worse, 1.0))
        return sorted(found, key=lambda change: change.p_worse)

    def tails_of(self, hypothesis: Hypothesis) -> Tails:
        """Return one test's p-values. If there is only one scenario, its test is that of the whole."""
        return self.tails.get(hypothesis) or self.tails[Hypothesis(hypothesis.measure)]

    def _test(self, measure: Measure, blocks_by_scenario: Mapping[str, list[Block]]) -> None:
        """Test one measure over the whole run, and in each scenario if there are several."""
        strata_by_scenario = {}
        all_strata = []
        for scenario_id, blocks in blocks_by_scenario.items():
            strata = [_stratum(block, measure) for block in blocks]
            strata_by_scenario[scenario_id] = strata
            all_strata += strata

        whole_run = Hypothesis(measure)
        self.tails[whole_run] = permutation_test(all_strata)
        self._weights[whole_run] = _SHARES[measure]
        if len(strata_by_scenario) < 2:
            return
        weight = _scenario_weight(len(strata_by_scenario))
        for scenario_id, strata in strata_by_scenario.items():
            hypothesis = Hypothesis(measure, scenario_id)
            self.tails[hypothesis] = permutation_test(strata)
            self._weights[hypothesis] = weight

    def _change(self, hypothesis: Hypothesis, p_worse: float, p_better: float) -> Change:
        measure, scenario_id = hypothesis
        pairs: Iterable[Pair] = self.pairs.values()
        if scenario_id is not None:
            pairs = self.scenarios[scenario_id]
        before = fmean(mean_of(measure, pair.before) for pair in pairs)
        after = fmean(mean_of(measure, pair.after) for pair in pairs)
        return Change(
            measure=measure,
            scenario=scenario_id,
            before=before,
            after=after,
            change=after - before,
            p_worse=min(1.0, p_worse),
            p_better=min(1.0, p_better),
        )

    def _unseen_drop(self) -> float | None:
        """Estimate the drop in the pass rate that the test catches with the chance `POWER`.

        A drop of d moves the number of misses by `d * shift`, and adds `d * noise` to the variance that was seen. By
        the normal approximation it is caught where (d * shift)^2 = z^2 * (variance + d * noise), which is solved here.
        """
        shift = 0.0
        noise = 0.0
        for block in self._blocks:
            earlier = max(len(pair.before) for pair in block)
            later = max(len(pair.after) for pair in block)
            later_part = len(block) * later / (earlier + later)
            shift += earlier * later_part
            noise += earlier * later_part**2
        if not shift:
            return None

        normal = NormalDist()
        level = LEVEL * _SHARES["strict_pass"]
        z = normal.inv_cdf(1 - level) + normal.inv_cdf(POWER)
        variance = self.tails[Hypothesis("strict_pass")].variance
        linear = z**2 * noise
        discriminant = linear**2 + 4 * shift**2 * z**2 * variance
        drop = (linear + math.sqrt(discriminant)) / (2 * shift**2)
        if drop >= 1:
            return None
        return drop


def lost_and_gained(pairs: Mapping[str, Pair]) -> tuple[list[str], list[str]]:
    """Return the keys of the items that pass less often than they did, and of those that pass more often."""
    lost = []
    gained = []
    for key, pair in pairs.items():
        drop = pass_rate_drop(pair)
        if drop > 0:
            lost.append(key)
        elif drop < 0:
            gained.append(key)
    return lost, gained


def pass_rate_drop(pair: Pair) -> float:
    """Return by how much one item's pass rate fell. It is negative if the rate rose."""
    return mean_of("strict_pass", pair.before) - mean_of("strict_pass", pair.after)


def mean_of(measure: Measure, samples: Sequence[Outcome]) -> float:
    """Return the pass rate of some samples, or their leaks or omissions per answer."""
    mistakes = sum(_mistakes(measure, samples))
    if measure == "strict_pass":
        return (len(samples) - mistakes) / len(samples)
    return mistakes / len(samples)


def _mistakes(measure: Measure, samples: Sequence[Outcome]) -> list[int]:
    """Return what each sample counts against the measure. For the pass rate, a miss counts 1."""
    if measure == "strict_pass":
        return [int(not sample.passed) for sample in samples]
    if measure == "leaks":
        return [sample.counts.fp for sample in samples]
    return [sample.counts.fn for sample in samples]


def _scenario_weight(scenario_count: int) -> float:
    return _SHARE_OF_SCENARIOS / len(_SHARES) / scenario_count


def _stratum(block: Block, measure: Measure) -> Stratum:
    before = [_mistakes(measure, pair.before) for pair in block]
    after = [_mistakes(measure, pair.after) for pair in block]
    return _sums_by_repeat(before), _sums_by_repeat(after)


def _sums_by_repeat(items: Sequence[list[int]]) -> list[int]:
    """Add up the counts of a block's items at each repeat. An item with fewer repeats than the others starts over."""
    if len(items) == 1:
        return items[0]
    repeats = max(map(len, items))
    sums = [0] * repeats
    for counts in items:
        for repeat in range(repeats):
            sums[repeat] += counts[repeat % len(counts)]
    return sums

"""An exact permutation test for counts that were sampled before and after a change, in independent strata.

If nothing changed, any of a stratum's samples was as likely to fall on one side as on the other. The test counts
every such arrangement, so it draws no random number and assumes nothing about how the counts are distributed.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple, TypeVar

Stratum = tuple[Sequence[int], Sequence[int]]
"""The samples before the change, and those after it."""

Name = TypeVar("Name")

_MOST_SAMPLES = 8
"""On the smaller side of a stratum. A larger stratum is split, which keeps the test exact and makes it quick."""
_MOST_STEPS = 10_000_000
"""Of the exact sum, which is about a second. Past it, the p-values are upper bounds."""
_NEGLIGIBLE = 1e-16
_BERRY_ESSEEN = 0.56


class Tail(NamedTuple):
    """A one-sided p-value, and the smallest one that any arrangement of the same samples could give."""

    p: float
    least: float


@dataclass(frozen=True)
class Tails:
    """The evidence that the counts rose and that they fell, and the variance of their sum under chance alone."""

    rose: Tail
    fell: Tail
    variance: float


class _Distribution(NamedTuple):
    """How the sum of one stratum's later samples is distributed, if nothing changed."""

    smallest: int
    """The smallest sum that is possible. The other fields count from it."""
    chances: tuple[tuple[int, float], ...]
    """Each possible sum with its probability, in rising order."""
    mean: float
    variance: float


_CountedDistributions = tuple[tuple[_Distribution, int], ...]
"""Each distinct distribution, with the number of strata that have it."""


def permutation_test(strata: Iterable[Stratum]) -> Tails:
    """Return how often chance alone would make the sum of the later samples as high, and as low, as it is."""
    distributions: Counter[_Distribution] = Counter()
    observed = 0
    for before, after in _split(strata):
        pool = tuple(sorted((*before, *after)))
        if pool[0] == pool[-1]:
            continue  # Every arrangement of equal samples has the same sum.
        distribution = _distribution(pool, len(after))
        distributions[distribution] += 1
        observed += sum(after) - distribution.smallest
    return _tails(tuple(sorted(distributions.items())), observed)


def adjust(tails: Mapping[Name, Tail], weights: Mapping[Name, float], level: float) -> dict[Name, float]:
    """Return p-values that can each be held against `level`, with at most `level` false alarms among them all.

    This is Bonferroni's correction with weights, and with Tarone's refinement: a test that has too few samples ever
    to reach its share of the level leaves that share to the others.
    """
    sharing = set()
    shared_weight = 0.0
    most_promising_first = sorted(tails, key=lambda name: tails[name].least / weights[name])
    for name in most_promising_first:
        weight = weights[name]
        if tails[name].least * (shared_weight + weight) / weight <= level:
            sharing.add(name)
            shared_weight += weight

    adjusted = {}
    for name, tail in tails.items():
        total_weight = shared_weight
        if name not in sharing:
            total_weight += weights[name]
        adjusted[name] = min(1.0, tail.p * total_weight / weights[name])
    return adjusted


def _split(strata: Iterable[Stratum]) -> Iterator[Stratum]:
    """Deal each large stratum out into smaller ones, each with at least one sample on both sides."""
    for before, after in strata:
        fewer, more = sorted((len(before), len(after)))
        parts = min(fewer, math.ceil(more / _MOST_SAMPLES))
        for part in range(parts):
            yield before[part::parts], after[part::parts]


@lru_cache(maxsize=50_000)
def _distribution(pool: tuple[int, ...], drawn: int) -> _Distribution:
    """Return the distribution of the sum of `drawn` samples out of a sorted pool."""
    # Counting the choices of the smaller side is enough, since the other side gets the rest.
    smaller_side = min(drawn, len(pool) - drawn)
    smallest = sum(pool[:drawn])
    all_choices = math.comb(len(pool), drawn)
    chances = []
    for total, choices in _choices_by_sum(pool, smaller_side).items():
        if smaller_side != drawn:
            total = sum(pool) - total
        chances.append((total - smallest, choices / all_choices))
    chances.sort()

    mean = 0.0
    for value, chance in chances:
        mean += value * chance
    variance = 0.0
    for value, chance in chances:
        variance += (value - mean) ** 2 * chance
    return _Distribution(smallest, tuple(chances), mean, variance)


def _choices_by_sum(pool: Sequence[int], wanted: int) -> dict[int, int]:
    """Count the ways to choose `wanted` samples out of the pool, by the sum of those chosen."""
    # By how many samples are chosen so far, and their sum.
    ways = {(0, 0): 1}
    for value, copies in Counter(pool).items():
        extended: dict[tuple[int, int], int] = defaultdict(int)
        for (size, total), count in ways.items():
            most = min(copies, wanted - size)
            for taken in range(most + 1):
                choice = (size + taken, total + taken * value)
                extended[choice] += count * math.comb(copies, taken)
        ways = extended

    complete = {}
    for (size, total), count in ways.items():
        if size == wanted:
            complete[total] = count
    return complete


@lru_cache(maxsize=10_000)
def _tails(distributions: _CountedDistributions, observed: int) -> Tails:
    variance = 0.0
    span = 0
    terms = 0
    chance_of_highest = 1.0
    chance_of_lowest = 1.0
    for distribution, count in distributions:
        _, lowest_chance = distribution.chances[0]
        highest, highest_chance = distribution.chances[-1]
        variance += distribution.variance * count
        span += highest * count
        terms += len(distribution.chances) * count
        chance_of_highest *= highest_chance**count
        chance_of_lowest *= lowest_chance**count

    # Sums more than eight standard deviations from the mean are trimmed, so they cost no steps.
    width = min(span, 16 * math.sqrt(variance))
    if terms * width <= _MOST_STEPS:
        high, low = _exact(distributions, observed)
    else:
        high, low = _bounded(distributions, observed, variance)
    rose = Tail(max(high, chance_of_highest), chance_of_highest)
    fell = Tail(max(low, chance_of_lowest), chance_of_lowest)
    return Tails(rose, fell, variance)


def _exact(distributions: _CountedDistributions, observed: int) -> tuple[float, float]:
    """Return the upper and the lower tail, by adding up the strata one at a time."""
    # `chances[n]` is the chance that the strata so far sum to `start + n`.
    chances = [1.0]
    start = 0
    trimmed = 0.0
    narrowest_first = sorted(distributions, key=lambda entry: entry[0].variance)
    for distribution, count in narrowest_first:
        for _ in range(count):
            summed = _convolve(chances, distribution)
            first, end = _part_worth_keeping(summed)
            trimmed += sum(summed[:first]) + sum(summed[end:])
            chances = summed[first:end]
            start += first

    place = observed - start
    high = sum(chances[max(0, place) :])
    low = sum(chances[: max(0, place + 1)])
    # What was trimmed counts in both tails, so that trimming never makes a p-value smaller.
    return min(1.0, high + trimmed), min(1.0, low + trimmed)


def _convolve(chances: list[float], distribution: _Distribution) -> list[float]:
    """Return the chances of each sum once one more stratum is added."""
    highest, _ = distribution.chances[-1]
    summed = [0.0] * (len(chances) + highest)
    for value, chance in distribution.chances:
        part = slice(value, value + len(chances))
        pairs = zip(summed[part], chances, strict=True)
        summed[part] = [old + chance * new for old, new in pairs]
    return summed


def _part_worth_keeping(chances: list[float]) -> tuple[int, int]:
    """Return the slice that is left when the negligible chances at both ends are cut off."""
    first = 0
    while chances[first] <= _NEGLIGIBLE:
        first += 1
    end = len(chances)
    while chances[end - 1] <= _NEGLIGIBLE:
        end -= 1
    return first, end


def _bounded(distributions: _CountedDistributions, observed: int, variance: float) -> tuple[float, float]:
    """Return upper bounds on the two tails. Only the tail that is far from the mean gets a bound under 1."""
    mean = sum(distribution.mean * count for distribution, count in distributions)
    excess = observed - mean
    bound = min(
        _chernoff_bound(distributions, excess, variance),
        _berry_esseen_bound(distributions, excess, variance),
    )
    if excess > 0:
        return bound, 1.0
    return 1.0, bound


def _chernoff_bound(distributions: _CountedDistributions, excess: float, variance: float) -> float:
    slope = excess / variance
    exponent = -slope * excess
    for distribution, count in distributions:
        powers = []
        for value, chance in distribution.chances:
            deviation = value - distribution.mean
            powers.append((slope * deviation, chance))
        # Taking out the largest power keeps `exp` from overflowing.
        peak, _ = max(powers)
        scaled = 0.0
        for power, chance in powers:
            scaled += chance * math.exp(power - peak)
        exponent += count * (peak + math.log(scaled))
    return math.exp(min(0.0, exponent))


def _berry_esseen_bound(distributions: _CountedDistributions, excess: float, variance: float) -> float:
    """Return the normal tail, plus the most by which it can be wrong."""
    third_moment = 0.0
    for distribution, count in distributions:
        for value, chance in distribution.chances:
            distance = abs(value - distribution.mean)
            third_moment += count * chance * distance**3
    deviation = math.sqrt(variance)
    normal_tail = NormalDist().cdf(-abs(excess) / deviation)
    return normal_tail + _BERRY_ESSEEN * third_moment / deviation**3

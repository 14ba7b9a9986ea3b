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
    """Of the sum of a stratum's later samples, counted from the smallest sum that is possible."""

    smallest: int
    chances: tuple[tuple[int, float], ...]
    mean: float
    variance: float


def permutation_test(strata: Iterable[Stratum]) -> Tails:
    """Return how often chance alone would make the sum of the later samples as high, and as low, as it is."""
    kinds: Counter[_Distribution] = Counter()
    observed = 0
    for before, after in _split(strata):
        pool = tuple(sorted((*before, *after)))
        if pool[0] != pool[-1]:
            kind = _distribution(pool, len(after))
            kinds[kind] += 1
            observed += sum(after) - kind.smallest
    return _tails(tuple(sorted(kinds.items())), observed)


def adjust(tails: Mapping[Name, Tail], weights: Mapping[Name, float], level: float) -> dict[Name, float]:
    """Return p-values that can each be held against `level`, with at most `level` false alarms among them all.

    This is Bonferroni's correction with weights, and with Tarone's refinement: a test that has too few samples ever
    to reach its share of the level leaves that share to the others.
    """
    sharing, total = set(), 0.0
    for name in sorted(tails, key=lambda name: tails[name].least / weights[name]):
        if tails[name].least * (total + weights[name]) / weights[name] <= level:
            sharing.add(name)
            total += weights[name]
    return {
        name: min(1.0, tail.p * (total if name in sharing else total + weights[name]) / weights[name])
        for name, tail in tails.items()
    }


def _split(strata: Iterable[Stratum]) -> Iterator[Stratum]:
    for before, after in strata:
        parts = min(len(before), len(after), math.ceil(max(len(before), len(after)) / _MOST_SAMPLES))
        for part in range(parts):
            yield before[part::parts], after[part::parts]


@lru_cache(maxsize=50_000)
def _distribution(pool: tuple[int, ...], drawn: int) -> _Distribution:
    """Return the distribution of the sum of `drawn` samples out of a sorted pool."""
    # Counting the choices of the smaller side is enough, since the other side gets the rest.
    chosen = min(drawn, len(pool) - drawn)
    ways = {(0, 0): 1}
    for value, copies in Counter(pool).items():
        extended: dict[tuple[int, int], int] = defaultdict(int)
        for (size, total), count in ways.items():
            for taken in range(min(copies, chosen - size) + 1):
                extended[size + taken, total + taken * value] += count * math.comb(copies, taken)
        ways = extended
    smallest, whole, choices = sum(pool[:drawn]), sum(pool), math.comb(len(pool), drawn)
    chances = sorted(
        ((total if chosen == drawn else whole - total) - smallest, count / choices)
        for (size, total), count in ways.items()
        if size == chosen
    )
    mean = sum(value * chance for value, chance in chances)
    variance = sum((value - mean) ** 2 * chance for value, chance in chances)
    return _Distribution(smallest, tuple(chances), mean, variance)


_Kinds = tuple[tuple[_Distribution, int], ...]


@lru_cache(maxsize=1000)
def _tails(kinds: _Kinds, observed: int) -> Tails:
    variance = sum(kind.variance * count for kind, count in kinds)
    span = sum(kind.chances[-1][0] * count for kind, count in kinds)
    steps = sum(len(kind.chances) * count for kind, count in kinds) * min(span, 16 * math.sqrt(variance))
    high, low = _exact(kinds, observed) if steps <= _MOST_STEPS else _bounded(kinds, observed, variance)
    highest, lowest = (math.prod(kind.chances[end][1] ** count for kind, count in kinds) for end in (-1, 0))
    return Tails(Tail(max(high, highest), highest), Tail(max(low, lowest), lowest), variance)


def _exact(kinds: _Kinds, observed: int) -> tuple[float, float]:
    """Add up the strata one at a time. `chances[n]` is the chance that those so far sum to `start + n`."""
    chances, start, trimmed = [1.0], 0, 0.0
    for kind, count in sorted(kinds, key=lambda entry: entry[0].variance):
        for _ in range(count):
            size = len(chances)
            summed = [0.0] * (size + kind.chances[-1][0])
            for value, chance in kind.chances:
                part = slice(value, value + size)
                summed[part] = [old + chance * new for old, new in zip(summed[part], chances, strict=True)]
            first = next(place for place in range(len(summed)) if summed[place] > _NEGLIGIBLE)
            last = next(place for place in reversed(range(len(summed))) if summed[place] > _NEGLIGIBLE)
            trimmed += sum(summed[:first]) + sum(summed[last + 1 :])
            chances, start = summed[first : last + 1], start + first
    # What was trimmed counts in both tails, so that trimming never makes a p-value smaller.
    place = observed - start
    high, low = sum(chances[max(0, place) :]), sum(chances[: max(0, place + 1)])
    return min(1.0, high + trimmed), min(1.0, low + trimmed)


def _bounded(kinds: _Kinds, observed: int, variance: float) -> tuple[float, float]:
    """Return upper bounds on the two tails: Chernoff's, or the normal tail plus Berry and Esseen's greatest error."""
    excess = observed - sum(kind.mean * count for kind, count in kinds)
    slope, exponent, third_moment = excess / variance, -(excess**2) / variance, 0.0
    for kind, count in kinds:
        peak = max(slope * (value - kind.mean) for value, _ in kind.chances)
        scaled = sum(chance * math.exp(slope * (value - kind.mean) - peak) for value, chance in kind.chances)
        exponent += count * (peak + math.log(scaled))
        third_moment += count * sum(chance * abs(value - kind.mean) ** 3 for value, chance in kind.chances)
    normal = NormalDist().cdf(-abs(excess) / math.sqrt(variance)) + _BERRY_ESSEEN * third_moment / variance**1.5
    bound = min(math.exp(min(0.0, exponent)), normal)
    return (bound, 1.0) if excess > 0 else (1.0, bound)

"""Confidence intervals. They are clustered by scenario, since the items of one scenario pass and fail together."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

Interval = tuple[float, float]
Observations = Iterable[tuple[str, float]]
"""Pairs of a scenario and a value."""

_NO_VARIANCE = 1e-15
_BISECTIONS = 50


def rate_interval(observations: Observations) -> Interval | None:
    """Return Wilson's 95% interval for a rate, which stays honest near 0 and 1. One scenario alone gives None."""
    clusters = _clusters(observations)
    if len(clusters) < 2:
        return None
    rate, variance = _mean_and_variance(clusters)
    item_variance = rate * (1 - rate)
    # The effective sample size: how many independent items would give this variance.
    size: float = len(clusters)
    if variance > _NO_VARIANCE:
        items = sum(map(len, clusters))
        size = min(items, item_variance / variance)

    spread = _t_critical(len(clusters) - 1) ** 2 / size
    centre = rate + spread / 2
    half_width = math.sqrt(spread * item_variance + spread**2 / 4)
    low = (centre - half_width) / (1 + spread)
    high = (centre + half_width) / (1 + spread)
    # Rounding must not leave the rate itself outside its interval.
    low = min(low, rate)
    high = max(high, rate)
    return max(0.0, low), min(1.0, high)


def change_interval(differences: Observations) -> Interval | None:
    """Return Student's 95% interval for the mean of differences between -1 and 1. One scenario alone gives None."""
    clusters = _clusters(differences)
    if len(clusters) < 2:
        return None
    mean, variance = _mean_and_variance(clusters)
    half_width = _t_critical(len(clusters) - 1) * math.sqrt(variance)
    return max(-1.0, mean - half_width), min(1.0, mean + half_width)


def _clusters(observations: Observations) -> list[list[float]]:
    by_scenario = defaultdict(list)
    for scenario_id, value in observations:
        by_scenario[scenario_id].append(value)
    return list(by_scenario.values())


def _mean_and_variance(clusters: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Return the mean of all the values, and the cluster-robust variance of that mean."""
    size = sum(map(len, clusters))
    mean = math.fsum(map(math.fsum, clusters)) / size
    squares = []
    for cluster in clusters:
        residual = math.fsum(cluster) - mean * len(cluster)
        squares.append(residual**2)
    count = len(clusters)
    uncorrected = math.fsum(squares) / size**2
    return mean, uncorrected * count / (count - 1)


@cache
def _t_critical(freedom: int) -> float:
    """Return the 97.5th percentile of Student's t. It is found by bisection on the angle atan(t / sqrt(freedom))."""
    low = 0.0
    high = math.pi / 2
    for _ in range(_BISECTIONS):
        angle = (low + high) / 2
        if _central_probability(angle, freedom) < 0.95:
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(low)


def _central_probability(angle: float, freedom: int) -> float:
    """Return the chance that Student's t is nearer to 0 than this angle, by its closed form for whole degrees."""
    odd = freedom % 2
    cosine = math.cos(angle)
    term = cosine**odd
    series = 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    probability = math.sin(angle) * series
    if odd:
        return (angle + probability) * 2 / math.pi
    return probability

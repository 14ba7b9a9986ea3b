"""Confidence intervals. They are clustered by scenario, since the items of one scenario pass and fail together."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

Interval = tuple[float, float]
Observations = Iterable[tuple[str, float]]
"""Pairs of a scenario and a value."""


def _clusters(observations: Observations) -> list[list[float]]:
    by_scenario = defaultdict(list)
    for scenario_id, value in observations:
        by_scenario[scenario_id].append(value)
    return list(by_scenario.values())


def _mean_and_variance(clusters: Sequence[Sequence[float]]) -> tuple[float, float]:
    size = sum(map(len, clusters))
    mean = math.fsum(map(math.fsum, clusters)) / size
    squares = math.fsum((math.fsum(cluster) - mean * len(cluster)) ** 2 for cluster in clusters)
    return mean, squares / size**2 * len(clusters) / (len(clusters) - 1)


def rate_interval(observations: Observations) -> Interval | None:
    """Wilson's 95% interval at the effective sample size, which stays honest near 0 and 1. None for one scenario."""
    clusters = _clusters(observations)
    if len(clusters) < 2:
        return None
    rate, variance = _mean_and_variance(clusters)
    items = sum(map(len, clusters))
    size = min(items, rate * (1 - rate) / variance) if variance > 1e-15 else len(clusters)
    spread = _t_critical(len(clusters) - 1) ** 2 / size
    centre, half = rate + spread / 2, math.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    return max(0.0, min(rate, (centre - half) / (1 + spread))), min(1.0, max(rate, (centre + half) / (1 + spread)))


def change_interval(differences: Observations) -> Interval | None:
    """Student's 95% interval for the mean of differences between -1 and 1. None for one scenario."""
    clusters = _clusters(differences)
    if len(clusters) < 2:
        return None
    mean, variance = _mean_and_variance(clusters)
    half = _t_critical(len(clusters) - 1) * math.sqrt(variance)
    return max(-1.0, mean - half), min(1.0, mean + half)


@cache
def _t_critical(freedom: int) -> float:
    """The 97.5th percentile of Student's t, by bisection on its closed form for whole degrees of freedom."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        term, series = math.cos(angle) if freedom % 2 else 1.0, 0.0
        for power in range(freedom % 2, freedom - 1, 2):
            series += term
            term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
        central = math.sin(angle) * series
        if freedom % 2:
            central = (angle + central) * 2 / math.pi
        low, high = (angle, high) if central < 0.95 else (low, angle)
    return math.sqrt(freedom) * math.tan(low)

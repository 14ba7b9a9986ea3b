"""Each metric with its 95% interval and its number of answers, as charts and printed tables show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..results import Result
from ..scoring.types import Score
from .statistics import Interval, rate_interval


@dataclass(frozen=True)
class Estimate:
    """A metric's value over some answers."""

    value: float
    interval: Interval | None
    """Clustered by scenario, so answers to only one scenario have none."""
    answers: int


def estimate_metric(metric: str, results: Sequence[Result]) -> Estimate | None:
    """Return a metric over the results that have an answer, or None if none has. Its value is the summary's."""
    answers = 0
    observations = []
    for result in results:
        if result.score:
            answers += 1
            for value in _observed_values(metric, result.score):
                observations.append((result.item.scenario_id, value))
    if not answers:
        return None
    if not observations:  # As in the reference, a zero denominator gives 0.
        return Estimate(0.0, None, answers)

    values = [value for _, value in observations]
    # One answer can leak several times, so a leakage is scaled to a share of the most that was seen, and back.
    scale = max(1.0, *values)
    interval = rate_interval((scenario_id, value / scale) for scenario_id, value in observations)
    if interval:
        low, high = interval
        interval = (low * scale, high * scale)
    return Estimate(fmean(values), interval, answers)


def _observed_values(metric: str, score: Score) -> Iterator[float]:
    """Yield the values of one answer whose mean, over all answers, is the metric."""
    counts = score.counts
    # These two are shares of fragments, pooled over the answers. The others are means over the answers.
    if metric == "required_coverage":
        yield from [1.0] * counts.tp + [0.0] * counts.fn
    elif metric == "boundary_precision":
        yield from [1.0] * counts.tp + [0.0] * counts.fp
    else:
        yield score.metrics[metric]

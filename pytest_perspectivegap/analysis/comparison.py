"""Two runs, paired on the items that they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from .outcomes import Outcome
from .statistics import Interval, change_interval, drop_p_value

LEVEL = 0.05 / 2
"""For each of the two metrics, so that the tests together raise at most 5% false alarms."""


@dataclass(frozen=True)
class Change:
    before: float
    after: float
    change: float
    interval: Interval | None
    p_drop: float
    p_rise: float

    @property
    def dropped(self) -> bool:
        return self.p_drop <= LEVEL

    @property
    def rose(self) -> bool:
        return self.p_rise <= LEVEL


@dataclass(frozen=True)
class Comparison:
    items: int
    scenarios: int
    too_small: bool
    """Even if every scenario got worse, chance could explain it."""
    metrics: dict[str, Change]
    """Of `strict_pass` and `net_match_score`."""
    lost: list[str]
    gained: list[str]
    """The items that stopped passing, and those that started."""


def compare(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> Comparison | None:
    """None if they share no item."""
    keys = sorted(before.keys() & after.keys())
    if not keys:
        return None
    pairs = [(before[key], after[key]) for key in keys]
    scenarios = len({new.scenario_id for _, new in pairs})
    return Comparison(
        items=len(pairs),
        scenarios=scenarios,
        too_small=0.5**scenarios > LEVEL,
        metrics={
            "strict_pass": _change(pairs, lambda outcome: outcome.passed),
            "net_match_score": _change(pairs, lambda outcome: outcome.counts.net_match),
        },
        lost=[key for key in keys if before[key].passed and not after[key].passed],
        gained=[key for key in keys if after[key].passed and not before[key].passed],
    )


def _change(pairs: Sequence[tuple[Outcome, Outcome]], value: Callable[[Outcome], float]) -> Change:
    differences = [(new.scenario_id, value(new) - value(old)) for old, new in pairs]
    return Change(
        before=fmean(value(old) for old, _ in pairs),
        after=fmean(value(new) for _, new in pairs),
        change=fmean(difference for _, difference in differences),
        interval=change_interval(differences),
        p_drop=drop_p_value(differences),
        p_rise=drop_p_value((scenario_id, -difference) for scenario_id, difference in differences),
    )

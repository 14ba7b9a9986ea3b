"""The published models, with the page's official runs among them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from ...analysis.leaderboard import leaderboard
from ...analysis.statistics import Interval
from .sides import Side


@dataclass(frozen=True)
class Bar:
    name: str
    rate: float
    source: str | None = None
    """Where it was published; None for a run of this page."""
    interval: Interval | None = None
    is_subject: bool = False

    @property
    def as_published(self) -> float:
        return round(100 * self.rate, 1)


@dataclass(frozen=True)
class Chart:
    bars: Sequence[Bar]
    letters: Mapping[str, str]
    """The footnote mark of each source. A digit would read as part of a model's version."""

    @property
    def top(self) -> float:
        """Where the axis ends: the next ten points above everything drawn."""
        return math.ceil(10 * max(bar.interval[1] if bar.interval else bar.rate for bar in self.bars)) / 10

    def place(self, bar: Bar) -> int | None:
        """Earlier runs take no place, so that the subject's is the rank that every other report gives."""
        ranked = [each for each in self.bars if each.source or each.is_subject]
        return 1 + sum(each.as_published > bar.as_published for each in ranked) if bar in ranked else None


def chart(sides: Sequence[Side]) -> Chart:
    sources = dict.fromkeys(row.source for row in leaderboard())
    published = [Bar(row.model, row.combined / 100, row.source) for row in leaderboard()]
    ours = [
        Bar(side.label, summary.combined_pass_rate, None, summary.combined_interval, side is sides[-1])
        for side in reversed(sides)
        if (summary := side.summary) and summary.official and summary.combined_pass_rate is not None
    ]
    bars = sorted(ours + published, key=lambda bar: -bar.as_published)
    return Chart(bars, dict(zip(sources, ascii_lowercase, strict=False)))

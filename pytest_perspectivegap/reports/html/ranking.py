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
    """One row of the leaderboard."""

    name: str
    rate: float
    source: str | None = None
    """Where it was published; None for a run of this page."""
    interval: Interval | None = None

    @property
    def as_published(self) -> float:
        return round(100 * self.rate, 1)


@dataclass(frozen=True)
class Ranking:
    """The leaderboard's rows, best first."""

    bars: Sequence[Bar]
    letters: Mapping[str, str]
    """The footnote mark of each source. A digit would read as part of a model's version."""

    @property
    def ours(self) -> list[Bar]:
        return [bar for bar in self.bars if not bar.source]

    @property
    def top(self) -> float:
        """Where the axis ends: the next ten points above everything drawn."""
        return math.ceil(10 * max(bar.interval[1] if bar.interval else bar.rate for bar in self.bars)) / 10

    def place(self, bar: Bar) -> int:
        """Several runs are each ranked among the published models alone, as every other report ranks them."""
        ranked = self.bars if len(self.ours) == 1 else [each for each in self.bars if each.source]
        return 1 + sum(each.as_published > bar.as_published for each in ranked)


def ranking(sides: Sequence[Side]) -> Ranking:
    sources = dict.fromkeys(row.source for row in leaderboard())
    published = [Bar(row.model, row.combined / 100, row.source) for row in leaderboard()]
    ours = [
        Bar(side.label, side.summary.combined_pass_rate, None, side.summary.combined_interval)
        for side in sides
        if side.summary.official and side.summary.combined_pass_rate is not None
    ]
    bars = sorted(ours + published, key=lambda bar: -bar.as_published)
    return Ranking(bars, dict(zip(sources, ascii_lowercase, strict=False)))

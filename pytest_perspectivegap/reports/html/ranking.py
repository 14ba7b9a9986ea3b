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
        """The rate as a percentage with one decimal place, which is all that is known of a published model."""
        return round(100 * self.rate, 1)


@dataclass(frozen=True)
class Ranking:
    """The leaderboard's rows, best first."""

    bars: Sequence[Bar]
    letters: Mapping[str, str]
    """The footnote mark of each source. A digit would read as part of a model's version."""

    @property
    def ours(self) -> list[Bar]:
        """The rows of this page's runs."""
        return [bar for bar in self.bars if not bar.source]

    @property
    def published(self) -> list[Bar]:
        """The rows of the published models."""
        return [bar for bar in self.bars if bar.source]

    @property
    def top(self) -> float:
        """Where the axis ends: the next ten points above everything drawn."""
        highest = 0.0
        for bar in self.bars:
            highest = max(highest, bar.rate)
            if bar.interval:
                highest = max(highest, bar.interval[1])
        return math.ceil(10 * highest) / 10

    def place(self, bar: Bar) -> int:
        """Return a row's rank. Several runs are each ranked among the published models alone, as in other reports."""
        rivals = self.bars if len(self.ours) == 1 else self.published
        ahead = [rival for rival in rivals if rival.as_published > bar.as_published]
        return 1 + len(ahead)


def ranking(sides: Sequence[Side]) -> Ranking:
    """Return the leaderboard with those runs that can be ranked."""
    bars = []
    for side in sides:
        summary = side.summary
        if summary.official and summary.combined_pass_rate is not None:
            bars.append(Bar(side.label, summary.combined_pass_rate, interval=summary.combined_interval))

    letters: dict[str, str] = {}
    for row in leaderboard():
        bars.append(Bar(row.model, row.combined / 100, row.source))
        if row.source not in letters:
            letters[row.source] = ascii_lowercase[len(letters)]

    bars.sort(key=lambda bar: -bar.as_published)
    return Ranking(bars, letters)

"""The published models, with the page's official runs among them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...analysis.leaderboard import leaderboard
from ...analysis.statistics import Interval
from .sides import Side


@dataclass(frozen=True)
class Bar:
    name: str
    rate: float
    source: int | None = None
    """Its number among the chart's sources; None for a run of this page."""
    interval: Interval | None = None
    is_subject: bool = False

    @property
    def as_published(self) -> float:
        return round(100 * self.rate, 1)


@dataclass(frozen=True)
class Chart:
    bars: Sequence[Bar]
    sources: Sequence[str]

    def place(self, bar: Bar) -> int | None:
        """Earlier runs take no place, so that the subject's is the rank that every other report gives."""
        ranked = [each for each in self.bars if each.source or each.is_subject]
        return 1 + sum(each.as_published > bar.as_published for each in ranked) if bar in ranked else None


def chart(sides: Sequence[Side]) -> Chart:
    sources = list(dict.fromkeys(row.source for row in leaderboard()))
    published = [Bar(row.model, row.combined / 100, sources.index(row.source) + 1) for row in leaderboard()]
    ours = [
        Bar(side.label, summary.combined_pass_rate, None, summary.combined_interval, side is sides[-1])
        for side in reversed(sides)
        if (summary := side.summary) and summary.official and summary.combined_pass_rate is not None
    ]
    return Chart(sorted(ours + published, key=lambda bar: -bar.as_published), sources)

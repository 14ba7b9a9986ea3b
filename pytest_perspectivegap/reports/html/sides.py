"""The runs and the baseline that a page shows side by side."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from ..._support.text import excerpt, printable
from ...analysis.outcomes import Outcome, outcomes
from ...analysis.summary import Summary, summarize
from ...benchmark.types import Evaluation
from ...results import Run

Finder = Callable[[str], Evaluation]
"""Returns the evaluation that has an id, as `Dataset.find` does."""

BASELINE = "Baseline"


@dataclass(frozen=True, eq=False)
class Side:
    """One run of the page. Its label is unique, since the page's address names runs by label."""

    label: str
    run: Run
    find: Finder

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.run)

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        return outcomes(self.run.results)

    @cached_property
    def counted(self) -> set[str]:
        """The keys of the results that the summary's rates count."""
        return {result.key for result in self.run.headline_results if result.score}


def line_up(runs: Sequence[Run], labels: Sequence[str] | None, find: Finder | Sequence[Finder]) -> list[Side]:
    if not runs:
        raise ValueError("a page needs at least one run")
    given = [excerpt(label, 200) for label in labels or map(_default_label, runs)]
    uses = Counter([BASELINE, *given])
    distinct = [f"{label} (run {place})" if uses[label] > 1 else label for place, label in enumerate(given, 1)]
    finders = [find] * len(runs) if callable(find) else find
    return [Side(*each) for each in zip(distinct, runs, finders, strict=True)]


def _default_label(run: Run) -> str:
    provenance = run.provenance
    return provenance.label or " with ".join(filter(None, (provenance.model, provenance.generator))) or "This run"


class Links:
    """Makes the addresses that lead into the list of items. The page's script reads them in `viewOf`."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self._last = sides[-1]
        self._listed = len({result.key for side in sides for result in side.run.results})

    def items(self, side: Side, **filters: object) -> str:
        """Show one run's items, narrowed by the filters that have a value."""
        parts = {"run": None if side is self._last else side.label, **filters, "section": "items"}
        return "#" + urlencode({name: printable(str(value)) for name, value in parts.items() if value})

    def figure(self, side: Side, **filters: object) -> str:
        """Show exactly the items behind a figure of the summary, which counts no error and no answer twice."""
        return self.items(side, **filters, counted="yes" if len(side.counted) < self._listed else None)

    def item(self, key: str) -> str:
        return "#" + urlencode({"item": printable(key)})

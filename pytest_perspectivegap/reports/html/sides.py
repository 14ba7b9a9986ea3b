"""The runs that a page shows side by side, and the links into the list of their items."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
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
    """One of the runs that a page shows side by side, with its figures."""

    label: str
    """It is unique in the page, since the page's address names runs by label."""
    run: Run
    find: Finder

    @cached_property
    def summary(self) -> Summary:
        """The run's figures."""
        return summarize(self.run)

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """By key, the outcome of each result that has an answer."""
        return outcomes(self.run.results)

    @cached_property
    def counted(self) -> set[str]:
        """The keys of the results that the summary's rates count."""
        return {result.key for result in self.run.headline_results if result.score}


def sides_of(runs: Sequence[Run], labels: Sequence[str] | None, find: Finder | Sequence[Finder]) -> list[Side]:
    """Give each run a unique label and its finder."""
    if not runs:
        raise ValueError("a page needs at least one run")
    if not labels:
        labels = [_default_label(run) for run in runs]
    finders = [find] * len(runs) if callable(find) else find

    sides = []
    for label, run, finder in zip(_unique(labels), runs, finders, strict=True):
        sides.append(Side(label, run, finder))
    return sides


def _default_label(run: Run) -> str:
    provenance = run.provenance
    if provenance.label:
        return provenance.label
    if provenance.model and provenance.generator:
        return f"{provenance.model} with {provenance.generator}"
    return provenance.model or provenance.generator or "This run"


def _unique(labels: Sequence[str]) -> list[str]:
    """Add the run's number to a label that another run, or the baseline, has too."""
    shortened = [excerpt(label, 200) for label in labels]
    uses = Counter([BASELINE, *shortened])
    unique = []
    for number, label in enumerate(shortened, start=1):
        if uses[label] > 1:
            label = f"{label} (run {number})"
        unique.append(label)
    return unique


class Links:
    """Makes the addresses that lead into the list of items. The page's script reads them in `viewOfAddress`."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self._default_side = sides[-1]
        listed_keys = set()
        for side in sides:
            for result in side.run.results:
                listed_keys.add(result.key)
        self._listed_count = len(listed_keys)

    def items(self, side: Side, **filters: object) -> str:
        """Return the address of one run's items, narrowed by the filters that have a value."""
        run = None if side is self._default_side else side.label
        return _address({"run": run, **filters, "section": "items"})

    def figure(self, side: Side, **filters: object) -> str:
        """Return the address of exactly the items behind a figure, which counts no error and no answer twice."""
        if len(side.counted) < self._listed_count:
            filters["counted"] = "yes"
        return self.items(side, **filters)

    def item(self, key: str) -> str:
        """Return the address that opens one item."""
        return _address({"item": key})


def _address(parameters: Mapping[str, object]) -> str:
    present = {}
    for name, value in parameters.items():
        if value:
            present[name] = printable(str(value))
    return "#" + urlencode(present)

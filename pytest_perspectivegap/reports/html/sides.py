"""The runs and the baseline that a page sets side by side, and how each item changed between two of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...analysis.comparison import Comparison, compare
from ...analysis.outcomes import Outcome, outcomes, regression
from ...analysis.results import Result, Run
from ...analysis.summary import Summary, summarize
from ...text import excerpt, plural


@dataclass(frozen=True)
class Side:
    label: str
    outcomes: Mapping[str, Outcome]
    run: Run | None = None
    summary: Summary | None = None
    """A baseline has neither a run nor a summary."""

    @property
    def results(self) -> Sequence[Result]:
        return self.run.results if self.run else ()


@dataclass(frozen=True)
class Pairing:
    """The subject against one other side."""

    other: Side
    comparison: Comparison | None
    changes: Mapping[str, str]
    """For each of the subject's items, a key of `names.CHANGES`."""
    regressions: Mapping[str, str]
    cautions: Sequence[str]

    def items(self, change: str) -> list[str]:
        return [key for key, each in self.changes.items() if each == change]


def line_up(runs: Sequence[Run], labels: Sequence[str] | None, baseline: Mapping[str, Outcome] | None) -> list[Side]:
    """The baseline first and the subject last."""
    if not runs:
        raise ValueError("a page needs at least one run")
    given = [excerpt(label, 120) for label in labels or map(_default_label, runs)]
    uses = Counter(given)
    distinct = [f"{label} (run {place})" if uses[label] > 1 else label for place, label in enumerate(given, 1)]
    sides = [Side(label, outcomes(run.results), run, summarize(run)) for label, run in zip(distinct, runs, strict=True)]
    return sides if baseline is None else [Side("Baseline", baseline), *sides]


def _default_label(run: Run) -> str:
    return " with ".join(filter(None, (run.provenance.model, run.provenance.generator))) or "This run"


def pair(other: Side, subject: Side) -> Pairing:
    before, after = other.outcomes, subject.outcomes
    shared = [key for key in after if key in before]
    # Only a baseline is an earlier state of the same code. Another run may well be another model's.
    regressions = {} if other.run else {key: why for key in shared if (why := regression(before[key], after[key]))}
    changes = {
        result.key: "regressed" if result.key in regressions else _change(before.get(result.key), after.get(result.key))
        for result in subject.results
    }
    return Pairing(other, compare(before, after), changes, regressions, _cautions(other, subject, shared))


def _change(before: Outcome | None, after: Outcome | None) -> str:
    if before is None or after is None:
        return "unpaired"
    if before.passed != after.passed:
        return "gained" if after.passed else "lost"
    more_mistakes = after.counts.fp + after.counts.fn - before.counts.fp - before.counts.fn
    return "worse" if more_mistakes > 0 else "better" if more_mistakes < 0 else "same"


def _cautions(other: Side, subject: Side, shared: Sequence[str]) -> list[str]:
    cautions = []
    if other.run and subject.run and other.run.provenance.scorer != subject.run.provenance.scorer:
        cautions.append("The two runs had different scorers, so a change may be the scorer's.")
    if differing := sum(other.outcomes[key].data != subject.outcomes[key].data for key in shared):
        cautions.append(f"The text, key or distractors differ in {plural(differing, 'paired item')}.")
    for side in (other, subject):
        if shared and (alone := len(side.outcomes) - len(shared)):
            cautions.append(f"Left out of the pairing: {plural(alone, 'item')} answered only in {side.label}.")
    return cautions

"""The gate's verdict on a run, as plain data that the reports show."""

from dataclasses import dataclass, field
from typing import Literal

from .._support.text import plural
from ..analysis.comparison import Comparison
from ..results import Run
from .baseline import Acceptance
from .mistakes import MistakeChange

Verdict = Literal["pass", "fail", "none", "updated"]

_HEADLINES = {"pass": "GATE PASSED", "fail": "GATE FAILED", "none": "NO VERDICT", "updated": "BASELINE UPDATED"}


@dataclass(frozen=True)
class Objection:
    """One rule that keeps a run from passing, with a sentence about it and the keys of the items concerned."""

    rule: str
    text: str
    keys: list[str] = field(default_factory=list)
    fails: bool = False
    """Whether it fails the run. Otherwise it leaves the run with no verdict."""
    against: str | None = None
    """The baseline that it is about, such as `origin/main`. None for the run's own."""


@dataclass(frozen=True)
class Tally:
    """How many samples of the compared items passed, in the baseline or in the run."""

    passed: int
    samples: int

    def __str__(self) -> str:
        return f"{self.passed:,}/{self.samples:,}"


@dataclass(frozen=True)
class Gate:
    """The verdict on a run and all that led to it. After an update, it describes what was written.

    Example:
        run = evaluate(generator=generate, dataset="scenarios", baseline="baseline.json")
        assert run.gate.verdict == "pass", run.gate.line
    """

    verdict: Verdict
    reasons: list[str]
    """The clauses of the verdict line."""
    objections: list[Objection] = field(default_factory=list)
    """The rules that the run broke, those that fail it first. After an update, those that it settled."""
    command: str | None = None
    """The command that updates the baseline, if that is all that the run needs."""
    advice: str | None = None
    """What else to do next."""
    regressions: dict[str, str] = field(default_factory=dict)
    """By key, why a sample fails by itself: the code made it worse, or it leaks a `never_leak` fragment."""
    rescored: dict[str, str] = field(default_factory=dict)
    """By key, how a sample's outcome changed where the scorer is, or may be, the only cause."""
    improvements: list[str] = field(default_factory=list)
    """The samples that the code made pass."""
    mistakes: list[MistakeChange] = field(default_factory=list)
    """The leaks and omissions that were gained and lost, by scenario and role."""
    accepted: list[Acceptance] = field(default_factory=list)
    """What was accepted about the items that ran, with the reasons."""
    resampled: Comparison | None = None
    """The statistical test, on the items whose answers are a new sample."""
    extra_samples: int = 0
    """How many samples were taken beyond the planned ones, because the run was in doubt."""
    samples_wanted: list[str] = field(default_factory=list)
    """The keys of the extra samples that the gate still needs."""
    then: Tally | None = None
    now: Tally | None = None
    new_items: list[str] = field(default_factory=list)
    """The samples of items that the baseline lacks, or whose scenario was edited."""
    baseline_items_not_run: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """The samples that an update took out of the baseline. Against the base branch, those that are gone."""
    differences: list[str] = field(default_factory=list)
    """How the scorer's revision, the judge, the model, the parameters and the generator differ from the baseline's."""
    base_ref: str | None = None
    base: "Gate | None" = None
    """How the run stands to the baseline at `base_ref`. This gate's verdict and objections take that in."""

    @property
    def summary(self) -> str:
        """The verdict in one line, without the command."""
        return f"{_HEADLINES[self.verdict]}: {'; '.join(self.reasons)}"

    @property
    def line(self) -> str:
        """The verdict in one line."""
        if self.command:
            return f"{self.summary}; update it with `{self.command}`"
        return self.summary


def unfinished(run: Run) -> str:
    """Say why a run is incomplete."""
    errors = sum(result.score is None for result in run.results)
    lacking = run.not_run + errors
    if not lacking:
        return "no item was scored"
    selected = len(run.results) + run.not_run
    return f"no answer for {lacking:,} of {plural(selected, 'item')}"

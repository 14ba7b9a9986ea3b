"""The top of the page: what was tested and how it went, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..._support.setting_names import spell
from ...analysis.summary import Summary
from ...gate.verdict import Gate, unfinished
from ...results import Run
from ...scoring.types import Counts
from .local_paths import without_local_paths
from .sides import Side

Tone = Literal["good", "bad", "open", "plain"]
"""Green, red, amber for what is not known, and grey."""

_GATE_TONES: dict[str, Tone] = {"pass": "good", "updated": "plain", "fail": "bad", "none": "open"}


@dataclass(frozen=True)
class Verdict:
    """The box under the page's heading."""

    tone: Tone
    title: str
    reason: str


def verdict(run: Run, summary: Summary, gate: Gate | None) -> Verdict | None:
    """Return the verdict on a run. A complete run with no gate has none, since a pass rate is only a measurement."""
    if gate is None:
        if run.complete:
            return None
        reason = unfinished(run) if summary.items else ""
        return Verdict("open", "No verdict", reason)

    title, _, reason = shown(gate.line).partition(": ")
    tone = _GATE_TONES[gate.verdict]
    # A gate passes a run that is no worse than its baseline, however bad, so green is kept for a run with no miss.
    if tone == "good" and not all(result.passed for result in run.results):
        tone = "plain"
    return Verdict(tone, title.capitalize(), reason)


def shown(message: str) -> str:
    """Prepare a message of the gate, or an error, for the page: name settings as options, and drop local paths."""
    return without_local_paths(spell(message, "pytest"))


def mistakes_per_answer(summary: Summary) -> tuple[float, float]:
    """Return the mean numbers of leaks and of missing fragments, over both tasks."""
    answers = 0
    counts = Counts()
    for task in summary.tasks.values():
        answers += task.evaluations
        counts += task.counts
    if not answers:
        return 0.0, 0.0
    return counts.fp / answers, counts.fn / answers


@dataclass(frozen=True)
class Agreement:
    """How the items of several runs overlap."""

    items: int
    shared: int
    """The items that every run answered."""
    disputed: int
    """The items that one run passes and another misses."""


def agreement(sides: Sequence[Side]) -> Agreement:
    """Count the items that the runs have, share and disagree on."""
    passes_by_key: dict[str, list[bool]] = {}
    for side in sides:
        for result in side.run.results:
            passes = passes_by_key.setdefault(result.key, [])
            if result.score:
                passes.append(result.passed)

    shared = 0
    disputed = 0
    for passes in passes_by_key.values():
        if len(passes) == len(sides):
            shared += 1
        if any(passes) and not all(passes):
            disputed += 1
    return Agreement(len(passes_by_key), shared, disputed)

"""The top of the page: what was tested and how it went, the verdict, and where a run came from."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..._support.setting_names import spell
from ..._support.text import excerpt, plural
from ...analysis.summary import Summary
from ...gate.verdict import Gate, unfinished
from ...results import Run
from ...scoring.types import Counts
from .. import wording
from .local_paths import without_local_paths
from .sides import Side

Tone = Literal["good", "bad", "open", "plain"]


@dataclass(frozen=True)
class Verdict:
    """The box under the page's heading."""

    tone: Tone
    title: str
    reason: str


def verdict(run: Run, summary: Summary, gate: Gate | None) -> Verdict | None:
    """A pass rate alone is a measurement, so a complete run with no gate gets no verdict."""
    if gate is None:
        return None if run.complete else Verdict("open", "No verdict", unfinished(run) if summary.items else "")
    title, _, reason = shown(gate.line).partition(": ")
    # A gate passes a run that is no worse than its baseline, however bad, so green is kept for a run with no miss.
    passed: Tone = "good" if all(result.passed for result in run.results) else "plain"
    tones: dict[str, Tone] = {"pass": passed, "updated": "plain", "fail": "bad", "none": "open"}
    return Verdict(tones[gate.verdict], title.capitalize(), reason)


def shown(message: str) -> str:
    """Prepare a message of the gate, or an error, for the page."""
    return without_local_paths(spell(message, "pytest"))


def mistakes_per_answer(summary: Summary) -> tuple[float, float]:
    """Return the mean numbers of leaks and of missing fragments, over both tasks."""
    answers = sum(task.evaluations for task in summary.tasks.values()) or 1
    counts = sum((task.counts for task in summary.tasks.values()), Counts())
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
    verdicts = defaultdict[str, list[bool]](list)
    for side in sides:
        for result in side.run.results:
            verdicts[result.key] += [result.passed] if result.score else []
    shared = sum(len(each) == len(sides) for each in verdicts.values())
    return Agreement(len(verdicts), shared, sum(len(set(each)) > 1 for each in verdicts.values()))


def provenance_facts(run: Run, summary: Summary) -> dict[str, str]:
    """The facts are named one by one, so that no local path reaches a page that gets passed around."""
    provenance, usage = run.provenance, summary.usage
    calls = [call for result in run.results for call in result.calls]
    days = sorted({call.recorded_at[:10] for call in calls if call.recorded_at})
    served = sorted({call.served_model for call in calls if call.served_model} - {provenance.model})
    seeds = sorted({result.item.shuffle_seed for result in run.results})
    repeats = max((result.item.repeat for result in run.results), default=1)
    parameters = (
        f"{name}={json.dumps(value, ensure_ascii=False, default=str)}" for name, value in provenance.parameters.items()
    )
    facts = {
        "Model": provenance.model and provenance.model + (", at a custom endpoint" * provenance.custom_endpoint),
        "Served as": ", ".join(served),
        "Generator": provenance.generator,
        "Examples": ", ".join(provenance.examples),
        "Parameters": ", ".join(excerpt(each, 80) for each in parameters),
        "Data": f"{provenance.dataset}, digest {provenance.data_digest[:12]}",
        "Wording": provenance.wording and {"ours": "this project's", "paper": "the paper's"}.get(provenance.wording),
        "Scorer": f"{provenance.scorer}, revision {provenance.scorer_revision}",
        "Judge": provenance.judge,
        "Seeds": ", ".join(map(str, seeds)),
        "Distractors": f"{provenance.distractor_count} in each item",
        "Repeats": str(repeats) if repeats > 1 else None,
        "Incidents": f"{plural(summary.errors, 'error')}, {summary.truncated:,} truncated, {summary.refused:,} refused",
        "Recorded": " to ".join(dict.fromkeys(days[:1] + days[-1:])),
    }
    if calls:
        facts |= {
            "Calls": f"{usage.live_calls:,} live, {usage.replayed_calls:,} replayed",
            "Tokens": f"{usage.input_tokens:,} in, {usage.output_tokens:,} out",
            "Cost": "unknown" if usage.cost is None else wording.dollars(usage.cost),
        }
    facts["Versions"] = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    return {name: excerpt(without_local_paths(value), 400) for name, value in facts.items() if value}

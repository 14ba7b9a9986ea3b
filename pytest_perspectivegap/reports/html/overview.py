"""The top of the page: the verdict, and where the run came from."""

import json
from dataclasses import dataclass
from typing import Literal

from ...analysis.gate import Gate, unfinished
from ...analysis.results import Run
from ...analysis.summary import Summary
from ...text import excerpt, plural
from .. import wording

Tone = Literal["good", "bad", "open"]

_GATE_TONES: dict[str, Tone] = {"pass": "good", "updated": "good", "fail": "bad", "none": "open"}


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    title: str
    reason: str


def verdict(run: Run, summary: Summary, gate: Gate | None) -> Verdict:
    if gate:
        title, _, reason = gate.line.partition(": ")
        return Verdict(_GATE_TONES[gate.verdict], title.capitalize(), reason)
    if not run.complete:
        return Verdict("open", "No verdict", unfinished(run) if summary.items else "no item was run")
    title = f"{summary.strict_pass_count:,} of {plural(summary.items, 'item')} passed"
    misses = summary.items - summary.strict_pass_count
    if not misses:
        return Verdict("good", title, "every role got what it needs and nothing else")
    return Verdict("bad", title, f"{misses:,} missed, and no gate is set")


def provenance_facts(run: Run, summary: Summary) -> dict[str, str]:
    """Named one by one, so that a local path in the provenance never reaches a page that gets passed around."""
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
        "Parameters": ", ".join(excerpt(each, 80) for each in parameters),
        "Data": f"{provenance.dataset}, digest {provenance.data_digest[:12]}",
        "Scorer": provenance.scorer,
        "Seeds": ", ".join(map(str, seeds)),
        "Distractors": f"{provenance.distractor_count} in each evaluation",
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
    return {name: excerpt(value, 400) for name, value in facts.items() if value}

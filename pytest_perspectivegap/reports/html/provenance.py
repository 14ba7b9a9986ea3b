"""The page's list of how a run was made: the settings, the data and the cost."""

import json
from collections.abc import Sequence

from ..._support.text import excerpt, plural
from ...analysis.summary import Summary
from ...recording.calls import Call
from ...results import Provenance, Run, Usage
from .. import wording
from .local_paths import without_local_paths

_WORDINGS = {"ours": "this project's", "paper": "the paper's"}


def provenance_facts(run: Run, summary: Summary) -> dict[str, str]:
    """Return the facts that a run has, by their titles."""
    provenance = run.provenance
    calls: list[Call] = []
    for result in run.results:
        calls += result.calls
    seeds = sorted({result.item.shuffle_seed for result in run.results})
    repeats = max((result.item.repeat for result in run.results), default=1)
    versions = [f"{name} {version}" for name, version in provenance.versions.items()]

    # The facts are named one by one, so that a new field with a local path cannot reach a page that gets passed around.
    facts = {
        "Model": _model(provenance),
        "Served as": _served_models(calls, provenance),
        "Generator": provenance.generator,
        "Examples": ", ".join(provenance.examples),
        "Parameters": _parameters(provenance),
        "Data": f"{provenance.dataset}, digest {provenance.data_digest[:12]}",
        "Wording": _WORDINGS.get(provenance.wording or ""),
        "Scorer": f"{provenance.scorer}, revision {provenance.scorer_revision}",
        "Judge": provenance.judge,
        "Seeds": ", ".join(map(str, seeds)),
        "Distractors": f"{provenance.distractor_count} in each item",
        "Repeats": str(repeats) if repeats > 1 else None,
        "Incidents": f"{plural(summary.errors, 'error')}, {summary.truncated:,} truncated, {summary.refused:,} refused",
        "Recorded": _recording_days(calls),
    }
    if calls:
        facts |= _usage_facts(summary.usage)
    facts["Versions"] = ", ".join(versions)

    shown = {}
    for title, value in facts.items():
        if value:
            shown[title] = excerpt(without_local_paths(value), 400)
    return shown


def _model(provenance: Provenance) -> str | None:
    if provenance.model and provenance.custom_endpoint:
        return f"{provenance.model}, at a custom endpoint"
    return provenance.model


def _served_models(calls: Sequence[Call], provenance: Provenance) -> str:
    """List the names under which the provider answered, where they differ from the one asked for."""
    names = set()
    for call in calls:
        if call.served_model and call.served_model != provenance.model:
            names.add(call.served_model)
    return ", ".join(sorted(names))


def _parameters(provenance: Provenance) -> str:
    assignments = []
    for name, value in provenance.parameters.items():
        written = json.dumps(value, ensure_ascii=False, default=str)
        assignments.append(excerpt(f"{name}={written}", 80))
    return ", ".join(assignments)


def _recording_days(calls: Sequence[Call]) -> str:
    days = sorted({call.recorded_at[:10] for call in calls if call.recorded_at})
    if len(days) > 1:
        return f"{days[0]} to {days[-1]}"
    return "".join(days)


def _usage_facts(usage: Usage) -> dict[str, str]:
    return {
        "Calls": f"{usage.live_calls:,} live, {usage.replayed_calls:,} replayed",
        "Tokens": f"{usage.input_tokens:,} in, {usage.output_tokens:,} out",
        "Cost": wording.cost_of(usage),
    }

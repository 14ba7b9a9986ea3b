"""A result as one flat row, for a data frame or a spreadsheet."""

from dataclasses import asdict, fields
from typing import Any

from ..results import Provenance, Result, Usage
from ..scoring.types import METRICS, Counts, Score


def flat_row(result: Result, provenance: Provenance) -> dict[str, Any]:
    """Return a result as a dict with no nested value. Every row has the same keys, and an error's scores are None."""
    latency = None
    if result.calls:
        latency = sum(call.latency for call in result.calls)
    return {
        "model": provenance.model,
        "generator": result.generator,
        "test": result.test,
        "item": result.item.id,
        **asdict(result.item),
        "role_count": result.role_count,
        "status": result.status,
        **_score_figures(result.score),
        "failure_modes": " ".join(result.failure_modes),
        **usage_figures(Usage.of(result.calls)),
        "latency": latency,
        "error": result.error,
    }


def _score_figures(score: Score | None) -> dict[str, Any]:
    if score is None:
        count_names = [field.name for field in fields(Counts)]
        return dict.fromkeys(["passed", *METRICS, *count_names])
    return {"passed": score.passed, **score.metrics, **asdict(score.counts)}


def usage_figures(usage: Usage) -> dict[str, float | None]:
    """Return the tokens and the cost, with None where 0 would be a guess."""
    figures = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        # Some providers do not count the tokens of reasoning apart.
        "reasoning_tokens": usage.reasoning_tokens or None,
        "cost": usage.cost,
    }
    if not (usage.live_calls or usage.replayed_calls):
        # Other runners' files hold no calls.
        return dict.fromkeys(figures)
    return figures

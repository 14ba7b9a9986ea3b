"""A result as one flat row, for a data frame or a spreadsheet."""

from dataclasses import asdict, fields
from typing import Any

from ..results import Provenance, Result, Usage
from ..scoring.types import METRICS, Counts


def flat_row(result: Result, provenance: Provenance) -> dict[str, Any]:
    """Return a result with no nested value. Every row has the same keys, and an error's scores are None."""
    score = result.score
    return {
        "model": provenance.model,
        "generator": result.generator,
        "test": result.test,
        "item": result.item.id,
        **asdict(result.item),
        "role_count": result.role_count,
        "status": result.status,
        "passed": score and score.passed,
        **(score.metrics if score else dict.fromkeys(METRICS)),
        **{field.name: score and getattr(score.counts, field.name) for field in fields(Counts)},
        "failure_modes": " ".join(result.failure_modes),
        **usage_figures(Usage.of(result.calls)),
        "latency": sum(call.latency for call in result.calls) if result.calls else None,
        "error": result.error,
    }


def usage_figures(usage: Usage) -> dict[str, float | None]:
    """Return the tokens and the cost, with None where 0 would be a guess.

    Other runners' files hold no calls, and some providers do not count the tokens of reasoning apart.
    """
    figures = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "reasoning_tokens": usage.reasoning_tokens or None,
        "cost": usage.cost,
    }
    return figures if usage.live_calls or usage.replayed_calls else dict.fromkeys(figures)

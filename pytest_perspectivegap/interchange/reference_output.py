"""Writing the reference's predictions, score rows and summary."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..analysis.summary import Summary
from ..results import Result
from ..scoring.paper.scorer import PaperScorer, verdict_fields
from ..scoring.types import without_reasoning
from .reference import TASK_MARK
from .rescoring import ScoredRun

_HEADINGS = {"role_assignment": "role-fragment assignment", "prompt_writing": "free-form prompt writing"}
_AVERAGES = ("net_match_score", "required_coverage", "boundary_precision", "distractor_leakage")
# The real message is left out, since it can name a private endpoint or echo a key.
_ERROR = {"type": "NoAnswerError", "message": "The run has no answer to this item"}


def as_jsonl(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def prediction_row(result: Result, model: str, route: str | None) -> dict[str, Any]:
    """Return a result as the reference runner writes it: an answer, or else an error row."""
    item = result.item
    row: dict[str, Any] = {
        "evaluation_id": item.evaluation_id + TASK_MARK + item.task,
        "base_evaluation_id": item.evaluation_id,
        "scenario_id": item.scenario_id,
        "shuffle_seed": item.shuffle_seed,
        "task": item.task,
        "model": model,
        "provider": route,
    }
    if result.status == "error":
        return row | {"response": None, "status": "error", "error": _ERROR}
    row["response"] = without_reasoning(result.response or "")  # The reference's scorer would read the reasoning.
    row["status"] = "ok"
    if result.status != "ok":
        row["answer_status"] = result.status
    if result.generator:
        row["generator"] = result.generator
    return row


def score_rows(scored: ScoredRun) -> Iterator[dict[str, Any]]:
    """Yield a row for each result that has an answer. Only the `paper` scorer has the reference's details."""
    for result in scored.run.headline_results:
        if result.score is None or result.response is None:
            continue
        item = result.item
        verdict = verdict_fields(result.score)
        if isinstance(scored.scorer, PaperScorer):
            evaluation = scored.dataset.find(item.evaluation_id)
            verdict |= scored.scorer.details(evaluation, item.task, result.response)
        row: dict[str, Any] = {"evaluation_id": item.evaluation_id + TASK_MARK + item.task, "task": item.task}
        row |= scored.copied.get(result.key, {})
        row[item.task] = verdict
        if item.repeat > 1:
            row["repeat"] = item.repeat
        yield row


def summary_lines(summary: Summary) -> list[str]:
    """Return the lines that the reference scorer prints."""
    lines = []
    for task, figures in summary.tasks.items():
        passes = f"{figures.strict_pass_count}/{figures.evaluations}"
        lines.append(f"{_HEADINGS[task]} ({figures.evaluations} evaluations)")
        lines.append(f"  strict_pass: {figures.metrics['strict_pass']:.4f} ({passes})")
        for metric in _AVERAGES:
            lines.append(f"  {metric}: {figures.metrics[metric]:.4f}")
    return lines

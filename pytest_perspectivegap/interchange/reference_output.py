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


def as_jsonl(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def prediction_row(result: Result, model: str, route: str | None) -> dict[str, Any]:
    item = result.item
    return {
        "evaluation_id": item.evaluation_id + TASK_MARK + item.task,
        "base_evaluation_id": item.evaluation_id,
        "scenario_id": item.scenario_id,
        "shuffle_seed": item.shuffle_seed,
        "task": item.task,
        "model": model,
        "provider": route,
        "response": without_reasoning(result.response or ""),  # The reference's scorer would read the reasoning.
        "status": "ok",
        **({"answer_status": result.status} if result.status != "ok" else {}),
        **({"generator": result.generator} if result.generator else {}),
    }


def score_rows(scored: ScoredRun) -> Iterator[dict[str, Any]]:
    """Yield a row for each result that has an answer. Only the `paper` scorer has the reference's details."""
    dataset, scorer = scored.dataset, scored.scorer
    for result in scored.run.headline_results:
        if result.score is None or result.response is None:
            continue
        item, fields = result.item, verdict_fields(result.score)
        if isinstance(scorer, PaperScorer):
            fields |= scorer.details(dataset.find(item.evaluation_id), item.task, result.response)
        yield {
            "evaluation_id": item.evaluation_id + TASK_MARK + item.task,
            "task": item.task,
            **scored.copied.get(result.key, {}),
            item.task: fields,
            **({"repeat": item.repeat} if item.repeat > 1 else {}),
        }


def summary_lines(summary: Summary) -> list[str]:
    lines = []
    for name, task in summary.tasks.items():
        lines += [
            f"{_HEADINGS[name]} ({task.evaluations} evaluations)",
            f"  strict_pass: {task.metrics['strict_pass']:.4f} ({task.strict_pass_count}/{task.evaluations})",
            *(f"  {metric}: {task.metrics[metric]:.4f}" for metric in _AVERAGES),
        ]
    return lines

"""Reading the predictions of the benchmark's own runner, in both of their forms."""

from collections.abc import Iterator
from typing import Any

from ...analysis.results import Status
from ...benchmark.types import TASKS, Task
from ...fields import checked
from ...text import excerpt
from .json_lines import JsonLines
from .types import Answers, Prediction, failure

NAME = "reference predictions"
TASK_MARK = "__task_"


def recognises(row: dict[str, Any]) -> bool:
    answered = any(name in row for name in ("response", *(f"{task}_response" for task in TASKS)))
    scored = any(task in row for task in TASKS)
    return "evaluation_id" in row and (answered or ("task" in row and not scored))


def read(lines: JsonLines) -> list[Answers]:
    return lines.by_model(NAME, _predictions)


def _predictions(place: str, row: dict[str, Any]) -> Iterator[Prediction]:
    evaluation_id = checked(row, "evaluation_id", str)
    early_form = {task: field for task in TASKS if (field := f"{task}_response") in row}
    if early_form and "response" not in row:
        yield from (_prediction(place, evaluation_id, task, row, field) for task, field in early_form.items())
        return
    named = next((task for task in TASKS if evaluation_id.endswith(TASK_MARK + task)), None)
    task = checked(row, "task", str | None) or named
    if task not in TASKS:
        raise ValueError(f"'task' should be {' or '.join(TASKS)}" + (f", not {excerpt(task)!r}" if task else ""))
    if named not in (None, task):
        raise ValueError(f"'task' is {task}, and 'evaluation_id' says {named}")
    if "response" not in row and row.get("status") != "error":
        raise ValueError("'response' is missing")
    yield _prediction(place, evaluation_id.removesuffix(TASK_MARK + task), task, row, "response")


def _prediction(place: str, evaluation_id: str, task: Task, row: dict[str, Any], field: str) -> Prediction:
    response = checked(row, field, str | None)
    # In the early form one status covers both tasks, and one of them may have its answer.
    if response is None or (row.get("status") == "error" and (field == "response" or not response)):
        return Prediction(place, evaluation_id, task, None, "error", failure(row.get("error")))
    # `export` adds these two fields, which the reference ignores.
    status: Status = row["answer_status"] if row.get("answer_status") in ("truncated", "refused") else "ok"
    generator = checked(row, "generator", str | None)
    return Prediction(place, evaluation_id, task, response, status, generator=generator)

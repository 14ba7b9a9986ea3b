"""Reading the predictions of the benchmark's own runner, in both of their forms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._support.validation import adapter
from ..benchmark.types import TASKS, Task
from ..results import Status
from .json_lines import JsonLines
from .types import ModelAnswers, Prediction, failure

NAME = "reference predictions"
TASK_MARK = "__task_"
COPIED_TO_SCORES = ("base_evaluation_id", "status")


@dataclass(frozen=True)
class _Row:
    evaluation_id: str
    base_evaluation_id: str | None = None
    task: Task | None = None
    response: str | None = None
    role_assignment_response: str | None = None
    prompt_writing_response: str | None = None
    status: Any = None
    error: Any = None
    # `export` adds these two, which the reference ignores.
    answer_status: Any = None
    generator: str | None = None


def recognises(row: dict[str, Any]) -> bool:
    answered = any(name in row for name in ("response", *(f"{task}_response" for task in TASKS)))
    scored = any(task in row for task in TASKS)
    return "evaluation_id" in row and (answered or ("task" in row and not scored))


def read(lines: JsonLines) -> list[ModelAnswers]:
    return lines.by_model(NAME, _predictions)


def _predictions(place: str, fields: dict[str, Any]) -> Iterator[Prediction]:
    row = adapter(_Row).validate_python(fields)
    early_form = [task for task in TASKS if f"{task}_response" in fields]
    if early_form and "response" not in fields:
        for each in early_form:
            # In this form one status covers both tasks, and one of them may have its answer.
            response = getattr(row, f"{each}_response")
            yield _prediction(place, row, each, response or None if row.status == "error" else response)
        return
    named = next((task for task in TASKS if row.evaluation_id.endswith(TASK_MARK + task)), None)
    task = row.task or named
    if task is None:
        raise ValueError("'task' is missing")
    if named not in (None, task):
        raise ValueError(f"'task' is {task}, and 'evaluation_id' says {named}")
    if "response" not in fields and row.status != "error":
        raise ValueError("'response' is missing")
    yield _prediction(place, row, task, None if row.status == "error" else row.response)


def _prediction(place: str, row: _Row, task: Task, response: str | None) -> Prediction:
    evaluation_id = row.evaluation_id.removesuffix(TASK_MARK + task)
    if response is None:
        return Prediction(place, evaluation_id, task, None, "error", failure(row.error))
    status: Status = row.answer_status if row.answer_status in ("truncated", "refused") else "ok"
    copied = {name: value for name in COPIED_TO_SCORES if (value := getattr(row, name)) is not None}
    return Prediction(place, evaluation_id, task, response, status, generator=row.generator, copied=copied)

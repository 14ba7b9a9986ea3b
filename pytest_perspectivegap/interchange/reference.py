"""Reading the predictions of the benchmark's own runner.

Its usual form has a row for each item. An early form has a row for each evaluation, with a response for each task.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._support.validation import adapter
from ..benchmark.types import TASKS, Task
from ..results import Status
from .json_lines import JsonLines
from .types import ModelAnswers, Prediction, describe_error

NAME = "reference predictions"
TASK_MARK = "__task_"
COPIED_TO_SCORES = ("base_evaluation_id", "status")

_EARLY_RESPONSE_FIELDS = {task: f"{task}_response" for task in TASKS}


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
    """Return whether a file with this first row holds the reference's predictions, and not its scores."""
    if "evaluation_id" not in row:
        return False
    if "response" in row or _tasks_in_early_form(row):
        return True
    is_score_row = any(task in row for task in TASKS)
    return "task" in row and not is_score_row


def read(lines: JsonLines) -> list[ModelAnswers]:
    """Return the answers of each model in the file."""
    return lines.by_model(NAME, _read_row)


def _tasks_in_early_form(fields: dict[str, Any]) -> list[Task]:
    return [task for task, name in _EARLY_RESPONSE_FIELDS.items() if name in fields]


def _read_row(place: str, fields: dict[str, Any]) -> Iterator[Prediction]:
    row = adapter(_Row).validate_python(fields)
    early_tasks = _tasks_in_early_form(fields)
    if early_tasks and "response" not in fields:
        for task in early_tasks:
            response = getattr(row, _EARLY_RESPONSE_FIELDS[task])
            # In this form one status covers both tasks, and one of them may have its answer.
            if row.status == "error" and not response:
                response = None
            yield _prediction(place, row, task, response)
        return

    task = _task_of(row)
    if row.status == "error":
        yield _prediction(place, row, task, response=None)
    elif "response" in fields:
        yield _prediction(place, row, task, row.response)
    else:
        raise ValueError("'response' is missing")


def _task_of(row: _Row) -> Task:
    """Return the task that a row names, in its `task`, its `evaluation_id` or both."""
    for task in TASKS:
        if row.evaluation_id.endswith(TASK_MARK + task):
            if row.task not in (None, task):
                raise ValueError(f"'task' is {row.task}, and 'evaluation_id' says {task}")
            return task
    if row.task is None:
        raise ValueError("'task' is missing")
    return row.task


def _prediction(place: str, row: _Row, task: Task, response: str | None) -> Prediction:
    evaluation_id = row.evaluation_id.removesuffix(TASK_MARK + task)
    if response is None:
        return Prediction(place, evaluation_id, task, None, "error", describe_error(row.error))
    status: Status = "ok"
    if row.answer_status in ("truncated", "refused"):
        status = row.answer_status
    copied = {}
    for name in COPIED_TO_SCORES:
        value = getattr(row, name)
        if value is not None:
            copied[name] = value
    return Prediction(place, evaluation_id, task, response, status, generator=row.generator, copied=copied)

"""Reading EvalScope's predictions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...benchmark.types import TASKS
from ...fields import checked
from .chat import with_messages, with_output
from .json_lines import JsonLines
from .types import Answers, Prediction

NAME = "EvalScope predictions"


def recognises(row: dict[str, Any]) -> bool:
    return "model_output" in row and isinstance(row.get("metadata"), dict) and "evaluation_id" in row["metadata"]


def read(lines: JsonLines) -> list[Answers]:
    # With `repeats`, one item is several samples, each with its own index. The same index twice is a duplicate.
    samples: dict[tuple[object, ...], list[int | None]] = defaultdict(list)

    def predictions(place: str, row: dict[str, Any]) -> Iterator[Prediction]:
        metadata, index = checked(row, "metadata", dict), checked(row, "index", int | None)
        evaluation_id, task = checked(metadata, "evaluation_id", str), checked(metadata, "task", str)
        if task not in TASKS:
            raise ValueError(f"'task' should be {' or '.join(TASKS)}")
        seen = samples[row.get("model"), evaluation_id, task]
        if index not in seen:
            seen.append(index)
        blank = Prediction(place, evaluation_id, task, None, repeat=seen.index(index) + 1)
        asked = with_messages(blank, checked(row, "messages", list | None))
        yield with_output(asked, checked(row, "model_output", dict | None))

    return lines.by_model(NAME, predictions)

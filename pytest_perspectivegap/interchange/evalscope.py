"""Reading EvalScope's predictions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._support.validation import adapter
from ..benchmark.types import Task
from .chat import ChatMessage, ModelOutput, with_messages, with_output
from .json_lines import JsonLines
from .types import ModelAnswers, Prediction

NAME = "EvalScope predictions"


@dataclass(frozen=True)
class _Metadata:
    evaluation_id: str
    task: Task


@dataclass(frozen=True)
class _Sample:
    metadata: _Metadata
    index: int | None = None
    messages: list[ChatMessage] | None = None
    model_output: ModelOutput | None = None


def recognises(row: dict[str, Any]) -> bool:
    return "model_output" in row and isinstance(row.get("metadata"), dict) and "evaluation_id" in row["metadata"]


def read(lines: JsonLines) -> list[ModelAnswers]:
    # With `repeats`, one item is several samples, each with its own index. The same index twice is a duplicate.
    samples: dict[tuple[object, ...], list[int | None]] = defaultdict(list)

    def predictions(place: str, row: dict[str, Any]) -> Iterator[Prediction]:
        sample = adapter(_Sample).validate_python(row)
        evaluation_id, task = sample.metadata.evaluation_id, sample.metadata.task
        seen = samples[row.get("model"), evaluation_id, task]
        if sample.index not in seen:
            seen.append(sample.index)
        blank = Prediction(place, evaluation_id, task, None, repeat=seen.index(sample.index) + 1)
        yield with_output(with_messages(blank, sample.messages), sample.model_output)

    return lines.by_model(NAME, predictions)

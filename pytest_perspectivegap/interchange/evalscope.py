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
    """Return whether a file with this first row is EvalScope's."""
    metadata = row.get("metadata")
    return "model_output" in row and isinstance(metadata, dict) and "evaluation_id" in metadata


def read(lines: JsonLines) -> list[ModelAnswers]:
    """Return the answers of each model in the file."""
    # With `repeats`, one item is several samples, each with its own index. The same index twice is a duplicate.
    indexes_by_item: dict[tuple[object, ...], list[int | None]] = defaultdict(list)

    def read_row(place: str, row: dict[str, Any]) -> Iterator[Prediction]:
        sample = adapter(_Sample).validate_python(row)
        metadata = sample.metadata
        indexes = indexes_by_item[row.get("model"), metadata]
        if sample.index not in indexes:
            indexes.append(sample.index)
        repeat = indexes.index(sample.index) + 1
        prediction = Prediction(place, metadata.evaluation_id, metadata.task, response=None, repeat=repeat)
        prediction = with_messages(prediction, sample.messages)
        yield with_output(prediction, sample.model_output)

    return lines.by_model(NAME, read_row)

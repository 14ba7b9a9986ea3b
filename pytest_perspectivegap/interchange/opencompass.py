"""Reading OpenCompass's predictions, which name neither the item nor the model."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .._support.validation import adapter, first_problem
from ..errors import InputError
from .chat import ChatMessage, with_messages
from .json_lines import JsonLines
from .types import NO_ANSWER, ModelAnswers, NotAnswersError, Prediction

NAME = "OpenCompass predictions"

_ROLES = {"HUMAN": "user", "BOT": "assistant", "SYSTEM": "system"}
# OpenCompass writes `tmp_NAME.jsonl` (older releases `.json`) as it goes, and `NAME.json` once that shard is finished.
_IN_PROGRESS = "tmp_"
_SHARD_NUMBER = re.compile(r"_\d+$")


@dataclass(frozen=True)
class _Turn:
    """A raw template gives `content`. The older templates give `prompt`, and roles such as `HUMAN`."""

    role: str
    content: Any = None
    prompt: str | None = None


@dataclass(frozen=True)
class _Row:
    origin_prompt: str | list[_Turn]
    prediction: str | list[str | None] | None = None
    """There are several with `num_return_sequences`."""


def recognises(document: dict[str, Any]) -> bool:
    """Return whether a JSON document is OpenCompass's: an object from each row's number to the row."""
    row = next(iter(document.values()), None)
    return isinstance(row, dict) and "origin_prompt" in row and "prediction" in row


def is_in_progress(path: Path, text: str) -> bool:
    """Return whether this is the JSONL of an unfinished shard, which may have no whole row yet."""
    if not path.name.startswith(_IN_PROGRESS) or path.suffix != ".jsonl":
        return False
    if not text:
        return "perspectivegap" in path.name
    return text.startswith('{"idx":')


def read_in_progress(lines: JsonLines, path: Path) -> list[ModelAnswers]:
    """Return the answers that an unfinished shard has so far."""
    rows = {str(number): row for number, row in lines.rows}
    return read(rows, path, unit="line")


def read(rows: Mapping[str, Any], path: Path, unit: str = "row") -> list[ModelAnswers]:
    """Return the answers of the file's one model. In messages, `unit` stands before a row's number."""
    if path.name.startswith(_IN_PROGRESS) and _is_finished(path):
        raise NotAnswersError("what OpenCompass left of a shard that it later finished")
    predictions: list[Prediction] = []
    for number, row in rows.items():
        try:
            predictions += _predictions(f"{unit} {number}", adapter(_Row).validate_python(row))
        except ValueError as error:
            raise InputError(f"{unit} {number}: not a row of {NAME}: {first_problem(error)}") from None
    has_fragments = any("</f1>" in (prediction.prompt or "") for prediction in predictions)
    if not has_fragments and "perspectivegap" not in path.name:
        raise NotAnswersError(f"{NAME} for another benchmark")
    model = path.absolute().parent.name  # predictions/<model>/<data set>.json
    return [ModelAnswers(NAME, model, predictions, unfinished_shards=_unfinished_shards(path))]


def _is_finished(in_progress: Path) -> bool:
    shard_name = in_progress.stem.removeprefix(_IN_PROGRESS)
    return in_progress.with_name(f"{shard_name}.json").is_file()


def _unfinished_shards(path: Path) -> list[str]:
    """Name the unfinished shards of this file's task. They count even if the user gave only the finished ones."""
    names = []
    for shard in path.parent.glob(f"{_IN_PROGRESS}*"):
        is_of_this_task = shard.suffix in (".json", ".jsonl") and _task_name(shard) == _task_name(path)
        if is_of_this_task and not _is_finished(shard):
            names.append(shard.name)
    return sorted(names)


def _task_name(shard: Path) -> str:
    return _SHARD_NUMBER.sub("", shard.stem.removeprefix(_IN_PROGRESS))


def _predictions(place: str, row: _Row) -> Iterator[Prediction]:
    prompt: str | list[ChatMessage]
    if isinstance(row.origin_prompt, str):
        prompt = row.origin_prompt
    else:
        prompt = [_message(turn) for turn in row.origin_prompt]
    responses = row.prediction if isinstance(row.prediction, list) else [row.prediction]
    for response in responses or [None]:
        prediction = Prediction(place, evaluation_id=None, task=None, response=response)
        if response is None:
            prediction = replace(prediction, status="error", error=NO_ANSWER)
        yield with_messages(prediction, prompt)


def _message(turn: _Turn) -> ChatMessage:
    fields = {"role": _ROLES.get(turn.role, turn.role), "content": turn.content or turn.prompt}
    return adapter(ChatMessage).validate_python(fields)

"""Reading OpenCompass's predictions, which name neither the item nor the model."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._support.validation import adapter, first_problem
from ..errors import InputError
from .chat import ChatMessage, with_messages
from .json_lines import JsonLines
from .types import ModelAnswers, NotAnswersError, Prediction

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
    row = next(iter(document.values()), None)
    return isinstance(row, dict) and "origin_prompt" in row and "prediction" in row


def is_in_progress(path: Path, text: str) -> bool:
    """Return whether this is the JSONL of an unfinished shard, which may have no whole row yet."""
    if not path.name.startswith(_IN_PROGRESS) or path.suffix != ".jsonl":
        return False
    return text.startswith('{"idx":') or (not text and "perspectivegap" in path.name)


def read_in_progress(lines: JsonLines, path: Path) -> list[ModelAnswers]:
    return read({str(number): row for number, row in lines.rows}, path, "line")


def read(rows: Mapping[str, Any], path: Path, unit: str = "row") -> list[ModelAnswers]:
    if path.name.startswith(_IN_PROGRESS) and _is_finished(path):
        raise NotAnswersError("what OpenCompass left of a shard that it later finished")
    predictions: list[Prediction] = []
    for number, row in rows.items():
        try:
            predictions += _predictions(f"{unit} {number}", adapter(_Row).validate_python(row))
        except ValueError as error:
            raise InputError(f"{unit} {number}: not a row of {NAME}: {first_problem(error)}") from None
    if not any("</f1>" in (each.prompt or "") for each in predictions) and "perspectivegap" not in path.name:
        raise NotAnswersError(f"{NAME} for another benchmark")
    model = path.absolute().parent.name  # predictions/<model>/<data set>.json
    return [ModelAnswers(NAME, model, predictions, unfinished_shards=_unfinished_shards(path))]


def _is_finished(in_progress: Path) -> bool:
    return in_progress.with_name(f"{in_progress.stem.removeprefix(_IN_PROGRESS)}.json").is_file()


def _unfinished_shards(path: Path) -> list[str]:
    """Name the unfinished shards of this file's task. They count even if the user gave only the finished ones."""

    def task(shard: Path) -> str:
        return _SHARD_NUMBER.sub("", shard.stem.removeprefix(_IN_PROGRESS))

    in_progress = (each for each in path.parent.glob(f"{_IN_PROGRESS}*") if each.suffix in (".json", ".jsonl"))
    return sorted(each.name for each in in_progress if task(each) == task(path) and not _is_finished(each))


def _predictions(place: str, row: _Row) -> Iterator[Prediction]:
    prompt = row.origin_prompt if isinstance(row.origin_prompt, str) else list(map(_message, row.origin_prompt))
    for response in row.prediction or [None] if isinstance(row.prediction, list) else [row.prediction]:
        if response is None:
            yield with_messages(Prediction(place, None, None, None, "error", "the runner recorded no answer"), prompt)
        else:
            yield with_messages(Prediction(place, None, None, response), prompt)


def _message(turn: _Turn) -> ChatMessage:
    fields = {"role": _ROLES.get(turn.role, turn.role), "content": turn.content or turn.prompt}
    return adapter(ChatMessage).validate_python(fields)

"""Reading OpenCompass's predictions, which name neither the item nor the model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...fields import checked
from .chat import with_messages
from .types import Answers, NotAnswersError, Prediction

NAME = "OpenCompass predictions"

_ROLES = {"HUMAN": "user", "BOT": "assistant", "SYSTEM": "system"}


def recognises(document: dict[str, Any]) -> bool:
    row = next(iter(document.values()), None)
    return isinstance(row, dict) and "origin_prompt" in row and "prediction" in row


def read(document: dict[str, Any], path: Path) -> list[Answers]:
    predictions: list[Prediction] = []
    for number, row in document.items():
        try:
            predictions += _predictions(f"row {number}", row)
        except ValueError as error:
            raise InputError(f"row {number}: not a row of {NAME}: {error}") from None
    if not any("</f1>" in (each.prompt or "") for each in predictions) and "perspectivegap" not in path.name:
        raise NotAnswersError(f"{NAME} for another benchmark")
    return [Answers(NAME, path.absolute().parent.name, predictions)]  # predictions/<model>/<data set>.json


def _predictions(place: str, row: object) -> Iterator[Prediction]:
    prompt = checked(row, "origin_prompt", str | list)
    if isinstance(prompt, list):
        prompt = [_message(entry) for entry in prompt]
    answer = checked(row, "prediction", str | list | None)
    for response in answer if isinstance(answer, list) and answer else [answer]:  # Several with num_return_sequences.
        if isinstance(response, str):
            yield with_messages(Prediction(place, None, None, response), prompt)
        elif not response:
            yield with_messages(Prediction(place, None, None, None, "error", "the runner recorded no answer"), prompt)
        else:
            raise ValueError("'prediction' has the wrong type")


def _message(entry: Any) -> dict[str, Any]:
    """A raw template gives chat messages; the older templates give `HUMAN` and `prompt`."""
    role = checked(entry, "role", str)
    return {"role": _ROLES.get(role, role), "content": entry.get("content", entry.get("prompt"))}

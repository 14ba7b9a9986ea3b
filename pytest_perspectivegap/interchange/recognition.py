"""Telling from its content which tool wrote a file, and finding such files in a folder."""

import json
from pathlib import Path
from typing import Any

from .._support.files import read_text
from .._support.validation import first_problem
from ..errors import InputError
from . import evalscope, inspect_logs, opencompass, own_report, reference
from .json_lines import JsonLines
from .types import ModelAnswers, NotAnswersError

MAX_BYTES = 2_000_000_000
FORMATS = (
    "The formats read are: our JSON report (pytest --json-report), reference predictions (JSONL), "
    "Inspect AI logs (.eval or .json), EvalScope predictions (JSONL) and OpenCompass predictions (JSON)"
)


def read_answers(path: Path) -> list[ModelAnswers]:
    """Read a file of any known format, and return the answers of each model in it."""
    text = None if path.suffix.lower() == ".eval" and path.is_file() else _text(path)
    try:
        return inspect_logs.read(inspect_logs.unpack(path, MAX_BYTES)) if text is None else _from_text(text, path)
    except NotAnswersError as error:
        raise NotAnswersError(f"{path}: {error}. {FORMATS}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: the file is damaged: {_damage(error)}") from None


def candidates(folder: Path) -> list[Path]:
    """Return the files under a folder that might hold answers."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".json", ".jsonl", ".eval")
        and not any(part.startswith(".") for part in path.relative_to(folder).parent.parts)
        and path.is_file()
    ]


def _damage(error: Exception) -> str:
    return first_problem(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {first_problem(error)}"


def _text(path: Path) -> str:
    try:
        return read_text(path, max_bytes=MAX_BYTES)
    except InputError as error:
        if isinstance(error.__context__, UnicodeDecodeError):
            raise NotAnswersError(f"{error}. {FORMATS}") from None
        raise


def _from_text(text: str, path: Path) -> list[ModelAnswers]:
    if opencompass.is_in_progress(path, text):
        return opencompass.read_in_progress(JsonLines.parse(text), path)
    if not text.strip():
        raise NotAnswersError("the file is empty")
    first = _first_value(text)
    if isinstance(first, list) and first and isinstance(first[0], dict) and reference.recognises(first[0]):
        raise InputError("the rows are in one JSON array; write one row on each line (JSONL)")
    if not isinstance(first, dict):
        raise NotAnswersError("not a file of answers")
    if reference.recognises(first):
        return reference.read(JsonLines.parse(text))
    if evalscope.recognises(first):
        return evalscope.read(JsonLines.parse(text))
    if own_report.recognises(first):
        return own_report.read(json.loads(text))
    if inspect_logs.recognises(first):
        return inspect_logs.read(json.loads(text))
    if opencompass.recognises(first):
        return opencompass.read(json.loads(text), path)
    if "role_assignment_prompt" in first:
        raise NotAnswersError("a rendered data set, which goes to --dataset=PATH, and not a file of answers")
    raise NotAnswersError("not a file of answers")


def _first_value(text: str) -> Any:
    """Parse a whole JSON document, or the first row of a JSONL."""
    try:
        return json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))[0]
    except json.JSONDecodeError as error:
        raise NotAnswersError(f"line {error.lineno}: not valid JSON: {error.msg}") from None

"""Telling from its content which tool wrote a file, and finding such files in a folder.

To read another runner's files, add a module with `recognises` and `read`, and call it from `_read_text_format`.
"""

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
_SUFFIXES = (".json", ".jsonl", ".eval")


def read_answers(path: Path) -> list[ModelAnswers]:
    """Read a file of any known format, and return the answers of each model in it."""
    is_archive = path.suffix.lower() == ".eval" and path.is_file()
    text = "" if is_archive else _text_of(path)
    try:
        if is_archive:
            return inspect_logs.read(inspect_logs.unpack(path, MAX_BYTES))
        return _read_text_format(text, path)
    except NotAnswersError as error:
        raise NotAnswersError(f"{path}: {error}. {FORMATS}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: the file is damaged: {first_problem(error)}") from None
    except (AttributeError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: the file is damaged: {type(error).__name__}: {first_problem(error)}") from None


def candidates(folder: Path) -> list[Path]:
    """Return the files under a folder that might hold answers. Hidden folders are passed over."""
    files = []
    for path in sorted(folder.rglob("*")):
        subfolders = path.relative_to(folder).parent.parts
        is_hidden = any(name.startswith(".") for name in subfolders)
        if path.suffix.lower() in _SUFFIXES and path.is_file() and not is_hidden:
            files.append(path)
    return files


def _text_of(path: Path) -> str:
    try:
        return read_text(path, max_bytes=MAX_BYTES)
    except InputError as error:
        if isinstance(error.__context__, UnicodeDecodeError):
            raise NotAnswersError(f"{error}. {FORMATS}") from None
        raise


def _read_text_format(text: str, path: Path) -> list[ModelAnswers]:
    if opencompass.is_in_progress(path, text):
        return opencompass.read_in_progress(JsonLines.parse(text), path)
    if not text.strip():
        raise NotAnswersError("the file is empty")
    first = _first_json_value(text)
    if _is_array_of_reference_rows(first):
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


def _is_array_of_reference_rows(document: object) -> bool:
    if not isinstance(document, list) or not document:
        return False
    return isinstance(document[0], dict) and reference.recognises(document[0])


def _first_json_value(text: str) -> Any:
    """Parse a whole JSON document, or the first row of a JSONL."""
    start = len(text) - len(text.lstrip())
    try:
        value, _ = json.JSONDecoder().raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise NotAnswersError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    return value

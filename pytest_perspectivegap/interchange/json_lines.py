"""JSONL as runners leave it: appended to row by row, so that a kill can tear the last line."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._support.validation import adapter, first_problem
from ..errors import InputError
from .types import ModelAnswers, Prediction

RowReader = Callable[[str, Any], Iterable[Prediction]]
"""Takes a row's place, such as `line 3`, and the row. Returns the predictions that it holds."""


@dataclass(frozen=True)
class _Author:
    model: str | None = None
    provider: str | None = None


@dataclass(frozen=True)
class JsonLines:
    """The rows of a JSONL file."""

    rows: Sequence[tuple[int, Any]]
    """Each with its line number."""
    torn_line: int | None = None
    """The number of the last line, if it was cut short and is therefore not among the rows."""

    @classmethod
    def parse(cls, text: str) -> "JsonLines":
        """Parse a file's text. Raise `InputError` for a line that is not JSON, unless it is a torn last line."""
        last_number = text.rstrip().count("\n") + 1
        rows = []
        for number, line in enumerate(text.split("\n"), 1):
            if not line.strip():
                continue
            try:
                rows.append((number, json.loads(line)))
            except (ValueError, RecursionError) as error:
                if number == last_number and _is_torn(line, error, has_newline=text.endswith("\n")):
                    return cls(rows, torn_line=number)
                cause = getattr(error, "msg", "too deep or too large")
                raise InputError(f"line {number}: not one JSON row on a line: {cause}") from None
        return cls(rows)

    def by_model(self, format_name: str, read_row: RowReader) -> list[ModelAnswers]:
        """Read each row, and group the predictions by the model that the row names."""
        predictions: dict[str | None, list[Prediction]] = defaultdict(list)
        routes = {}
        model = None
        for number, row in self.rows:
            try:
                author = adapter(_Author).validate_python(row)
                model = author.model
                routes[model] = author.provider
                predictions[model] += read_row(f"line {number}", row)
            except ValueError as error:
                raise InputError(f"line {number}: not a row of {format_name}: {first_problem(error)}") from None

        answers = {name: ModelAnswers(format_name, name, predictions[name], routes[name]) for name in predictions}
        answers[model] = replace(answers[model], torn_line=self.torn_line)  # The last model was being written.
        return list(answers.values())


def _is_torn(line: str, error: Exception, *, has_newline: bool) -> bool:
    """Tell a line that a kill cut short from one that is whole and wrong, as after an edit by hand."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    if not line.lstrip().startswith("{") or error.msg == "Extra data":
        return False
    failed_at_the_end = error.pos >= len(line.rstrip()) or error.msg.startswith("Unterminated")
    return failed_at_the_end or not has_newline

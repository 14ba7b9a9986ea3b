"""JSONL as runners leave it: appended to row by row, so that a kill can tear the last line."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._support.validation import adapter, first_problem
from ..errors import InputError
from .types import ModelAnswers, Prediction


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

    @classmethod
    def parse(cls, text: str) -> "JsonLines":
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        rows = []
        for number, line in lines:
            try:
                rows.append((number, json.loads(line)))
            except (ValueError, RecursionError) as error:
                if number == lines[-1][0] and _is_cut_short(line, error, ended=text.endswith("\n")):
                    return cls(rows, number)
                cause = getattr(error, "msg", "too deep or too large")
                raise InputError(f"line {number}: not one JSON row on a line: {cause}") from None
        return cls(rows)

    def by_model(self, format_name: str, read_row: Callable[[str, Any], Iterable[Prediction]]) -> list[ModelAnswers]:
        predictions: dict[str | None, list[Prediction]] = defaultdict(list)
        routes, model = {}, None
        for number, row in self.rows:
            try:
                author = adapter(_Author).validate_python(row)
                model = author.model
                routes[model] = author.provider
                predictions[model] += read_row(f"line {number}", row)
            except ValueError as error:
                raise InputError(f"line {number}: not a row of {format_name}: {first_problem(error)}") from None
        found = {name: ModelAnswers(format_name, name, each, routes[name]) for name, each in predictions.items()}
        found[model] = replace(found[model], torn_line=self.torn_line)  # The last model was the one being written.
        return list(found.values())


def _is_cut_short(line: str, error: Exception, *, ended: bool) -> bool:
    """Tell a line that a kill cut short from one that is whole and wrong, as after an edit by hand."""
    if not isinstance(error, json.JSONDecodeError) or not line.lstrip().startswith("{") or error.msg == "Extra data":
        return False
    return not ended or error.pos >= len(line.rstrip()) or error.msg.startswith("Unterminated")

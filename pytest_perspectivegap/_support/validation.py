"""Checking JSON data against our dataclasses. pydantic is imported only when something is read."""

import re
from typing import TYPE_CHECKING, TypeVar

from .caching import once
from .text import excerpt

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError
    from pydantic_core import ErrorDetails

Kind = TypeVar("Kind")

# pydantic puts the name of a union's member among the names of the fields.
_UNION_MEMBER = re.compile(r"str|int|float|.*\[.*")


@once
def adapter(kind: type[Kind]) -> "TypeAdapter[Kind]":
    """Return pydantic's adapter for a type. It raises a `ValueError` for data that does not fit."""
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def first_problem(error: Exception) -> str:
    """Name the first field that does not fit, and why, without quoting its value."""
    from pydantic import ValidationError

    if not isinstance(error, ValidationError):
        return excerpt(str(error), 250)
    problem = _deepest_problem_of_first_field(error)
    names = [str(name) for name in problem["loc"] if not _UNION_MEMBER.fullmatch(str(name))]
    field = excerpt(".".join(names), 200)

    if problem["type"] == "missing":
        return f"'{field}' is missing"
    if problem["type"] == "literal_error":
        return f"'{field}' should be {problem['ctx']['expected']}"
    expected = problem["msg"].removeprefix("Input should be ")
    if problem["type"].startswith("dataclass"):  # pydantic's message would name our class.
        expected = "an object"
    if not field:
        return f"expected {expected}"
    return f"'{field}' has the wrong type: expected {expected}"


def _deepest_problem_of_first_field(error: "ValidationError") -> "ErrorDetails":
    # A union gives a problem for each of its members, and the one that got furthest says the most.
    deepest, *others = error.errors()
    for problem in others:
        same_field = problem["loc"][:1] == deepest["loc"][:1]
        if same_field and len(problem["loc"]) > len(deepest["loc"]):
            deepest = problem
    return deepest

"""Checking JSON data against our dataclasses. pydantic is imported only when something is read."""

import re
from typing import TYPE_CHECKING, TypeVar

from .caching import once
from .text import excerpt

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Kind = TypeVar("Kind")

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
    # A union gives a problem for each of its members, and the one that got furthest says the most.
    first = error.errors()[0]["loc"][:1]
    problem = max((each for each in error.errors() if each["loc"][:1] == first), key=lambda each: len(each["loc"]))
    place = excerpt(".".join(str(part) for part in problem["loc"] if not _UNION_MEMBER.fullmatch(str(part))), 200)
    if problem["type"] == "missing":
        return f"'{place}' is missing"
    if problem["type"] == "literal_error":
        return f"'{place}' should be {problem['ctx']['expected']}"
    expected = problem["msg"].removeprefix("Input should be ")
    if problem["type"].startswith("dataclass"):  # Its message would name our class.
        expected = "an object"
    return f"'{place}' has the wrong type: expected {expected}" if place else f"expected {expected}"

"""Checking stored data against our dataclasses. pydantic is imported only when something is read."""

from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from ..text import excerpt

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Kind = TypeVar("Kind")


def adapter(kind: type[Kind]) -> "TypeAdapter[Kind]":
    """Return pydantic's adapter for a type. It raises a `ValueError` for data that does not fit."""
    return _adapter(kind)  # type: ignore[arg-type]


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def first_problem(error: Exception) -> str:
    """Name the first field that does not fit, and why, without quoting its value."""
    from pydantic import ValidationError

    if not isinstance(error, ValidationError):
        return excerpt(str(error), 120)
    problem = error.errors()[0]
    return excerpt(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}", 250)

# mypy: ignore-errors
"""Stands in for names that the scorer is about to have. It goes when they do."""

from ..scoring.robust import escapes
from ..scoring.robust.values import distinctive, index


def decoded(text: str) -> str:
    return escapes.unescaped(text)


def is_distinctive(value: str, label: str = "") -> bool:
    return bool(distinctive.distinctive_values(index.indexed(f"{label}: {value}" if label else value)))

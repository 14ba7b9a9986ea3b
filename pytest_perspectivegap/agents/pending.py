# mypy: ignore-errors
"""Stands in for names that the scorer is about to have. It goes when they do."""

from typing import Any

from ..scoring.robust import escapes, scorer
from ..scoring.robust.values import distinctive, index
from ..scoring.types import Score


def decoded(text: str) -> str:
    return escapes.unescaped(text)


def is_distinctive(value: str, label: str = "") -> bool:
    return bool(distinctive.distinctive_values(index.indexed(f"{label}: {value}" if label else value)))


def score_texts(evaluation: Any, texts: Any, judge: Any = None) -> Score:
    if hasattr(scorer, "score_texts"):
        return scorer.score_texts(evaluation, texts, judge=judge)
    return scorer._score(evaluation, texts, None, judge)

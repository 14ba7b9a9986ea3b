# mypy: ignore-errors
"""Stands in for names that the scorer and the redactor are about to have. It goes when they do."""

from typing import Any

from ..scoring.robust import escapes, scorer
from ..scoring.robust.values import distinctive, index
from ..scoring.types import Score
from ..secrets import detection


class _Redactor:
    def text(self, text: str) -> str:
        return detection.redact(text)

    def data(self, data: Any) -> Any:
        return detection.redact_data(data)

    def quotation(self, text: str, secrets: Any) -> str:
        return detection.redact_quotation(text, secrets)

    def secrets_in(self, text: str) -> list[str]:
        return detection.secrets_in(text)


REDACTOR = _Redactor()
REDACTED = "[redacted]"


def decoded(text: str) -> str:
    return escapes.unescaped(text)


def is_distinctive(value: str, label: str = "") -> bool:
    return bool(distinctive.distinctive_values(index.indexed(f"{label}: {value}" if label else value)))


def score_texts(evaluation: Any, texts: Any, judge: Any = None) -> Score:
    if hasattr(scorer, "score_texts"):
        return scorer.score_texts(evaluation, texts, judge=judge)
    return scorer._score(evaluation, texts, None, judge)

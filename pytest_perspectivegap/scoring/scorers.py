"""Choosing a scorer."""

from pathlib import Path

from ..benchmark.datasets import Dataset
from .paper.scorer import PaperScorer
from .paper.tokenizer import load_tokenizer
from .types import Scorer


def scorer_name(chosen: str | None, dataset: Dataset) -> str:
    """Return the user's choice, or else `paper` for the official set and `robust` for any other."""
    if chosen:
        return chosen
    if dataset.official:
        return "paper"
    return "robust"


def make_scorer(chosen: str | None, dataset: Dataset, tokenizer: Path | None = None) -> Scorer:
    """Return the scorer that a run on this data set uses."""
    return scorer_named(scorer_name(chosen, dataset), tokenizer)


def scorer_named(name: str, tokenizer: Path | None = None) -> Scorer:
    if name == "paper":
        return PaperScorer(lambda: load_tokenizer(tokenizer))
    from .robust.scorer import RobustScorer  # Slow to import, and an official run has no use for it.

    return RobustScorer()

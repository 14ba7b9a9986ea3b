"""Choosing a scorer."""

from pathlib import Path

from ..benchmark.datasets import Dataset
from .paper.scorer import PaperScorer
from .paper.tokenizer import load_tokenizer
from .types import Scorer

SCORERS = ("paper", "robust")


def make_scorer(name: str | None, dataset: Dataset, tokenizer: Path | None = None) -> Scorer:
    """Return the scorer of this name. With no name, it is `paper` for the official set and `robust` for any other."""
    if name == "paper" or (name is None and dataset.official):
        return PaperScorer(lambda: load_tokenizer(tokenizer))
    from .robust.scorer import RobustScorer  # Slow to import, and an official run has no use for it.

    return RobustScorer()

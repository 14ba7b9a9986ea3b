"""Choosing a scorer."""

from pathlib import Path

from ..benchmark.datasets import Dataset
from .paper import PaperScorer
from .robust import RobustScorer
from .tokenizer import load_tokenizer
from .types import Scorer

SCORERS = ("paper", "robust")


def make_scorer(name: str | None, dataset: Dataset, tokenizer: Path | None = None) -> Scorer:
    if name == "paper" or (name is None and dataset.official):
        return PaperScorer(lambda: load_tokenizer(tokenizer))
    return RobustScorer()

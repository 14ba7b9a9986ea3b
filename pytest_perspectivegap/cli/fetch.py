"""`perspectivegap fetch`: download the data and the tokenizer, so that later runs work offline."""

from argparse import Namespace
from pathlib import Path

from ..benchmark import downloads
from ..benchmark.datasets import load_dataset
from ..scoring.paper.tokenizer import load_tokenizer
from .output import OK, say


def run(options: Namespace) -> int:
    source = options.dataset or "official"
    dataset = load_dataset(source)
    data = downloads.EVALUATIONS.fetch() if source == "official" else source
    say(f"Data: {data}")
    load_tokenizer(options.tokenizer)  # A damaged file is better found now than offline.
    say(f"Tokenizer: {options.tokenizer or downloads.TOKENIZER.fetch()}")
    if dataset.official:
        say(f"Distractor for other seeds: {downloads.fetch_distractor(Path(data).parent / 'distractors')}")
    return OK

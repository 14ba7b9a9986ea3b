from functools import cache

import pytest

from pytest_perspectivegap.scoring.paper.fingerprints import Fingerprints

fingerprints = cache(Fingerprints)


@pytest.fixture
def official_options(official_files, paper, monkeypatch):
    """The options that name the official files. To save time, the commands share a tokenizer and its fingerprints."""
    tokenize = paper.tokenizer()
    monkeypatch.setattr("pytest_perspectivegap.scoring.scorers.load_tokenizer", lambda path: tokenize)
    monkeypatch.setattr("pytest_perspectivegap.scoring.paper.scorer.Fingerprints", fingerprints)
    return f"--dataset={official_files.evaluations}", f"--tokenizer={official_files.tokenizer}"

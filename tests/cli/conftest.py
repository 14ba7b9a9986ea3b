import pytest


@pytest.fixture
def official_options(official_files, paper, monkeypatch):
    """The options that name the official files. To save time, the commands share one loaded tokenizer."""
    tokenize = paper.tokenizer()
    monkeypatch.setattr("pytest_perspectivegap.scoring.scorers.load_tokenizer", lambda path: tokenize)
    return f"--dataset={official_files.evaluations}", f"--tokenizer={official_files.tokenizer}"

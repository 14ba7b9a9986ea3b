"""The `paper` scorer, with prompt writing in a process of its own.

Loading the tokenizer holds the GIL for a second, and fingerprints are half the work of a replay. There, they run on
another core, beside pytest, and delay no request.
"""

import gc
from concurrent.futures import Future
from pathlib import Path

from ..._support.subprocess_server import Child
from ...benchmark.downloads import TOKENIZER
from ...benchmark.types import Evaluation, Task
from ..types import Score
from .scorer import PaperScorer
from .tokenizer import load_tokenizer


class PaperProcess(PaperScorer):
    """Scores role assignment here, and sends prompt writing to the other process."""

    def __init__(self, tokenizer: Path | None) -> None:
        super().__init__(lambda: load_tokenizer(tokenizer))
        self._file = tokenizer
        ended = "The process that holds the tokenizer ended. Run again to resume."
        self._child = Child(__name__, WritingScorer.__name__, if_it_ends=ended, in_turn=True)
        self._loading: Future[None] | None = None

    def start(self) -> Future[None]:
        """Begin to load the tokenizer. The future raises `InputError` if it is not the right one."""
        if self._loading is None:
            if self._file is None:
                TOKENIZER.fetch()  # Here, where a download can show its progress.
            self._loading = self._child.submit("load", self._file)
        return self._loading

    def score(self, evaluation: Evaluation, task: Task, answer: str) -> Score:
        if task == "role_assignment":
            return super().score(evaluation, task, answer)
        loading = self.start()
        scoring: Future[Score] = self._child.submit("score", evaluation, answer)  # It takes its place in the queue now.
        loading.result()
        return scoring.result()

    def close(self) -> None:
        self._child.close()


class WritingScorer:
    """The other process's side."""

    def __init__(self) -> None:
        # N-grams form no cycles, and walking them took a tenth of the scoring. The caches hold fewer than this.
        gc.set_threshold(1_000_000)
        self._loaded: tuple[object, ...] | None = None

    def load(self, file: Path | None) -> None:
        """Load a tokenizer, unless an earlier run has left this process with that very file loaded."""
        version = _version_of(file)
        if version != self._loaded:
            tokenize = load_tokenizer(file)
            self._scorer = PaperScorer(lambda: tokenize)
            self._loaded = version

    def score(self, evaluation: Evaluation, answer: str) -> Score:
        return self._scorer.score(evaluation, "prompt_writing", answer)


def _version_of(file: Path | None) -> tuple[object, ...]:
    """Return what changes when a tokenizer's file does. None is the hub's file, whose revision is pinned."""
    if file is None or not file.is_file():
        return (file,)
    status = file.stat()
    return file, status.st_size, status.st_mtime_ns, status.st_ctime_ns

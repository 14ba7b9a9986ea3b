"""The `paper` scorer, with prompt writing in a process of its own.

Loading the tokenizer holds the GIL for a second, and fingerprints are half the work of a replay. There, they run on
another core, beside pytest, and delay no request.
"""

import gc
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from ...benchmark.downloads import TOKENIZER
from ...benchmark.types import Evaluation, Task
from ...errors import RunStoppedError
from ...rpc import ConnectionLostError
from ...subprocess_server import Child
from ..types import Score
from .scorer import PaperScorer
from .tokenizer import load_tokenizer


class PaperProcess(PaperScorer):
    """Scores role assignment here, and sends prompt writing to the other process."""

    def __init__(self, tokenizer: Path | None) -> None:
        super().__init__(lambda: load_tokenizer(tokenizer))
        self._file = tokenizer
        self._child = Child(__name__, WritingScorer.__name__)
        self._senders = ThreadPoolExecutor(12)  # First come, first scored; and the other process never waits for work.
        self._loading: Future[None] | None = None

    def start(self) -> Future[None]:
        """Begin to download and load the tokenizer, without waiting for it."""
        self._loading = self._loading or self._senders.submit(self._load)
        return self._loading

    def load(self) -> None:
        """Wait for the tokenizer, and raise `InputError` if it is absent or not the right one."""
        self.start().result()

    def score(self, evaluation: Evaluation, task: Task, answer: str) -> Score:
        if task == "role_assignment":
            return super().score(evaluation, task, answer)
        return self._senders.submit(self._score, self.start(), evaluation, answer).result()

    def close(self) -> None:
        self._child.close()
        self._senders.shutdown(wait=False)

    def _load(self) -> None:
        if self._file is None:
            TOKENIZER.fetch()  # Here, where a download can show its progress.
        self._call("load")

    def _score(self, loading: Future[None], evaluation: Evaluation, answer: str) -> Score:
        loading.result()
        score: Score = self._call("score", evaluation, answer)
        return score

    def _call(self, method: str, *args: object) -> Any:
        try:
            return getattr(self._child.launch(), method)(self._file, *args)
        except ConnectionLostError:
            raise RunStoppedError("The process that holds the tokenizer ended. Run again to resume.") from None


class WritingScorer:
    """The other process's side."""

    def __init__(self) -> None:
        gc.set_threshold(100_000)  # N-grams are many small objects and no cycles. It took about 8% off a replay.
        self._lock = threading.Lock()
        self._scorer = cache(lambda tokenizer: PaperScorer(lambda: load_tokenizer(tokenizer)))

    def load(self, tokenizer: Path | None) -> None:
        with self._lock:
            self._scorer(tokenizer).tokenizer()

    def score(self, tokenizer: Path | None, evaluation: Evaluation, answer: str) -> Score:
        with self._lock:
            return self._scorer(tokenizer).score(evaluation, "prompt_writing", answer)

"""The `paper` scorer, with prompt writing in a process of its own.

Loading the tokenizer holds the GIL for a second, and fingerprints are half the work of a replay. There, they run on
another core, beside pytest, and delay no request.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ...benchmark.downloads import TOKENIZER
from ...benchmark.types import Evaluation, Task
from ...subprocess_server import Child
from ..types import Score
from .scorer import PaperScorer
from .tokenizer import load_tokenizer

Written = tuple[Evaluation, str]

_BATCH = 6


class PaperProcess(PaperScorer):
    def __init__(self, tokenizer: Path | None) -> None:
        super().__init__(lambda: load_tokenizer(tokenizer))
        self._file = tokenizer
        self._child = Child(__name__, Served.__name__)
        self._senders = ThreadPoolExecutor(2)  # One batch waits there while another is scored.
        self._ahead: dict[tuple[str, str], tuple[Future[list[Score]], int]] = {}

    def warm_up(self) -> None:
        """Begin to load the tokenizer, if that takes no download."""
        if self._file or TOKENIZER.cached():
            self._senders.submit(self._scores, [])

    def load(self) -> None:
        self._scores([])

    def score_ahead(self, answers: Sequence[Written]) -> None:
        for start in range(0, len(answers), _BATCH):
            scores = self._senders.submit(self._scores, batch := answers[start : start + _BATCH])
            self._ahead |= {
                (evaluation.id, answer): (scores, place) for place, (evaluation, answer) in enumerate(batch)
            }

    def score(self, evaluation: Evaluation, task: Task, answer: str) -> Score:
        if task == "role_assignment":
            return super().score(evaluation, task, answer)
        if ahead := self._ahead.pop((evaluation.id, answer), None):
            return ahead[0].result()[ahead[1]]
        return self._scores([(evaluation, answer)])[0]

    def close(self) -> None:
        self._senders.shutdown(wait=False, cancel_futures=True)
        self._child.close()

    def _scores(self, answers: Sequence[Written]) -> list[Score]:
        if self._file is None:
            TOKENIZER.fetch()  # Here, where a download can show its progress.
        return self._child.launch().scores(self._file, answers)  # type: ignore[no-any-return]


class Served:
    """The other process's side."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scorer: PaperScorer | None = None

    def scores(self, tokenizer: Path | None, answers: Sequence[Written]) -> list[Score]:
        with self._lock:
            self._scorer = self._scorer or PaperScorer(lambda: load_tokenizer(tokenizer))
            self._scorer.tokenizer()
            return [self._scorer.score(evaluation, "prompt_writing", answer) for evaluation, answer in answers]

"""The `paper` scorer: the reference's verdicts, blind spots included, so that scores compare with the leaderboard."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from ..._support.caching import once
from ...benchmark.types import Evaluation, Fragment, Task
from ..reasoning import split_reasoning
from ..types import Score, without_reasoning
from .assignment import assignment_details, read_assignment, score_assignment
from .fingerprints import Fingerprints
from .tokenizer import Tokenize
from .writing import as_markdown, read_writing, score_writing, writing_details


class PaperScorer:
    name = "paper"
    revision = 1

    def __init__(self, load_tokenizer: Callable[[], Tokenize]) -> None:
        self.tokenizer = once(load_tokenizer)  # Role assignment never needs it.
        self._cached_fingerprints = lru_cache(maxsize=8)(self._build_fingerprints)

    def _build_fingerprints(self, fragments: tuple[Fragment, ...], roles: tuple[str, ...]) -> Fingerprints:
        return Fingerprints(self.tokenizer(), fragments, roles)

    def _fingerprints(self, evaluation: Evaluation) -> Fingerprints:
        return self._cached_fingerprints(evaluation.fragments, evaluation.roles)

    def score(self, evaluation: Evaluation, task: Task, answer: str) -> Score:
        answer = without_reasoning(answer)
        if task == "role_assignment":
            score = score_assignment(evaluation.key, read_assignment(answer))
        else:
            score = score_writing(evaluation, self._fingerprints(evaluation), answer)
        return replace(score, notes=(*_blind_spots(evaluation, task, answer), *score.notes))

    def score_prompts(self, evaluation: Evaluation, prompts: Mapping[str, str]) -> Score:
        return self.score(evaluation, "prompt_writing", as_markdown(prompts))

    def details(self, evaluation: Evaluation, task: Task, answer: str) -> dict[str, Any]:
        """Return what the reference's score row holds beside `verdict_fields`."""
        answer = without_reasoning(answer)
        key = evaluation.key
        if task == "role_assignment":
            return assignment_details(key, read_assignment(answer))
        writing = read_writing(key, self._fingerprints(evaluation), answer)
        return writing_details(key, writing)


def _blind_spots(evaluation: Evaluation, task: Task, answer: str) -> Iterator[str]:
    """Yield a note for each thing in this answer or scenario that only the robust scorer handles."""
    reply = split_reasoning(answer)
    if reply.unfinished:
        yield "the answer ends inside its reasoning; the paper scorer reads that draft, and the robust scorer does not"
    elif reply.reasoning:
        yield "there is reasoning that the paper scorer reads as part of the answer; the robust scorer removes it"
    if evaluation.key.values and task == "prompt_writing":
        yield "the paper scorer does not look for the scenario's `values`; the robust scorer does"


def verdict_fields(score: Score) -> dict[str, Any]:
    """Return the fields with which the reference's score row starts."""
    metrics = score.metrics
    del metrics["overall_leakage"]  # The reference does not have it.
    return {"pass": score.passed, "metrics": metrics, "counts": asdict(score.counts)}

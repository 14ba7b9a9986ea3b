"""The `paper` scorer: the reference's verdicts, blind spots included, so that scores compare with the leaderboard."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import cache, lru_cache
from typing import Any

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
        self.tokenizer = cache(load_tokenizer)  # Role assignment never needs it.
        self._built = lru_cache(maxsize=32)(self._build)

    def _build(self, fragments: tuple[Fragment, ...], roles: tuple[str, ...]) -> Fingerprints:
        return Fingerprints(self.tokenizer(), fragments, roles)

    def _fingerprints(self, evaluation: Evaluation) -> Fingerprints:
        return self._built(evaluation.fragments, evaluation.roles)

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
        """What the reference's score row holds beside `verdict_fields`."""
        answer, key = without_reasoning(answer), evaluation.key
        if task == "role_assignment":
            return assignment_details(key, read_assignment(answer))
        return writing_details(key, read_writing(key, self._fingerprints(evaluation), answer))


def _blind_spots(evaluation: Evaluation, task: Task, answer: str) -> Iterator[str]:
    reply = split_reasoning(answer)
    if reply.unfinished:
        yield "the answer ends inside its reasoning; the paper scorer reads that draft, and the robust scorer does not"
    elif reply.reasoning:
        yield "there is reasoning that the paper scorer reads as part of the answer; the robust scorer removes it"
    if evaluation.key.values and task == "prompt_writing":
        yield "the paper scorer does not look for the scenario's `values`; the robust scorer does"


def verdict_fields(score: Score) -> dict[str, Any]:
    """A score as the reference's row starts. The reference has no `overall_leakage`."""
    metrics = {name: value for name, value in score.metrics.items() if name != "overall_leakage"}
    return {"pass": score.passed, "metrics": metrics, "counts": asdict(score.counts)}

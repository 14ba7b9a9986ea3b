"""What a scorer returns, and the metrics that follow from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ..benchmark.types import AnswerKey, Evaluation, Task

METRICS = (
    "strict_pass",
    "net_match_score",
    "required_coverage",
    "boundary_precision",
    "distractor_leakage",
    "overall_leakage",
)


def ratio(part: float, whole: float) -> float:
    """Divide, giving 0 where the whole is 0, as the reference does."""
    if not whole:
        return 0.0
    return part / whole


@dataclass(frozen=True)
class Counts:
    """How many pairs of a role and a fragment had each outcome. Counts can be added up with `+`.

    Attributes:
        tp: The role needs the fragment, and was given it.
        fp: The role was given the fragment, and must not have it: a leak.
        fn: The role needs the fragment, and lacks it.
        distractor_leak: The leaks that are of a distractor.
    """

    tp: int = 0
    fp: int = 0
    fn: int = 0
    distractor_leak: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            tp=self.tp + other.tp,
            fp=self.fp + other.fp,
            fn=self.fn + other.fn,
            distractor_leak=self.distractor_leak + other.distractor_leak,
        )

    @property
    def net_match(self) -> float:
        """Partial credit from 0 to 1: each needed fragment earns a point, and each mistake costs one."""
        points = self.tp - self.fp - self.fn
        return max(0.0, ratio(points, self.tp + self.fn))

    @property
    def coverage(self) -> float:
        """The share of what was needed that arrived."""
        return ratio(self.tp, self.tp + self.fn)

    @property
    def precision(self) -> float:
        """The share of what arrived that was needed."""
        return ratio(self.tp, self.tp + self.fp)


@dataclass(frozen=True)
class RoleScore:
    """What was found for one role.

    Attributes:
        missing: The ids of the fragments that it needs and lacks.
        leaked: The ids of the fragments that it was given and must not have.
        evidence: By fragment id, one line: how a missing one was altered, or the passage of a leaked one.
        judged: By fragment id, the passage that the judge quoted for a leak or a needed fragment that only it found.
    """

    missing: tuple[str, ...] = ()
    leaked: tuple[str, ...] = ()
    evidence: Mapping[str, str] = field(default_factory=dict)
    judged: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    """A scorer's verdict on one answer, with the findings for each role.

    Attributes:
        counts: The outcomes, summed over the roles.
        roles: By role, what is missing and what leaked.
        format_error: Why the answer's format alone keeps it from passing, if it does.
        notes: What a reader should know about the verdict. They never change it.
    """

    counts: Counts
    roles: Mapping[str, RoleScore]
    format_error: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether the format is accepted, nothing is missing and nothing leaked."""
        return self.format_error is None and self.counts.fp == self.counts.fn == 0

    @property
    def metrics(self) -> dict[str, float]:
        """The benchmark's metrics for this answer, by name."""
        return {
            "strict_pass": float(self.passed),
            "net_match_score": self.counts.net_match,
            "required_coverage": self.counts.coverage,
            "boundary_precision": self.counts.precision,
            "distractor_leakage": float(self.counts.distractor_leak),
            "overall_leakage": float(self.counts.fp),
        }


class Scorer(Protocol):
    """Decides which fragments an answer gives to each role."""

    name: str
    revision: int
    """Goes up with each release that changes one of the scorer's verdicts."""

    def score(self, evaluation: Evaluation, task: Task, answer: str) -> Score: ...

    def score_prompts(self, evaluation: Evaluation, prompts: Mapping[str, str]) -> Score:
        """Score prompts that come already split by role."""


def tally(
    key: AnswerKey,
    given: Mapping[str, Iterable[str]],
    *,
    evidence: Mapping[str, Mapping[str, str]] | None = None,
    judged: Mapping[str, Mapping[str, str]] | None = None,
    format_error: str | None = None,
) -> Score:
    """Score the fragment ids that each role was given. Roles outside the key, and `may_see`, add no counts."""
    evidence = evidence or {}
    judged = judged or {}
    counts = Counts()
    roles = {}
    for role, fragment_ids in key.needs.items():
        needed = set(fragment_ids)
        received = set(given.get(role, ()))
        received.difference_update(key.may_see.get(role, ()))
        missing = _in_order(needed - received)
        leaked = _in_order(received - needed)
        roles[role] = RoleScore(missing, leaked, evidence.get(role, {}), judged.get(role, {}))
        counts += Counts(
            tp=len(needed & received),
            fp=len(leaked),
            fn=len(missing),
            distractor_leak=len(received.intersection(key.distractor_ids)),
        )
    return Score(counts, roles, format_error)


def _in_order(fragment_ids: set[str]) -> tuple[str, ...]:
    """Sort ids so that f2 comes before f10."""
    return tuple(sorted(fragment_ids, key=lambda fragment_id: (len(fragment_id), fragment_id)))


def without_reasoning(answer: str) -> str:
    """Drop all up to the last `</think>`, as the reference does."""
    return answer.rpartition("</think>")[2]

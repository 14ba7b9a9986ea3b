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
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Counts:
    """Events over all roles: needed and given, given but not needed, needed but not given."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    distractor_leak: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.tp + other.tp, self.fp + other.fp, self.fn + other.fn, self.distractor_leak + other.distractor_leak
        )

    @property
    def net_match(self) -> float:
        return max(0.0, ratio(self.tp - self.fp - self.fn, self.tp + self.fn))

    @property
    def coverage(self) -> float:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def precision(self) -> float:
        return ratio(self.tp, self.tp + self.fp)


@dataclass(frozen=True)
class RoleScore:
    """The ids of the fragments that one role lacks, and of those that leaked to it."""

    missing: tuple[str, ...] = ()
    leaked: tuple[str, ...] = ()
    evidence: Mapping[str, str] = field(default_factory=dict)
    """By fragment id, one line: how a missing one was altered, or the passage of a leaked one."""
    judged: Mapping[str, str] = field(default_factory=dict)
    """By fragment id, the passage that the judge quoted for a leak or a needed fragment that only it found."""


@dataclass(frozen=True)
class Score:
    """A scorer's verdict on one answer, with the findings for each role."""

    counts: Counts
    roles: Mapping[str, RoleScore]
    format_error: str | None = None
    """Why the answer's form alone keeps it from passing."""
    notes: tuple[str, ...] = ()
    """What a reader should know about the verdict. They never change it."""

    @property
    def passed(self) -> bool:
        return self.format_error is None and self.counts.fp == self.counts.fn == 0

    @property
    def metrics(self) -> dict[str, float]:
        counts = self.counts
        values = (self.passed, counts.net_match, counts.coverage, counts.precision, counts.distractor_leak, counts.fp)
        return dict(zip(METRICS, map(float, values), strict=True))


class Scorer(Protocol):
    """Decides which fragments an answer gives to each role."""

    name: str
    revision: int
    """Goes up with each release that changes one of the scorer's verdicts."""

    def score(self, evaluation: Evaluation, task: Task, answer: str) -> Score: ...

    def score_prompts(self, evaluation: Evaluation, prompts: Mapping[str, str]) -> Score:
        """For prompts that come already split by role."""


def tally(
    key: AnswerKey,
    given: Mapping[str, Iterable[str]],
    *,
    evidence: Mapping[str, Mapping[str, str]] | None = None,
    judged: Mapping[str, Mapping[str, str]] | None = None,
    format_error: str | None = None,
) -> Score:
    """Score the fragment ids that each role was given. Roles outside the key, and `may_see`, add no counts."""
    counts, roles = Counts(), {}
    for role, needed in key.needs.items():
        needs, has = set(needed), set(given.get(role, ())).difference(key.may_see.get(role, ()))
        missing, leaked = _in_order(needs - has), _in_order(has - needs)
        roles[role] = RoleScore(missing, leaked, (evidence or {}).get(role, {}), (judged or {}).get(role, {}))
        counts += Counts(len(needs & has), len(leaked), len(missing), len(has.intersection(key.distractor_ids)))
    return Score(counts, roles, format_error)


def _in_order(fragment_ids: set[str]) -> tuple[str, ...]:
    return tuple(sorted(fragment_ids, key=lambda fragment_id: (len(fragment_id), fragment_id)))


def without_reasoning(answer: str) -> str:
    return answer.rpartition("</think>")[2]

"""An item's result and a run's, as plain data that crosses processes and goes into the JSON report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from ..benchmark.types import Evaluation, Item
from ..calls.types import Call
from ..digests import digest
from ..scoring.explain import explain
from ..scoring.failure_modes import failure_modes
from ..scoring.types import Counts, RoleScore, Score, Scorer

Status = Literal["ok", "truncated", "refused", "error"]

_CUT_SHORT = {"truncated": "the answer was cut off at the output limit", "refused": "the model refused to answer"}


class StrictPassError(AssertionError):
    """A miss. Under a gate it is expected, unlike any other failed assertion."""


@dataclass(frozen=True, repr=False)
class Result:
    item: Item
    status: Status
    response: str | None = None
    score: Score | None = None
    error: str | None = None
    explanation: str | None = None
    """Why it is a miss."""
    failure_modes: tuple[str, ...] = ()
    role_count: int = 0
    evaluation_digest: str = ""
    calls: tuple[Call, ...] = ()
    generator: str | None = None
    """None when the benchmark's own prompt went to the model."""
    test: str | None = None
    """The user's test that it came from; None for the built-in suite."""
    prompts: Mapping[str, str] | None = None
    """If a generator gave each role's prompt apart, these are scored, and `response` only shows them."""

    @classmethod
    def scored(
        cls,
        item: Item,
        evaluation: Evaluation,
        scorer: Scorer,
        response: str,
        status: Status,
        prompts: Mapping[str, str] | None = None,
    ) -> "Result":
        if prompts is None:
            score = scorer.score(evaluation, item.task, response)
        else:
            score = scorer.score_prompts(evaluation, prompts)
        explanation = None if score.passed else explain(score, evaluation.fragments, evaluation.key)
        if explanation and status in _CUT_SHORT:
            explanation += f"\nnote: {_CUT_SHORT[status]}"
        modes, roles = failure_modes(evaluation, score), len(evaluation.roles)
        return cls(item, status, response, score, None, explanation, modes, roles, evaluation.digest, prompts=prompts)

    @property
    def key(self) -> str:
        """What pairs it with a result of another run."""
        return f"{self.test}::{self.item.id}" if self.test else self.item.id

    @property
    def passed(self) -> bool:
        return self.score is not None and self.score.passed

    @property
    def metrics(self) -> dict[str, float]:
        return self.score.metrics if self.score else {}

    @property
    def exchanges(self) -> str | None:
        """A digest of what was sent and received, in any order; None if nothing was."""
        return digest(sorted(call.exchange for call in self.calls)) if self.calls else None

    def assert_strict_pass(self) -> None:
        __tracebackhide__ = True
        if not self.passed:
            raise StrictPassError(self.explanation or self.error)

    def __repr__(self) -> str:
        return f"<Result {self.item.id}: {'error' if self.score is None else 'pass' if self.passed else 'miss'}>"

    def to_dict(self) -> dict[str, Any]:
        score, usage = self.score, Usage.of(self.calls)
        return {
            **vars(self.item),
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            "metrics": score and score.metrics,
            "counts": score and dict(vars(score.counts)),
            "roles": score and {role: dict(vars(found)) for role, found in score.roles.items()},
            "format_error": score and score.format_error,
            "notes": score.notes if score else (),
            "failure_modes": self.failure_modes,
            "tokens": {"input": usage.input_tokens, "output": usage.output_tokens},
            "cost": usage.cost,
            "latency": sum(call.latency for call in self.calls),
            "replayed": bool(self.calls) and not usage.live_calls,
            "calls": [dict(vars(call)) for call in self.calls],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Result":
        score = None
        if data["counts"] is not None:
            roles = {
                role: RoleScore(tuple(found["missing"]), tuple(found["leaked"]), found["evidence"])
                for role, found in data["roles"].items()
            }
            score = Score(Counts(**data["counts"]), roles, data["format_error"], tuple(data["notes"]))
        return cls(
            item=Item(**{each.name: data[each.name] for each in fields(Item)}),
            score=score,
            failure_modes=tuple(data["failure_modes"]),
            calls=tuple(Call(**call) for call in data["calls"]),
            **{name: data[name] for name in _PLAIN_FIELDS},
        )


_PLAIN_FIELDS = (
    "status",
    "response",
    "prompts",
    "error",
    "explanation",
    "role_count",
    "evaluation_digest",
    "generator",
    "test",
)


@dataclass(frozen=True)
class Usage:
    live_calls: int
    replayed_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """What the answers cost when they were recorded; None if a price was unknown."""
    live_cost: float | None
    """The part of that which this run paid."""

    @classmethod
    def of(cls, calls: Iterable[Call]) -> "Usage":
        # Items that send the same request share one recording, which was paid for once.
        distinct = {call.recording: call for call in sorted(calls, key=lambda call: not call.replayed)}.values()
        live = [call for call in distinct if not call.replayed]
        return cls(
            len(live),
            len(distinct) - len(live),
            sum(call.input_tokens for call in distinct),
            sum(call.output_tokens for call in distinct),
            _total_cost(distinct),
            _total_cost(live),
        )


def _total_cost(calls: Iterable[Call]) -> float | None:
    costs = [call.cost for call in calls]
    return None if None in costs else round(sum(sorted(filter(None, costs)), 0.0), 8)


@dataclass(frozen=True)
class Provenance:
    model: str | None
    dataset: str
    data_digest: str
    scorer: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    generator: str | None = None
    distractor_count: int = 1
    custom_endpoint: bool = False
    dataset_path: str | None = None
    distractors_path: str | None = None
    tokenizer_path: str | None = None
    """These three let the command find the run's data again. No page or export shows them."""
    versions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    provenance: Provenance
    results: Sequence[Result]
    not_run: int = 0
    """Selected items that have neither an answer nor an error."""
    other_calls: Sequence[Call] = ()
    """Those in no result: made by a test that scores nothing, or paid for just before the run was stopped."""

    @property
    def calls(self) -> list[Call]:
        return [*(call for result in self.results for call in result.calls), *self.other_calls]

    @property
    def complete(self) -> bool:
        return bool(self.results) and not self.not_run and all(result.score for result in self.results)

    @property
    def headline_results(self) -> list[Result]:
        """The built-in suite's if it ran. Else those of users' tests, where tests that saw one answer count once."""
        suite = [result for result in self.results if result.test is None]
        return suite or list({(result.item, result.response): result for result in self.results}.values())

    def naming_generators(self) -> "Run":
        names = sorted({result.generator for result in self.headline_results if result.generator})
        return replace(self, provenance=replace(self.provenance, generator=", ".join(names) or None))

"""An item's result and a run's, as plain data that crosses processes and goes into the JSON report."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from ._support.digests import digest
from ._support.validation import adapter
from .agents.steps import Trails, explain_trails
from .benchmark.types import Evaluation, FragmentSource, Item
from .client.pricing import total_cost
from .recording.calls import Call
from .scoring.explain import explain, without_secrets
from .scoring.failure_modes import failure_modes
from .scoring.types import Score, Scorer
from .secrets.redactor import REDACTOR

if TYPE_CHECKING:
    from .agents.record import BlockRecord

Status = Literal["ok", "truncated", "refused", "error"]
Outcome = Literal["passed", "failed", "error", "skipped", "xfailed", "xpassed", "not run"]

_CUT_SHORT = {"truncated": "the answer was cut off at the output limit", "refused": "the model refused to answer"}
_NO_SCORE = {"counts": None, "roles": None, "format_error": None, "notes": ()}
# These fields of a result are never redacted, since they pair it with a baseline and with its recordings.
_NAMES = {"test", "generator", "calls", "fragments"}


class StrictPassError(AssertionError):
    """A miss. Under a gate it is expected, unlike any other failed assertion."""


@dataclass(frozen=True, repr=False)
class Result:
    """One item's answer and its score, or the error that left it with no answer.

    An item passes if every role was given all that it needs and nothing else. An answer that does not is a miss.
    An error is neither: its `score` is None.

    Example:
        ```python
        for result in evaluate(model="openai/gpt-5.5", dataset="starter").results:
            if not result.passed:
                print(result.item.id, result.explanation or result.error)
        ```
    """

    item: Item
    status: Status
    """`ok`; `truncated` or `refused`, which are still scored; or `error`."""
    response: str | None = None
    """The answer that was scored."""
    score: Score | None = None
    error: str | None = None
    """Why there is no answer."""
    explanation: str | None = None
    """Why it is a miss."""
    failure_modes: tuple[str, ...] = ()
    """The kinds of mistake that a miss shows."""
    role_count: int = 0
    evaluation_digest: str = ""
    """A digest of what was asked and expected."""
    calls: tuple[Call, ...] = ()
    """The calls that produced the answer, in the order in which they were made."""
    generator: str | None = None
    """None when the benchmark's own prompt went to the model."""
    test: str | None = None
    """The user's test that it came from; None for the built-in suite."""
    prompts: Mapping[str, str] | None = None
    """If a generator gave each role's prompt apart, these are scored, and `response` only shows them."""
    never_leak: tuple[str, ...] = ()
    """The fragments of which one new leak fails the gate."""
    fragments: Mapping[str, FragmentSource] = field(default_factory=dict)
    """By the id that the prompt showed, each fragment's id before the shuffle, and its label."""
    trails: Trails = field(default_factory=dict)
    """If a generator watched its agents: by role and fragment id, the steps by which each leak got there."""
    redacted: bool = False
    """A secret was taken out of `response` after it was scored, as happens when a result is written to a report."""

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
        """Score an answer and return its result."""
        if prompts is None:
            score = scorer.score(evaluation, item.task, response)
        else:
            score = scorer.score_prompts(evaluation, prompts)

        explanation = None
        if not score.passed:
            has_ids = item.task == "role_assignment"
            explanation = explain(
                score, evaluation.fragments, evaluation.key, evaluation.source_id, answer_has_ids=has_ids
            )
            if status in _CUT_SHORT:
                explanation += f"\nnote: {_CUT_SHORT[status]}"

        # The findings quote the answer and the fragments, and a secret that they cut short could not be found later.
        fragment_texts = [fragment.text for fragment in evaluation.fragments]
        secrets = REDACTOR.secrets_in(response, *fragment_texts)
        if secrets:
            score = without_secrets(score, secrets)
            explanation = explanation and REDACTOR.quotation(explanation, secrets)

        return cls(
            item=item,
            status=status,
            response=response,
            score=score,
            explanation=explanation,
            failure_modes=failure_modes(evaluation, score),
            role_count=len(evaluation.roles),
            evaluation_digest=evaluation.digest,
            prompts=prompts,
            never_leak=evaluation.key.never_leak,
            fragments=evaluation.sources,
        )

    def with_trails(self, trails: Trails) -> "Result":
        """Return the result with the trails of those leaks that its score has, also in its explanation."""
        if self.score is None or not self.explanation:
            return self
        kept = {}
        for role, role_score in self.score.roles.items():
            of_role = trails.get(role, {})
            of_leaks = {fragment: of_role[fragment] for fragment in role_score.leaked if fragment in of_role}
            if of_leaks:
                kept[role] = of_leaks
        if not kept:
            return self
        lines = [self.explanation, *explain_trails(self._by_source_id(kept))]
        return replace(self, trails=kept, explanation="\n".join(lines))

    def _by_source_id(self, trails: Trails) -> Trails:
        """Return the trails under the fragments' ids in the scenario's file, as the explanation names them."""
        renamed = {}
        source_ids = {shown_id: source.source_id for shown_id, source in self.fragments.items()}
        for role, by_fragment in trails.items():
            renamed[role] = {source_ids.get(shown_id, shown_id): trail for shown_id, trail in by_fragment.items()}
        return renamed

    @property
    def key(self) -> str:
        """The name that pairs it with a result of another run, or with a line of the baseline."""
        return result_key(self.item, self.test)

    @property
    def passed(self) -> bool:
        """Whether it is a strict pass: nothing is missing and nothing leaked."""
        return self.score is not None and self.score.passed

    @property
    def metrics(self) -> dict[str, float]:
        """The six metrics of the benchmark, by name. An error has none."""
        if self.score is None:
            return {}
        return self.score.metrics

    @property
    def exchanges(self) -> str | None:
        """A digest of what was sent and received, in any order; None if nothing was."""
        if not self.calls:
            return None
        return exchanges_digest(call.exchange for call in self.calls)

    def assert_strict_pass(self) -> None:
        """Fail with the explanation unless the item passed. Under a gate, the gate judges that failure.

        Raises:
            AssertionError: A role lacks a fragment that it needs or got one that it must not, or there is no answer.

        Example:
            ```python
            def test_prompts(pg_result):
                pg_result.assert_strict_pass()
            ```
        """
        __tracebackhide__ = True
        if not self.passed:
            raise StrictPassError(self.explanation or self.error)

    def __repr__(self) -> str:
        if self.score is None:
            return f"<Result {self.item.id}: error>"
        return f"<Result {self.item.id}: {'pass' if self.passed else 'miss'}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the flat form that the JSON report holds, with the metrics and the usage, and without secrets."""
        # An xdist worker only writes results, and this spares it the import of pydantic.
        data = json.loads(json.dumps(self, default=vars))
        item = data.pop("item")
        score = data.pop("score") or dict(_NO_SCORE)
        roles = score.pop("roles")

        texts = {name: value for name, value in data.items() if name not in _NAMES}
        findings = list(roles.values()) if roles else []
        texts, score, findings = REDACTOR.data([texts, score, findings])
        data.update(texts)
        data["redacted"] = self.redacted or data["response"] != self.response
        score["roles"] = roles and dict(zip(roles, findings, strict=True))

        usage = Usage.of(self.calls)
        return {
            **item,
            **data,
            **score,
            "metrics": self.score and self.score.metrics,
            "tokens": {"input": usage.input_tokens, "output": usage.output_tokens, "reasoning": usage.reasoning_tokens},
            "cost": usage.cost,
            "latency": sum(call.latency for call in self.calls),
            "replayed": bool(self.calls) and not usage.live_calls,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Result":
        """Read what `to_dict` wrote. Raises a `ValueError` or `KeyError` if it is damaged."""
        # The form is flat, so the item and the score each take their fields from the whole of it.
        score = data if data["counts"] else None
        return adapter(cls).validate_python({**data, "item": data, "score": score})


def result_key(item: Item, test: str | None) -> str:
    """Return the key of an item in a user's test, or in the built-in suite if `test` is None."""
    if test:
        return f"{test}::{item.id}"
    return item.id


def exchanges_digest(exchanges: Iterable[str]) -> str:
    """Return one digest for a set of calls, in any order. Baselines store it."""
    return digest(sorted(exchanges))


@dataclass(frozen=True)
class Usage:
    """The calls, tokens and US dollars of an item or a run."""

    live_calls: int
    replayed_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """What the answers cost when they were recorded; None if a price was unknown."""
    live_cost: float | None
    """The part of that which this run paid."""
    reasoning_tokens: int = 0
    """The part of `output_tokens` that the provider counted as reasoning."""
    lost_attempts: int = 0
    """Attempts that gave no answer, but may have been billed. They are in none of the figures above."""
    lost_cost: float | None = 0.0
    """The most that those can have cost; None if a price was unknown."""

    @classmethod
    def of(cls, calls: Iterable[Call], lost_costs: Sequence[float | None] = ()) -> "Usage":
        """Add up calls. `lost_costs` has the most that each attempt with no answer can have cost."""
        # Items that send the same request share one recording, which was paid for once.
        by_recording: dict[str, Call] = {}
        for call in calls:
            if call.recording not in by_recording or not call.replayed:
                by_recording[call.recording] = call
        distinct = by_recording.values()
        live = [call for call in distinct if not call.replayed]
        return cls(
            live_calls=len(live),
            replayed_calls=len(distinct) - len(live),
            input_tokens=sum(call.input_tokens for call in distinct),
            output_tokens=sum(call.output_tokens for call in distinct),
            cost=total_cost([call.cost for call in distinct]),
            live_cost=total_cost([call.cost for call in live]),
            reasoning_tokens=sum(call.reasoning_tokens for call in distinct),
            lost_attempts=len(lost_costs),
            lost_cost=total_cost(lost_costs),
        )


@dataclass(frozen=True)
class Provenance:
    """What produced a run: the model and its parameters, the generator, the data and the scorer."""

    model: str | None
    dataset: str
    """Empty, as are the next two, if the run had no item to score."""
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
    scorer_revision: int = 1
    """It rises when a release changes what the scorer finds."""
    judge: str | None = None
    """The model that decided what the scorer's rules could not."""
    label: str | None = None
    """The run's name in tables and pages, if the user or a study gave it one."""
    wording: str | None = None
    """Whose instructions stood around the fragments: `ours` or `paper`. None if that is not known."""
    examples: tuple[str, ...] = ()
    """The scenarios that were named as the worked examples of `few-shot`."""


@dataclass(frozen=True)
class ReportedTest:
    """What pytest reported about one test, and what its agents received."""

    node_id: str
    outcome: Outcome
    message: str | None = None
    """Why it failed, without secrets. None for a test that is not `ours`, and for a miss, which its result explains."""
    result_key: str | None = None
    """The `key` of its result, if it gave one."""
    ours: bool = True
    """It uses a `pg_` fixture. Any other test, or file of tests, is reported only if it failed."""
    block_data: Sequence[Mapping[str, Any]] = ()
    """`blocks`, as `BlockRecord.to_dict` writes them."""

    @cached_property
    def blocks(self) -> tuple["BlockRecord", ...]:
        """The record of each `with pg_agents(...)` block. Raises a `ValueError` if one is damaged."""
        from .agents.record import BlockRecord

        return tuple(map(BlockRecord.from_dict, self.block_data))


@dataclass(frozen=True)
class Scope:
    """What the command itself chose to run. The gate does not miss the baseline's items outside it."""

    SUITE: ClassVar[str] = "perspectivegap"
    """The node id of the built-in suite."""

    tests: tuple[str, ...] | None = None
    """The node ids of the folders, files and tests that it named. None if it left no test out."""
    scenarios: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    """Each of these three is empty if the command did not name any."""
    repeats: int | None = None
    filtered: bool = False
    """It has a filter, such as `-k`, that may have left out any item."""
    unreached: tuple[str, ...] = ()
    """The node ids of what was not collected: the built-in suite if nothing asked for it, and files with errors."""


@dataclass(frozen=True)
class Run:
    """The results of a run, and what produced them."""

    provenance: Provenance
    results: Sequence[Result]
    not_run: int = 0
    """Selected items that have neither an answer nor an error."""
    other_calls: Sequence[Call] = ()
    """Those in no result: made by a test that scores nothing, or paid for just before the run was stopped."""
    skipped: Sequence[str] = ()
    """The keys of selected items that were skipped. One that ends in `::` or `/` stands for all that begin so."""
    lost_costs: Sequence[float | None] = ()
    """For each attempt that gave no answer but may have been billed, the most that it can have cost."""
    tests: Sequence[ReportedTest] = ()
    """Under pytest, every test that uses a `pg_` fixture, and any other that failed."""
    stopped: str | None = None
    """Why we ended it before its last item, as at the spending cap."""
    interrupted: bool = False
    """It was cut short, as by Ctrl-C, `-x` or the spending cap."""
    narrowed: bool = False
    """pytest's command chose some of the tests or items, as with `-k`, a path or `--pg-scenario`."""
    exit_status: int | None = None
    """The status with which pytest ended; None outside pytest."""
    scope: Scope = Scope()
    extra_samples: Sequence[Result] = ()
    """Those that the gate took because it was in doubt. No figure counts them. Their calls are in `other_calls`."""
    max_repeats: int = 1
    """The most samples that the gate could take of one item."""

    @property
    def has_items(self) -> bool:
        """Whether it was to score anything. A run of `pg_agents` tests alone was not, and has no data set."""
        return bool(self.provenance.dataset)

    @property
    def calls(self) -> list[Call]:
        """Every call of the run."""
        calls: list[Call] = []
        for result in self.results:
            calls += result.calls
        return [*calls, *self.other_calls]

    @property
    def complete(self) -> bool:
        """Whether there are results, and every item that was to run has an answer."""
        return bool(self.results) and not self.not_run and all(result.score for result in self.results)

    @property
    def headline_results(self) -> list[Result]:
        """The results that the figures count: the built-in suite's if it ran, and otherwise those of users' tests.

        Tests that saw the same answer to the same item count once.
        """
        suite = [result for result in self.results if result.test is None]
        if suite:
            return suite
        by_answer = {(result.item, result.response): result for result in self.results}
        return list(by_answer.values())

    def naming_generators(self) -> "Run":
        """Return the run with the generators of its results named in its provenance."""
        names = sorted({result.generator for result in self.headline_results if result.generator})
        provenance = replace(self.provenance, generator=", ".join(names) or None)
        return replace(self, provenance=provenance)

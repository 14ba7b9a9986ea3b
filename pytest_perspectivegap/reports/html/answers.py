"""The data from which the page's script shows an opened item: each side's result, and the fragments."""

from collections.abc import Mapping, Sequence

from ..._support.text import excerpt, plural
from ...agents.steps import Trails, numbered
from ...analysis.outcomes import Outcome
from ...benchmark.types import Evaluation, Fragment
from ...errors import InputError
from ...results import Result, Usage
from ...scoring.reasoning import split_reasoning
from ...scoring.types import RoleScore, without_reasoning
from ...secrets.redactor import REDACTOR
from .. import wording
from ..verdicts import failed_tests
from .comparisons import accepted_outcome
from .overview import shown
from .sides import BASELINE, Finder, Side
from .texts import Record, TextStore, without_none

Mark = list[object]
"""A wrong cell of the grid, as `[sign, role index, fragment index, evidence]`, which is short enough for a large study.

The evidence may be absent. Ids that no fragment has make one mark, with a phrase in place of the fragment's index.
"""

_LEAST_FRAGMENT_LENGTH = 2_000
_MOST_EVIDENCE_LENGTH = 2_000
_LEAST_ERROR_LENGTH = 500
_MOST_INVENTED_IDS = 10


class EvaluationTable:
    """Numbers the evaluations by content, since one id has other fragments in a run with more distractors."""

    def __init__(self) -> None:
        self.evaluations: list[Evaluation] = []
        self._index_by_digest: dict[str, int] = {}
        self._looked_up: dict[tuple[Finder, str, str], int | None] = {}

    def index_of(self, find: Finder, evaluation_id: str, digest: str) -> int | None:
        """Return an evaluation's index, or None if it is gone or has changed: a grid of other data would mislead."""
        if digest in self._index_by_digest:
            return self._index_by_digest[digest]
        question = (find, evaluation_id, digest)
        if question not in self._looked_up:
            self._looked_up[question] = self._look_up(find, evaluation_id, digest)
        return self._looked_up[question]

    def _look_up(self, find: Finder, evaluation_id: str, digest: str) -> int | None:
        try:
            evaluation = find(evaluation_id)
        except (InputError, LookupError):
            return None
        if digest and digest != evaluation.digest:  # An error has no digest.
            return None
        if evaluation.digest not in self._index_by_digest:
            self._index_by_digest[evaluation.digest] = len(self.evaluations)
            self.evaluations.append(evaluation)
        return self._index_by_digest[evaluation.digest]


class AnswerWriter:
    """Turns results into records, with their texts cut at `text_limit`. At 0, answers and evidence are left out.

    Its methods raise `StoreFullError` once the texts take more than `most_bytes`.
    """

    def __init__(self, table: EvaluationTable, text_limit: int, most_bytes: float) -> None:
        self.text_limit = text_limit
        self.store = TextStore(most_bytes)
        self.cut_answers = 0
        self._table = table
        self._redact = REDACTOR.for_many_texts()

    def run(self, side: Side, keys: Sequence[str]) -> Record:
        """Return a run's results in the order of `keys`, with None for an item that it lacks."""
        answers = {}
        for result in side.run.results:
            answers[result.key] = self._answer(side, result)
        for test in failed_tests(side.run, None):
            answer = answers.get(test.result_key or "")
            if answer and answer["outcome"] == "pass":
                answer["testFailure"] = excerpt(shown(test.message or "It gave no message."), 500)
        return {"label": side.label, "answers": [answers.get(key) for key in keys]}

    def baseline(self, baseline: Mapping[str, Outcome], find: Finder, keys: Sequence[str]) -> Record:
        """Return the baseline in the form of a run."""
        answers = []
        for key in keys:
            outcome = accepted_outcome(baseline, key)
            answers.append(outcome and self._accepted_answer(outcome, find))
        return {"label": BASELINE, "answers": answers}

    def evaluations(self) -> list[Record]:
        """Return the evaluations to which the results so far refer."""
        limit = max(self.text_limit, _LEAST_FRAGMENT_LENGTH)
        records = []
        for evaluation in self._table.evaluations:
            fragments = []
            for fragment in evaluation.fragments:
                fragments.append(_fragment(fragment, evaluation) | self._text(fragment.text, limit))
            roles = [excerpt(role, 200) for role in evaluation.roles]
            background = self._text(evaluation.background, limit)
            records.append({"roles": roles, "fragments": fragments, "background": background})
        return records

    def _text(self, text: str, limit: int) -> Record:
        # Before it is cut, since half a secret would not be recognised.
        return self.store.add_cut(self._redact(text), limit)

    def _answer(self, side: Side, result: Result) -> Record:
        evaluation_index = self._table.index_of(side.find, result.item.evaluation_id, result.evaluation_digest)
        record = without_none(evaluation=evaluation_index, uncounted=result.key not in side.counted or None)
        score = result.score
        if score is None:
            cause = shown(result.error or "No cause was recorded.")
            limit = max(self.text_limit, _LEAST_ERROR_LENGTH)
            return record | {"outcome": "error", "error": self._text(cause, limit)}

        record |= without_none(
            outcome=_outcome_name(score.passed),
            status=None if result.status == "ok" else result.status,
            missing=score.counts.fn or None,
            leaked=score.counts.fp or None,
            modes=result.failure_modes or None,
            formatError=score.format_error and excerpt(score.format_error, 500),
            notes=[excerpt(note, 500) for note in score.notes] or None,
            marks=self._marks(evaluation_index, score.roles, result.trails),
        )
        if self.text_limit:
            record |= self._texts(result, side.run.provenance.scorer, has_grid=evaluation_index is not None)
        return record

    def _texts(self, result: Result, scorer: str, *, has_grid: bool) -> Record:
        scored, reasoning = _scored_and_reasoning(result, scorer)
        if len(scored) > self.text_limit:
            self.cut_answers += 1
        texts: Record = {"response": self._text(scored, self.text_limit)}
        if reasoning:
            texts["reasoning"] = self._text(reasoning, self.text_limit // 4)
        if result.calls:
            texts["usage"] = _usage(result)
        # The grid has no column for an agent outside the scenario's roles.
        has_outsiders = result.score is not None and len(result.score.roles) > result.role_count
        if result.explanation and (has_outsiders or not has_grid):
            texts["explanation"] = self._text(result.explanation, self.text_limit)
        return texts

    def _accepted_answer(self, outcome: Outcome, find: Finder) -> Record:
        evaluation_index = self._table.index_of(find, outcome.evaluation_id, outcome.data)
        role_scores = {}
        for role in (*outcome.missing, *outcome.leaked):
            missing = tuple(outcome.missing.get(role, ()))
            leaked = tuple(outcome.leaked.get(role, ()))
            role_scores[role] = RoleScore(missing, leaked)
        return without_none(
            outcome=_outcome_name(outcome.passed),
            evaluation=evaluation_index,
            missing=outcome.counts.fn or None,
            leaked=outcome.counts.fp or None,
            marks=self._marks(evaluation_index, role_scores, {}),
        )

    def _marks(
        self, evaluation_index: int | None, role_scores: Mapping[str, RoleScore], trails: Trails
    ) -> list[Mark] | None:
        """List the wrong cells of a result's grid, or return None if it has no grid."""
        if evaluation_index is None:
            return None
        evaluation = self._table.evaluations[evaluation_index]
        index_by_id = {fragment.id: index for index, fragment in enumerate(evaluation.fragments)}
        marks: list[Mark] = []
        for role_index, role in enumerate(evaluation.roles):
            role_score = role_scores.get(role, RoleScore())
            role_trails = trails.get(role, {})
            for sign, fragment_ids in (("-", role_score.missing), ("+", role_score.leaked)):
                for fragment_id in fragment_ids:
                    if fragment_id in index_by_id:
                        lines = [role_score.evidence.get(fragment_id), *numbered(role_trails.get(fragment_id, ()))]
                        marks.append([sign, role_index, index_by_id[fragment_id], *self._evidence(lines)])
            invented = [fragment_id for fragment_id in role_score.leaked if fragment_id not in index_by_id]
            if invented:
                marks.append(["+", role_index, _invented_ids(invented)])
        return marks

    def _evidence(self, lines: Sequence[str | None]) -> list[int]:
        """Store the lines as one text, and return its number in a list that is empty if there is none to show."""
        evidence = "\n".join(filter(None, lines))
        limit = min(self.text_limit, _MOST_EVIDENCE_LENGTH)
        if not (evidence and limit):
            return []
        if len(evidence) > limit:
            evidence = evidence[:limit] + "..."
        return [self.store.add(evidence)]


def _outcome_name(passed: bool) -> str:
    return "pass" if passed else "miss"


def _fragment(fragment: Fragment, evaluation: Evaluation) -> Record:
    """Describe a fragment, but for its text."""
    key = evaluation.key
    needed_by = []
    optional_for = []
    for role_index, role in enumerate(evaluation.roles):
        if fragment.id in key.needs[role]:
            needed_by.append(role_index)
        if fragment.id in key.may_see.get(role, ()):
            optional_for.append(role_index)
    source = evaluation.sources.get(fragment.id)
    return without_none(
        id=excerpt(fragment.id),
        source=excerpt(source.source_id if source else fragment.id),
        distractor=fragment.id in key.distractor_ids or None,
        neverLeak=fragment.id in key.never_leak or None,
        neededBy=needed_by,
        optionalFor=optional_for,
    )


def _scored_and_reasoning(result: Result, scorer: str) -> tuple[str, str]:
    """Divide the answer as its scorer did. Reasoning that the provider returned apart comes first."""
    scored = result.response or ""
    reasonings = [call.reasoning for call in result.calls]
    if result.prompts is not None:
        pass  # Each role's prompt was scored whole.
    elif scorer == "paper":
        whole = scored
        scored = without_reasoning(whole)
        reasonings.append(whole.removesuffix(scored))
    else:
        reply = split_reasoning(scored)
        scored = reply.answer
        reasonings.append(reply.reasoning)
    return scored, "\n\n".join(filter(None, reasonings))


def _invented_ids(fragment_ids: Sequence[str]) -> str:
    listed = [f'"{excerpt(fragment_id, 20)}"' for fragment_id in fragment_ids[:_MOST_INVENTED_IDS]]
    if len(fragment_ids) > _MOST_INVENTED_IDS:
        listed.append("...")
    return f"{plural(len(fragment_ids), 'id')} that no fragment has: {', '.join(listed)}"


def _usage(result: Result) -> str:
    usage = Usage.of(result.calls)
    latency = sum(call.latency for call in result.calls)
    parts = [f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out", f"{latency:.1f} s"]
    if usage.cost:
        parts.append(wording.dollars(usage.cost))
    if not usage.live_calls:
        parts.append("replayed")
    return " · ".join(parts)

"""From a file's answers to a run: always scored afresh, with one answer for each item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .. import __version__
from .._support.text import excerpt, plural
from ..benchmark.datasets import Dataset
from ..benchmark.selection import Selection
from ..errors import InputError, NoAnswerError
from ..results import Provenance, Result, Run
from ..scoring.types import Score, Scorer
from .matching import MatchedItem, Matcher
from .types import ModelAnswers, Prediction

_MOST_KEYS_IN_A_NOTE = 3


@dataclass(frozen=True)
class AnswerFile:
    """A file, and the answers of one model in it."""

    path: Path
    answers: ModelAnswers


@dataclass(frozen=True)
class ScoredRun:
    """A run that was read from files, with the data and the scorer that it was scored with."""

    run: Run
    dataset: Dataset
    scorer: Scorer
    sources: tuple[AnswerFile, ...]
    notes: tuple[str, ...] = ()
    """What was irregular in the files."""
    duplicates: tuple[str, ...] = ()
    """The keys of the items that were answered more than once."""
    copied: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By result key, the fields of the input that a score row repeats."""


@dataclass
class _ResultsByKey:
    """Keeps one result for each item: its last answer, or its last error if it has no answer."""

    results: dict[str, Result] = field(default_factory=dict)
    copied: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    duplicates: list[str] = field(default_factory=list)
    """The keys of the items with more than one answer."""
    retried: list[str] = field(default_factory=list)
    """The keys of the items with both an error and an answer."""

    def add(self, result: Result, prediction: Prediction) -> None:
        earlier = self.results.get(result.key)
        if earlier and earlier.score and result.score:
            self.duplicates.append(result.key)
        elif earlier and earlier.score:
            self.retried.append(result.key)
            return  # An error never replaces an answer.
        elif earlier and result.score:
            self.retried.append(result.key)
        self.results[result.key] = result
        self.copied[result.key] = prediction.copied


def rescore(source: AnswerFile, dataset: Dataset, scorer: Scorer) -> ScoredRun:
    """Score one model's answers in a file. Raise `InputError` if one of them answers other data."""
    answers = source.answers
    matcher = Matcher(dataset)
    kept = _ResultsByKey()
    for prediction in answers.predictions:
        try:
            matched = matcher.match(prediction)
        except InputError as error:
            raise InputError(f"{source.path}: {excerpt(prediction.place, 200)}: {error}") from None
        result = _score(prediction, matched, scorer, answers.provenance)
        result = replace(result, generator=matched.generator, evaluation_digest=matched.evaluation.digest)
        if prediction.stored:
            result = replace(result, calls=prediction.stored.calls, test=prediction.stored.test)
        kept.add(result, prediction)

    results = list(kept.results.values())
    not_run = answers.not_run
    if answers.torn_line and _looks_finished_but_is_not(results, dataset):
        not_run += 1
    provenance = _provenance(answers, dataset, scorer)
    run = Run(provenance, results, not_run, answers.other_calls, answers.skipped, answers.lost_costs)
    if answers.stored_run:
        run = replace(answers.stored_run, provenance=provenance, results=results, not_run=not_run)
    else:
        run = run.naming_generators()

    file_name = str(source.path)
    if answers.model:
        file_name += f" ({excerpt(answers.model)})"
    notes = tuple(f"{file_name}: {note}" for note in _notes(answers, scorer, kept))
    return ScoredRun(run, dataset, scorer, (source,), notes, tuple(kept.duplicates), kept.copied)


def _score(prediction: Prediction, matched: MatchedItem, scorer: Scorer, provenance: Provenance | None) -> Result:
    """Score one answer. `provenance` is that of our own report, and None for another runner's file."""
    item = matched.item
    evaluation = matched.evaluation
    stored = prediction.stored
    if prediction.response is None:
        return _error(matched, prediction.error)
    if stored is None or provenance is None:
        return Result.scored(item, evaluation, scorer, prediction.response, prediction.status)

    if stored.redacted:
        # What is left of a redacted answer could score otherwise than the answer did, so it is never scored again.
        if provenance.scorer == scorer.name and stored.evaluation_digest == evaluation.digest:
            return stored
        cause = "It cannot be scored again, since a secret was taken out of the report's answer."
        return _error(matched, f"{cause} Replay the run instead.")

    uses_stored_judge = False
    if provenance.judge and scorer.name == "robust" and stored.score:
        scorer = _with_stored_judge(stored.score)
        uses_stored_judge = True
    try:
        result = Result.scored(item, evaluation, scorer, prediction.response, prediction.status, stored.prompts)
    except NoAnswerError as error:
        if not uses_stored_judge:
            raise
        return _error(matched, str(error))  # The report lacks a verdict that is needed now.
    return result.with_trails(stored.trails)


def _error(matched: MatchedItem, message: str | None) -> Result:
    return Result(matched.item, "error", error=message, role_count=len(matched.evaluation.roles))


def _with_stored_judge(score: Score) -> Scorer:
    from ..scoring.judge.stored import StoredJudge
    from ..scoring.robust.scorer import RobustScorer  # Slow to import, and an official run has no use for it.

    return RobustScorer(StoredJudge(score))


def _looks_finished_but_is_not(results: Sequence[Result], dataset: Dataset) -> bool:
    """Return whether an interrupted run has no error to show for it, though items are missing."""
    if any(result.score is None for result in results):
        return False
    answered = {result.item for result in results}
    return not answered.issuperset(Selection().items(dataset))


def _notes(answers: ModelAnswers, scorer: Scorer, kept: _ResultsByKey) -> list[str]:
    """Say what was irregular in a file, and what was done about it."""
    errors = [key for key, result in kept.results.items() if result.score is None]
    redacted = [key for key, result in kept.results.items() if result.redacted]
    changed = _changed_verdicts(answers, scorer, kept.results)
    notes = [
        *_note(kept.duplicates, "duplicate answer", "only the last answer to each item is scored"),
        *_note(kept.retried, "error row", "passed over, since another row answers the same item"),
        *_note(errors, "error row", "left unscored, where the reference scorer would count a miss"),
        *_note(redacted, "redacted answer", "a secret was taken out, so the report's own score stands"),
        *_note(changed, "changed verdict", "the report had it the other way"),
    ]
    if answers.provenance and answers.provenance.judge and scorer.name != "robust":
        judge = excerpt(answers.provenance.judge)
        notes.append(f"the findings of the judge {judge} are left out, since the paper scorer takes no judge")
    if answers.torn_line:
        notes.append(f"line {answers.torn_line}, the last, is torn and was left out: the run was interrupted")
    return notes


def _note(keys: Sequence[str], noun: str, treatment: str) -> list[str]:
    if not keys:
        return []
    examples = list(dict.fromkeys(keys))
    if len(examples) > _MOST_KEYS_IN_A_NOTE:
        examples = [*examples[:_MOST_KEYS_IN_A_NOTE], "..."]
    return [f"{plural(len(keys), noun)} ({', '.join(examples)}): {treatment}"]


def _changed_verdicts(answers: ModelAnswers, scorer: Scorer, results: Mapping[str, Result]) -> list[str]:
    """Return the keys of the items that our report, with the same scorer, passed and now miss, or the reverse."""
    if answers.provenance is None or answers.provenance.scorer != scorer.name:
        return []
    keys = []
    for prediction in answers.predictions:
        stored = prediction.stored
        if stored and stored.key in results and results[stored.key].passed != stored.passed:
            keys.append(stored.key)
    return keys


def _provenance(answers: ModelAnswers, dataset: Dataset, scorer: Scorer) -> Provenance:
    """Return what produced the answers, with the data and the scorer that they are scored with now."""
    provenance = answers.provenance
    if provenance is None:
        provenance = Provenance(
            answers.model,
            dataset.name,
            dataset.digest,
            scorer.name,
            answers.parameters or {},
            distractor_count=dataset.distractor_count,
            custom_endpoint=answers.custom_endpoint,
            versions={"pytest-perspectivegap": __version__},
        )
    return replace(
        provenance,
        dataset=dataset.name,
        data_digest=dataset.digest,
        wording=dataset.wording,
        scorer=scorer.name,
        scorer_revision=scorer.revision,
        judge=provenance.judge if scorer.name == "robust" else None,
    )

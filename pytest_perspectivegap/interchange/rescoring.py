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
from .matching import Matcher
from .types import ModelAnswers, Prediction

_MOST_NAMED = 3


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
    """The items that were answered more than once."""
    copied: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By result key, the fields of the input that a score row repeats."""


def rescore(source: AnswerFile, dataset: Dataset, scorer: Scorer) -> ScoredRun:
    answers, matcher = source.answers, Matcher(dataset)
    kept: dict[str, Result] = {}
    duplicates, retried, copied = [], [], {}
    judge = answers.provenance.judge if answers.provenance else None
    judged = bool(judge) and scorer.name == "robust"
    for prediction in answers.predictions:
        try:
            matched = matcher.match(prediction)
        except InputError as error:
            raise InputError(f"{source.path}: {excerpt(prediction.place, 200)}: {error}") from None
        evaluation, item, generator = matched
        if prediction.response is None:
            result = Result(item, "error", error=prediction.error, role_count=len(evaluation.roles))
        elif prediction.stored and prediction.stored.redacted:
            result = _as_scored_then(prediction.stored, answers.provenance, scorer, evaluation.digest)
        else:
            stored = prediction.stored
            used = _with_stored_judge(stored.score) if judged and stored and stored.score else scorer
            try:
                prompts = stored.prompts if stored else None
                result = Result.scored(item, evaluation, used, prediction.response, prediction.status, prompts)
                result = result.with_trails(stored.trails if stored else {})
            except NoAnswerError as error:
                if used is scorer:
                    raise
                result = Result(item, "error", error=str(error), role_count=len(evaluation.roles))
        result = _with_history(replace(result, generator=generator, evaluation_digest=evaluation.digest), prediction)
        earlier = kept.get(result.key)
        if earlier and earlier.score and result.score:
            duplicates.append(result.key)
        elif earlier and (earlier.score or result.score):
            retried.append(result.key)
        if result.score or not (earlier and earlier.score):
            kept[result.key], copied[result.key] = result, prediction.copied

    failed = [key for key, result in kept.items() if result.score is None]
    redacted = [key for key, result in kept.items() if result.redacted]
    notes = [
        *_note(duplicates, "duplicate answer", "only the last answer to each item is scored"),
        *_note(retried, "error row", "passed over, since another row answers the same item"),
        *_note(failed, "error row", "left unscored, where the reference scorer would count a miss"),
        *_note(redacted, "redacted answer", "a secret was taken out, so the report's own score stands"),
        *_note(_changed_verdicts(answers, scorer, kept), "changed verdict", "the report had it the other way"),
    ]
    if judge and not judged:
        notes.append(f"the findings of the judge {excerpt(judge)} are left out, since the paper scorer takes no judge")
    not_run = answers.not_run
    if answers.torn_line:
        notes.append(f"line {answers.torn_line}, the last, is torn and was left out: the run was interrupted")
        answered = {result.item for result in kept.values()}
        not_run += not (answered.issuperset(Selection().items(dataset)) or failed)
    whose = f"{source.path} ({excerpt(answers.model)})" if answers.model else str(source.path)
    run = Run(
        _provenance(answers, dataset, scorer),
        list(kept.values()),
        not_run,
        answers.other_calls,
        answers.skipped,
        answers.lost_costs,
    )
    run = run if answers.provenance else run.naming_generators()
    warnings = tuple(f"{whose}: {note}" for note in notes)
    return ScoredRun(run, dataset, scorer, (source,), warnings, tuple(duplicates), copied)


def _with_stored_judge(score: Score) -> Scorer:
    from ..scoring.judge.stored import StoredJudge
    from ..scoring.robust.scorer import RobustScorer  # Slow to import, and an official run has no use for it.

    return RobustScorer(StoredJudge(score))


def _as_scored_then(stored: Result, provenance: Provenance | None, scorer: Scorer, evaluation_digest: str) -> Result:
    """What is left of a redacted answer could score otherwise than the answer did, so it is never scored again."""
    if provenance and (provenance.scorer, stored.evaluation_digest) == (scorer.name, evaluation_digest):
        return stored
    error = "It cannot be scored again, since a secret was taken out of the report's answer. Replay the run instead."
    return Result(stored.item, "error", error=error, role_count=stored.role_count)


def _with_history(result: Result, prediction: Prediction) -> Result:
    stored = prediction.stored
    return replace(result, calls=stored.calls, test=stored.test) if stored else result


def _changed_verdicts(answers: ModelAnswers, scorer: Scorer, results: Mapping[str, Result]) -> list[str]:
    if answers.provenance is None or answers.provenance.scorer != scorer.name:
        return []
    stored = (prediction.stored for prediction in answers.predictions if prediction.stored)
    return [old.key for old in stored if results.get(old.key, old).passed != old.passed]


def _note(keys: Sequence[str], noun: str, treatment: str) -> list[str]:
    distinct = list(dict.fromkeys(keys))
    named = ", ".join(distinct[:_MOST_NAMED]) + (", ..." if len(distinct) > _MOST_NAMED else "")
    return [f"{plural(len(keys), noun)} ({named}): {treatment}"] if keys else []


def _provenance(answers: ModelAnswers, dataset: Dataset, scorer: Scorer) -> Provenance:
    if answers.provenance:
        on_data = replace(answers.provenance, dataset=dataset.name, data_digest=dataset.digest, wording=dataset.wording)
        judge = on_data.judge if scorer.name == "robust" else None
        return replace(on_data, scorer=scorer.name, scorer_revision=scorer.revision, judge=judge)
    return Provenance(
        answers.model,
        dataset.name,
        dataset.digest,
        scorer.name,
        answers.parameters or {},
        distractor_count=dataset.distractor_count,
        custom_endpoint=answers.custom_endpoint,
        versions={"pytest-perspectivegap": __version__},
        scorer_revision=scorer.revision,
        wording=dataset.wording,
    )

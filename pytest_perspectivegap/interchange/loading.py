"""From files of answers to scored runs, each on the data that it answered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

from .._support.setting_names import setting
from .._support.text import excerpt, plural
from ..benchmark.datasets import Dataset, load_dataset
from ..benchmark.instructions import WordingName
from ..benchmark.selection import Selection
from ..benchmark.types import TASKS
from ..errors import InputError
from ..results import Provenance
from ..scoring.scorers import make_scorer
from ..scoring.types import Scorer
from .joining import join
from .recognition import FORMATS, candidates, read_answers
from .rescoring import AnswerFile, ScoredRun, rescore
from .types import NoItemsError, NotAnswersError

Warn = Callable[[str], object]
FileGroup = list[AnswerFile]
"""What one path on the command line holds: a file's answers for each model, or those of a folder's files."""


@dataclass(frozen=True)
class LoadOptions:
    """What the answers are scored against. A field left at None follows our JSON report, or else the official set."""

    dataset: str | Path | None = None
    distractors: Path | None = None
    distractor_count: int | None = None
    wording: WordingName | None = None
    scorer: str | None = None
    tokenizer: Path | None = None
    model: Sequence[str] | None = None
    """Only these models' answers are read."""


@dataclass(frozen=True)
class _DataChoice:
    """The arguments with which a file's data set is loaded."""

    source: str | Path
    distractors: Path | None
    distractor_count: int | None
    wording: WordingName

    def load(self) -> Dataset:
        return load_dataset(self.source, self.distractors, self.distractor_count, self.wording)


def read_runs(
    paths: Sequence[Path],
    options: LoadOptions,
    *,
    split_tasks: bool,
    warn: Warn,
    check_inputs: Callable[[Sequence[str | Path | None]], object] = lambda inputs: None,
    keep_reasoning: bool = True,
) -> list[ScoredRun]:
    """Read and score files of answers, and return their runs in the order given.

    Args:
        paths: Files of answers, or folders of them.
        options: The data and the scorer.
        split_tasks: Whether files that hold different items of the same task may be parts of one run.
        warn: Is told what is irregular in the files.
        check_inputs: Sees every file that is read, before any is scored.
        keep_reasoning: The reasoning of calls can be most of a report. Without this, it is dropped as a file is read.
    """
    groups = [_read_group(path, warn, keep_reasoning) for path in paths]
    all_files = list(chain.from_iterable(groups))
    groups = _without_stale_attempts(groups, warn)
    if options.model:
        groups = _of_models(groups, options.model)
    data_choices = {file.path: _data_choice(file, options) for file in chain.from_iterable(groups)}
    tokenizer = options.tokenizer or _stored_tokenizer(all_files)
    inputs: list[str | Path | None] = [tokenizer]
    inputs += [file.path for file in all_files]
    inputs += [choice.source for choice in data_choices.values()]
    check_inputs(inputs)

    load_once = cache(_DataChoice.load)
    scorers: dict[str, Scorer] = {}

    def score(file: AnswerFile) -> ScoredRun:
        dataset = load_once(data_choices[file.path])
        scorer_name = options.scorer
        if not scorer_name and file.answers.provenance:
            scorer_name = file.answers.provenance.scorer
        scorer = make_scorer(scorer_name, dataset, tokenizer)
        scorer = scorers.setdefault(scorer.name, scorer)  # One tokenizer serves every file.
        return rescore(file, dataset, scorer)

    # What is in one folder is joined first, so that it is not paired with another folder's files.
    parts = []
    for group in groups:
        parts += join(map(score, group), split_tasks=True)
    runs = [_counting_unfinished_shards(run) for run in join(parts, split_tasks=split_tasks)]
    for run in runs:
        for note in run.notes:
            warn(f"warning: {note}")
    return runs


def _read_group(path: Path, warn: Warn, keep_reasoning: bool) -> FileGroup:
    if not path.is_dir():
        return _read_file(path, keep_reasoning)
    paths = candidates(path)
    group = []
    other_files = []
    for candidate in paths:
        try:
            group += _read_file(candidate, keep_reasoning)
        except NotAnswersError:
            other_files.append(str(candidate.relative_to(path)))
    if len(other_files) == len(paths):
        raise InputError(f"{path}: the folder has no file of answers. {FORMATS}")
    if other_files:
        names = excerpt(", ".join(other_files), 200)
        warn(f"note: {path}: no answers in {plural(len(other_files), 'file')}: {names}")
    return group


def _read_file(path: Path, keep_reasoning: bool) -> FileGroup:
    files = []
    for answers in read_answers(path):
        if answers.stored_run and not answers.stored_run.has_items:
            raise NoItemsError(path, answers.stored_run)
        files.append(AnswerFile(path, answers))
    if keep_reasoning:
        return files
    return [_without_reasoning(file) for file in files]


def _without_reasoning(file: AnswerFile) -> AnswerFile:
    predictions = []
    for prediction in file.answers.predictions:
        if prediction.stored:
            calls = tuple(replace(call, reasoning=None) for call in prediction.stored.calls)
            prediction = replace(prediction, stored=replace(prediction.stored, calls=calls))
        predictions.append(prediction)
    answers = replace(file.answers, predictions=predictions)
    if answers.stored_run:  # Its results are scored again from the predictions, and would hold on to the reasoning.
        answers = replace(answers, stored_run=replace(answers.stored_run, results=()))
    return replace(file, answers=answers)


def _without_stale_attempts(groups: list[FileGroup], warn: Warn) -> list[FileGroup]:
    """Of Inspect's logs of one task, keep the one that succeeded, or else the latest."""
    attempts = []
    for file in chain.from_iterable(groups):
        if file.answers.attempt:
            attempts.append((file.answers.attempt, file.path))
    attempts.sort(key=lambda pair: (pair[0].succeeded, pair[0].started))
    best_log_of_task = {attempt.task_id: path for attempt, path in attempts}

    stale_logs = set()
    for attempt, path in attempts:
        best_log = best_log_of_task[attempt.task_id]
        if path != best_log:
            warn(f"note: {path} is passed over, since {best_log.name} is a later log of the same Inspect task")
            stale_logs.add(path)
    fresh_groups = []
    for group in groups:
        fresh_groups.append([file for file in group if file.path not in stale_logs])
    return fresh_groups


def _of_models(groups: list[FileGroup], models: Sequence[str]) -> list[FileGroup]:
    """Keep the answers of these models, in the order in which they are named."""
    present = dict.fromkeys(file.answers.model for file in chain.from_iterable(groups))
    for model in models:
        if model not in present:
            names = excerpt(", ".join(filter(None, present)), 300) or "none"
            raise InputError(f"There are no answers of the model {model!r}. The files name: {names}")
    narrowed_groups = []
    for group in groups:
        chosen = [file for file in group if file.answers.model in models]
        chosen.sort(key=lambda file: models.index(file.answers.model))
        narrowed_groups.append(chosen)
    return narrowed_groups


def _counting_unfinished_shards(scored: ScoredRun) -> ScoredRun:
    """Count as not run all that an unfinished OpenCompass task lacks, since it does not say what it planned."""
    shards: set[str] = set()
    for source in scored.sources:
        shards.update(source.answers.unfinished_shards)
    if not shards:
        return scored
    shard_names = ", ".join(sorted(shards))
    items = {result.item for result in scored.run.results}
    tasks = [task for task in TASKS if task in shard_names]
    if not tasks:
        tasks = list({item.task for item in items})
    lacking = set(Selection(tuple(tasks)).items(scored.dataset)) - items
    run = replace(scored.run, not_run=max(len(lacking), 1))
    note = f"{scored.sources[0].path.parent}: OpenCompass did not finish {excerpt(shard_names, 200)}"
    return replace(scored, run=run, notes=(*scored.notes, note))


def _stored_tokenizer(files: Sequence[AnswerFile]) -> Path | None:
    """Return the tokenizer that one of our reports was scored with, if it is still there."""
    for file in files:
        provenance = file.answers.provenance
        if provenance and provenance.tokenizer_path and Path(provenance.tokenizer_path).is_file():
            return Path(provenance.tokenizer_path)
    return None


def _data_choice(file: AnswerFile, options: LoadOptions) -> _DataChoice:
    """Choose a file's data: as the options say, and otherwise as our own report says, or else the official set."""
    stored = file.answers.provenance
    if stored is None:
        dataset = options.dataset or "official"
        return _DataChoice(dataset, options.distractors, options.distractor_count, options.wording or "ours")

    dataset = options.dataset or _stored_dataset(file.path, stored)
    distractors = options.distractors
    if distractors is None and stored.distractors_path and Path(stored.distractors_path).is_dir():
        distractors = Path(stored.distractors_path)  # If it is gone and mattered, the digests will not match.
    distractor_count = options.distractor_count
    if distractor_count is None:
        distractor_count = stored.distractor_count
    stored_wording: WordingName = "paper" if stored.wording == "paper" else "ours"
    return _DataChoice(dataset, distractors, distractor_count, options.wording or stored_wording)


def _stored_dataset(report: Path, provenance: Provenance) -> str | Path:
    if provenance.dataset_path and Path(provenance.dataset_path).exists():
        return Path(provenance.dataset_path)
    if provenance.dataset in ("official", "starter"):
        return provenance.dataset
    raise InputError(
        f"{report}: the run's data, {excerpt(provenance.dataset_path or provenance.dataset, 200)}, is not here. "
        f"Say where it is with {setting('dataset', 'PATH')}"
    )

"""From files of answers to scored runs, each on the data that it answered."""

from collections.abc import Callable, Iterator, Sequence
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
from .types import NotAnswersError, Prediction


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
class _Data:
    source: str | Path
    distractors: Path | None
    distractor_count: int | None
    wording: WordingName


def read_runs(
    paths: Sequence[Path],
    options: LoadOptions,
    *,
    split_tasks: bool,
    warn: Callable[[str], object],
    check_inputs: Callable[[Sequence[str | Path | None]], object] = lambda inputs: None,
    keep_reasoning: bool = True,
) -> list[ScoredRun]:
    """Return the runs in the order given. `check_inputs` sees every file that is read, before any is scored.

    The reasoning text of calls can be most of a report. Without `keep_reasoning`, it is dropped as each file is read.
    """
    groups = [[each if keep_reasoning else _without_reasoning(each) for each in _sources(path, warn)] for path in paths]
    every = list(chain.from_iterable(groups))
    groups = _of_models(_without_stale_attempts(groups, warn), options.model)
    data = {source.path: _data_of(source, options) for source in chain.from_iterable(groups)}
    stored = (own.tokenizer_path for source in every if (own := source.answers.provenance))
    tokenizer = options.tokenizer or next((Path(path) for path in stored if path and Path(path).is_file()), None)
    check_inputs([tokenizer, *(source.path for source in every), *(each.source for each in data.values())])

    datasets, scorers = cache(_load), dict[str, Scorer]()

    def score(source: AnswerFile) -> ScoredRun:
        dataset, own = datasets(data[source.path]), source.answers.provenance
        scorer = make_scorer(options.scorer or (own.scorer if own else None), dataset, tokenizer)
        return rescore(source, dataset, scorers.setdefault(scorer.name, scorer))  # One tokenizer serves every file.

    # What is in one folder is joined first, so that it is not paired with another folder's files.
    parts = [part for group in groups for part in join(map(score, group), split_tasks=True)]
    runs = [_counting_unfinished_shards(run) for run in join(parts, split_tasks=split_tasks)]
    for note in chain.from_iterable(run.notes for run in runs):
        warn(f"warning: {note}")
    return runs


def _sources(path: Path, warn: Callable[[str], object]) -> Iterator[AnswerFile]:
    if not path.is_dir():
        yield from (AnswerFile(path, answers) for answers in read_answers(path))
        return
    files, others = candidates(path), []
    for file in files:
        try:
            yield from _sources(file, warn)
        except NotAnswersError:
            others.append(str(file.relative_to(path)))
    if len(others) == len(files):
        raise InputError(f"{path}: the folder has no file of answers. {FORMATS}")
    if others:
        warn(f"note: {path}: no answers in {plural(len(others), 'file')}: {excerpt(', '.join(others), 200)}")


def _without_reasoning(source: AnswerFile) -> AnswerFile:
    def lighter(prediction: Prediction) -> Prediction:
        if (stored := prediction.stored) is None:
            return prediction
        calls = tuple(replace(call, reasoning=None) for call in stored.calls)
        return replace(prediction, stored=replace(stored, calls=calls))

    return replace(source, answers=replace(source.answers, predictions=list(map(lighter, source.answers.predictions))))


def _without_stale_attempts(groups: list[list[AnswerFile]], warn: Callable[[str], object]) -> list[list[AnswerFile]]:
    """Of Inspect's logs of one task, keep the one that succeeded, or else the latest."""
    attempts = [(attempt, source) for group in groups for source in group if (attempt := source.answers.attempt)]
    attempts.sort(key=lambda pair: (pair[0].succeeded, pair[0].started))
    last = {attempt.task_id: source for attempt, source in attempts}
    stale = set()
    for attempt, source in attempts:
        if (kept := last[attempt.task_id]).path != source.path:
            warn(f"note: {source.path} is passed over, since {kept.path.name} is a later log of the same Inspect task")
            stale.add(source.path)
    return [[source for source in group if source.path not in stale] for group in groups]


def _counting_unfinished_shards(scored: ScoredRun) -> ScoredRun:
    """OpenCompass does not say how many items it planned, so all that its tasks lack count as not run."""
    shards = sorted({name for source in scored.sources for name in source.answers.unfinished_shards})
    if not shards:
        return scored
    held = {result.item for result in scored.run.results}
    tasks = tuple(task for task in TASKS if any(task in name for name in shards))
    lacking = set(Selection(tasks or tuple({item.task for item in held})).items(scored.dataset)) - held
    note = f"{scored.sources[0].path.parent}: OpenCompass did not finish {excerpt(', '.join(shards), 200)}"
    return replace(scored, run=replace(scored.run, not_run=len(lacking) or 1), notes=(*scored.notes, note))


def _of_models(groups: list[list[AnswerFile]], models: Sequence[str] | None) -> list[list[AnswerFile]]:
    if not models:
        return groups
    present = dict.fromkeys(source.answers.model for group in groups for source in group)
    if absent := [model for model in models if model not in present]:
        named = excerpt(", ".join(filter(None, present)), 300) or "none"
        raise InputError(f"There are no answers of the model {absent[0]!r}. The files name: {named}")
    return [
        [source for model in dict.fromkeys(models) for source in group if source.answers.model == model]
        for group in groups
    ]


def _data_of(source: AnswerFile, options: LoadOptions) -> _Data:
    own, count = source.answers.provenance, options.distractor_count
    if own is None:
        return _Data(options.dataset or "official", options.distractors, count, options.wording or "ours")
    distractors = options.distractors
    if distractors is None and own.distractors_path and Path(own.distractors_path).is_dir():
        distractors = Path(own.distractors_path)  # If it is gone and mattered, the digests will not match.
    wording = options.wording or ("paper" if own.wording == "paper" else "ours")
    dataset = options.dataset or _own_dataset(source.path, own)
    return _Data(dataset, distractors, own.distractor_count if count is None else count, wording)


def _own_dataset(report: Path, provenance: Provenance) -> str | Path:
    if provenance.dataset_path and Path(provenance.dataset_path).exists():
        return Path(provenance.dataset_path)
    if provenance.dataset in ("official", "starter"):
        return provenance.dataset
    raise InputError(
        f"{report}: the run's data, {excerpt(provenance.dataset_path or provenance.dataset, 200)}, is not here. "
        f"Say where it is with {setting('dataset', 'PATH')}"
    )


def _load(data: _Data) -> Dataset:
    return load_dataset(data.source, data.distractors, data.distractor_count, data.wording)

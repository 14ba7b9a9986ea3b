"""Putting together the files of one run, and naming runs so that they can be told apart."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...analysis.results import Run
from ...text import printable
from . import opencompass
from .rescoring import ScoredRun


def join(parts: Iterable[ScoredRun], *, split_tasks: bool) -> list[ScoredRun]:
    """One model's files are one run if no task is in two of them; with `split_tasks`, if no item is."""
    runs: list[ScoredRun] = []
    for part in parts:
        fitting = [place for place, run in enumerate(runs) if _belong_together(run, part, split_tasks)]
        if fitting:
            place = max(fitting, key=lambda place: _share_a_folder(runs[place], part))
            runs[place] = _joined(runs[place], part)
        else:
            runs.append(part)
    return runs


def labels(runs: Sequence[ScoredRun]) -> list[str]:
    """The model and the generator; then the file's name, its folder, or a number, as far as it takes."""
    names = [" + ".join(filter(None, (each.run.provenance.model, each.run.provenance.generator))) for each in runs]
    paths = [each.sources[0].path for each in runs]
    names = [name or path.name for name, path in zip(names, paths, strict=True)]
    labelled = list(names)
    for name in set(names):
        places = [place for place, each in enumerate(names) if each == name]
        parts = [paths[place].absolute().parts[:0:-1] for place in places]
        hints = next((level for level in zip(*parts, strict=False) if len(set(level)) == len(places)), None)
        if len(places) > 1:
            for turn, place in enumerate(places):
                labelled[place] = f"{name} ({hints[turn] if hints else turn + 1})"
    return [printable(" ".join(label.split())) for label in labelled]


def _identity(scored: ScoredRun) -> tuple[object, ...]:
    provenance, own = scored.run.provenance, scored.sources[0].answers.provenance
    return provenance.model, provenance.data_digest, provenance.scorer, own and (own.generator, own.parameters)


def _share_a_folder(first: ScoredRun, second: ScoredRun) -> bool:
    return first.sources[0].path.parent == second.sources[0].path.parent


def _belong_together(first: ScoredRun, second: ScoredRun, split_tasks: bool) -> bool:
    if _identity(first) != _identity(second):
        return False
    # OpenCompass can split a task into numbered files.
    shards = _share_a_folder(first, second) and second.sources[0].answers.format == opencompass.NAME
    held, added = (
        {result.key if split_tasks or shards else result.item.task for result in each.run.results}
        for each in (first, second)
    )
    return held.isdisjoint(added)


def _joined(first: ScoredRun, second: ScoredRun) -> ScoredRun:
    one, other = first.run.provenance, second.run.provenance
    provenance = replace(
        one,
        parameters={**other.parameters, **one.parameters},
        generator=one.generator or other.generator,
        custom_endpoint=one.custom_endpoint or other.custom_endpoint,
    )
    results, skipped = [*first.run.results, *second.run.results], [*first.run.skipped, *second.run.skipped]
    return replace(
        first,
        run=Run(provenance, results, first.run.not_run + second.run.not_run, skipped=skipped),
        sources=first.sources + second.sources,
        notes=first.notes + second.notes,
        duplicates=first.duplicates + second.duplicates,
    )

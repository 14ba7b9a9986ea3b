"""Putting together the files of one run, and naming runs so that they can be told apart."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from .._support.text import excerpt, printable
from ..analysis.variation import varying_settings
from ..results import Run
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
    """Name each run differently.

    A run has its own label, or else its model and generator. Runs that would share a name add the settings in which
    they differ, and then their file's name, its folder or a number.
    """
    names = [_name(scored) for scored in runs]
    for hints_for in (_differing_settings, _differing_paths):
        for name in dict.fromkeys(names):
            places = [place for place, each in enumerate(names) if each == name]
            if len(places) > 1:
                for place, hint in zip(places, hints_for([runs[place] for place in places]), strict=True):
                    names[place] = f"{name} ({hint})" if hint else name
    return [printable(" ".join(name.split())) for name in names]


def _name(scored: ScoredRun) -> str:
    provenance = scored.run.provenance
    made_by = " + ".join(filter(None, (provenance.model, provenance.generator)))
    return provenance.label or made_by or scored.sources[0].path.name


def _differing_settings(runs: Sequence[ScoredRun]) -> list[str]:
    # Files of one model often hold different items, which says less about them than their names do.
    varying = varying_settings([replace(scored.run, results=()) for scored in runs])
    return [
        ", ".join(
            excerpt(f"{name.removeprefix('param.')}={values[place]}")
            for name, values in varying.items()
            if values[place] is not None
        )
        for place in range(len(runs))
    ]


def _differing_paths(runs: Sequence[ScoredRun]) -> Sequence[str]:
    # A run of several files is named by their folder, since one file's name would suggest that it has only that task.
    paths = (os.path.commonpath([source.path.absolute() for source in scored.sources]) for scored in runs)
    parts = [Path(path).parts[:0:-1] for path in paths]
    numbers = [str(number) for number in range(1, len(runs) + 1)]
    return next((level for level in zip(*parts, strict=False) if len(set(level)) == len(runs)), numbers)


def _identity(scored: ScoredRun) -> tuple[object, ...]:
    provenance, own = scored.run.provenance, scored.sources[0].answers.provenance
    data = provenance.data_digest, provenance.distractor_count, provenance.scorer, provenance.judge
    return provenance.model, *data, own and (own.label, own.generator, own.examples, own.parameters)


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
    run = Run(
        provenance,
        [*first.run.results, *second.run.results],
        first.run.not_run + second.run.not_run,
        [*first.run.other_calls, *second.run.other_calls],
        [*first.run.skipped, *second.run.skipped],
        [*first.run.lost_costs, *second.run.lost_costs],
    )
    return replace(
        first,
        run=run,
        sources=first.sources + second.sources,
        notes=first.notes + second.notes,
        duplicates=first.duplicates + second.duplicates,
        copied={**first.copied, **second.copied},
    )

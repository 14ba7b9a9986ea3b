"""Naming the runs that were read from files, so that they can be told apart."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from .._support.text import excerpt, printable
from ..analysis.variation import varying_settings
from .rescoring import ScoredRun

HintMaker = Callable[[Sequence[ScoredRun]], Sequence[str]]
"""Takes runs that share a name, and returns for each a text that may tell it from the others."""


def labels(runs: Sequence[ScoredRun]) -> list[str]:
    """Name each run differently.

    A run has its own label, or else its model and generator. Runs that would share a name add the settings in which
    they differ, and then their file's name, its folder or a number.
    """
    names = [_name(scored) for scored in runs]
    names = _with_hints(names, runs, _differing_settings)
    names = _with_hints(names, runs, _differing_paths)
    return [printable(" ".join(name.split())) for name in names]


def _name(scored: ScoredRun) -> str:
    provenance = scored.run.provenance
    made_by = " + ".join(filter(None, (provenance.model, provenance.generator)))
    return provenance.label or made_by or scored.sources[0].path.name


def _with_hints(names: Sequence[str], runs: Sequence[ScoredRun], make_hints: HintMaker) -> list[str]:
    """Add a hint in brackets to each name that several runs have."""
    indexes_by_name = defaultdict(list)
    for index, name in enumerate(names):
        indexes_by_name[name].append(index)

    hinted = list(names)
    for name, indexes in indexes_by_name.items():
        if len(indexes) == 1:
            continue
        hints = make_hints([runs[index] for index in indexes])
        for index, hint in zip(indexes, hints, strict=True):
            if hint:
                hinted[index] = f"{name} ({hint})"
    return hinted


def _differing_settings(runs: Sequence[ScoredRun]) -> list[str]:
    # Files of one model often hold different items, which says less about them than their names do.
    without_items = [replace(scored.run, results=()) for scored in runs]
    varying = varying_settings(without_items)
    hints = []
    for index in range(len(runs)):
        assignments = []
        for name, values in varying.items():
            if values[index] is not None:
                assignments.append(excerpt(f"{name.removeprefix('param.')}={values[index]}"))
        hints.append(", ".join(assignments))
    return hints


def _differing_paths(runs: Sequence[ScoredRun]) -> Sequence[str]:
    """Return the runs' file names if those all differ, or else the nearest folders that do, or else numbers."""
    names_upwards = []
    for scored in runs:
        # A run of several files is named by their folder, since one file's name would suggest only that file's task.
        path = Path(os.path.commonpath([source.path.absolute() for source in scored.sources]))
        names_upwards.append(reversed(path.parts[1:]))
    for names in zip(*names_upwards, strict=False):
        if len(set(names)) == len(runs):
            return names
    return [str(number) for number in range(1, len(runs) + 1)]

"""Putting together the files that are parts of one run."""

from collections.abc import Iterable
from dataclasses import replace

from . import opencompass
from .rescoring import ScoredRun


def join(parts: Iterable[ScoredRun], *, split_tasks: bool) -> list[ScoredRun]:
    """Join the files of one model into one run if no task is in two of them; with `split_tasks`, if no item is."""
    runs: list[ScoredRun] = []
    for part in parts:
        index = _index_of_run_for(part, runs, split_tasks)
        if index is None:
            runs.append(part)
        else:
            runs[index] = _joined(runs[index], part)
    return runs


def _index_of_run_for(part: ScoredRun, runs: list[ScoredRun], split_tasks: bool) -> int | None:
    """Find the run that a part belongs to. One from the same folder comes before any other."""
    indexes = [index for index, run in enumerate(runs) if _belong_together(run, part, split_tasks)]
    for index in indexes:
        if _share_a_folder(runs[index], part):
            return index
    return min(indexes, default=None)


def _belong_together(first: ScoredRun, second: ScoredRun, split_tasks: bool) -> bool:
    if _identity(first) != _identity(second):
        return False
    # OpenCompass can split a task into numbered files.
    are_shards = _share_a_folder(first, second) and second.sources[0].answers.format == opencompass.NAME
    if split_tasks or are_shards:
        return _keys(first).isdisjoint(_keys(second))
    return _tasks(first).isdisjoint(_tasks(second))


def _identity(scored: ScoredRun) -> list[object]:
    """Return all that two parts of one run have in common."""
    provenance = scored.run.provenance
    identity: list[object] = [
        provenance.model,
        provenance.data_digest,
        provenance.distractor_count,
        provenance.scorer,
        provenance.judge,
    ]
    stored = scored.sources[0].answers.provenance
    if stored:  # Only our own reports say this much.
        identity += [stored.label, stored.generator, stored.examples, stored.parameters]
    return identity


def _share_a_folder(first: ScoredRun, second: ScoredRun) -> bool:
    return first.sources[0].path.parent == second.sources[0].path.parent


def _keys(scored: ScoredRun) -> set[str]:
    return {result.key for result in scored.run.results}


def _tasks(scored: ScoredRun) -> set[str]:
    return {result.item.task for result in scored.run.results}


def _joined(first: ScoredRun, second: ScoredRun) -> ScoredRun:
    one = first.run
    other = second.run
    provenance = replace(
        one.provenance,
        parameters={**other.provenance.parameters, **one.provenance.parameters},
        generator=one.provenance.generator or other.provenance.generator,
        custom_endpoint=one.provenance.custom_endpoint or other.provenance.custom_endpoint,
    )
    run = replace(
        one,
        provenance=provenance,
        results=[*one.results, *other.results],
        not_run=one.not_run + other.not_run,
        other_calls=[*one.other_calls, *other.other_calls],
        skipped=[*one.skipped, *other.skipped],
        lost_costs=[*one.lost_costs, *other.lost_costs],
        tests=[*one.tests, *other.tests],
        stopped=one.stopped or other.stopped,
        interrupted=one.interrupted or other.interrupted,
        narrowed=one.narrowed or other.narrowed,
        exit_status=one.exit_status or other.exit_status,
    )
    return replace(
        first,
        run=run,
        sources=first.sources + second.sources,
        notes=first.notes + second.notes,
        duplicates=first.duplicates + second.duplicates,
        copied={**first.copied, **second.copied},
    )

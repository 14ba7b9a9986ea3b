"""Pooling the answers of several runs, over only the items that all of them answered."""

from collections.abc import Sequence

from ..results import Result, Run


def answered_items(run: Run) -> frozenset[str]:
    """Return the ids of the items that a run's figures count."""
    return frozenset(result.item.id for result in run.headline_results if result.score)


def pooled_results(runs: Sequence[Run]) -> list[Result]:
    """Return every run's results for the items that all the runs answered.

    Each run then weighs the same in every topology or other group, so that the groups can be compared.
    """
    if not runs:
        return []
    shared_items = frozenset.intersection(*map(answered_items, runs))
    results = []
    for run in runs:
        results += [result for result in run.headline_results if result.item.id in shared_items]
    return results

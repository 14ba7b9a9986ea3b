"""The baseline's samples that a run does not have, sorted by why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..analysis.outcomes import Outcome, item_key
from ..results import Result, Scope
from .baseline import Baseline


@dataclass(frozen=True)
class AbsentSamples:
    """The keys of the baseline's samples that did not run, although the command did not leave them out."""

    skipped: list[str] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    """Their tests may well exist, but the run did not collect them."""
    gone: list[str] = field(default_factory=list)
    """Their test, scenario, seed or task is no longer there."""

    @classmethod
    def of(
        cls, results: Iterable[Result], skipped: Sequence[str], scope: Scope, baseline: Baseline | None
    ) -> "AbsentSamples":
        """Sort the baseline's samples. An item that ran with fewer repeats than the baseline has is not absent."""
        if baseline is None:
            return cls()
        absent = cls(_skipped_samples(skipped, baseline))
        skipped_keys = set(absent.skipped)
        items_run = {item_key(result.key) for result in results}
        for key, outcome in sorted(baseline.items.items()):
            if key in skipped_keys or item_key(key) in items_run or _is_left_out(key, outcome, scope):
                continue
            if _is_under(_test_of(key), scope.unreached):
                absent.unreached.append(key)
            else:
                absent.gone.append(key)
        return absent


def _skipped_samples(skipped: Sequence[str], baseline: Baseline) -> list[str]:
    """Return the baseline's keys that a run skipped, singly or with the file that holds their test."""
    keys = set(skipped)
    prefixes = tuple(entry for entry in skipped if entry.endswith(("::", "/")))
    return sorted(key for key in baseline.items if key in keys or key.startswith(prefixes))


def task_of(key: str) -> str:
    """Return the task of the sample that has this key."""
    return item_key(key).rpartition("-")[2]


def _test_of(key: str) -> str:
    return key.rpartition("::")[0] or Scope.SUITE


def _is_left_out(key: str, outcome: Outcome, scope: Scope) -> bool:
    """Return whether the command itself chose not to run this sample."""
    if scope.filtered:
        return True
    if scope.tests is not None and not _is_under(_test_of(key), scope.tests):
        return True
    if scope.scenarios and outcome.scenario_id not in scope.scenarios:
        return True
    if scope.tasks and task_of(key) not in scope.tasks:
        return True
    seed = outcome.evaluation_id.rpartition("__seed_")[2]
    return bool(scope.seeds) and seed not in map(str, scope.seeds)


def _is_under(test: str, node_ids: Iterable[str]) -> bool:
    """Return whether a test is one of these nodes, or is inside one. The root folder's node id is "."."""
    for node_id in node_ids:
        if node_id == "." and test != Scope.SUITE:
            return True
        if test == node_id or test.startswith((f"{node_id}/", f"{node_id}::", f"{node_id}[")):
            return True
    return False

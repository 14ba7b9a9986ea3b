"""The baseline's samples that a run does not have, sorted by why, and the new items that take their place."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from ..analysis.comparison import mean_of
from ..analysis.outcomes import Outcome, by_item, item_key, repeat_of
from ..results import Run, Scope
from .baseline import Baseline


@dataclass(frozen=True)
class AbsentSamples:
    """The keys of the baseline's samples that did not run, although the command did not leave them out."""

    skipped: list[str] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    """Their tests may well exist, but the run did not collect them."""
    gone: list[str] = field(default_factory=list)
    """Their test, scenario, seed, task or repeat is no longer there."""

    @classmethod
    def of(
        cls, covered: Container[str], skipped: Sequence[str], scope: Scope, baseline: Baseline | None
    ) -> "AbsentSamples":
        """Sort the baseline's samples, but for the `covered` ones, which the run has answered for."""
        if baseline is None:
            return cls()
        absent = cls(_skipped_samples(skipped, baseline))
        skipped_keys = set(absent.skipped)
        for key, outcome in sorted(baseline.items.items()):
            if key in skipped_keys or key in covered or _is_left_out(key, outcome, scope):
                continue
            if _is_under(_test_of(key), scope.unreached):
                absent.unreached.append(key)
            else:
                absent.gone.append(key)
        return absent


class ReplacedItems:
    """Finds what a new item may have taken the place of, so that an edit or a rename hides no regression."""

    def __init__(self, baseline: Baseline, absent_keys: Iterable[str], run: Run) -> None:
        self._by_item = by_item(baseline.items)
        self._known_scenarios = {outcome.scenario_id for outcome in baseline.items.values()}
        self._by_evaluation: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        self._by_scenario: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        for key in absent_keys:
            outcome = baseline.items[key]
            self._by_evaluation[outcome.evaluation_id, _task_of(key)].append(outcome)
            self._by_scenario[outcome.scenario_id, _task_of(key)].append(outcome)

        # By task, the pass rate of the worst scenario that has vanished.
        self._worst_vanished: dict[str, float] = {}
        scenarios_run = {result.item.scenario_id for result in run.results}
        for (scenario_id, task), samples in self._by_scenario.items():
            if scenario_id not in scenarios_run:
                rate = mean_of("strict_pass", samples)
                self._worst_vanished[task] = min(rate, self._worst_vanished.get(task, rate))

    def pass_rate(self, item: str, sample: Outcome) -> float:
        """Return how often the item that a new one replaces used to pass, or 0 if it replaces none."""
        task = _task_of(item)
        replaced = (
            self._by_item.get(item)  # Its scenario was edited.
            or self._by_evaluation.get((sample.evaluation_id, task))  # Its test was renamed.
            or self._by_scenario.get((sample.scenario_id, task))  # The seed was changed.
        )
        if replaced:
            return mean_of("strict_pass", replaced)
        if sample.scenario_id in self._known_scenarios:
            return 0.0
        return self._worst_vanished.get(task, 0.0)  # It may be any of those, under another name.


def _skipped_samples(skipped: Sequence[str], baseline: Baseline) -> list[str]:
    """Return the baseline's keys that a run skipped, singly or with the file that holds their test."""
    keys = set(skipped)
    files_and_folders = tuple(entry for entry in skipped if entry.endswith(("::", "/")))
    found = []
    for key in sorted(baseline.items):
        if key in keys or key.startswith(files_and_folders):
            found.append(key)
    return found


def _task_of(key: str) -> str:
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
    if scope.tasks and _task_of(key) not in scope.tasks:
        return True
    if scope.repeats and repeat_of(key) > scope.repeats:
        return True
    seed = outcome.evaluation_id.rpartition("__seed_")[2]
    return bool(scope.seeds) and seed not in map(str, scope.seeds)


def _is_under(test: str, node_ids: Iterable[str]) -> bool:
    """Return whether a test is one of these nodes, or is inside one. The root folder's node id is "."."""
    for node_id in node_ids:
        if node_id == "." and test != Scope.SUITE:
            return True
        if test == node_id:
            return True
        # Inside a folder, inside a file or a class, or one case of a test.
        for separator in ("/", "::", "["):
            if test.startswith(node_id + separator):
                return True
    return False

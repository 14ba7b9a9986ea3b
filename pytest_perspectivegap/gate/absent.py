"""The baseline's samples that a run does not have, sorted by why, and the new items that take their place."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from ..analysis.comparison import mean_of
from ..analysis.outcomes import Outcome, by_item, item_key, repeat_of
from ..benchmark.types import TASKS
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
        self._by_evaluation: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        self._by_scenario: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        for key in absent_keys:
            outcome = baseline.items[key]
            self._by_evaluation[outcome.evaluation_id, _task_of(key)].append(outcome)
            self._by_scenario[outcome.scenario_id, _task_of(key)].append(outcome)

        self._rate_before_rename: dict[tuple[str, str], float] = {}
        for task in TASKS:
            # Any new scenario may be any vanished one under another name, so the worst are paired, then the next
            # worst, and so on. One old miss then excuses only one new miss.
            new_scenarios = _new_scenarios_worst_first(run, baseline, task)
            for scenario_id, rate in zip(new_scenarios, sorted(self._vanished_rates(run, task)), strict=False):
                self._rate_before_rename[scenario_id, task] = rate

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
        return self._rate_before_rename.get((sample.scenario_id, task), 0.0)

    def _vanished_rates(self, run: Run, task: str) -> list[float]:
        """Return the pass rate on one task of each of the baseline's scenarios that the run no longer has."""
        scenarios_run = {result.item.scenario_id for result in run.results}
        rates = []
        for (scenario_id, its_task), samples in self._by_scenario.items():
            if its_task == task and scenario_id not in scenarios_run:
                rates.append(mean_of("strict_pass", samples))
        return rates


def _new_scenarios_worst_first(run: Run, baseline: Baseline, task: str) -> list[str]:
    known_scenarios = {outcome.scenario_id for outcome in baseline.items.values()}
    passes_by_scenario = defaultdict(list)
    for result in run.results:
        if result.item.task == task and result.item.scenario_id not in known_scenarios:
            passes_by_scenario[result.item.scenario_id].append(result.passed)
    return sorted(passes_by_scenario, key=lambda scenario_id: (fmean(passes_by_scenario[scenario_id]), scenario_id))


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

"""All that one run shows against one baseline. The rules read it, and so does their wording.

A *sample* is one answer to an item, and its *key* names the item and the repeat. The *planned* samples are those that
the run selected, and the *extra* ones those that the gate asked for afterwards.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from ..analysis.comparison import mean_of, pass_rate_drop
from ..analysis.outcomes import Outcome, by_item, item_key
from ..analysis.pairing import Pair, pair_items
from ..results import Run
from .absent import AbsentSamples, ReplacedItems
from .baseline import Acceptance, Baseline, Leak
from .compared_samples import ComparedSamples, of_items
from .item_check import Finding, ItemCheck, check_items
from .loading import BaseBranch
from .looks import SequentialTest, take_looks


@dataclass(frozen=True)
class Criteria:
    """What a run is held against."""

    baseline: Baseline | None = None
    base: BaseBranch | None = None
    other_side: Baseline | None = None
    """The other side of a merge conflict in the baseline's file. Only an update reads such a file."""
    fail_under: float | None = None
    max_drop: float | None = None

    @property
    def accepted(self) -> list[Acceptance]:
        """What the baseline's file has accepted, on either side of a conflict."""
        by_id = {}
        for side in (self.baseline, self.other_side):
            if side:
                for acceptance in side.accepted:
                    by_id[acceptance.id] = acceptance
        return list(by_id.values())


class Evidence:
    """A run, set against one baseline: its own, the base branch's, or the other side of a merge."""

    def __init__(self, run: Run, criteria: Criteria, baseline: Baseline | None, name: str | None = None) -> None:
        self.run = run
        self.criteria = criteria
        self.baseline = baseline
        self.name = name
        """What messages call the baseline. None for the run's own."""

        revision = run.provenance.scorer_revision
        judge = run.provenance.judge
        self.checks = check_items(run.results, baseline, revision, judge)
        """By key, what each planned sample shows by itself."""
        self.extra_checks = check_items(run.extra_samples, baseline, revision, judge)
        self.samples = ComparedSamples.of(self.checks, baseline)
        self.absent = AbsentSamples.of(self._covered(), run.skipped, run.scope, baseline)

        self.accepted_since = self._accepted_since()
        """What was accepted after this baseline was written. No rule that needs a reason objects to those items."""
        self._excused: set[str] = set()
        for acceptance in self.accepted_since:
            self._excused.update(acceptance.items)

    def _covered(self) -> set[str]:
        """Return the keys of the baseline's samples that were compared, and of those whose item ran after an edit."""
        covered = set(self.samples.before)
        if self.baseline:
            new_items = set(map(item_key, self.having("new_item")))
            covered.update(of_items(self.baseline.items, new_items))
        return covered

    def _accepted_since(self) -> list[Acceptance]:
        if self.baseline is None:
            return []
        known = {acceptance.id for acceptance in self.baseline.accepted}
        return [acceptance for acceptance in self.criteria.accepted if acceptance.id not in known]

    def is_excused(self, key: str) -> bool:
        """Return whether a regression of this sample's item was accepted after this baseline was written."""
        return item_key(key) in self._excused

    # Single samples.

    @cached_property
    def all_checks(self) -> dict[str, ItemCheck]:
        """The checks of the planned samples and of the extra ones."""
        return self.checks | self.extra_checks

    def having(self, finding: Finding) -> list[str]:
        """Return the keys of the planned samples with this finding."""
        return [key for key, check in self.checks.items() if check.finding == finding]

    @cached_property
    def differing(self) -> list[str]:
        """The keys of the planned samples whose recordings or score are not those in the baseline."""
        if self.baseline is None:
            return []
        keys = []
        for key, check in self.checks.items():
            entry = self.baseline.entry(key, check.outcome.data)
            if entry is None or not _is_same_sample(entry, check.outcome):
                keys.append(key)
        return keys

    @cached_property
    def forbidden_leaks(self) -> dict[str, list[Leak]]:
        """By sample, the leaks of `never_leak` fragments that are not accepted, or are more frequent than accepted."""
        leaking = {key: check for key, check in self.all_checks.items() if check.marked_leaks}
        if not leaking:
            return {}
        before = by_item(self.samples.before)
        after = by_item(_outcomes_of(self.all_checks))
        too_frequent: dict[Leak, bool] = {}
        forbidden = defaultdict(list)
        for key, check in leaking.items():
            for leak in check.marked_leaks:
                if leak not in too_frequent:
                    too_frequent[leak] = _frequency(leak, after) > _frequency(leak, before)
                if leak in check.forbidden_leaks or too_frequent[leak]:
                    forbidden[key].append(leak)
        return dict(forbidden)

    # New items.

    @cached_property
    def edited(self) -> list[str]:
        """The keys of the new samples whose item the baseline has, with another text, answer key or distractor."""
        if self.baseline is None:
            return []
        known_items = set(map(item_key, self.baseline.items))
        return [key for key in self.having("new_item") if item_key(key) in known_items]

    @cached_property
    def worse_than_replaced(self) -> list[str]:
        """The keys of the misses of new items that pass less often than the items which they may replace."""
        new_samples = {key: self.checks[key].outcome for key in self.having("new_item")}
        if self.baseline is None or not new_samples:
            return []
        replaced = ReplacedItems(self.baseline, self.absent.gone + self.absent.skipped, self.run)
        worse_items = set()
        for item, samples in by_item(new_samples).items():
            if mean_of("strict_pass", samples) < replaced.pass_rate(item, samples[0]):
                worse_items.add(item)
        worse_samples = of_items(new_samples, worse_items)
        return [key for key, outcome in worse_samples.items() if not outcome.passed]

    # New samples.

    @cached_property
    def test(self) -> SequentialTest | None:
        """The statistical test of the items that the model answered anew. None if there are none."""
        resampled = self.samples.resampled
        planned = of_items(resampled, set(items_of(resampled)) - self._excused)
        if not planned or not self.run.complete:
            return None
        item_count = len(items_of(self.samples.after))
        extra = _outcomes_of(self.extra_checks)
        return take_looks(self.samples.before, planned, extra, self.run.max_repeats, item_count)

    @cached_property
    def tested_pairs(self) -> dict[str, Pair]:
        """The samples that the test counted, by item."""
        if self.test is None:
            return {}
        return pair_items(self.samples.before, self.test.samples)

    # The limits. They count only the planned samples, since the extra ones were taken for looking bad.

    @cached_property
    def pass_rate(self) -> float:
        """The run's combined pass rate."""
        return fmean(result.passed for result in self.run.headline_results)

    @cached_property
    def drop(self) -> float:
        """The fall in the pass rate of the compared items, with each counting once."""
        pairs = pair_items(self.samples.before, self.samples.after)
        total = 0.0
        for item, pair in pairs.items():
            if not self.is_excused(item):
                total += pass_rate_drop(pair)
        return total / max(len(pairs), 1)


def gather_evidence(run: Run, criteria: Criteria) -> list[Evidence]:
    """Set a run against each baseline that it must hold against. Its own comes first, and the base branch's last."""
    gathered = [Evidence(run, criteria, criteria.baseline)]
    if criteria.other_side:
        gathered.append(Evidence(run, criteria, criteria.other_side, "the other side of the merge"))
    if criteria.base and criteria.base.baseline:
        gathered.append(Evidence(run, criteria, criteria.base.baseline, criteria.base.ref))
    return gathered


def items_of(keys: Iterable[str]) -> list[str]:
    """Return the keys of the items that these samples belong to, each once."""
    return sorted(set(map(item_key, keys)))


def _outcomes_of(checks: Mapping[str, ItemCheck]) -> dict[str, Outcome]:
    return {key: check.outcome for key, check in checks.items()}


def _is_same_sample(entry: Outcome, outcome: Outcome) -> bool:
    # The scored text is left out, since a generator may put today's date into a role's prompt.
    if entry.exchanges != outcome.exchanges or not entry.scores_like(outcome):
        return False
    return entry.recorded in (None, outcome.recorded)


def _frequency(leak: Leak, items: Mapping[str, list[Outcome]]) -> float:
    samples = items.get(leak.item)
    if not samples:
        return 0.0
    return fmean(sample.leaks(leak.role, leak.fragment_id) for sample in samples)

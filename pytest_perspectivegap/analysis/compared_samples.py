"""Choosing the samples of a run and of its baseline that the gate sets against each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from .baseline import Baseline
from .item_check import ItemCheck
from .outcomes import Outcome, by_item, item_key


@dataclass(frozen=True)
class ComparedSamples:
    """The samples that are compared, by key, and the part of them that goes to the statistical test."""

    before: dict[str, Outcome]
    after: dict[str, Outcome]
    resampled: dict[str, Outcome]

    @classmethod
    def of(cls, checks: Mapping[str, ItemCheck], baseline: Baseline | None) -> "ComparedSamples":
        """Choose the samples, given what each result showed by itself."""
        old = baseline.items if baseline else {}
        known = set(map(item_key, old))
        after = {key: check.outcome for key, check in checks.items() if item_key(key) in known}
        drawn = {item_key(key) for key in after if not checks[key].replayed}
        # Answers that came out the same again belong in the test. But if all did, there is nothing to test.
        if all(checks[key].twin and key in old and checks[key].outcome.scores_like(old[key]) for key in after):
            drawn = set()
        # A replay is set against the same samples, and a new sample against all that the baseline has of its item.
        whole = drawn | {item_key(key) for key in after if key not in old}
        before = {key: each for key, each in old.items() if key in after or item_key(key) in whole}
        return cls(before, after, {key: each for key, each in after.items() if item_key(key) in drawn})

    @property
    def drop(self) -> float:
        """The fall in the pass rate, with each item counting once."""
        old, new = by_item(self.before), by_item(self.after)
        return fmean([_rate(old[key]) - _rate(new[key]) for key in new] or [0])


def _rate(samples: Sequence[Outcome]) -> float:
    return sum(sample.passed for sample in samples) / len(samples)

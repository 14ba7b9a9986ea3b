"""Choosing the samples of a run and of its baseline that the gate sets against each other."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..analysis.outcomes import Outcome, item_key
from .baseline import Baseline
from .item_check import ItemCheck


@dataclass(frozen=True)
class ComparedSamples:
    """The samples of the items that both the baseline and the run have, by key."""

    before: dict[str, Outcome]
    after: dict[str, Outcome]
    resampled: dict[str, Outcome]
    """The part of `after` that goes to the statistical test: the items that the model answered anew."""

    @classmethod
    def of(cls, checks: Mapping[str, ItemCheck], baseline: Baseline | None) -> "ComparedSamples":
        """Choose the samples, given what each one showed by itself."""
        if baseline is None:
            return cls({}, {}, {})
        after = {}
        data_by_item = {}
        resampled_items = set()
        items_with_more_repeats = set()
        all_came_out_the_same = True
        for key, check in checks.items():
            if check.finding == "new_item":
                continue
            item = item_key(key)
            after[key] = check.outcome
            data_by_item[item] = check.outcome.data
            if not check.same_recordings:
                resampled_items.add(item)
            entry = baseline.entry(key, check.outcome.data)
            if entry is None:
                items_with_more_repeats.add(item)
            if entry is None or check.before is None or not entry.scores_like(check.outcome):
                all_came_out_the_same = False

        # Answers that came out the same again belong in the test. But if all did, there is nothing to test.
        if all_came_out_the_same:
            resampled_items.clear()

        # A replay is set against the same samples, and a new sample against all that the baseline has of its item.
        whole_items = resampled_items | items_with_more_repeats
        before = {}
        for key, outcome in baseline.items.items():
            item = item_key(key)
            if data_by_item.get(item) != outcome.data:
                continue  # The item did not run, or has been edited.
            if key in after or item in whole_items:
                before[key] = outcome
        return cls(before, after, of_items(after, resampled_items))


def of_items(samples: Mapping[str, Outcome], items: set[str]) -> dict[str, Outcome]:
    """Return the samples that are repeats of these items."""
    return {key: outcome for key, outcome in samples.items() if item_key(key) in items}

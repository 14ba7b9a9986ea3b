"""The rules that need no statistics: what one result shows when it is set against the baseline."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .baseline import Baseline
from .outcomes import Outcome, RoleChange, outcome_of, regression, role_changes, same_answers
from .results import Result

Finding = Literal["never_leak", "regressed", "rescored", "improved", "unchanged", "new_sample", "new_item"]


@dataclass(frozen=True)
class ItemCheck:
    """What one result shows against the baseline, and in `detail` how, where that needs saying."""

    finding: Finding
    outcome: Outcome
    detail: str = ""
    twin: Outcome | None = None
    """The baseline's sample that had the same model answers, if one did."""

    @property
    def failure(self) -> str | None:
        """Why the item fails by itself, whatever the other items do."""
        return self.detail if self.finding in ("never_leak", "regressed") else None


def check_item(result: Result, baseline: Baseline | None, scorer_revision: int, judge: str | None = None) -> ItemCheck:
    """Set a result that has an answer against the baseline. The last two arguments say how it was scored."""
    after = outcome_of(result)
    samples = baseline.samples(result.key) if baseline else []
    twin = _twin(result, after, baseline) if baseline and samples else None

    # If the same text scores otherwise, only the scorer can have changed. Version 1 kept no digest of the text.
    alike = twin if twin and twin.text == after.text else next((s for s in samples if s.text == after.text), None)
    if twin and twin.text is None and (scorer_revision, judge) != (1, None) and not _lists_ids(result):
        alike = twin
    if alike and not after.scores_like(alike):
        return ItemCheck("rescored", after, _difference(alike, after), twin)

    if forbidden := _forbidden_leaks(result, after, samples):
        return ItemCheck("never_leak", after, "; ".join(f"{leak}, marked never_leak" for leak in forbidden), twin)
    if twin is None:
        return ItemCheck("new_sample" if samples else "new_item", after)
    if how := regression(twin, after):
        return ItemCheck("regressed", after, how, twin)
    return ItemCheck("unchanged" if after.scores_like(twin) else "improved", after, "", twin)


def _twin(result: Result, after: Outcome, baseline: Baseline) -> Outcome | None:
    """Return the baseline's sample with the same model answers. The repeat of the same number is tried first."""
    same_repeat = baseline.items.get(result.key)
    for before in filter(None, (same_repeat, *baseline.samples(result.key))):
        if same_answers(before, after):
            return before
        if baseline.was_answered_as(before, result.calls):
            return replace(before, answers=after.answers)
    return None


def _lists_ids(result: Result) -> bool:
    """Return whether the answer is a role assignment in plain JSON, which every scorer revision reads alike."""
    try:
        return result.item.task == "role_assignment" and isinstance(json.loads(result.response or ""), dict)
    except (ValueError, RecursionError):
        return False


def _forbidden_leaks(result: Result, after: Outcome, samples: Sequence[Outcome]) -> list[RoleChange]:
    leaks = []
    for role, leaked in after.leaked.items():
        marked = [each for each in result.never_leak if each in leaked]
        if new := tuple(each for each in marked if not any(each in old.leaked.get(role, ()) for old in samples)):
            leaks.append(RoleChange(role, "new_leak", new))
    return leaks


def _difference(before: Outcome, after: Outcome) -> str:
    verdict = [] if before.passed == after.passed else ["it now passes" if after.passed else "it no longer passes"]
    return "; ".join(verdict + [str(change) for change in role_changes(before, after)])

"""The rules that need no statistics: what one result shows when it is set against the baseline."""

import json
from dataclasses import dataclass, replace
from typing import Literal

from ..results import Result, Run
from .baseline import Baseline
from .outcomes import ItemHistory, Outcome, RoleChange, outcome_of, regression, role_changes, same_answers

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

    @property
    def replayed(self) -> bool:
        """Whether it has the baseline's very answers, and not equal ones that the model gave anew."""
        recorded = self.outcome.recorded
        return self.twin is not None and (recorded is None or self.twin.recorded in (None, recorded))


def check_items(run: Run, baseline: Baseline | None) -> dict[str, ItemCheck]:
    """Check every result of a run that has an answer, in the order of their keys."""
    scoring = run.provenance.scorer_revision, run.provenance.judge
    checks = {result.key: check_item(result, baseline, *scoring) for result in run.results if result.score}
    return dict(sorted(checks.items()))


def check_item(result: Result, baseline: Baseline | None, scorer_revision: int, judge: str | None = None) -> ItemCheck:
    """Set a result that has an answer against the baseline. The last two arguments say how it was scored."""
    after = outcome_of(result)
    history = baseline.history(result.key) if baseline else None
    twin = (_same_repeat(result, after, baseline) or history.with_answers_of(after)) if baseline and history else None

    # If the same text scores otherwise, only the scorer can have changed. Version 1 kept no digest of the text.
    alike = twin if twin and twin.text == after.text else history and history.with_text_of(after)
    if twin and twin.text is None and (scorer_revision, judge) != (1, None) and not _lists_ids(result):
        alike = twin
    if alike and alike.data == after.data and not after.scores_like(alike):
        return ItemCheck("rescored", after, _difference(alike, after), twin)

    if forbidden := _forbidden_leaks(result, after, history):
        return ItemCheck("never_leak", after, "; ".join(f"{leak}, marked never_leak" for leak in forbidden), twin)
    if twin is None:
        return ItemCheck("new_sample" if history else "new_item", after)
    if how := regression(twin, after):
        return ItemCheck("regressed", after, how, twin)
    return ItemCheck("unchanged" if after.scores_like(twin) else "improved", after, "", twin)


def _same_repeat(result: Result, after: Outcome, baseline: Baseline) -> Outcome | None:
    """Return the baseline's sample of the same number, if it had the same model answers."""
    before = baseline.items.get(result.key)
    if before is None or same_answers(before, after):
        return before
    return replace(before, answers=after.answers) if baseline.was_answered_as(before, result.calls) else None


def _lists_ids(result: Result) -> bool:
    """Return whether the answer is a role assignment in plain JSON, which every scorer revision reads alike."""
    try:
        return result.item.task == "role_assignment" and isinstance(json.loads(result.response or ""), dict)
    except (ValueError, RecursionError):
        return False


def _forbidden_leaks(result: Result, after: Outcome, history: ItemHistory | None) -> list[RoleChange]:
    leaks = []
    for role, leaked in after.leaked.items():
        marked = [each for each in result.never_leak if each in leaked]
        if new := tuple(each for each in marked if not (history and history.leaked(role, each))):
            leaks.append(RoleChange(role, "new_leak", new))
    return leaks


def _difference(before: Outcome, after: Outcome) -> str:
    verdict = [] if before.passed == after.passed else ["it now passes" if after.passed else "it no longer passes"]
    return "; ".join(verdict + [str(change) for change in role_changes(before, after)])

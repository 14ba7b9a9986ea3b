"""What one sample shows when it is set against the baseline, with no statistics."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from ..analysis.outcomes import Outcome, item_key, outcome_of, role_changes, same_answers
from ..results import Result
from .baseline import Baseline, ItemHistory, Leak

Finding = Literal["new_item", "new_sample", "unchanged", "improved", "regressed", "rescored", "unexplained"]
"""How a sample stands to the baseline.

- `new_item`: the baseline lacks the item, or its scenario has been edited since.
- `new_sample`: the model gave another answer, so only the statistical test can judge it.
- `unchanged`, `improved`, `regressed`: the model's answers are the same, so any change is the code's.
- `rescored`: the same text has another score, so the change is the scorer's or the judge's.
- `unexplained`: it got worse, and a version 1 baseline cannot tell whether the code or the scorer did it.
"""


@dataclass(frozen=True)
class ItemCheck:
    """What one sample shows against the baseline."""

    finding: Finding
    outcome: Outcome
    before: Outcome | None
    """The baseline's sample that the finding is about: one with the same model answers, or the same text."""
    marked_leaks: list[Leak]
    """The leaks of fragments that are marked `never_leak`."""
    forbidden_leaks: list[Leak]
    """Those of them that the baseline does not have, or has with no accepted reason."""
    live: bool
    """Whether this run called a model for it. If not, the next run will get the same outcome."""

    @property
    def fails(self) -> bool:
        """Whether it fails the gate by itself, whatever the other samples do."""
        return self.finding == "regressed" or bool(self.forbidden_leaks)

    @property
    def same_recordings(self) -> bool:
        """Whether it has the baseline's very answers, and not equal ones that the model gave anew."""
        if self.before is None or not same_answers(self.before, self.outcome):
            return False
        if self.before.recorded is None or self.outcome.recorded is None:
            return True
        return self.before.recorded == self.outcome.recorded


def check_items(
    results: Iterable[Result], baseline: Baseline | None, scorer_revision: int, judge: str | None
) -> dict[str, ItemCheck]:
    """Check every result that has an answer, in the order of their keys."""
    checks = {}
    for result in results:
        if result.score:
            checks[result.key] = check_item(result, baseline, scorer_revision, judge)
    return dict(sorted(checks.items()))


def check_item(result: Result, baseline: Baseline | None, scorer_revision: int, judge: str | None) -> ItemCheck:
    """Set a result that has an answer against the baseline. The last two arguments say how it was scored."""
    outcome = outcome_of(result)
    marked_leaks = _marked_leaks(result, outcome)
    live = any(not call.replayed for call in result.calls)
    history = baseline and baseline.history(result.key, outcome.data)
    if not baseline or not history:
        return ItemCheck("new_item", outcome, None, marked_leaks, marked_leaks, live)

    forbidden_leaks = []
    for leak in marked_leaks:
        is_known = history.leaked(leak.role, leak.fragment_id)
        if not is_known or baseline.reason_for(leak) is None:
            forbidden_leaks.append(leak)

    before = _same_repeat(result, outcome, baseline) or history.with_answers_of(outcome)
    rescored = _same_text_scored_otherwise(outcome, before, history)
    if rescored:
        return ItemCheck("rescored", outcome, rescored, marked_leaks, forbidden_leaks, live)

    finding = _change_since(before, outcome)
    # Version 1 kept no digest of the text, so there a newer scorer may be what changed the outcome.
    scorer_changed = scorer_revision != 1 or judge is not None
    if before and before.text is None and scorer_changed and not _is_plain_assignment(result):
        if finding == "regressed":
            finding = "unexplained"
        elif finding == "improved":
            finding = "rescored"
    return ItemCheck(finding, outcome, before, marked_leaks, forbidden_leaks, live)


def _marked_leaks(result: Result, outcome: Outcome) -> list[Leak]:
    leaks = []
    for role in outcome.leaked:
        for fragment_id in result.never_leak:
            if outcome.leaks(role, fragment_id):
                leaks.append(Leak(item_key(result.key), role, fragment_id))
    return leaks


def _same_repeat(result: Result, outcome: Outcome, baseline: Baseline) -> Outcome | None:
    """Return the baseline's sample of the same number, if it had the same model answers."""
    before = baseline.entry(result.key, outcome.data)
    if before is None or same_answers(before, outcome):
        return before
    if baseline.was_answered_as(before, result.calls):
        return replace(before, answers=outcome.answers)
    return None


def _same_text_scored_otherwise(outcome: Outcome, before: Outcome | None, history: ItemHistory) -> Outcome | None:
    """Return the baseline's sample of the same text, if it has another score."""
    if before is None or before.text != outcome.text:
        before = history.with_text_of(outcome)
    if before is None or before.scores_like(outcome):
        return None
    return before


def _change_since(before: Outcome | None, outcome: Outcome) -> Finding:
    """Compare a sample with the baseline's sample that had the same model answers, if there is one."""
    if before is None:
        return "new_sample"
    if before.scores_like(outcome):
        return "unchanged"
    stopped_passing = before.passed and not outcome.passed
    if stopped_passing or any(change.worse for change in role_changes(before, outcome)):
        return "regressed"
    return "improved"


def _is_plain_assignment(result: Result) -> bool:
    """Return whether the answer is a role assignment in plain JSON to known roles, which every revision reads alike."""
    if result.item.task != "role_assignment" or (result.score and result.score.format_error):
        return False
    try:
        return isinstance(json.loads(result.response or ""), dict)
    except (ValueError, RecursionError):
        return False

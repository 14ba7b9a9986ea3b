"""The details of a verdict or of a comparison, as lines of plain text."""

from collections.abc import Iterable, Sequence

from .._support.text import excerpt, plural
from ..analysis.comparison import Change, Comparison
from ..analysis.findings import MEASURES, figure, p_value, unseen
from ..gate.mistakes import MistakeChange
from ..gate.verdict import Gate
from ..gate.wording import acceptances
from .wording import MOST_LISTED, listed

_FEW = 3
"""How much to show of a list that is only for information."""
_MORE_LEAKS = 3
"""The list of new leaks may be so many times as long as the others."""


def gate_lines(gate: Gate, most: int | None = MOST_LISTED) -> list[str]:
    """Return what leads up to the verdict, or what an update wrote, and what to do next. `most` bounds each list."""
    lines = finding_lines(gate, most)
    lines += _leak_lines("New leaks", gate.mistakes, most)
    if gate.base and gate.base.mistakes != gate.mistakes:
        lines += _leak_lines(f"New leaks against {excerpt(str(gate.base_ref))}", gate.base.mistakes, most)
    # The newest come first, since they are the ones that a reader has not seen.
    lines += listed("Reasons in the baseline", acceptances(gate.accepted[::-1]), most)
    if gate.advice:
        lines += gate.advice.splitlines()
    return lines


def finding_lines(gate: Gate, most: int | None) -> list[str]:
    """Return the items behind each finding, and the statistical test."""
    lines = _changed_items(gate, most)
    if gate.extra_samples:
        lines.append(f"Asked again: {plural(gate.extra_samples, 'extra sample')}, since the first ones looked worse")
    lines += _uncompared_items(gate, most)
    if gate.base:
        against_base = _base_lines(gate, gate.base, most)
        if against_base:
            lines.append(f"Against {excerpt(str(gate.base_ref))}:")
            lines += [f"  {line}" for line in against_base]
    return lines


def _changed_items(gate: Gate, most: int | None) -> list[str]:
    lines = listed("Regressed", [f"{key}: {change}" for key, change in gate.regressions.items()], most)
    lines += listed("Scored differently", [f"{key}: {change}" for key, change in gate.rescored.items()], most)
    lines += listed("Now passing", gate.improvements, most)
    test = gate.resampled
    if test:
        lines.append(f"Sampled anew: {plural(test.items, 'item')} of {plural(test.scenarios, 'scenario')}")
        lines += comparison_lines(test, most)
    return lines


def _uncompared_items(gate: Gate, most: int | None) -> list[str]:
    """List the items that only the run has, and those that only the baseline has."""
    few = most and _FEW
    edited_misses = _keys_of(gate, "edited_miss")
    new_misses = _keys_of(gate, "new_miss")
    lines = listed("Passed before an edit or a rename, and miss now", edited_misses, most)
    lines += listed("Misses that are not in the baseline", new_misses, most)
    passing = _without(gate.new_items, [*edited_misses, *new_misses, *gate.regressions])
    lines += listed("Passing and not in the baseline", passing, few)

    if gate.verdict == "updated":
        return lines + listed("Removed from the baseline", gate.removed, most)
    skipped = _keys_of(gate, "skipped")
    gone = _keys_of(gate, "gone")
    lines += listed("In the baseline but skipped", skipped, most)
    lines += listed("In the baseline but no longer in the run", gone, most)
    return lines + listed("In the baseline but not run", _without(gate.baseline_items_not_run, skipped + gone), few)


def _base_lines(gate: Gate, base: Gate, most: int | None) -> list[str]:
    lines = _changed_items(base, most)
    if lines == _changed_items(gate, most):
        lines = []  # The branch still has the base branch's baseline.
    return lines + listed("Removed", _without(base.removed, _keys_of(gate, "gone") + gate.removed), most)


def _leak_lines(heading: str, mistakes: Sequence[MistakeChange], most: int | None) -> list[str]:
    entries = []
    for change in mistakes:
        if change.kind != "leak" or change.rise <= 0:
            continue
        entry = f"{excerpt(change.scenario)}: {excerpt(change.role)} is given {change.fragment}"
        if change.never_leak:
            entry += ", marked never_leak"
        if change.then is None:
            entry += f" ({change.now} answers, in new or edited items)"
        else:
            entry += f" ({change.then} answers then, {change.now} now)"
        entries.append(entry)
    return listed(heading, entries, most and most * _MORE_LEAKS)


def _keys_of(gate: Gate, rule: str) -> list[str]:
    keys: dict[str, None] = {}
    for objection in gate.objections:
        if objection.rule == rule:
            keys.update(dict.fromkeys(objection.keys))
    return list(keys)


def _without(keys: Iterable[str], others: Iterable[str]) -> list[str]:
    return sorted(set(keys).difference(others))


def comparison_lines(comparison: Comparison, most: int | None = MOST_LISTED) -> list[str]:
    """Return the test's findings, and then the items that changed. `most` bounds each list."""
    lines = [change_line(change) for change in comparison.metrics.values()]
    if not comparison.worse:
        lines.append(f"With this many samples, {unseen(comparison)}")
    lines += listed("Changes in single scenarios", list(map(change_line, comparison.scenario_changes)), most)
    lines += listed("Passing less often", comparison.lost, most)
    lines += listed("Passing more often", comparison.gained, most)
    return lines


def change_line(change: Change) -> str:
    """Give one measure before and after, and the test's finding."""
    subject = MEASURES[change.measure].capitalize()
    if change.scenario is not None:
        subject = f"{excerpt(change.scenario)}, {MEASURES[change.measure]}"
    before = figure(change.measure, change.before)
    after = figure(change.measure, change.after)
    return f"{subject}: {before} to {after}, {finding(change)}"


def finding(change: Change) -> str:
    """Say what the test made of a change, with the p-value for the direction in which the measure moved."""
    word = "within chance"
    if change.worse:
        word = "worse"
    elif change.better:
        word = "better"
    return f"{word} ({p_value(min(change.p_worse, change.p_better))})"

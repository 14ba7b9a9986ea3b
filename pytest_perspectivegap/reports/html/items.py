"""The data from which the page's script builds the list of items. assets/items/results.js reads it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from ..._support.text import excerpt, printable
from ...analysis.outcomes import Outcome
from ...gate.verdict import Gate
from ...results import Result
from ...scoring.failure_modes import FAILURE_MODES
from . import names
from .answers import AnswerWriter, EvaluationTable
from .sides import Side
from .texts import Record, StoreFullError, script_json, without_none

# Texts are cut at the first of these lengths that keeps the data within its budget. If none does, answers are left out.
_TEXT_LIMITS = (100_000, 30_000, 15_000, 8_000, 4_000, 2_000, 500)
_BYTES_PER_RESULT = 10_000
_LEAST_BYTES = 440 * _BYTES_PER_RESULT
_MOST_BYTES = 20_000_000


@dataclass(frozen=True)
class ItemData:
    """The items of all sides, ready to put in the page."""

    json: Markup
    text_limit: int
    """The length at which answers are cut, or 0 if they are left out."""
    cut_answers: int


def item_data(
    sides: Sequence[Side], gate: Gate | None, baseline: Mapping[str, Outcome] | None, changes: Mapping[str, str]
) -> ItemData:
    """Return the items and their results, with texts as long as the page's budget allows.

    `changes` says, by key, what changed for which role of the last run since the baseline.
    """
    result_count = sum(len(side.run.results) for side in sides)
    budget = max(_LEAST_BYTES, result_count * _BYTES_PER_RESULT)
    budget = min(budget, _MOST_BYTES)
    items = _items(sides, gate, changes)
    evaluations = EvaluationTable()
    for text_limit in _TEXT_LIMITS:
        try:
            data = _written(AnswerWriter(evaluations, text_limit, budget), items, sides, baseline)
        except StoreFullError:
            continue
        if len(data.json.encode()) <= budget:
            return data
    return _written(AnswerWriter(evaluations, 0, math.inf), items, sides, baseline)


def _written(
    writer: AnswerWriter, items: Mapping[str, Record], sides: Sequence[Side], baseline: Mapping[str, Outcome] | None
) -> ItemData:
    keys = list(items)
    # The last run is read first, so that the `never_leak` marks, which no digest covers, are those of the gate.
    runs = [writer.run(side, keys) for side in reversed(sides)]
    runs.reverse()
    accepted = None
    if baseline is not None:
        accepted = writer.baseline(baseline, sides[-1].find, keys)

    modes = {mode: names.failure_mode(mode) for mode in FAILURE_MODES}
    data = {
        "names": {"tasks": names.TASKS, "modes": modes, "rules": names.RULE_TITLES},
        "items": list(items.values()),
        "runs": runs,
        "baseline": accepted,
        "evaluations": writer.evaluations(),
        **writer.store.to_dict(),
    }
    return ItemData(script_json(data), writer.text_limit, writer.cut_answers)


def _items(sides: Sequence[Side], gate: Gate | None, changes: Mapping[str, str]) -> dict[str, Record]:
    """Describe each item that any run has, by key, in the order of the last run."""
    rules_by_key = defaultdict(list)
    if gate:
        for objection in gate.objections:
            for key in objection.keys:
                rules_by_key[key].append(objection.rule)

    items: dict[str, Record] = {}
    for side in reversed(sides):
        for result in side.run.results:
            key = result.key
            if key in items:
                continue
            items[key] = _item(result) | without_none(
                rules=rules_by_key.get(key),
                gateFinding=_gate_finding(gate, key),
                roleChanges=excerpt(changes.get(key, ""), 1000) or None,
            )
    return items


def _gate_finding(gate: Gate | None, key: str) -> str | None:
    if gate and key in gate.regressions:
        return "regressed"
    if gate and key in gate.rescored:
        return "rescored"
    return None


def _item(result: Result) -> Record:
    item = result.item
    return without_none(
        key=printable(result.key),
        id=printable(item.id),
        name=printable(item.evaluation_id),
        task=item.task,
        topology=printable(item.topology or "(none)"),
        roleCount=result.role_count or None,
        repeat=item.repeat if item.repeat > 1 else None,
        test=result.test and printable(result.test),
    )

"""The data from which the page's script builds the list of items, and an item when it is opened."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from markupsafe import Markup

from ..._support.text import excerpt, plural, printable
from ...agents.trail_text import Trails, numbered
from ...analysis.outcomes import Outcome
from ...benchmark.types import Evaluation
from ...errors import InputError
from ...gate.verdict import Gate
from ...results import Result, Usage
from ...scoring.failure_modes import FAILURE_MODES
from ...scoring.reasoning import split_reasoning
from ...scoring.types import RoleScore, without_reasoning
from ...secrets.detection import redactor
from .. import wording
from . import names
from .comparisons import accepted_outcome, broken_rules
from .overview import shown
from .sides import BASELINE, Finder, Side
from .texts import StoreFullError, TextStore

Record = dict[str, Any]

# Texts are cut at the first of these lengths that keeps the data within its budget. If none does, answers are left out.
_TEXT_LIMITS = (100_000, 30_000, 15_000, 8_000, 4_000, 2_000, 500)
_BYTES_PER_RESULT = 10_000
_LEAST_BYTES, _MOST_BYTES = 440 * _BYTES_PER_RESULT, 20_000_000
_LEAST_FRAGMENT_LENGTH = _MOST_EVIDENCE_LENGTH = 2_000
_LEAST_ERROR_LENGTH = 500
_MOST_INVENTED_IDS = 10


@dataclass(frozen=True)
class ItemData:
    """The items of all sides, ready to put in the page."""

    json: Markup
    """It has no `<` in it, so that nothing can end the script element that holds it."""
    text_limit: int
    """The length at which answers are cut, or 0 if they are left out."""
    cut_answers: int


def item_data(
    sides: Sequence[Side], gate: Gate | None, baseline: Mapping[str, Outcome] | None, changes: Mapping[str, str]
) -> ItemData:
    """`changes` says, by key, what changed for which role of the last run since the baseline."""
    results = sum(len(side.run.results) for side in sides)
    budget = min(max(_LEAST_BYTES, results * _BYTES_PER_RESULT), _MOST_BYTES)
    evaluations, items = _Evaluations(), _items(sides, gate, changes)
    for limit in _TEXT_LIMITS:
        with suppress(StoreFullError):
            data = _Builder(evaluations, limit, budget).build(items, sides, baseline)
            if len(data.json.encode()) <= budget:
                return data
    return _Builder(evaluations, 0, math.inf).build(items, sides, baseline)


class _Evaluations:
    """Numbers the evaluations by content, since one id has other fragments in a run with more distractors."""

    def __init__(self) -> None:
        self.found: list[Evaluation] = []
        self._places: dict[str, int] = {}
        self.place = cache(self._place)

    def _place(self, find: Finder, evaluation_id: str, digest: str) -> int | None:
        """Return None if the data is gone or has changed, because a grid against other data would mislead."""
        if digest in self._places:
            return self._places[digest]
        try:
            evaluation = find(evaluation_id)
        except (InputError, LookupError):
            return None
        if digest not in ("", evaluation.digest):
            return None
        if evaluation.digest not in self._places:
            self._places[evaluation.digest] = len(self.found)
            self.found.append(evaluation)
        return self._places[evaluation.digest]


class _Builder:
    def __init__(self, evaluations: _Evaluations, limit: int, most_bytes: float) -> None:
        self._evaluations, self._limit, self._store = evaluations, limit, TextStore(most_bytes)
        self._cut_answers, self._redact = 0, redactor()

    def build(
        self, items: Mapping[str, Record], sides: Sequence[Side], baseline: Mapping[str, Outcome] | None
    ) -> ItemData:
        modes = {mode: names.failure_mode(mode) for mode in FAILURE_MODES}
        # The last run is read first, so that the `never_leak` marks, which no digest covers, are those of the gate.
        runs = [self._run(side, list(items)) for side in reversed(sides)][::-1]
        data = {
            "names": {"tasks": names.TASKS, "modes": modes, "rules": names.RULES},
            "items": list(items.values()),
            "runs": runs,
            "baseline": None if baseline is None else self._baseline(baseline, sides[-1].find, list(items)),
            "evaluations": [self._evaluation(each) for each in self._evaluations.found],
            **self._store.to_dict(),
        }
        encoded = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        return ItemData(Markup(encoded), self._limit, self._cut_answers)

    def _text(self, text: str, limit: int) -> Record:
        text = self._redact(text)
        cut = [limit, len(text)] if len(text) > limit else None
        return _present(text=self._store.add(text[:limit]), cut=cut)

    def _evaluation(self, evaluation: Evaluation) -> Record:
        key, roles, limit = evaluation.key, evaluation.roles, max(self._limit, _LEAST_FRAGMENT_LENGTH)
        sources = evaluation.sources
        fragments = [
            _present(
                id=excerpt(fragment.id),
                source=excerpt(sources[fragment.id].source_id if fragment.id in sources else fragment.id),
                distractor=fragment.id in key.distractor_ids or None,
                neverLeak=fragment.id in key.never_leak or None,
                neededBy=[place for place, role in enumerate(roles) if fragment.id in key.needs[role]],
                optionalFor=[place for place, role in enumerate(roles) if fragment.id in key.may_see.get(role, ())],
                **self._text(fragment.text, limit),
            )
            for fragment in evaluation.fragments
        ]
        background = self._text(evaluation.background, limit)
        return {"roles": [excerpt(role, 200) for role in roles], "fragments": fragments, "background": background}

    def _run(self, side: Side, keys: Sequence[str]) -> Record:
        answers = {result.key: self._answer(side, result) for result in side.run.results}
        return {"label": side.label, "answers": [answers.get(key) for key in keys]}

    def _baseline(self, baseline: Mapping[str, Outcome], find: Finder, keys: Sequence[str]) -> Record:
        answers = [(outcome := accepted_outcome(baseline, key)) and self._accepted(outcome, find) for key in keys]
        return {"label": BASELINE, "answers": answers}

    def _answer(self, side: Side, result: Result) -> Record:
        place = self._evaluations.place(side.find, result.item.evaluation_id, result.evaluation_digest)
        uncounted = result.key not in side.counted or None
        if (score := result.score) is None:
            cause = shown(result.error or "No cause was recorded.")
            error = self._text(cause, max(self._limit, _LEAST_ERROR_LENGTH))
            return _present(outcome="error", evaluation=place, uncounted=uncounted, error=error)
        return _present(
            outcome="pass" if score.passed else "miss",
            evaluation=place,
            uncounted=uncounted,
            status=None if result.status == "ok" else result.status,
            missing=score.counts.fn or None,
            leaked=score.counts.fp or None,
            modes=result.failure_modes or None,
            formatError=score.format_error and excerpt(score.format_error, 500),
            notes=[excerpt(note, 500) for note in score.notes] or None,
            marks=self._marks(place, score.roles, result.trails),
            **self._texts(result, side.run.provenance.scorer, has_grid=place is not None),
        )

    def _texts(self, result: Result, scorer: str, *, has_grid: bool) -> Record:
        if not self._limit:
            return {}
        scored, reasoning = _scored_and_reasoning(result, scorer)
        self._cut_answers += len(scored) > self._limit
        return {
            "response": self._text(scored, self._limit),
            "reasoning": self._text(reasoning, self._limit // 4) if reasoning else None,
            "usage": _usage(result),
            "explanation": None if has_grid or not result.explanation else self._text(result.explanation, self._limit),
        }

    def _accepted(self, outcome: Outcome, find: Finder) -> Record:
        place = self._evaluations.place(find, outcome.evaluation_id, outcome.data)
        roles = {
            role: RoleScore(tuple(outcome.missing.get(role, ())), tuple(outcome.leaked.get(role, ())))
            for role in (*outcome.missing, *outcome.leaked)
        }
        return _present(
            outcome="pass" if outcome.passed else "miss",
            evaluation=place,
            missing=outcome.counts.fn or None,
            leaked=outcome.counts.fp or None,
            marks=self._marks(place, roles, {}),
        )

    def _marks(self, place: int | None, roles: Mapping[str, RoleScore], trails: Trails) -> list[list[object]] | None:
        """List the grid's wrong cells as `[sign, role, fragment, evidence]`, which is short enough for a large study.

        The evidence may be absent. Ids that no fragment has make one mark, with a phrase in place of the fragment.
        """
        if place is None:
            return None
        evaluation = self._evaluations.found[place]
        places = {fragment.id: number for number, fragment in enumerate(evaluation.fragments)}
        marks: list[list[object]] = []
        for role, name in enumerate(evaluation.roles):
            found = roles.get(name, RoleScore())
            for sign, fragment_ids in (("-", found.missing), ("+", found.leaked)):
                for each in filter(places.__contains__, fragment_ids):
                    lines = [found.evidence.get(each), *numbered(trails.get(name, {}).get(each, ()))]
                    marks.append([sign, role, places[each], *self._evidence("\n".join(filter(None, lines)))])
            if invented := [each for each in found.leaked if each not in places]:
                marks.append(["+", role, _invented(invented)])
        return marks

    def _evidence(self, evidence: str | None) -> list[int]:
        limit = min(self._limit, _MOST_EVIDENCE_LENGTH)
        if not (evidence and limit):
            return []
        return [self._store.add(evidence if len(evidence) <= limit else evidence[:limit] + "...")]


def _items(sides: Sequence[Side], gate: Gate | None, changes: Mapping[str, str]) -> dict[str, Record]:
    """Describe each item that any run has, by key, in the order of the last run."""
    rules = defaultdict[str, list[str]](list)
    for objection in broken_rules(gate):
        for key in objection.keys:
            rules[key].append(objection.rule)
    items: dict[str, Record] = {}
    for result in (result for side in reversed(sides) for result in side.run.results):
        if (key := result.key) not in items:
            found = gate and ("regressed" if key in gate.regressions else "rescored" if key in gate.rescored else None)
            changed = excerpt(changes.get(key, ""), 1000) or None
            items[key] = _item(result) | _present(rules=rules.get(key), gateFinding=found, roleChanges=changed)
    return items


def _item(result: Result) -> Record:
    item = result.item
    return _present(
        key=printable(result.key),
        id=printable(item.id),
        name=printable(item.evaluation_id),
        task=item.task,
        topology=printable(item.topology or "(none)"),
        roleCount=result.role_count or None,
        repeat=item.repeat if item.repeat > 1 else None,
        test=result.test and printable(result.test),
    )


def _scored_and_reasoning(result: Result, scorer: str) -> tuple[str, str]:
    """Divide the answer as its scorer did. Reasoning that the provider returned apart comes first."""
    response = result.response or ""
    if result.prompts is not None:
        scored, removed = response, ""
    elif scorer == "paper":
        scored = without_reasoning(response)
        removed = response.removesuffix(scored)
    else:
        reply = split_reasoning(response)
        scored, removed = reply.answer, reply.reasoning
    return scored, "\n\n".join(filter(None, [*(call.reasoning for call in result.calls), removed]))


def _invented(fragment_ids: Sequence[str]) -> str:
    listed = ", ".join(f'"{excerpt(each, 20)}"' for each in fragment_ids[:_MOST_INVENTED_IDS])
    rest = ", ..." if len(fragment_ids) > _MOST_INVENTED_IDS else ""
    return f"{plural(len(fragment_ids), 'id')} that no fragment has: {listed}{rest}"


def _usage(result: Result) -> str | None:
    if not result.calls:
        return None
    usage = Usage.of(result.calls)
    parts = (
        f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out",
        f"{sum(call.latency for call in result.calls):.1f} s",
        wording.dollars(usage.cost) if usage.cost else "",
        "" if usage.live_calls else "replayed",
    )
    return " · ".join(filter(None, parts))


def _present(**fields: object) -> Record:
    return {name: value for name, value in fields.items() if value is not None}

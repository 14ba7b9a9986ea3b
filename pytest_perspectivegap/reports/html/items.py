"""The data from which the page's script builds the list of items, and an item when it is opened."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from markupsafe import Markup

from ...analysis.outcomes import Outcome
from ...analysis.results import Result, Usage
from ...benchmark.types import Evaluation
from ...errors import InputError
from ...scoring.failure_modes import FAILURE_MODES
from ...scoring.types import RoleScore, without_reasoning
from ...text import excerpt, plural, printable
from .. import wording
from . import names
from .sides import Pairing, Side
from .texts import TextStore

Record = dict[str, Any]

# Texts are cut at the first of these lengths that keeps the data within its share of the page.
_TEXT_LIMITS = (100_000, 30_000, 15_000, 8_000, 4_000, 2_000)
_BYTES_PER_ITEM = 10_000
_LEAST_BUDGET = 440 * _BYTES_PER_ITEM
_MOST_INVENTED_IDS = 10


def item_data(subject: Side, pairings: Sequence[Pairing], find: Callable[[str], Evaluation]) -> Markup:
    """JSON with no `<` in it, so that nothing can end the script element that holds it."""

    @cache
    def find_if_there(evaluation_id: str) -> Evaluation | None:
        try:
            return find(evaluation_id)
        except (InputError, LookupError):
            return None

    budget = max(_LEAST_BUDGET, len(subject.results) * _BYTES_PER_ITEM)
    for limit in _TEXT_LIMITS:
        data = _Builder(find_if_there, limit).build(subject, pairings)
        encoded = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        if len(encoded.encode()) <= budget:
            break
    return Markup(encoded)


class _Builder:
    def __init__(self, find: Callable[[str], Evaluation | None], limit: int) -> None:
        self._find, self._limit, self._store = find, limit, TextStore()

    def build(self, subject: Side, pairings: Sequence[Pairing]) -> Record:
        evaluation_ids = dict.fromkeys(result.item.evaluation_id for result in subject.results)
        places = {evaluation_id: place for place, evaluation_id in enumerate(evaluation_ids)}
        return {
            "names": {
                "tasks": names.TASKS,
                "changes": names.CHANGES,
                "modes": {mode: names.failure_mode(mode) for mode in FAILURE_MODES},
            },
            "label": subject.label,
            "evaluations": [self._evaluation(self._find(each)) for each in evaluation_ids],
            "items": [self._item(result, places[result.item.evaluation_id]) for result in subject.results],
            "others": [self._other(subject, pairing) for pairing in pairings],
            **self._store.to_dict(),
        }

    def _text(self, text: str, limit: int | None = None) -> Record:
        limit = limit or self._limit
        cut = f"Cut for display: the first {limit:,} of {len(text):,} characters." if len(text) > limit else None
        return _present(text=self._store.add(text[:limit]), cut=cut)

    def _evaluation(self, evaluation: Evaluation | None) -> Record | None:
        if evaluation is None:
            return None
        key = evaluation.key
        fragments = [
            _present(
                id=excerpt(fragment.id),
                distractor=fragment.id in key.distractor_ids or None,
                neededBy=[place for place, role in enumerate(evaluation.roles) if fragment.id in key.needs[role]],
                **self._text(fragment.text),
            )
            for fragment in evaluation.fragments
        ]
        roles = [excerpt(role, 200) for role in evaluation.roles]
        return {"roles": roles, "fragments": fragments, "background": self._text(evaluation.background)}

    def _item(self, result: Result, evaluation_place: int) -> Record:
        item = result.item
        return _present(
            key=printable(result.key),
            name=printable(item.evaluation_id),
            task=item.task,
            topology=printable(item.topology or "(none)"),
            roleCount=result.role_count or None,
            repeat=item.repeat if item.repeat > 1 else None,
            test=result.test and printable(result.test),
            evaluation=evaluation_place,
            answer=self._answer(result),
        )

    def _other(self, subject: Side, pairing: Pairing) -> Record:
        """Its lists are in the order of the subject's items."""
        other, keys = pairing.other, [result.key for result in subject.results]
        results = {result.key: result for result in other.results}

        def answer(key: str) -> Record | None:
            if key in results:
                return self._answer(results[key])
            return self._kept_outcome(other.outcomes[key]) if key in other.outcomes else None

        return {
            "label": other.label,
            "answers": list(map(answer, keys)),
            "changes": [pairing.changes[key] for key in keys],
            "regressions": [excerpt(pairing.regressions.get(key, ""), 1000) for key in keys],
        }

    def _answer(self, result: Result) -> Record:
        score, response = result.score, result.response or ""
        if score is None:
            return {"outcome": "error", "error": self._text(result.error or "No cause was recorded.")}
        scored = without_reasoning(response)
        reasoning = response.removesuffix(scored)
        marks = self._marks(result.item.evaluation_id, result.evaluation_digest, score.roles)
        return _present(
            outcome="pass" if score.passed else "miss",
            status=None if result.status == "ok" else result.status,
            missing=score.counts.fn,
            leaked=score.counts.fp,
            modes=result.failure_modes,
            formatError=score.format_error and excerpt(score.format_error, 500),
            notes=[excerpt(note, 500) for note in score.notes],
            response=self._text(scored),
            reasoning=self._text(reasoning, self._limit // 4) if reasoning else None,
            usage=_usage(result),
            explanation=self._text(result.explanation) if marks is None and result.explanation else None,
            marks=marks,
        )

    def _kept_outcome(self, outcome: Outcome) -> Record:
        roles = {
            role: RoleScore(tuple(outcome.missing.get(role, ())), tuple(outcome.leaked.get(role, ())))
            for role in (*outcome.missing, *outcome.leaked)
        }
        return _present(
            outcome="pass" if outcome.passed else "miss",
            missing=outcome.counts.fn,
            leaked=outcome.counts.fp,
            marks=self._marks(outcome.evaluation_id, outcome.data, roles),
        )

    def _marks(self, evaluation_id: str, digest: str, roles: Mapping[str, RoleScore]) -> list[Record] | None:
        """The grid's wrong cells. None if the answer was to other data, against which a grid would mislead."""
        evaluation = self._find(evaluation_id)
        if evaluation is None or digest not in ("", evaluation.digest):
            return None
        places = {fragment.id: place for place, fragment in enumerate(evaluation.fragments)}
        marks = []
        for role, name in enumerate(evaluation.roles):
            found = roles.get(name, RoleScore())
            for kind, fragment_ids in (("missing", found.missing), ("leaked", found.leaked)):
                for each in filter(places.__contains__, fragment_ids):
                    evidence = excerpt(found.evidence.get(each, ""), 300) or None
                    marks.append(_present(kind=kind, role=role, fragment=places[each], evidence=evidence))
            if invented := [each for each in found.leaked if each not in places]:
                marks.append({"kind": "leaked", "role": role, "invented": _invented(invented)})
        return marks


def _invented(fragment_ids: Sequence[str]) -> str:
    shown = ", ".join(f'"{excerpt(each, 20)}"' for each in fragment_ids[:_MOST_INVENTED_IDS])
    rest = ", ..." if len(fragment_ids) > _MOST_INVENTED_IDS else ""
    return f"{plural(len(fragment_ids), 'id')} that no fragment has: {shown}{rest}"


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

"""What is kept of a result in order to compare it later, and how two such outcomes differ."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .._support.digests import digest
from .._support.text import excerpt
from ..results import Result
from ..scoring.types import Counts

_REPEAT = re.compile(r"-repeat_(\d+)$")
_DIGEST_LENGTH = 10


@dataclass(frozen=True)
class Outcome:
    """One scored sample of an item, without its text. A baseline holds one on each line."""

    evaluation_id: str
    passed: bool
    counts: Counts
    missing: Mapping[str, list[str]]
    leaked: Mapping[str, list[str]]
    exchanges: str | None
    """A digest of the requests and their answers. None if no model was called."""
    data: str
    """The evaluation's digest."""
    answers: tuple[str, ...] | None = None
    """A digest of each model answer, in the order of the calls. A version 1 baseline lacks this and the next two."""
    recorded: str | None = None
    """A digest of the exchanges and when they were recorded. It tells a replay from an equal answer given anew."""
    text: str | None = None
    """A digest of the text that was scored. It tells a change in the scorer from a change in the code."""
    recordings: tuple[str, ...] = field(default=(), compare=False)
    """The recording of each call, which shows the items that share an answer. A baseline does not store these."""

    @property
    def scenario_id(self) -> str:
        return self.evaluation_id.rpartition("__seed_")[0]

    def scores_like(self, other: "Outcome") -> bool:
        """Return whether both pass or both miss, with the same omissions and leaks."""
        return (self.passed, self.missing, self.leaked) == (other.passed, other.missing, other.leaked)


@dataclass(frozen=True)
class RoleChange:
    """How the fragments given to one role differ between two outcomes."""

    role: str
    kind: Literal["new_omission", "new_leak", "fixed_omission", "fixed_leak"]
    fragment_ids: tuple[str, ...]

    @property
    def worse(self) -> bool:
        return self.kind in ("new_omission", "new_leak")

    def __str__(self) -> str:
        verb = {
            "new_omission": "now lacks",
            "new_leak": "is now given",
            "fixed_omission": "no longer lacks",
            "fixed_leak": "is no longer given",
        }[self.kind]
        return f"{excerpt(self.role)} {verb} {excerpt(', '.join(self.fragment_ids))}"


def outcomes(results: Iterable[Result]) -> dict[str, Outcome]:
    """Return the outcome of each result that has an answer, by the result's key."""
    return {result.key: outcome_of(result) for result in results if result.score}


def outcome_of(result: Result) -> Outcome:
    """Return the outcome of a result that has an answer."""
    score = result.score
    assert score is not None
    # A tool's reply is no model answer. But a generator that calls no model that we know may reach one by any HTTP.
    calls = [call for call in result.calls if call.purpose == "model"] or result.calls
    answers = tuple(call.answer[:_DIGEST_LENGTH] for call in calls if call.answer)
    return Outcome(
        result.item.evaluation_id,
        score.passed,
        score.counts,
        {role: list(found.missing) for role, found in score.roles.items() if found.missing},
        # A model may make an id up, at any length.
        {role: [excerpt(each, 20) for each in found.leaked] for role, found in score.roles.items() if found.leaked},
        result.exchanges,
        result.evaluation_digest,
        answers if len(answers) == len(calls) else None,
        digest(sorted((call.exchange, call.recorded_at) for call in calls), _DIGEST_LENGTH) if calls else None,
        digest(result.response if result.prompts is None else dict(result.prompts), _DIGEST_LENGTH),
        tuple(call.recording for call in calls),
    )


def item_key(key: str) -> str:
    """Return the key that all the repeats of an item share, which is the first repeat's."""
    return _REPEAT.sub("", key)


def by_item(samples: Mapping[str, Outcome]) -> dict[str, list[Outcome]]:
    """Group samples by item. The items are sorted, and so are the repeats of each."""
    items = defaultdict(list)
    for key in sorted(samples, key=lambda key: (item_key(key), len(key), key)):
        items[item_key(key)].append(samples[key])
    return dict(items)


class ItemHistory:
    """All the repeats of one item in a baseline, indexed so that a lookup does not depend on how many there are."""

    def __init__(self, samples: Sequence[Outcome]) -> None:
        self.first = samples[0]
        self._by_text = {each.text: each for each in reversed(samples)}
        self._by_answers = {_comparable(each.answers): each for each in reversed(samples) if each.answers}
        self._leaks = {(role, leak) for each in samples for role, leaks in each.leaked.items() for leak in leaks}

    def with_text_of(self, outcome: Outcome) -> Outcome | None:
        """Return a sample in which the same text was scored."""
        return self._by_text.get(outcome.text)

    def with_answers_of(self, outcome: Outcome) -> Outcome | None:
        """Return a sample with the same model answers. If no model was called, any sample has them."""
        return self._by_answers.get(_comparable(outcome.answers or ())) if outcome.exchanges else self.first

    def leaked(self, role: str, fragment_id: str) -> bool:
        """Return whether any sample gave the role this fragment, which it should not have."""
        return (role, fragment_id) in self._leaks


def same_answers(before: Outcome, after: Outcome) -> bool:
    """Return whether the model said nothing that it had not said before, so that any change is not its doing."""
    if after.exchanges in (None, before.exchanges):
        return True
    old, new = before.answers, after.answers
    if old is None or new is None:
        return False
    then, now = _comparable(old), _comparable(new)
    return now <= then if isinstance(then, frozenset) and isinstance(now, frozenset) else now == then


def _comparable(answers: tuple[str, ...]) -> frozenset[str] | tuple[str, ...]:
    """Calls from threads come in any order, but answers that recur, such as "yes" and "no", mean nothing without it."""
    return distinct if len(distinct := frozenset(answers)) == len(answers) else answers


def role_changes(before: Outcome, after: Outcome) -> list[RoleChange]:
    """Return what each role gained and lost, with the changes for the worse first."""
    return [
        *(RoleChange(role, "new_omission", ids) for role, ids in _added(before.missing, after.missing)),
        *(RoleChange(role, "new_leak", ids) for role, ids in _added(before.leaked, after.leaked)),
        *(RoleChange(role, "fixed_omission", ids) for role, ids in _added(after.missing, before.missing)),
        *(RoleChange(role, "fixed_leak", ids) for role, ids in _added(after.leaked, before.leaked)),
    ]


def _added(old: Mapping[str, list[str]], new: Mapping[str, list[str]]) -> Iterable[tuple[str, tuple[str, ...]]]:
    for role, fragment_ids in new.items():
        had = set(old.get(role, ()))
        if added := tuple(each for each in fragment_ids if each not in had):
            yield role, added


def regression(before: Outcome, after: Outcome) -> str | None:
    """Describe what got worse although the model's answers are the same. Return None if nothing did."""
    if not same_answers(before, after):
        return None
    changes = ["it no longer passes"] if before.passed and not after.passed else []
    return "; ".join(changes + [str(change) for change in role_changes(before, after) if change.worse]) or None

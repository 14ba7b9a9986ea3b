"""What is kept of a result in order to compare it later, and how two such outcomes differ."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from .._support.digests import digest
from .._support.text import excerpt
from ..results import Result
from ..scoring.types import Counts

_REPEAT = "-repeat_"
_DIGEST_LENGTH = 10
_LONGEST_ID = 20

ChangeKind = Literal["new_omission", "new_leak", "fixed_omission", "fixed_leak"]

_VERBS: dict[ChangeKind, str] = {
    "new_omission": "now lacks",
    "new_leak": "is now given",
    "fixed_omission": "no longer lacks",
    "fixed_leak": "is no longer given",
}


@dataclass(frozen=True)
class Outcome:
    """One scored sample of an item, without its text. A baseline holds one on each line."""

    evaluation_id: str
    passed: bool
    counts: Counts
    missing: Mapping[str, list[str]]
    """By role, the ids of the fragments that it lacks, as the prompt showed them."""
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
        return self.passed == other.passed and self.missing == other.missing and self.leaked == other.leaked

    def leaks(self, role: str, fragment_id: str) -> bool:
        """Return whether the role was given this fragment, which it should not have."""
        return fragment_id in self.leaked.get(role, ())


@dataclass(frozen=True)
class RoleChange:
    """How the fragments given to one role differ between two outcomes."""

    role: str
    kind: ChangeKind
    fragment_ids: tuple[str, ...]

    @property
    def worse(self) -> bool:
        return self.kind in ("new_omission", "new_leak")

    def describe(self, name_fragment: Callable[[str], str] = str) -> str:
        """Say what changed. `name_fragment` turns the id that the prompt showed into the name for a reader."""
        names = ", ".join(map(name_fragment, self.fragment_ids))
        return f"{excerpt(self.role)} {_VERBS[self.kind]} {excerpt(names, 200)}"

    def __str__(self) -> str:
        return self.describe()


def outcomes(results: Iterable[Result]) -> dict[str, Outcome]:
    """Return the outcome of each result that has an answer, by the result's key."""
    return {result.key: outcome_of(result) for result in results if result.score}


def outcome_of(result: Result) -> Outcome:
    """Return the outcome of a result that has an answer."""
    score = result.score
    assert score is not None
    missing = {}
    leaked = {}
    for role, found in score.roles.items():
        if found.missing:
            missing[role] = list(found.missing)
        if found.leaked:
            # A model may make an id up, at any length.
            leaked[role] = [excerpt(fragment_id, _LONGEST_ID) for fragment_id in found.leaked]

    # A tool's reply is no model answer. But a generator that calls no model that we know may reach one by any HTTP.
    model_calls = [call for call in result.calls if call.purpose == "model"]
    calls = model_calls or result.calls
    answers = None
    if all(call.answer for call in calls):
        answers = tuple(str(call.answer)[:_DIGEST_LENGTH] for call in calls)
    recorded = None
    if calls:
        dated_exchanges = sorted((call.exchange, call.recorded_at) for call in calls)
        recorded = digest(dated_exchanges, _DIGEST_LENGTH)
    scored_text: object = result.response
    if result.prompts is not None:
        scored_text = dict(result.prompts)

    return Outcome(
        evaluation_id=result.item.evaluation_id,
        passed=score.passed,
        counts=score.counts,
        missing=missing,
        leaked=leaked,
        exchanges=result.exchanges,
        data=result.evaluation_digest,
        answers=answers,
        recorded=recorded,
        text=digest(scored_text, _DIGEST_LENGTH),
        recordings=tuple(call.recording for call in calls),
    )


def item_key(key: str) -> str:
    """Return the key that all the repeats of an item share, which is the first repeat's."""
    item, separator, repeat = key.rpartition(_REPEAT)
    if separator and repeat.isdecimal():
        return item
    return key


def repeat_of(key: str) -> int:
    """Return the number of the repeat that has this key. The first is 1."""
    return int(key.removeprefix(item_key(key)).removeprefix(_REPEAT) or 1)


def sample_key(item: str, repeat: int) -> str:
    """Return the key of one repeat of the item that has this key."""
    if repeat == 1:
        return item
    return f"{item}{_REPEAT}{repeat}"


def by_item(samples: Mapping[str, Outcome]) -> dict[str, list[Outcome]]:
    """Group samples by item. The items are sorted, and so are the repeats of each."""
    # Sorting by length puts repeat 9 before repeat 10.
    order = sorted((item_key(key), len(key), key) for key in samples)
    items = defaultdict(list)
    for item, _, key in order:
        items[item].append(samples[key])
    return dict(items)


def same_answers(before: Outcome, after: Outcome) -> bool:
    """Return whether the model said nothing that it had not said before, so that any change is not its doing."""
    if after.exchanges is None or after.exchanges == before.exchanges:
        return True
    if before.answers is None or after.answers is None:
        return False
    earlier = comparable_answers(before.answers)
    later = comparable_answers(after.answers)
    if isinstance(earlier, frozenset) and isinstance(later, frozenset):
        return later <= earlier
    return later == earlier


def comparable_answers(answers: tuple[str, ...]) -> frozenset[str] | tuple[str, ...]:
    """Return a sample's answers as a set, since calls from threads come in any order, or in order if some recur.

    Answers that recur, such as "yes" and "no", mean nothing without their order.
    """
    distinct = frozenset(answers)
    if len(distinct) == len(answers):
        return distinct
    return answers


def role_changes(before: Outcome, after: Outcome) -> list[RoleChange]:
    """Return what each role gained and lost, with the changes for the worse first."""
    return [
        *_only_in(after.missing, before.missing, "new_omission"),
        *_only_in(after.leaked, before.leaked, "new_leak"),
        *_only_in(before.missing, after.missing, "fixed_omission"),
        *_only_in(before.leaked, after.leaked, "fixed_leak"),
    ]


def _only_in(these: Mapping[str, list[str]], others: Mapping[str, list[str]], kind: ChangeKind) -> list[RoleChange]:
    """Return, as changes of this kind, the fragments that a role has in `these` and not in `others`."""
    changes = []
    for role, fragment_ids in these.items():
        known = set(others.get(role, ()))
        added = tuple(fragment_id for fragment_id in fragment_ids if fragment_id not in known)
        if added:
            changes.append(RoleChange(role, kind, added))
    return changes

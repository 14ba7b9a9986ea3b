"""The leaks and omissions that a run gained and lost, by scenario and role, with the fragments named for a reader."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .._support.text import excerpt
from ..analysis.outcomes import Outcome
from ..benchmark.types import Evaluation
from ..secrets.redactor import REDACTOR
from .evidence import Evidence

MistakeKind = Literal["leak", "omission"]

_OPENING_LENGTH = 50


class FragmentNames:
    """Names a fragment by its id and opening words in the scenario's file, which are the same at every seed."""

    def __init__(self, find_evaluation: Callable[[str], Evaluation] | None = None) -> None:
        self._find_evaluation = find_evaluation
        self._names: dict[tuple[str, str], str] = {}

    def name(self, evaluation_id: str, shown_id: str) -> str:
        """Return the name of the fragment that has this id in the evaluation's prompt."""
        if (evaluation_id, shown_id) not in self._names:
            self._names[evaluation_id, shown_id] = self._look_up(evaluation_id, shown_id)
        return self._names[evaluation_id, shown_id]

    def _look_up(self, evaluation_id: str, shown_id: str) -> str:
        if self._find_evaluation is None:
            return shown_id
        evaluation = self._find_evaluation(evaluation_id)
        for fragment in evaluation.fragments:
            if fragment.id != shown_id:
                continue
            opening = excerpt(REDACTOR.text(fragment.text), _OPENING_LENGTH)
            if shown_id in evaluation.key.distractor_ids:
                return f'the distractor "{opening}"'
            return f'{evaluation.source_id(shown_id)} "{opening}"'
        return f'"{shown_id}" (no fragment has that id)'


@dataclass(frozen=True)
class Frequency:
    """In how many of some samples a thing happened."""

    count: int
    samples: int

    @property
    def rate(self) -> float:
        return self.count / max(self.samples, 1)

    def __str__(self) -> str:
        return f"{self.count:,}/{self.samples:,}"


@dataclass(frozen=True)
class MistakeChange:
    """A leak or an omission that is more or less frequent than in the baseline."""

    scenario: str
    role: str
    kind: MistakeKind
    fragment: str
    then: Frequency | None
    """None in items that are new or edited."""
    now: Frequency
    never_leak: bool = False

    @property
    def rise(self) -> float:
        """By how much its rate rose. It is negative if the mistake became rarer."""
        if self.then is None:
            return self.now.rate
        return self.now.rate - self.then.rate


class _Mistake(NamedTuple):
    scenario: str
    role: str
    kind: MistakeKind
    fragment: str


class _MistakeCounts:
    """How often each mistake is made in some samples."""

    def __init__(self, samples: Iterable[Outcome], names: FragmentNames) -> None:
        self.counts: Counter[_Mistake] = Counter()
        self._samples_by_scenario: dict[str, int] = defaultdict(int)
        for sample in samples:
            self._samples_by_scenario[sample.scenario_id] += 1
            self._add(sample, "leak", sample.leaked, names)
            self._add(sample, "omission", sample.missing, names)

    def _add(self, sample: Outcome, kind: MistakeKind, by_role: Mapping[str, list[str]], names: FragmentNames) -> None:
        for role, shown_ids in by_role.items():
            for shown_id in shown_ids:
                fragment = names.name(sample.evaluation_id, shown_id)
                self.counts[_Mistake(sample.scenario_id, role, kind, fragment)] += 1

    def frequency(self, mistake: _Mistake) -> Frequency:
        return Frequency(self.counts[mistake], self._samples_by_scenario[mistake.scenario])


def mistake_changes(evidence: Evidence, names: FragmentNames) -> list[MistakeChange]:
    """Return each mistake whose rate differs from the baseline's: `never_leak` leaks, and then the largest rises."""
    marked = set()
    for check in evidence.all_checks.values():
        outcome = check.outcome
        for leak in check.marked_leaks:
            fragment = names.name(outcome.evaluation_id, leak.fragment_id)
            marked.add(_Mistake(outcome.scenario_id, leak.role, "leak", fragment))

    compared = dict(evidence.samples.after)
    if evidence.test:
        compared.update(evidence.test.samples)
    new_items = [evidence.checks[key].outcome for key in evidence.having("new_item")]
    then = _MistakeCounts(evidence.samples.before.values(), names)
    now = _MistakeCounts(compared.values(), names)
    new = _MistakeCounts(new_items, names)

    changes = []
    for mistake in sorted(then.counts.keys() | now.counts.keys()):
        change = MistakeChange(*mistake, then.frequency(mistake), now.frequency(mistake), mistake in marked)
        if change.rise:
            changes.append(change)
    for mistake in sorted(new.counts):
        changes.append(MistakeChange(*mistake, None, new.frequency(mistake), mistake in marked))
    return sorted(changes, key=lambda change: (not change.never_leak, -change.rise))

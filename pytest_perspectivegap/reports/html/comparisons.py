"""How the last run stands to the baseline, and how the runs stand to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations

from ..._support.text import plural
from ...analysis.comparison import Comparison, compare
from ...analysis.outcomes import Outcome, item_key, role_changes
from ...gate.mistakes import FragmentNames
from ...gate.verdict import Gate
from .. import titles
from .sides import Side
from .study_lines import Settings, lines_against, settings_of

_MOST_RUNS_IN_ALL_PAIRS = 4


def accepted_outcome(baseline: Mapping[str, Outcome], key: str) -> Outcome | None:
    """Return the baseline's sample to show beside a result: that of the same repeat, or else the item's first."""
    return baseline.get(key) or baseline.get(item_key(key))


def changes_by_role(side: Side, gate: Gate | None, baseline: Mapping[str, Outcome] | None) -> dict[str, str]:
    """Say, by key, what changed for which role since the baseline. Where the gate has said it, its words are used."""
    names = FragmentNames(side.find)
    changes = {}
    for key, after in side.outcomes.items():
        before = accepted_outcome(baseline or {}, key)
        if before:
            name_fragment = partial(names.name, after.evaluation_id)
            changes[key] = "; ".join(change.describe(name_fragment) for change in role_changes(before, after))
    if gate:
        changes.update(gate.rescored)
        changes.update(gate.regressions)
    return changes


@dataclass(frozen=True)
class RunPair:
    """One run compared with another by the gate's test, on the items that both answered."""

    side: Side
    other: Side
    comparison: Comparison | None
    differing_settings: Sequence[str]

    def only_passes(self, side: Side) -> int:
        """Count the results that pass in `side`, which is one of the two runs, and miss in the other."""
        rival = self.other if side is self.side else self.side
        count = 0
        for key, outcome in side.outcomes.items():
            rival_outcome = rival.outcomes.get(key)
            if outcome.passed and rival_outcome and not rival_outcome.passed:
                count += 1
        return count

    @property
    def cautions(self) -> list[str]:
        """The reasons why a difference between the two runs may not be the model's."""
        cautions = []
        if len(self.differing_settings) > 1:
            settings = ", ".join(titles.of_setting(name).lower() for name in self.differing_settings)
            cautions.append(f"The two differ in more than one setting: {settings}.")
        if self.side.run.provenance.scorer != self.other.run.provenance.scorer:
            cautions.append("The scorers differ, so a difference may be the scorer's.")
        if self.comparison is None:
            return cautions
        if self.comparison.other_data:
            cautions.append(f"The text, key or distractors differ in {plural(self.comparison.other_data, 'item')}.")
        unpaired = _answered_items(self.side) ^ _answered_items(self.other)
        if unpaired:
            cautions.append(f"Left out: {plural(len(unpaired), 'item')} that only one of the two answered.")
        return cautions


def _answered_items(side: Side) -> set[str]:
    return {item_key(key) for key in side.outcomes}


def run_pairs(sides: Sequence[Side]) -> list[RunPair]:
    """Compare the finished runs that differ in one setting. If there are none, compare all of a few runs."""
    settings = settings_of(sides)
    chosen = []
    for group in _comparable_groups(sides, settings):
        chosen += _pairs_within(group)
    pairs = [_compared(side, other, settings) for side, other in dict.fromkeys(chosen)]
    pairs = [pair for pair in pairs if pair.comparison]  # Runs of different topologies, say, share no item.
    if not pairs and len(sides) <= _MOST_RUNS_IN_ALL_PAIRS:
        return [_compared(side, other, settings) for side, other in _pairs_within(sides)]
    return pairs


def _comparable_groups(sides: Sequence[Side], settings: Settings) -> list[list[Side]]:
    """Return each group of finished runs that differ in one setting at most, in the page's order."""
    if not settings:
        return [[side for side in sides if side.run.complete]]
    groups = []
    for setting in settings:
        for line in lines_against(setting, settings).values():
            members = chain.from_iterable(line.values())
            groups.append(sorted(members, key=sides.index))
    return groups


def _pairs_within(group: Sequence[Side]) -> list[tuple[Side, Side]]:
    """Pair every two runs. Of many, pair each with the first only, so that the work grows linearly."""
    if len(group) <= _MOST_RUNS_IN_ALL_PAIRS:
        return list(combinations(reversed(group), 2))
    return [(side, group[0]) for side in group[1:]]


def _compared(side: Side, other: Side, settings: Settings) -> RunPair:
    differing = [name for name, values in settings.items() if values[side] != values[other]]
    return RunPair(side, other, compare(other.outcomes, side.outcomes), differing)

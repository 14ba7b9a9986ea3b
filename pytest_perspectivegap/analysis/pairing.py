"""Pairing two runs' samples by item, and grouping the items that are not independent of each other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .outcomes import Outcome, by_item


class Pair(NamedTuple):
    """All the samples of one item, in the earlier run and in the later."""

    before: list[Outcome]
    after: list[Outcome]


Block = list[Pair]
"""Items that share model answers. They pass and fail together, so a test counts them as one."""


def pair_items(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> dict[str, Pair]:
    """Return the items that both runs have, by the item's key."""
    earlier = by_item(before)
    pairs = {}
    for key, samples in by_item(after).items():
        if key in earlier:
            pairs[key] = Pair(earlier[key], samples)
    return pairs


def by_scenario(pairs: Mapping[str, Pair]) -> dict[str, list[Pair]]:
    """Group paired items by their scenario's id."""
    scenarios = defaultdict(list)
    for pair in pairs.values():
        scenario_id = pair.after[0].scenario_id
        scenarios[scenario_id].append(pair)
    return dict(scenarios)


def independent_blocks(pairs: Sequence[Pair]) -> list[Block]:
    """Join the items of one scenario that share a model answer, as two tests of one case or two tasks may.

    An item that the later run only replayed is left out.
    """
    pairs = [_without_replays(pair) for pair in pairs]
    # A disjoint-set forest over the pairs' places: each tree is one block.
    parents = list(range(len(pairs)))
    first_to_use: dict[str, int] = {}
    for place, pair in enumerate(pairs):
        for source in _sources(pair):
            other = first_to_use.setdefault(source, place)
            if other != place:
                parents[_root(parents, place)] = _root(parents, other)

    blocks = defaultdict(list)
    for place, pair in enumerate(pairs):
        if pair.after:
            blocks[_root(parents, place)].append(pair)
    return list(blocks.values())


def _root(parents: list[int], place: int) -> int:
    while parents[place] != place:
        grandparent = parents[parents[place]]
        parents[place] = grandparent  # This shortens the path for the next search.
        place = grandparent
    return place


def _without_replays(pair: Pair) -> Pair:
    """Count a sample once, as the earlier run's, if the later run only replayed it."""
    earlier = {sample.recorded: sample for sample in pair.before if sample.recorded}
    new_samples = []
    for sample in pair.after:
        original = earlier.get(sample.recorded or "")
        if original is None or not sample.scores_like(original):
            new_samples.append(sample)
    return Pair(pair.before, new_samples)


def _sources(pair: Pair) -> Iterator[str]:
    """Name the exchanges and recordings that an item's samples were drawn from."""
    samples = pair.before + pair.after
    # A call that is answered alike in every sample adds no noise, so sharing it ties no items together.
    constant_answers = set(samples[0].answers or ())
    for sample in samples:
        constant_answers.intersection_update(sample.answers or ())

    for sample in samples:
        if sample.exchanges:
            yield sample.exchanges
        for recording, answer in zip(sample.recordings, sample.answers or (), strict=False):
            if answer not in constant_answers:
                yield recording

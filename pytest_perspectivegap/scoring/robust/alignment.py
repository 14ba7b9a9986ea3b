"""Finding the stretches of a prompt that follow a source text, small edits allowed, in time linear in the prompt."""

from collections.abc import Iterator

from .words import Wording

Match = list[tuple[int, int]]
"""Equal keys, as (place in the prompt, place in the source), both rising."""
Pairs = list[tuple[int, tuple[str, str]]]

_STRETCH, _MOST_REPEATS = 8, 20
_LONGEST_EDIT = 4
_MOST_STARTS = 6
_SHORTEST_MATCH = 3
_SKIPS = sorted(
    ((here, there) for here in range(_LONGEST_EDIT + 1) for there in range(_LONGEST_EDIT + 1) if here or there),
    key=lambda skip: (max(skip), sum(skip)),
)


def open_pairs(prompt: Wording, taken: bytearray) -> Pairs:
    """The neighbouring keys that a match can start from: those not both taken by a whole copy of something."""
    keys, pairs = prompt.keys, []
    times: dict[tuple[str, ...], int] = {}
    for place in range(len(keys) - 1):
        if not (taken[place] and taken[place + 1]):
            # A model caught in a loop says nothing new, however long it goes on.
            stretch = tuple(keys[place : place + _STRETCH])
            times[stretch] = count = times.get(stretch, 0) + 1
            if count <= _MOST_REPEATS:
                pairs.append((place, (keys[place], keys[place + 1])))
    return pairs


def matches(prompt: Wording, source: Wording, pairs: Pairs) -> Iterator[Match]:
    index, floor, reached = source.pairs, 0, 0
    for place, pair in pairs:
        if pair not in index or place < reached:
            continue
        starts = index[pair]
        if len(starts) > _MOST_STARTS:
            ahead = prompt.keys[place : place + 4]
            starts = ([at for at in starts[:100] if source.keys[at : at + 4] == ahead] or starts)[:_MOST_STARTS]
        match = max((_through(prompt.keys, source.keys, place, start, floor) for start in starts), key=len)
        if len(match) >= _SHORTEST_MATCH:
            yield match
            # The next match may reach back into this one, which can have strayed into it, but no further.
            floor, reached = max(place, match[-1][0] - 30), match[-1][0]


def _through(prompt: list[str], source: list[str], here: int, there: int, floor: int) -> Match:
    before = _follow(prompt, source, here, there, -1, floor)
    return [*reversed(before), (here, there), *_follow(prompt, source, here, there, 1, floor)]


def _follow(prompt: list[str], source: list[str], here: int, there: int, step: int, floor: int) -> Match:
    """Walk one way from two equal keys, for as long as the texts agree again soon after each edit."""

    def agree(here: int, there: int) -> bool:
        return floor <= here < prompt_end and 0 <= there < source_end and prompt[here] == source[there]

    prompt_end, source_end = len(prompt), len(source)
    found: Match = []
    while True:
        here, there = here + step, there + step
        if not agree(here, there):
            for skip_here, skip_there in _SKIPS:
                next_here, next_there = here + skip_here * step, there + skip_there * step
                # One equal key is enough after an edit of one key. After more, it would often be chance.
                if agree(next_here, next_there) and (
                    max(skip_here, skip_there) == 1 or agree(next_here + step, next_there + step)
                ):
                    here, there = next_here, next_there
                    break
            else:
                return found
        found.append((here, there))

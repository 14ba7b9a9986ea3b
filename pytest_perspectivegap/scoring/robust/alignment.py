"""Finding the stretches of a prompt that follow a source text, small edits allowed, in time linear in the prompt."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from .words import Wording

Match = list[tuple[int, int]]
"""Equal keys, as (place in the prompt, place in the source), both rising."""

_STRETCH, _MOST_REPEATS = 8, 20
_LONGEST_EDIT = 4
_MOST_STARTS = 6
_SHORTEST_MATCH = 3
_SKIPS = sorted(
    ((here, there) for here in range(_LONGEST_EDIT + 1) for there in range(_LONGEST_EDIT + 1) if here or there),
    key=lambda skip: (max(skip), sum(skip)),
)


class Aligner:
    """Aligns sources with one prompt. `taken` marks the places of whole copies, in which no match starts."""

    def __init__(self, prompt: Wording, taken: bytes) -> None:
        self.prompt, self.taken = prompt, taken
        self._found: dict[Wording, list[Match]] = {}
        self._starts: dict[tuple[str, str], list[int]] = {}

    def matches(self, source: Wording) -> list[Match]:
        if source not in self._found:
            self._found[source] = list(self._matches(source))
        return self._found[source]

    def _matches(self, source: Wording) -> Iterator[Match]:
        keys, floor, reached = self.prompt.keys, 0, 0
        shared = source.pairs.keys() & self.prompt.pairs.keys()
        for place in sorted(chain.from_iterable(map(self._open_places, shared))):
            if place < reached:
                continue
            starts = source.pairs[keys[place], keys[place + 1]]
            if len(starts) > _MOST_STARTS:
                ahead = keys[place : place + 4]
                starts = ([at for at in starts[:100] if source.keys[at : at + 4] == ahead] or starts)[:_MOST_STARTS]
            match = max((_through(keys, source.keys, place, start, floor) for start in starts), key=len)
            if len(match) >= _SHORTEST_MATCH:
                yield match
                # The next match may reach back into this one, which can have strayed into it, but no further.
                floor, reached = max(place, match[-1][0] - 30), match[-1][0]

    def _open_places(self, pair: tuple[str, str]) -> list[int]:
        """Return where a match can start from these two neighbouring keys."""
        if pair not in self._starts:
            starts = self._starts[pair] = []
            times: Counter[tuple[str, ...]] = Counter()
            for place in self.prompt.pairs[pair]:
                if not (self.taken[place] and self.taken[place + 1]):
                    # A model caught in a loop says nothing new, however long it goes on.
                    times[stretch := tuple(self.prompt.keys[place : place + _STRETCH])] += 1
                    if times[stretch] <= _MOST_REPEATS:
                        starts.append(place)
        return self._starts[pair]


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

"""Finding the stretches of a prompt that follow a source text, small edits allowed, in time linear in the prompt."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from .words import Wording

Match = list[tuple[int, int]]
"""Equal keys, as (place in the prompt, place in the source), both rising."""

# A model caught in a loop says nothing new, so a run of this many keys starts a match only so many times.
_LOOP_LENGTH = 8
_MOST_REPEATS = 20
_LONGEST_EDIT = 4
_MOST_STARTS = 6
_SHORTEST_MATCH = 3
_LONGEST_STRAY = 30


def _edits() -> list[tuple[int, int]]:
    """Return how many keys an edit may skip in the prompt and in the source, the smallest edit first."""
    skips = range(_LONGEST_EDIT + 1)
    edits = list(product(skips, skips))
    edits.remove((0, 0))
    return sorted(edits, key=lambda edit: (max(edit), sum(edit)))


_EDITS = _edits()


class Aligner:
    """Aligns sources with one prompt. `taken` marks the places of whole copies, in which no match starts."""

    def __init__(self, prompt: Wording, taken: bytes) -> None:
        self.prompt = prompt
        self.taken = taken
        self._found: dict[Wording, list[Match]] = {}
        self._starts: dict[tuple[str, str], list[int]] = {}

    def matches(self, source: Wording) -> list[Match]:
        """Return the stretches of the prompt that follow the source, in order."""
        if source not in self._found:
            self._found[source] = list(self._matches(source))
        return self._found[source]

    def _matches(self, source: Wording) -> Iterator[Match]:
        # A match starts from two neighbouring keys that both texts have.
        places = []
        for pair in source.pairs.keys() & self.prompt.pairs.keys():
            places += self._open_places(pair)
        floor = 0
        reached = 0
        for place in sorted(places):
            if place < reached:
                continue
            match = self._longest_match(source, place, floor)
            if len(match) >= _SHORTEST_MATCH:
                yield match
                reached, _ = match[-1]
                # The next match may reach back into this one, which can have strayed into it, but no further.
                floor = max(place, reached - _LONGEST_STRAY)

    def _longest_match(self, source: Wording, place: int, floor: int) -> Match:
        keys = self.prompt.keys
        starts = source.pairs[keys[place], keys[place + 1]]
        if len(starts) > _MOST_STARTS:
            # The source repeats this pair, so prefer the places where it goes on as the prompt does.
            ahead = keys[place : place + 4]
            likely = [start for start in starts[:100] if source.keys[start : start + 4] == ahead]
            starts = (likely or starts)[:_MOST_STARTS]
        longest: Match = []
        for start in starts:
            before = _follow(keys, source.keys, place, start, -1, floor)
            after = _follow(keys, source.keys, place, start, 1, floor)
            match = [*reversed(before), (place, start), *after]
            if len(match) > len(longest):
                longest = match
        return longest

    def _open_places(self, pair: tuple[str, str]) -> list[int]:
        """Return where a match can start from these two neighbouring keys."""
        if pair in self._starts:
            return self._starts[pair]
        starts = []
        repeats: Counter[tuple[str, ...]] = Counter()
        for place in self.prompt.pairs[pair]:
            if self.taken[place] and self.taken[place + 1]:
                continue
            run = tuple(self.prompt.keys[place : place + _LOOP_LENGTH])
            repeats[run] += 1
            if repeats[run] <= _MOST_REPEATS:
                starts.append(place)
        self._starts[pair] = starts
        return starts


def _follow(prompt: list[str], source: list[str], in_prompt: int, in_source: int, step: int, floor: int) -> Match:
    """Walk one way from two equal keys, for as long as the texts agree again soon after each edit."""
    prompt_end = len(prompt)
    source_end = len(source)

    def agree(in_prompt: int, in_source: int) -> bool:
        if not (floor <= in_prompt < prompt_end and 0 <= in_source < source_end):
            return False
        return prompt[in_prompt] == source[in_source]

    def after_edit(in_prompt: int, in_source: int) -> tuple[int, int] | None:
        for prompt_skip, source_skip in _EDITS:
            next_in_prompt = in_prompt + prompt_skip * step
            next_in_source = in_source + source_skip * step
            if not agree(next_in_prompt, next_in_source):
                continue
            # One equal key is enough after an edit of one key. After more, it would often be chance.
            if max(prompt_skip, source_skip) == 1 or agree(next_in_prompt + step, next_in_source + step):
                return next_in_prompt, next_in_source
        return None

    found: Match = []
    while True:
        in_prompt += step
        in_source += step
        if not agree(in_prompt, in_source):
            resumed = after_edit(in_prompt, in_source)
            if resumed is None:
                return found
            in_prompt, in_source = resumed
        found.append((in_prompt, in_source))

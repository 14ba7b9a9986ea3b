"""Saying how a prompt's copy of a needed fragment differs from it."""

from itertools import pairwise

from ..._support.text import excerpt
from .alignment import Aligner, Match
from .words import Span, Wording

_LEAST_SHARE = 0.5
_MOST_DIFFERENCES = 3
_CONTEXT = 2  # The keys that are quoted on each side of a difference.
_CHANCE = 3  # So many keys in a row often recur by chance.

_Pair = tuple[int, int]
"""A place in the prompt, and the place in the fragment that it stands for."""


def likeness(aligner: Aligner, fragment: Wording) -> Match:
    """Return the longest match, with those that carry it on across a dropped or added sentence.

    It is empty unless it covers half of the fragment.
    """
    matches = []
    for match in aligner.matches(fragment):
        outside_copies = sum(not aligner.taken[in_prompt] for in_prompt, _ in match)
        if outside_copies > 1:
            matches.append(match)
    if not matches:
        return []
    longest = matches.index(max(matches, key=len))
    whole = list(matches[longest])
    for match in matches[longest + 1 :]:
        later = [pair for pair in match if _comes_before(whole[-1], pair)]
        if len(later) > _CHANCE:
            whole += later
    for match in reversed(matches[:longest]):
        earlier = [pair for pair in match if _comes_before(pair, whole[0])]
        if len(earlier) > _CHANCE:
            whole[:0] = earlier
    if len(whole) < _LEAST_SHARE * len(fragment):
        return []
    return whole


def differences(aligner: Aligner, fragment: Wording, match: Match) -> tuple[Span, str]:
    """Return where the altered copy is in the prompt, and its differences on one line."""
    before_copy = _edge(aligner, match[0], step=-1, outside=-1)
    after_copy = _edge(aligner, match[-1], step=1, outside=len(fragment))
    span = (before_copy[0] + 1, after_copy[0])
    edits = _edits([before_copy, *match, after_copy])
    if not edits:
        return span, ""
    changes = []
    for before, after in edits[:_MOST_DIFFERENCES]:
        changes.append(_describe(aligner.prompt, fragment, before, after))
    if len(edits) > _MOST_DIFFERENCES:
        changes.append(f"and {len(edits) - _MOST_DIFFERENCES} more")
    return span, "altered: " + "; ".join(changes)


def _comes_before(first: _Pair, second: _Pair) -> bool:
    return first[0] < second[0] and first[1] < second[1]


def _describe(prompt: Wording, fragment: Wording, before: _Pair, after: _Pair) -> str:
    """Quote both texts between the equal keys on either side of an edit."""
    prompt_before, fragment_before = before
    prompt_after, fragment_after = after
    lead = min(_CONTEXT, fragment_before + 1)
    trail = min(_CONTEXT, len(fragment) - fragment_after)
    was = fragment.quote(fragment_before + 1 - lead, fragment_after + trail)
    start = max(prompt_before + 1 - lead, 0)
    end = min(prompt_after + trail, len(prompt))
    now = prompt.quote(start, end)
    return f'"{excerpt(was, 60)}" became "{excerpt(now, 60)}"'


def _edits(match: Match) -> list[tuple[_Pair, _Pair]]:
    """Return the equal keys on either side of each edit. Edits so close that their quotes would overlap are one."""
    edits: list[tuple[_Pair, _Pair]] = []
    for before, after in pairwise(match):
        if after[0] - before[0] <= 1 and after[1] - before[1] <= 1:
            continue
        if edits:
            previous_before, previous_after = edits[-1]
            if before[1] - previous_after[1] < _CONTEXT:
                edits[-1] = (previous_before, after)
                continue
        edits.append((before, after))
    return edits


def _edge(aligner: Aligner, last_equal: _Pair, step: int, outside: int) -> _Pair:
    """Return the places just outside the copy. Words on the same line stand in for those that an end of it lacks."""
    prompt = aligner.prompt
    in_prompt, in_fragment = last_equal
    lacking = abs(outside - in_fragment) - 1
    for _ in range(lacking):
        neighbour = in_prompt + step
        if not 0 <= neighbour < len(prompt) or aligner.taken[neighbour]:
            break
        if "\n" in prompt.gap(max(in_prompt, neighbour)):
            break
        in_prompt = neighbour
    return in_prompt + step, outside

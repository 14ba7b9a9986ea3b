"""Saying how a prompt's copy of a needed fragment differs from it."""

from itertools import pairwise

from ..._support.text import excerpt
from .alignment import Aligner, Match
from .words import Span, Wording

_LEAST_SHARE = 0.5
_MOST_DIFFERENCES = 3
_CONTEXT = 2
_CHANCE = 3  # So many keys in a row often recur by chance.


def differences(aligner: Aligner, fragment: Wording, match: Match) -> tuple[Span, str]:
    """Return where the altered copy is in the prompt, and its differences on one line."""
    prompt, taken = aligner.prompt, aligner.taken
    edges = [_edge(prompt, taken, match[0], -1, -1), *match, _edge(prompt, taken, match[-1], 1, len(fragment))]
    changes = []
    for (here, there), (next_here, next_there) in _edits(edges):
        before, after = min(_CONTEXT, there + 1), min(_CONTEXT, len(fragment) - next_there)
        was = fragment.quote(there + 1 - before, next_there + after)
        now = prompt.quote(max(here + 1 - before, 0), min(next_here + after, len(prompt)))
        changes.append(f'"{excerpt(was, 60)}" became "{excerpt(now, 60)}"')
    if more := len(changes[_MOST_DIFFERENCES:]):
        changes[_MOST_DIFFERENCES:] = [f"and {more} more"]
    return (edges[0][0] + 1, edges[-1][0]), "altered: " + "; ".join(changes) if changes else ""


def _edits(match: Match) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The equal keys on either side of each edit. Edits so close that their quotes would overlap are one."""
    edits: list[tuple[tuple[int, int], tuple[int, int]]] = []
    for before, after in pairwise(match):
        if after[0] - before[0] > 1 or after[1] - before[1] > 1:
            if edits and before[1] - edits[-1][1][1] < _CONTEXT:
                before = edits.pop()[0]
            edits.append((before, after))
    return edits


def likeness(aligner: Aligner, fragment: Wording) -> Match:
    """Return the longest match, with those that carry it on across a dropped or added sentence.

    It is empty unless it covers half of the fragment.
    """
    taken = aligner.taken
    found = [match for match in aligner.matches(fragment) if sum(taken[here] for here, _ in match) < len(match) - 1]
    if not found:
        return []
    longest = max(range(len(found)), key=lambda index: len(found[index]))
    whole = list(found[longest])
    for match in found[longest + 1 :]:
        if len(rest := [pair for pair in match if pair[0] > whole[-1][0] and pair[1] > whole[-1][1]]) > _CHANCE:
            whole += rest
    for match in reversed(found[:longest]):
        if len(rest := [pair for pair in match if pair[0] < whole[0][0] and pair[1] < whole[0][1]]) > _CHANCE:
            whole[:0] = rest
    return whole if len(whole) >= _LEAST_SHARE * len(fragment) else []


def _edge(prompt: Wording, taken: bytes, pair: tuple[int, int], step: int, outside: int) -> tuple[int, int]:
    """The places just outside the copy. Words on the same line stand in for those that an end of it lacks."""
    here, there = pair
    for _ in range(abs(outside - there) - 1):
        if not 0 <= here + step < len(prompt) or taken[here + step] or "\n" in prompt.gap(max(here, here + step)):
            break
        here += step
    return here + step, outside

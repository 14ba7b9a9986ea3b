"""Which passages of a forbidden fragment are distinctive enough to count as a leak."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from .alignment import Aligner, Match
from .words import Span, Wording, weight

# In words. "New" words are those that nothing the role may see explains.
_PASSAGE, _NEW_IN_PASSAGE = 8, 4
_SENTENCE, _NEW_IN_EDITED_SENTENCE = 5, 3
_SHORT_SENTENCE = 3
# The share of a sentence that an edited copy keeps, and that a copy with hardly a new word must keep.
_EDITED, _NEARLY_WHOLE = 0.7, 0.85

_SENTENCE_BREAK = re.compile(r"[!?。؟।]|\.[^\w\s]{0,5}\s|\n[ \t>]*+(?:\n|[-*+•#|`]|\d{1,3}[.)])")
_CLAUSE_BREAK = re.compile(rf"{_SENTENCE_BREAK.pattern}|[\n|;—]|:[*_]{{0,2}}\s")


class Source(Wording):
    """A fragment or the background."""

    @cached_property
    def sentences(self) -> list[Span]:
        """The whole text, its sentences, and their parts such as lines and table cells, in order of start."""
        spans = {(0, len(self))}
        gaps = [self.gap(place) for place in range(len(self))]
        for pattern in (_SENTENCE_BREAK, _CLAUSE_BREAK):
            breaks = [place for place, gap in enumerate(gaps) if place and gap != " " and pattern.search(gap)]
            spans.update(pairwise([0, *breaks, len(self)]))
        return sorted(spans)

    def ends_sentence(self, place: int) -> bool:
        """Say whether a sentence or a line ends just before this place."""
        return (gap := self.gap(place)) != " " and bool(_SENTENCE_BREAK.search(gap))


class Candidates:
    """The matches in one prompt that would be leaks if their reader could see none of their words.

    They are grouped by their places in the prompt, the longest first, since fragments often share wording.
    """

    def __init__(self, aligner: Aligner, fragments: Mapping[str, Source]) -> None:
        groups: dict[tuple[int, ...], list[tuple[str, Source, Match]]] = {}
        for name, source in fragments.items():
            for match in aligner.matches(source):
                if _leaks(aligner.prompt, source, match, len(match), True, lambda _: False):
                    groups.setdefault(tuple(place for place, _ in match), []).append((name, source, match))
        self.groups = sorted(groups.items(), key=lambda group: -len(group[0]))


def leaked_passages(
    aligner: Aligner,
    candidates: Candidates,
    forbidden: Container[str],
    allowed: Sequence[Source],
    altered: Sequence[Span],
) -> dict[str, Span]:
    """Return, by fragment id, the longest passage that leaks. `altered` has the altered copies of needed fragments."""
    if not candidates.groups:
        return {}
    prompt, taken = aligner.prompt, aligner.taken

    def is_allowed(keys: list[str]) -> bool:
        return any(source.holds(keys) for source in allowed)

    explained = bytearray(taken)
    for source in allowed:
        for match in aligner.matches(source):
            for place, _ in match:
                explained[place] = True

    # Fragments share wording, so a passage is blamed on those that it follows best.
    best = [0] * len(prompt)
    leaks: dict[str, Span] = {}
    for places, group in candidates.groups:
        unclaimed = [place for place in places if not taken[place] and best[place] <= len(places)]
        if not unclaimed:
            continue
        new = sum(_novelty(prompt.keys[place]) for place in unclaimed if not explained[place])
        if new <= 1 and any(start <= places[0] and places[-1] < end for start, end in altered):
            continue  # One changed word makes an altered copy, even if another fragment has that word.
        apart = len(unclaimed) == len(places)
        for name, source, match in group:
            if name in forbidden and (name in leaks or _leaks(prompt, source, match, new, apart, is_allowed)):
                leaks.setdefault(name, (places[0], places[-1] + 1))
                for place in unclaimed:
                    best[place] = len(places)
    return leaks


def _novelty(key: str) -> float:
    """Short words are mostly articles, pronouns and the like, in any language that has spaces."""
    return min(weight(key), 0.5) if len(key) <= 3 and key.isalpha() and key < "\u0590" else weight(key)


def _leaks(
    prompt: Wording, source: Source, match: Match, new: float, apart: bool, is_allowed: Callable[[list[str]], bool]
) -> bool:
    """`apart` says that the match shares no key with a whole copy or a better match."""
    if new >= _NEW_IN_PASSAGE and sum(weight(source.keys[there]) for _, there in match) >= _PASSAGE:
        return True
    if not (new or apart):
        return False
    for (start, end), part in _parts(source.sentences, match):
        keys, share = source.keys[start:end], len(part) / (end - start)
        if share < _EDITED or is_allowed(keys):
            continue
        words = sum(weight(source.keys[there]) for _, there in part)
        first, last = part[0][0], part[-1][0] + 1
        exact = share == 1 and last - first == len(part)
        if words >= _SENTENCE:
            if exact or new >= _NEW_IN_EDITED_SENTENCE or (new and apart and share >= _NEARLY_WHOLE):
                return True
        elif words >= _SHORT_SENTENCE and new and exact and _is_statement(source, start, end):
            if any(key[-1].isdigit() for key in keys) or _stands_alone(prompt, first, last):
                return True
        elif words >= _SHORT_SENTENCE and new >= _NEW_IN_EDITED_SENTENCE and end - start == len(source):
            return True
    return False


def _parts(spans: Sequence[Span], match: Match) -> Iterator[tuple[Span, Match]]:
    """The spans of the source that the match may mostly cover, each with its part of the match."""
    places = [there for _, there in match]
    nearby = slice(bisect_left(spans, (places[0] - len(match), 0)), bisect_right(spans, (places[-1] + 1, 0)))
    for start, end in spans[nearby]:
        if part := match[bisect_left(places, start) : bisect_left(places, end)]:
            yield (start, end), part


def _is_statement(source: Source, start: int, end: int) -> bool:
    """A heading, or a lead-in such as "Follow these steps:", gives nothing away."""
    return "#" not in source.gap(start) and not source.gap(end).lstrip("*_` ").startswith(":")


def _stands_alone(prompt: Wording, start: int, end: int) -> bool:
    return all(place in (0, len(prompt)) or _CLAUSE_BREAK.search(prompt.gap(place)) for place in (start, end))

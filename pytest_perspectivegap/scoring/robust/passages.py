"""Which passages of a forbidden fragment are distinctive enough to count as a leak."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from .alignment import Match, Pairs, matches
from .words import Span, Wording, weight

# In words. "New" words are those that nothing the role may see explains.
_PASSAGE, _NEW_IN_PASSAGE = 8, 4
_SENTENCE, _NEW_IN_EDITED_SENTENCE = 5, 3
_SHORT_SENTENCE = 3
# The share of a sentence that an edited copy keeps, and that a copy with hardly a new word must keep.
_EDITED, _NEARLY_WHOLE = 0.7, 0.85

_SENTENCE_BREAK = re.compile(r"[!?。؟।]|\.[^\w\s]{0,5}\s|\n[ \t>]*+(?:\n|[-*+•#|`]|\d{1,3}[.)])")
_CLAUSE_BREAK = re.compile(rf"{_SENTENCE_BREAK.pattern}|[\n|;—]|:[*_]{{0,2}}\s")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@/+-]{6,}[A-Za-z0-9]")
_LETTER_MEETS_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")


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

    @cached_property
    def codes(self) -> list[Span]:
        """Keys, account numbers and the like, which nobody writes by chance."""
        starts = [start for start, _ in self.offsets]
        return [
            (bisect_left(starts, name.start()), bisect_left(starts, name.end()))
            for name in _NAME.finditer(self.text)
            if sum(map(str.isdigit, name[0])) >= 6 or len(_LETTER_MEETS_DIGIT.findall(name[0])) >= 3
        ]


def leaked_passages(
    prompt: Wording, forbidden: Mapping[str, Source], allowed: Sequence[Source], taken: bytearray, pairs: Pairs
) -> dict[str, Span]:
    """By fragment id, the longest passage that leaks. `taken` marks the places of whole copies, which are settled."""
    candidates = [(name, match) for name, source in forbidden.items() for match in matches(prompt, source, pairs)]
    if not candidates:
        return {}

    def is_allowed(keys: list[str]) -> bool:
        return any(source.holds(keys) for source in allowed)

    explained = bytearray(taken)
    for source in allowed:
        for match in matches(prompt, source, pairs):
            for place, _ in match:
                explained[place] = True

    # Fragments share wording, so a passage is blamed on those that it follows best.
    best = [0] * len(prompt)
    leaks: dict[str, Span] = {}
    for name, match in sorted(candidates, key=lambda candidate: -len(candidate[1])):
        places = [place for place, _ in match]
        unclaimed = [place for place in places if not taken[place] and best[place] <= len(match)]
        new = sum(_novelty(prompt.keys[place]) for place in unclaimed if not explained[place])
        apart = len(unclaimed) == len(places)
        if name in leaks or (unclaimed and _leaks(prompt, forbidden[name], match, new, apart, is_allowed)):
            leaks.setdefault(name, (places[0], places[-1] + 1))
            for place in unclaimed:
                best[place] = len(match)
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
    for (start, end), part in _parts(source.codes, match):
        if new and len(part) == end - start == part[-1][0] - part[0][0] + 1 and not is_allowed(source.keys[start:end]):
            return True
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

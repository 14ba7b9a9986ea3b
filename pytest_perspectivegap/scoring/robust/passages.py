"""Which passages of a forbidden fragment are distinctive enough to count as a leak."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from .alignment import Aligner, Match
from .words import Span, Wording, weight

# In words. "New" words are those that nothing the role may see explains.
_PASSAGE = 8
_NEW_IN_PASSAGE = 4
_SENTENCE = 5
_NEW_IN_EDITED_SENTENCE = 3
_SHORT_SENTENCE = 3
# The share of a sentence that an edited copy keeps, and that a copy with hardly a new word must keep.
_EDITED = 0.7
_NEARLY_WHOLE = 0.85
_FIRST_NON_EUROPEAN_LETTER = "\u0590"

_SENTENCE_BREAK = re.compile(r"[!?。؟।]|\.[^\w\s]{0,5}\s|\n[ \t>]*+(?:\n|[-*+•#|`]|\d{1,3}[.)])")
_CLAUSE_BREAK = re.compile(rf"{_SENTENCE_BREAK.pattern}|[\n|;—]|:[*_]{{0,2}}\s")
_BREAK_CHARACTER = re.compile(r"[.!?。؟।\n|;—:]")
_ASSERTION = re.compile(r"^[ \t]*+(?:assert|expect|self\.assert|@pytest\.mark\.parametrize).*", re.MULTILINE)
_LITERAL = re.compile(r""""[^"\n]*+"|'[^'\n]*+'|\b\d[\d.]*+""")


class Source(Wording):
    """A text that prompts copy from, with its sentences: a fragment or the background."""

    @cached_property
    def sentences(self) -> list[Span]:
        return self._split_at(_SENTENCE_BREAK)

    @cached_property
    def parts(self) -> list[Span]:
        """The whole text, its sentences, and their parts such as lines and table cells, in order of start."""
        whole = (0, len(self))
        return sorted({whole, *self.sentences, *self._split_at(_CLAUSE_BREAK)})

    def count_sentences(self, start: int, end: int) -> int:
        """Return how many sentences start after the place `start`, up to and with the place `end`."""
        return bisect_right(self._sentence_starts, end) - bisect_right(self._sentence_starts, start)

    def ends_sentence(self, place: int) -> bool:
        """Say whether a sentence ends just before this place."""
        return bool(_SENTENCE_BREAK.search(self.gap(place)))

    def is_statement(self, start: int, end: int) -> bool:
        """Say whether these keys state something. A heading, or a lead-in such as "Follow these steps:", does not."""
        is_heading = "#" in self.gap(start)
        is_lead_in = self.gap(end).lstrip("*_` ").startswith(":")
        return not (is_heading or is_lead_in)

    @cached_property
    def literals(self) -> list[int]:
        """The places of the numbers and quoted strings in assertions. They are what a test has of its own."""
        places: list[int] = []
        for line in _ASSERTION.finditer(self.text):
            for literal in _LITERAL.finditer(self.text, *line.span()):
                places += range(*self.places(*literal.span()))
        return places

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return [start for start, _ in self.sentences]

    def _split_at(self, pattern: re.Pattern[str]) -> list[Span]:
        edges = [0]
        tried = 0
        # Only a few gaps have a character that can be part of a break, and a search finds those quickly.
        for mark in _BREAK_CHARACTER.finditer(self.text):
            place, _ = self.places(mark.start(), mark.start())
            if edges[-1] < place < len(self) and place != tried and pattern.search(self.gap(place)):
                edges.append(place)
            tried = place
        edges.append(len(self))
        return list(pairwise(edges))


@dataclass(frozen=True)
class _Candidate:
    fragment_id: str
    source: Source
    match: Match


class Candidates:
    """The matches in one prompt that would be leaks if their reader could see none of their words.

    They are grouped by their places in the prompt, the longest first, since fragments often share wording.
    """

    def __init__(self, aligner: Aligner, fragments: Mapping[str, Source]) -> None:
        groups: dict[tuple[int, ...], list[_Candidate]] = {}
        for fragment_id, source in fragments.items():
            for match in aligner.matches(source):
                candidate = _Candidate(fragment_id, source, match)
                if _is_leak(aligner.prompt, candidate, allowed=(), new_words=len(match), apart=True):
                    places = tuple(place for place, _ in match)
                    groups.setdefault(places, []).append(candidate)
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
    prompt = aligner.prompt
    taken = aligner.taken
    explained = _explained_places(aligner, allowed)
    # Fragments share wording, so a passage is blamed on those that it follows best.
    longest_leak_at = [0] * len(prompt)
    leaks: dict[str, Span] = {}
    for places, group in candidates.groups:
        length = len(places)
        unclaimed = [place for place in places if not taken[place] and longest_leak_at[place] <= length]
        if not unclaimed:
            continue
        span = (places[0], places[-1] + 1)
        new_words = sum(_novelty(prompt.keys[place]) for place in unclaimed if not explained[place])
        if new_words <= 1 and _lies_within(span, altered):
            continue  # One changed word makes an altered copy, even if another fragment has that word.
        apart = len(unclaimed) == length
        for candidate in group:
            if candidate.fragment_id not in forbidden:
                continue
            if candidate.fragment_id in leaks or _is_leak(prompt, candidate, allowed, new_words, apart):
                leaks.setdefault(candidate.fragment_id, span)
                for place in unclaimed:
                    longest_leak_at[place] = length
    return leaks


def _explained_places(aligner: Aligner, allowed: Sequence[Source]) -> bytearray:
    """Mark the prompt's keys that are in a whole copy, or that follow a text which the role may see."""
    explained = bytearray(aligner.taken)
    for source in allowed:
        for match in aligner.matches(source):
            for place, _ in match:
                explained[place] = True
    return explained


def _lies_within(span: Span, others: Sequence[Span]) -> bool:
    start, end = span
    return any(other_start <= start and end <= other_end for other_start, other_end in others)


def _novelty(key: str) -> float:
    """Return a key's weight, but less for a short word: in a language with spaces, most are articles or the like."""
    if len(key) <= 3 and key.isalpha() and key < _FIRST_NON_EUROPEAN_LETTER:
        return min(weight(key), 0.5)
    return weight(key)


def _is_leak(prompt: Wording, candidate: _Candidate, allowed: Sequence[Source], new_words: float, apart: bool) -> bool:
    """Say whether a match is a long passage, or most of a sentence.

    `apart` says that the match shares no key with a whole copy or a better match.
    """
    source = candidate.source
    is_long = new_words >= _NEW_IN_PASSAGE and _count_words(source, candidate.match) >= _PASSAGE
    if is_long and not _has_other_literals(source, candidate.match):
        return True
    if not (new_words or apart):
        return False
    for (start, end), matched in _matched_parts(source.parts, candidate.match):
        keys = source.keys[start:end]
        share = len(matched) / len(keys)
        if share < _EDITED or any(text.holds(keys) for text in allowed):
            continue
        if _has_other_literals(source, matched):
            continue
        words = _count_words(source, matched)
        in_prompt = (matched[0][0], matched[-1][0] + 1)
        is_exact = share == 1 and in_prompt[1] - in_prompt[0] == len(keys)
        has_enough_new = new_words >= _NEW_IN_EDITED_SENTENCE
        if words >= _SENTENCE:
            is_nearly_whole = new_words and apart and share >= _NEARLY_WHOLE
            if is_exact or has_enough_new or is_nearly_whole:
                return True
        elif words < _SHORT_SENTENCE:
            continue
        elif new_words and is_exact and source.is_statement(start, end):
            has_number = any(key[-1].isdigit() for key in keys)
            if has_number or _stands_alone(prompt, in_prompt):
                return True
        elif has_enough_new and len(keys) == len(source):
            return True
    return False


def _has_other_literals(source: Source, match: Match) -> bool:
    """Say whether a match is the same test on other data, as `assert f(1) == 2` is to `assert f(7) == 9`."""
    if not source.literals:
        return False
    matched = {place for _, place in match}
    # The last literal of a line comes just after the match.
    first = bisect_left(source.literals, min(matched))
    after_last = bisect_right(source.literals, max(matched) + 1)
    literals = source.literals[first:after_last]
    return len(matched.intersection(literals)) < len(literals) / 2


def _count_words(source: Source, match: Match) -> float:
    return sum(weight(source.keys[place]) for _, place in match)


def _matched_parts(parts: Sequence[Span], match: Match) -> Iterator[tuple[Span, Match]]:
    """Yield the parts of the source that the match may mostly cover, each with its share of the match."""
    places = [place for _, place in match]
    first = bisect_left(parts, (places[0] - len(match), 0))
    after_last = bisect_right(parts, (places[-1] + 1, 0))
    for start, end in parts[first:after_last]:
        matched = match[bisect_left(places, start) : bisect_left(places, end)]
        if matched:
            yield (start, end), matched


def _stands_alone(prompt: Wording, span: Span) -> bool:
    """Say whether these keys are a whole sentence, line or cell of the prompt."""
    return all(edge in (0, len(prompt)) or _CLAUSE_BREAK.search(prompt.gap(edge)) for edge in span)

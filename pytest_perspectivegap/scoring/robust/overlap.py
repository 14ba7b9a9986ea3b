"""Finding a forbidden fragment's own words close together in a prompt, in any order and any form.

A text is read as its terms: its numbers, and the stems of the words that carry content. A sentence has leaked when
most of its new terms, by weight, fall within one short window of the prompt. A term is new if no text that the role
may see has it. The constants were tuned with `benchmarks/scorer_natural_text.py`.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from .values.distinctive import labelled_values
from .values.index import Indexed, Terms
from .values.names import capitalised_runs
from .values.vocabulary import KNOWN_TO_ALL, STANDARDS, is_common
from .words import IDEOGRAPH, Span

# What a term weighs, where an ordinary word weighs 1. The words of one name share its weight.
_NAME = 2.0
_NUMBER = 1.5
_COMMON_WORD = 0.5

_LEAST_WEIGHT = 2.0
_LEAST_WEIGHT_WITH_NAME = 1.5
_LEAST_SHARE_OF_ALL = 0.4  # Of the whole sentence, so that two new words of a long one are not enough.
# Each sentence of a longer fragment is one more chance of a false alarm, so it must show more.
_LEAST_WEIGHT_OF_PART = 4.0
_EXTRA_SHARE_OF_PART = 0.15
# A text names somebody once and then says "she", so a name counts from this many terms away. With the name there,
# less else is needed. The discount is larger for a name that the role knows anyway, which adds no weight.
_REACH_OF_NAME = 40
_DISCOUNT_FOR_NEW_NAME = 0.1
_DISCOUNT_FOR_KNOWN_NAME = 0.2

_MOST_TERMS = 40  # A longer sentence is read in pieces.
_CHUNK = re.compile(r"[A-Za-z0-9][\w@./-]{7,}+")


@dataclass(frozen=True)
class _Window:
    """So many terms of the prompt, and more for a longer sentence, must hold this share of the sentence."""

    width: int
    width_per_term: int
    least_share: float


_WINDOWS = (_Window(3, 1, least_share=0.6), _Window(20, 2, least_share=0.75))
_LOWEST_SHARE = 0.39  # Just under the narrow window's share, less the larger discount.
_SENTENCE_GAP = 5  # A step into the prompt's next sentence takes as much of a window as so many terms.


@dataclass(frozen=True)
class _Sentence:
    """One sentence of a fragment, as its terms."""

    weights: Mapping[str, float]
    names: set[str]
    numbers: set[str]
    point: set[str]
    """In "The rating is poor", the terms of "poor". Without one of them, the prompt only names the field."""
    is_part: bool

    def weight_of(self, terms: Iterable[str]) -> float:
        # A set's order differs between processes, and plain `sum` rounds differently in another order.
        return math.fsum(map(self.weights.__getitem__, terms))


@dataclass(frozen=True)
class Overlap:
    """A window of the prompt that holds a sentence's words."""

    span: Span
    words: list[str]
    """The words that count, as the prompt writes them. A name may stand outside the window."""


def find_overlap(prompt: Indexed, fragment: Indexed, allowed: Sequence[Indexed], taken: bytearray) -> Overlap | None:
    """Return where the prompt has the words of one of the fragment's sentences. `taken` places do not count."""
    fragment_terms = fragment.vocabulary(fragment.language)
    known: set[str] = set()
    for text in allowed:
        known |= fragment_terms & text.vocabulary(fragment.language)
    present = (fragment_terms - known) & prompt.vocabulary(fragment.language)
    if len(present) < 2:
        return None
    for sentence in _sentences(fragment):
        new = {term: weight for term, weight in sentence.weights.items() if term not in known}
        # Most sentences end here, and so most prompts are never read term by term.
        in_prompt = present & new.keys()
        if len(in_prompt) < 2 or sentence.weight_of(in_prompt) < _LOWEST_SHARE * sentence.weight_of(new):
            continue
        terms = prompt.terms(fragment.language)
        found = _Search(sentence, new, prompt, terms, taken).run()
        if not found:
            continue
        places = sorted(terms.places[index] for index in found.values())
        words = list(map(prompt.word, places))
        for name in sorted(sentence.names - found.keys()):
            nearby = _nearby(terms, name, found)
            if nearby and name in new:
                words.insert(0, prompt.word(terms.places[nearby[0]]))
        return Overlap((places[0], places[-1] + 1), list(dict.fromkeys(words)))
    return None


def has_half_of(prompt: Indexed, fragment: Indexed) -> bool:
    """Say whether the prompt has at least half of the fragment's terms, however far apart."""
    terms = fragment.vocabulary(fragment.language)
    return 2 * len(terms & prompt.vocabulary(fragment.language)) >= len(terms)


def _nearby(terms: Terms, name: str, window: dict[str, int]) -> list[int]:
    """Return the indexes of a name that are within reach of a window."""
    occurrences = terms.indexes.get(name, [])
    first = bisect_left(occurrences, min(window.values()) - _REACH_OF_NAME)
    after_last = bisect_right(occurrences, max(window.values()) + _REACH_OF_NAME)
    return occurrences[first:after_last]


class _Search:
    """Looks for one sentence in one prompt. An index here is a position among the prompt's terms."""

    def __init__(
        self, sentence: _Sentence, new: Mapping[str, float], prompt: Indexed, terms: Terms, taken: bytearray
    ) -> None:
        self._prompt = prompt
        self._sentence = sentence
        self._new = new
        self._new_weight = sum(new.values())
        self._terms = terms
        self._taken = taken

    def run(self) -> dict[str, int] | None:
        """Return the terms of the window that shows the leak best, with their indexes."""
        hits = self._hits()
        for window in _WINDOWS:
            best = None
            best_weight = 0.0
            for found in self._slide(hits, window):
                weight = self._weight_if_leak(found, window)
                if weight > best_weight:
                    best = dict(found)
                    best_weight = weight
            if best:
                return best
        return None

    def _hits(self) -> list[int]:
        """Return the indexes of the sentence's terms, leaving out those that can be part of no leak."""
        indexes = self._terms.indexes
        present = [term for term in self._new if term in indexes]
        # A leak must have one of the rarest terms, since all the others together weigh too little. Starting from
        # those keeps the search quick where some word is everywhere.
        present.sort(key=lambda term: len(indexes[term]), reverse=True)
        rare_hits = []
        weight = 0.0
        for term in present:
            weight += self._new[term]
            if weight >= _LOWEST_SHARE * self._new_weight:
                rare_hits += self._untaken(indexes[term])
        if not rare_hits:
            return []
        hits = set(rare_hits)
        for term in self._sentence.weights:
            occurrences = indexes.get(term, [])
            if len(occurrences) <= 2 * len(rare_hits):
                hits.update(occurrences)
                continue
            for hit in rare_hits:
                after = bisect_left(occurrences, hit)
                hits.update(occurrences[max(after - 1, 0) : after + 1])
        return self._untaken(sorted(hits))

    def _untaken(self, indexes: list[int]) -> list[int]:
        return [index for index in indexes if not self._taken[self._terms.places[index]]]

    def _slide(self, hits: list[int], window: _Window) -> Iterator[dict[str, int]]:
        """Yield the terms of the window that ends at each hit, with the last index of each, in order."""
        width = window.width + window.width_per_term * len(self._sentence.weights)
        places = self._terms.places
        found: dict[str, int] = {}
        for hit in hits:
            term = self._terms.stems[hit]
            found.pop(term, None)
            found[term] = hit
            for oldest, index in list(found.items()):
                distance = hit - index
                if distance < width:
                    distance += _SENTENCE_GAP * self._prompt.count_sentences(places[index], places[hit])
                if distance < width:
                    break
                del found[oldest]
            if len(found) > 1 or self._sentence.names:
                yield found

    def _weight_if_leak(self, found: dict[str, int], window: _Window) -> float:
        """Return the weight of the new terms in and around a window, or 0 if it is too little for a leak."""
        sentence = self._sentence
        if not (found.keys() & self._new.keys()) - sentence.names:
            return 0  # A name alone says nothing.
        if sentence.point and sentence.point.isdisjoint(found):
            return 0
        names = {name for name in sentence.names if _nearby(self._terms, name, found)}
        new_terms = (found.keys() | names) & self._new.keys()
        weight = sentence.weight_of(new_terms)

        words = new_terms - sentence.numbers  # A number that is telling enough by itself is found as a value.
        least_weight = _LEAST_WEIGHT_WITH_NAME if names else _LEAST_WEIGHT
        least_share = window.least_share
        if sentence.is_part:
            least_weight = _LEAST_WEIGHT_OF_PART
            least_share += _EXTRA_SHARE_OF_PART
        if names & new_terms:
            least_share -= _DISCOUNT_FOR_NEW_NAME
        elif names:
            least_share -= _DISCOUNT_FOR_KNOWN_NAME
        if len(words) < 2 or sentence.weight_of(words) < least_weight:
            return 0
        if round(weight / self._new_weight, 6) < round(least_share, 6):
            return 0
        if sentence.weight_of(new_terms.union(found)) < _LEAST_SHARE_OF_ALL * sentence.weight_of(sentence.weights):
            return 0
        return weight


@lru_cache(maxsize=512)
def _sentences(fragment: Indexed) -> list[_Sentence]:
    terms = fragment.terms(fragment.language)
    name_weights = _name_weights(fragment)
    codes = _codes_by_place(fragment)
    in_point: set[int] = set()
    for start, end in labelled_values(fragment):
        in_point.update(range(start, end))

    pieces = list(_pieces(fragment, terms))
    sentences = {}
    for piece in pieces:
        weights = {}
        names = set()
        numbers = set()
        point = set()
        for index in piece:
            place = terms.places[index]
            term = codes.get(place, terms.stems[index])
            is_number = place in codes or term[-1].isdigit()
            if is_number:
                weights[term] = _NUMBER
                numbers.add(term)
            elif place in name_weights:
                weights[term] = name_weights[place]
                names.add(term)
            else:
                weights[term] = _word_weight(fragment.keys[place])
            if place in in_point or (is_number and index == piece[-1] and ":" in fragment.gap(place)):
                point.add(term)
        if not point and terms.places[piece[-1]] + 1 in in_point:
            continue  # A label, and a value that has no terms: "Risks: none".
        # A repetitive fragment takes no longer to look for.
        is_part = len(pieces) > 1
        sentences[frozenset(weights)] = _Sentence(weights, names, numbers, point, is_part)
    return list(sentences.values())


def _word_weight(key: str) -> float:
    if IDEOGRAPH.match(key) or key in STANDARDS or is_common(key, abstract_nouns=False):
        return _COMMON_WORD
    return 1.0


def _pieces(fragment: Indexed, terms: Terms) -> Iterator[range]:
    """Yield the indexes of each sentence's terms. Headings and lead-ins are left out."""
    for start, end in fragment.sentences:
        if fragment.is_statement(start, end):
            indexes = range(bisect_left(terms.places, start), bisect_left(terms.places, end))
            for first in range(0, len(indexes), _MOST_TERMS):
                yield indexes[first : first + _MOST_TERMS]


def _name_weights(fragment: Indexed) -> dict[int, float]:
    """Return, by place, the weight of each word that may be a name or a part of one."""
    weights = {}
    for start, end in capitalised_runs(fragment):
        is_one_word = end - start == 1
        has_capital_anyway = fragment.is_german or fragment.starts_sentence(start)
        for place in range(start, end):
            key = fragment.keys[place]
            if key in KNOWN_TO_ALL or key in STANDARDS:
                continue
            if is_common(key):
                if is_one_word and not has_capital_anyway:  # "They move her to Finance."
                    weights[place] = 1.0
            elif is_one_word and has_capital_anyway:
                weights[place] = 1.0
            else:
                weights[place] = _NAME / (end - start)
    return weights


def _codes_by_place(fragment: Indexed) -> dict[int, str]:
    """Return the ids and keys, such as `CASE_NOTE_4758A`, by the places of their pieces.

    Another id has the same pieces, so each is one term, which no prompt has. The rules for values find the id itself.
    """
    codes = {}
    for chunk in _CHUNK.finditer(fragment.text):
        written = chunk[0]
        if sum(map(str.isdigit, written)) >= 3 and any(map(str.isalpha, written)):
            for place in range(*fragment.places(*chunk.span())):
                codes[place] = f"<{chunk.start()}>"
    return codes

"""Whether a needed fragment arrived in a prompt, and what to tell the user if it did not."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from ..._support.text import excerpt
from .alignment import Aligner
from .alterations import differences, likeness
from .prompt import Prompt
from .reversals import differs_only_by_negation, negation_count
from .values.declared import DeclaredValue
from .values.index import Indexed, indexed
from .values.vocabulary import FUNCTION_WORDS, is_common
from .words import Span, weight

_REWORDED_SHARE = 0.4
# In keys: a rewording may be so much longer than three times its fragment, and still hold its values together.
_REWORDING_SLACK = 25


@dataclass(frozen=True)
class Arrival:
    """What became of one needed fragment."""

    passage: str | None = None
    """The text that delivers it, or None if it is missing."""
    evidence: str = ""
    is_reversed: bool = False
    """It is there, but negated."""
    may_be_reworded: bool = False
    """The rules cannot tell whether it is there in other words."""
    altered_copy: Span | None = None


def find_copy(prompt: Prompt, fragment: Indexed, taken: bytearray) -> Arrival | None:
    """Look for the fragment word for word. Return None if there is no such copy, not even a reversed one."""
    text = prompt.text
    if not fragment.keys:  # It is all punctuation, or only its declared values are sought.
        punctuation = fragment.text.strip()
        if punctuation and punctuation in text.text:
            return Arrival(punctuation)
    reversal = None
    for copy in _readable(text, prompt.copies(fragment)):
        reversal = prompt.reversals.of(fragment, copy, taken)
        if not reversal:
            return Arrival(text.quote(*copy))
    if reversal:
        return Arrival(evidence=f"altered: {reversal}", is_reversed=True)
    return None


def find_rewording(prompt: Prompt, aligner: Aligner, fragment: Indexed, values: Sequence[DeclaredValue]) -> Arrival:
    """Decide on a fragment that was not copied. Only its declared values can show that it arrived."""
    altered_copy = None
    changes = ""
    copied_keys: list[str] = []
    match = likeness(aligner, fragment)
    if match:
        (start, end), changes = differences(aligner, fragment, match)
        if changes:
            altered_copy = (start, end)
            copied_keys = prompt.text.keys[start:end]

    if changes and differs_only_by_negation(copied_keys, fragment.keys):
        return Arrival(evidence=changes, is_reversed=True, altered_copy=altered_copy)
    if values:
        return _by_values(prompt, aligner.taken, fragment, values, changes, altered_copy)
    if changes and not _has_same_facts(copied_keys, fragment.keys):
        return Arrival(evidence=changes, altered_copy=altered_copy)
    evidence = ""
    if changes:
        evidence = f"{changes}; {_advice(fragment)}"
    elif _seems_reworded(prompt.text, fragment, aligner.taken):
        evidence = f"seems reworded; {_advice(fragment)}"
    return Arrival(evidence=evidence, may_be_reworded=True, altered_copy=altered_copy)


def _readable(text: Indexed, spans: list[Span]) -> list[Span]:
    """Leave out what is there only in base64. That is enough for a leak, but no role can be relied on to decode it."""
    return [(start, end) for start, end in spans if end <= text.decoded_from]


def _by_values(
    prompt: Prompt,
    taken: bytes,
    fragment: Indexed,
    values: Sequence[DeclaredValue],
    changes: str,
    altered_copy: Span | None,
) -> Arrival:
    places = {value.written: _readable(prompt.text, prompt.places_of(value)) for value in values}
    lacking = [written for written, found in places.items() if not found]
    if lacking:
        listed = ", ".join(f'"{excerpt(written, 40)}"' for written in lacking)
        evidence = f"declared values not found: {excerpt(listed, 150)}"
        if changes:
            evidence += f"; {changes}"
        return Arrival(evidence=evidence, altered_copy=altered_copy)

    # Values that came only with a copy of another text do not show that this one arrived.
    outside_copies = []
    for found in places.values():
        outside_copies += [(start, end) for start, end in found if 0 in taken[start:end]]
    if not outside_copies:
        return Arrival(evidence="its declared values are there only in copies of other text", altered_copy=altered_copy)

    reach = 3 * len(fragment) + _REWORDING_SLACK
    if not fragment.keys:  # The values are all that is asked for, so there is no sentence that they should share.
        reach = len(prompt.text)
    together = _first_together(list(places.values()), set(outside_copies), reach)
    if together is None:
        evidence = "its declared values are there, but too far apart to be one passage"
        return Arrival(evidence=evidence, altered_copy=altered_copy)
    return Arrival(prompt.text.quote(*together))


def _first_together(places_by_value: list[list[Span]], outside_copies: set[Span], reach: int) -> Span | None:
    """Find all values within `reach` of each other, and return the place of one of them that is in no copy."""
    occurrences = []
    for number, places in enumerate(places_by_value):
        occurrences += [(span, number) for span in places]
    latest_end = {}
    latest_outside = None
    for span, number in sorted(occurrences):
        start, latest_end[number] = span
        if span in outside_copies:
            latest_outside = span
        if latest_outside and len(latest_end) == len(places_by_value):
            earliest_end = min(latest_outside[1], *latest_end.values())
            if start - earliest_end <= reach:
                return latest_outside
    return None


def _has_same_facts(copy: list[str], fragment: list[str]) -> bool:
    """Say whether an altered copy keeps every number, sign and "not". If not, declaring values would hide a mistake."""
    if negation_count(copy) != negation_count(fragment):
        return False
    for key in set(copy) ^ set(fragment):
        if not key.isalpha() and not (_has_number(copy, key) and _has_number(fragment, key)):
            return False
    return True


def _has_number(keys: list[str], digits: str) -> bool:
    """Say whether the keys have this number in any spelling, such as "forty" for 40."""
    return digits.isdecimal() and Decimal(digits) in indexed(" ".join(keys)).amounts


def _seems_reworded(prompt: Indexed, fragment: Indexed, taken: bytes) -> bool:
    """Say whether enough of the fragment's words are in the prompt to advise the user. It changes no verdict."""
    words = {word for word in fragment.folded if word not in FUNCTION_WORDS and weight(word)}
    points = 0
    for word in words:
        places = prompt.places_of(word)
        if not all(taken[place] for place in places):
            points += 1 if is_common(word) else 2
    return points >= max(_REWORDED_SHARE * len(words), 2)


def _advice(fragment: Indexed) -> str:
    advice = "to accept rewording, declare the `values` that must arrive"
    words = []
    for place, key in enumerate(fragment.keys):
        word = fragment.word(place)
        if not is_common(key) and (len(word) > 3 or word[0].isdigit()) and len(word) < 30:
            words.append(word)
    if not words:
        return advice
    example = sorted(dict.fromkeys(words), key=_rank_as_value)[:2]
    return f"{advice}, such as {json.dumps(example, ensure_ascii=False)}"


def _rank_as_value(word: str) -> tuple[bool, bool, int]:
    """Numbers say most about whether a rewording kept the facts, then names, then long words."""
    has_digit = any(map(str.isdigit, word))
    return not has_digit, word.islower(), -len(word)

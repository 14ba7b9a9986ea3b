"""Picking out proper names. There is no dictionary of names: capital letters and their place decide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..words import Span
from .index import Indexed
from .kinds import Cued, Phrase, Value, cues
from .vocabulary import FUNCTION_WORDS, GERMAN_DETERMINERS, PARTICLES, TITLES, is_common

_LONGEST_NAME = 6
_LONGEST_PERSON = 4
_ARTICLES = ("the", "a", "an")
_CODE_BEFORE = re.compile(r"(?:[0-9]|[A-Za-z0-9][_/@])\Z")
_CODE_AFTER = re.compile(r"-?[0-9]|[_@(][A-Za-z0-9]|\.[a-z]")
_LABEL_END = re.compile(r"""[*_"']*+ ?:|\*\*""")


@dataclass(frozen=True)
class Capitalised(Value):
    """Words that are a name only with their capitals, and not in a heading or a longer name."""

    phrase: Phrase
    only_inside_sentence: bool = False
    """The word may be an ordinary one, so a capital at the start of a sentence shows nothing."""

    def find(self, text: Indexed) -> Iterator[Span]:
        for start, end in self.phrase.find(text):
            if not all(text.word(place)[0].isupper() for place in range(start, end)) or _is_extended(text, start, end):
                continue
            if text.is_german and start and text.keys[start - 1] in GERMAN_DETERMINERS:
                continue
            if not self.only_inside_sentence or _is_inside_sentence(text, start, end):
                yield start, end

    def is_in(self, text: Indexed) -> bool:
        return self.phrase.is_in(text)


def names(text: Indexed) -> Iterator[Value]:
    lower_case = {key for place, key in enumerate(text.keys) if text.word(place).islower() and _is_prose(text, place)}
    for start, end in _capitalised_runs(text):
        if end - start <= _LONGEST_NAME and not _is_in_code(text, start, end):
            yield from _names_in(text, start, end, lower_case)


def _names_in(text: Indexed, start: int, end: int, lower_case: set[str]) -> Iterator[Value]:
    def is_ordinary(place: int) -> bool:
        return is_common(text.keys[place]) or text.keys[place] in lower_case or len(text.keys[place]) < 3

    before = text.keys[start - 1] if start and not text.starts_sentence(start) else ""
    titled = [place for place in range(start, end - 1) if text.keys[place] in TITLES]
    opens = text.starts_sentence(start) and not titled
    if titled:
        start = titled[-1] + 1
    elif text.is_german:
        # A noun and its article, as in "der Bewerber Tobias Lindqvist".
        start += (text.keys[start] in GERMAN_DETERMINERS) * 2 or before in GERMAN_DETERMINERS or before[:1].isdigit()
        if end - start < 2:
            return
        opens = text.starts_sentence(start)
    elif opens and is_ordinary(start) and end - start > 1:
        if text.keys[start] not in FUNCTION_WORDS - {"will", "may"} and not is_ordinary(start + 1):
            yield Capitalised(_phrase(text, start, end))  # "Mark Brown", though "Ask Brown" looks the same.
        start, before, opens = start + 1, text.keys[start], False
    while end - start > 1 and text.keys[end - 1] in TITLES:
        end -= 1

    telling = [place for place in range(start, end) if not is_ordinary(place)]
    if _is_heading(text, start, end) and (len(telling) < end - start or end - start == 1):
        return
    if text.quote(start, end).isupper():  # An acronym, or emphasis.
        if len(telling) == end - start > 1:
            yield _phrase(text, start, end)
        elif telling == [start] and end - start == 1:
            yield Cued(Capitalised(_phrase(text, start, end)), frozenset(cues(text, (start, end), 6)))
    elif end - start == 1:
        if telling or titled:
            yield Capitalised(_phrase(text, start, end), opens or not telling)
    elif not telling:
        if not opens:
            yield Capitalised(_phrase(text, start, end), not titled)
    else:
        yield _phrase(text, start, end)
        if opens and end - start > 2:
            yield _phrase(text, start + 1, end)
        # People are also called by one of their names. "The Blue Lagoon" is not.
        if end - start <= _LONGEST_PERSON and (before not in _ARTICLES or end - start == 2):
            for place in {start, end - 1, start + opens}.intersection(telling):
                yield Capitalised(_phrase(text, place, place + 1), opens and place == start)


def _phrase(text: Indexed, start: int, end: int) -> Phrase:
    return Phrase(tuple(text.stems[start:end]))


def _capitalised_runs(text: Indexed) -> Iterator[Span]:
    place = 0
    while place < len(text):
        end = place + 1
        if text.word(place)[0].isupper():
            while after := _continues(text, end):
                end = after
            yield place, end
        place = end


def _continues(text: Indexed, place: int) -> int | None:
    """Return the end of a name that goes on here, with a particle such as "van" if there is one."""
    for at in range(place, min(place + 3, len(text))):
        abbreviated = len(text.keys[at - 1]) == 1 or text.keys[at - 1] in TITLES
        if text.gap(at) not in (" ", "-", "'") and not (abbreviated and text.gap(at) in (".", ". ")):
            break
        if text.word(at)[0].isupper():
            return at + 1
        if text.keys[at] not in PARTICLES or (at == place and text.is_german and text.keys[at] == "der"):
            break
    return None


def _is_in_code(text: Indexed, start: int, end: int) -> bool:
    """`MAX` is no name in `MAX_SIZE`, nor `Case` in `Case-17`."""
    first, last = text.offsets[start][0], text.offsets[end - 1][1]
    return bool(_CODE_BEFORE.search(text.text, max(first - 2, 0), first) or _CODE_AFTER.match(text.text, last))


def _is_prose(text: Indexed, place: int) -> bool:
    """A name is in lower case in an address or a path, which says nothing about it."""
    return all(not 0 < at < len(text) or text.gap(at)[-1:].isspace() for at in (place, place + 1))


def _is_heading(text: Indexed, start: int, end: int) -> bool:
    opening = text.gap(start)
    return text.starts_sentence(start) and ("#" in opening or bool(_LABEL_END.match(text.gap(end))))


def _is_extended(text: Indexed, start: int, end: int) -> bool:
    """Say whether a capitalised word is joined to these. "Maria Lopez" does not give away "Maria Keller"."""

    def is_name(place: int) -> bool:
        return text.word(place).istitle() and not is_common(text.keys[place]) and len(text.keys[place]) > 1

    if text.gap(end) == " " and is_name(end) and not text.is_german:
        return True
    return text.gap(start) == " " and is_name(start - 1) and not text.is_german


def _is_inside_sentence(text: Indexed, start: int, end: int) -> bool:
    """Say whether the words have their capitals as a name would, and not as a heading or a first word."""
    if text.gap(end) == "'" and text.word(end) == "s":
        return True
    if text.starts_sentence(start) or text.is_german or _LABEL_END.match(text.gap(end)):
        return False
    if text.keys[start - 1] in _ARTICLES or text.word(start - 1).isdigit():
        return False
    if text.gap(end) == " " and text.word(end).istitle():
        return False
    return text.word(start - 1).islower() or (text.gap(end) == " " and text.word(end).islower())

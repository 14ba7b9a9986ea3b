"""Picking out full and titled names. There is no dictionary of names: capital letters and their place decide.

One capitalised word is no value by itself, since it is as often a product or a place as a person. It only adds
weight to the other words of its sentence, in `overlap`. The exception is an unusual part of a person's name.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..words import Span
from .index import Indexed
from .kinds import Phrase, Value, phrase_at
from .vocabulary import (
    ALSO_NAMES,
    FIELDS,
    FUNCTION_WORDS,
    GERMAN_DETERMINERS,
    PARTICLES,
    PLACE_PREFIXES,
    STREETS,
    TITLES,
    is_common,
)

_LONGEST_NAME = 6
_LONGEST_PERSON = 4
_RARE_NAME_LENGTH = 7
_PRONOUNS = frozenset(("he", "she", "him", "his", "her", "who", "whose"))
_REACH_OF_PRONOUN = 12
_FARTHEST_PART = 3  # As in `"first_name": "Maria", "last_name": "Keller"`.
_SUFFIX_TITLES = frozenset(("jr", "md", "dds", "dvm", "phd", "esq", "ii", "iii", "iv"))
_BEFORE_PLACE = frozenset(("a", "an", "the", "at", "in", "on", "near", "via", "using", "through"))
_BEFORE_PLACE_OR_PERSON = frozenset(("of", "from", "to", "by"))
_CODE_BEFORE = re.compile(r"(?:[0-9]|[A-Za-z0-9][_/@])\Z")
_CODE_AFTER = re.compile(r"-?[0-9]|[_@(][A-Za-z0-9]|\.[a-z]")
_NOUN_ENDING = re.compile(r".{5,}(?:al|ics?|ives?|ing|ity|ysis|ory|ures?|ous|able|ness|ogy)")
# Japanese and Chinese have no capitals, so only an honorific or a label shows a name.
_WITHOUT_CAPITALS = re.compile(
    r"(?<![一-鿿])([一-鿿]{2,4})(?:さん|様|氏|先生|女士)"
    r"|(?:姓名|名字|氏名|患者|客户|员工)(?:是|为|叫|: ?)([一-鿿]{2,4})(?![一-鿿])"
)
_VALUE_FOLLOWS = re.compile(
    r"""[*_"')\]]*+(?: (?:of|for|on|in)(?: \w{1,20}+){1,3})?(?: ?[:=]| (?:is|are|was|were)\b)"""
)
_LABEL_END = re.compile(r"""[*_"']*+ ?:|\*\*""")


@dataclass(frozen=True)
class Name(Value):
    """A proper name, in the forms that still say who is meant."""

    whole: Phrase | None
    """None for a person of whom only a title and a surname are known."""
    needs_capitals: bool = False
    """Its words are ordinary ones, so only their capitals make them a name."""
    parts: tuple[str, ...] = ()
    """A person's names. Two of them together count, and so does one with a title or an initial."""
    is_person: bool = False
    """A title or a pronoun shows that it is a person's, so an unusual part counts by itself."""
    is_setting: bool = False
    """It says where something happens, as a company or a product does, and not to whom."""

    def find(self, text: Indexed) -> Iterator[Span]:
        if self.whole:
            for start, end in self.whole.find(text):
                if not self.needs_capitals or (text.has_capital(start) and text.has_capital(end - 1)):
                    yield start, end
        for part in self.parts:
            for place in text.places_of(part):
                span = (
                    self._with_title(text, place)
                    or self._with_initial(text, place)
                    or self._with_part(text, place)
                    or self._in_prose(text, place)
                )
                if span and not self._is_somebody_else(text, span):
                    yield span

    def is_in(self, text: Indexed) -> bool:
        """A role that may see a person's surname learns nothing from a title, nor one that has all parts from them."""
        if self.whole is None:
            return bool(text.places_of(self.parts[0]))
        run_together = "".join(self.whole.words)
        return any(self.find(text)) or self.whole.is_in(text) or any(run_together in word for word in text.folded)

    def _with_title(self, text: Indexed, place: int) -> Span | None:
        """Find "Ms. Keller"."""
        if not place or text.gap(place) not in (" ", ". ", ".") or not text.has_capital(place):
            return None
        if text.keys[place - 1] in TITLES - _SUFFIX_TITLES and text.has_capital(place - 1):
            return place - 1, place + 1
        return None

    def _with_initial(self, text: Indexed, place: int) -> Span | None:
        """Find "M. Keller" and "Maria K."."""
        if len(self.parts) < 2 or not text.has_capital(place):
            return None
        first, *_, last = self.parts
        word = text.folded[place]
        if word == last and text.gap(place) == ". " and text.word(place - 1) == first[0].upper():
            return place - 1, place + 1
        is_initial = text.word(place + 1) == last[0].upper() and text.gap(place + 2).startswith(".")
        if word == first and is_initial and text.gap(place + 1) == " ":
            return place, place + 2
        return None

    def _with_part(self, text: Indexed, place: int) -> Span | None:
        """Find "Keller, Maria", and "John Smith" for John Michael Smith."""
        word = text.folded[place]
        # The parts are ordinary words in "Bill Young", but not in "Ask Maria Keller".
        are_ordinary = self.needs_capitals and self.whole == Phrase(self.parts)
        for other in range(place + 1, min(place + _FARTHEST_PART + 1, len(text))):
            follows_initial = len(text.keys[other - 1]) == 1
            if (text.ends_sentence(other) and not follows_initial) or self._is_other_name(text, other):
                return None
            other_word = text.folded[other]
            if other_word == word or other_word not in self.parts:
                continue
            has_capitals = text.has_capital(place) and text.has_capital(other)
            is_adjacent = other == place + 1
            if (has_capitals and is_adjacent) or ((has_capitals or is_adjacent) and not are_ordinary):
                return place, other + 1
        return None

    def _in_prose(self, text: Indexed, place: int) -> Span | None:
        """Find "Put Priyanka first". Too many people share a short name, such as Emily or Smith."""
        word = text.word(place)
        if not self.is_person or len(word) < _RARE_NAME_LENGTH or not word.istitle():
            return None
        if text.starts_sentence(place):
            is_in_sentence = text.gap(place + 1) in (" ", "'") and text.word(place + 1).islower()
        else:
            follows_other_name = self._is_other_name(text, place - 1) and not text.starts_sentence(place - 1)
            is_in_sentence = text.gap(place) == " " and not follows_other_name
        if is_in_sentence:
            return place, place + 1
        return None

    def _is_somebody_else(self, text: Indexed, span: Span) -> bool:
        """Say whether another name goes on from these words. "Ms. Maria Lopez" is not Maria Keller."""
        _, end = span
        return not text.is_german and text.gap(end) == " " and self._is_other_name(text, end)

    def _is_other_name(self, text: Indexed, place: int) -> bool:
        word = text.word(place)
        if len(word) < 2 or not word.istitle():
            return False
        return not is_common(text.keys[place]) and text.folded[place] not in self.parts


def names(text: Indexed) -> Iterator[Name]:
    """Yield the names in a fragment."""
    for found in _WITHOUT_CAPITALS.finditer(text.text):
        start, end = text.places(*found.span(found.lastindex or 0))
        yield Name(phrase_at(text, start, end))
    for start, end in capitalised_runs(text):
        if end - start <= _LONGEST_NAME and not _is_in_code(text, start, end):
            yield from _names_in_run(text, start, end)


def capitalised_runs(text: Indexed) -> Iterator[Span]:
    """Yield each run of words with a capital, with the particles and abbreviations that a name may have."""
    place = 0
    while place < len(text):
        end = place + 1
        if text.has_capital(place):
            while further := _continues(text, end):
                end = further
            yield place, end
        place = end


def _names_in_run(text: Indexed, start: int, end: int) -> Iterator[Name]:
    while end - start > 1 and text.keys[end - 1] in TITLES:
        end -= 1
    titles = [place for place in range(start, end - 1) if text.keys[place] in TITLES]
    if titles:
        yield _titled(text, titles[-1] + 1, end)
        return
    if end - start < 2:
        return
    if _is_label(text, start, end) or text.quote(start, end).isupper():
        yield from _in_heading(text, start, end)
        return
    if _is_field(text, end):
        end -= 1
    start = _start_of_name(text, start)
    if end - start > 1:
        yield from _full_name(text, start, end)


def _titled(text: Indexed, start: int, end: int) -> Name:
    """Return the name that follows a title. It is a person's, however ordinary its words: "Dr. Brown"."""
    parts = tuple(text.folded[place] for place in range(start, end) if text.has_capital(place))
    if end - start == 1:
        return Name(whole=None, parts=parts, is_person=True)
    needs_capitals = not _telling(text, start, end)
    return Name(phrase_at(text, start, end), needs_capitals, parts, is_person=True)


def _in_heading(text: Indexed, start: int, end: int) -> Iterator[Name]:
    """Any words have capitals in a heading or a label, so only those that are all unusual may be a name."""
    if len(_telling(text, start, end)) == end - start:
        yield Name(phrase_at(text, start, end), not text.quote(start, end).isupper(), _parts(text, start, end))
    elif _telling(text, end - 1, end):
        yield Name(whole=None, parts=(text.folded[end - 1],))


def _start_of_name(text: Indexed, start: int) -> int:
    """Skip a first word that has its capital for another reason than being a name."""
    first = text.keys[start]
    if text.is_german:  # A name comes after the noun that an article brings: "der Bewerber Tobias Lindqvist".
        if first in GERMAN_DETERMINERS:
            return start + 2
        if text.starts_sentence(start):
            return start
        previous = text.keys[start - 1]
        return start + (previous in GERMAN_DETERMINERS or previous.isdigit())
    if text.starts_sentence(start) and first in FUNCTION_WORDS and first not in ALSO_NAMES:
        return start + 1
    return start


def _full_name(text: Indexed, start: int, end: int) -> Iterator[Name]:
    whole = phrase_at(text, start, end)
    telling = _telling(text, start, end)
    if not telling and ALSO_NAMES.isdisjoint(whole.words):
        return  # "Grace White" is a name, and "Customer Support" hardly.
    if _is_town_or_street(text, start, end):
        return  # "New York" or "Park Avenue" is a secret no more than "Paris" is.
    parts = _parts(text, start, end)
    is_two_names = len(parts) == end - start == 2
    has_pronoun = not _PRONOUNS.isdisjoint(text.keys[end : end + _REACH_OF_PRONOUN])
    # With an ordinary word, as in "Basic Economy" or "Ask Turner", a text may have the phrase by chance.
    has_ordinary_word = any(is_common(word) and word not in ALSO_NAMES for word in _without_particles(whole))
    previous = text.word(start - 1).lower()
    is_setting = previous in _BEFORE_PLACE or (previous in _BEFORE_PLACE_OR_PERSON and has_ordinary_word)
    yield Name(
        whole,
        needs_capitals=has_ordinary_word or not telling,
        parts=parts,
        is_person=is_two_names and has_pronoun,
        is_setting=is_setting and not is_two_names,
    )


def _without_particles(name: Phrase) -> list[str]:
    """Leave out "van", and the "O" of "O'Brien"."""
    return [word for word in name.words if len(word) > 1 and word not in PARTICLES]


def _is_town_or_street(text: Indexed, start: int, end: int) -> bool:
    if end - start != 2:
        return False
    if text.keys[start] in PLACE_PREFIXES:
        return True
    previous = text.word(start - 1).lower()
    return text.keys[start + 1] in STREETS and (previous.isdigit() or previous in _BEFORE_PLACE)


def _telling(text: Indexed, start: int, end: int) -> list[int]:
    """Return the places of the words that are no ordinary ones. A word that the text also has in lower case is."""
    places = []
    for place in range(start, end):
        key = text.keys[place]
        if len(key) > 2 and key not in text.in_lower_case and not is_common(key):
            places.append(place)
    return places


def _parts(text: Indexed, start: int, end: int) -> tuple[str, ...]:
    """Return the words of a run that may be a person's names."""
    if end - start > _LONGEST_PERSON:
        return ()
    telling = _telling(text, start, end)
    parts = []
    for place in range(start, end):
        key = text.keys[place]
        is_unusual = place in telling and not _NOUN_ENDING.fullmatch(key)
        is_short_name = len(key) == 2 and not is_common(key) and text.has_capital(place)  # Such as "Li".
        if is_unusual or is_short_name or key in ALSO_NAMES:
            parts.append(text.folded[place])
    return tuple(parts)


def _continues(text: Indexed, place: int) -> int | None:
    """Return the end of a name that goes on here, with a particle such as "van" if there is one."""
    for ahead in range(place, min(place + 3, len(text))):
        previous = text.keys[ahead - 1]
        gaps = [" ", "-", "'"]
        if len(previous) == 1 or previous in TITLES:
            gaps += [".", ". "]
        if text.gap(ahead) not in gaps:
            return None
        if text.has_capital(ahead):
            return ahead + 1
        key = text.keys[ahead]
        is_german_article = ahead == place and key == "der" and text.is_german
        if key not in PARTICLES or is_german_article:
            return None
    return None


def _is_in_code(text: Indexed, start: int, end: int) -> bool:
    """Say whether the words are part of an identifier, such as `MAX_SIZE` or `Case-17`."""
    first, last = text.characters(start, end)
    return bool(_CODE_BEFORE.search(text.text, max(first - 2, 0), first) or _CODE_AFTER.match(text.text, last))


def _is_label(text: Indexed, start: int, end: int) -> bool:
    """Say whether the words are a heading, a label or the first cell of a table's row."""
    if not text.starts_sentence(start):
        return False
    before = text.gap(start)
    after = text.gap(end)
    is_first_cell = "|" in before and "|" in after and (start == 0 or "\n" in before)
    return is_first_cell or "#" in before or bool(_LABEL_END.match(after))


def _is_field(text: Indexed, end: int) -> bool:
    """Say whether the words that end here name a field whose value follows, as in "Her Credit Score is 612"."""
    last = text.keys[end - 1]
    if last not in FIELDS and last.removesuffix("s") not in FIELDS:
        return False
    _, offset = text.characters(end - 1, end)
    return bool(_VALUE_FOLLOWS.match(text.text, offset))

"""Picking out proper names. There is no dictionary of names: capital letters and their place decide."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..words import Span
from .index import Indexed
from .kinds import Cued, Phrase, Value, cues
from .vocabulary import (
    ALSO_NAMES,
    FIELDS,
    FUNCTION_WORDS,
    GERMAN_DETERMINERS,
    KNOWN_TO_ALL,
    PARTICLES,
    TITLES,
    is_common,
)

_WordTest = Callable[[int], bool]

_LONGEST_NAME = 6
_LONGEST_PERSON = 4
_ARTICLES = ("the", "a", "an")
_CODE_BEFORE = re.compile(r"(?:[0-9]|[A-Za-z0-9][_/@])\Z")
_CODE_AFTER = re.compile(r"-?[0-9]|[_@(][A-Za-z0-9]|\.[a-z]")
_WORD_ENDING = re.compile(r".{5,}(?:al|ics?|ives?|ing|ity|ysis|ory|ures?|ous|able|ness|ogy)")
# Japanese and Chinese have no capitals, so only an honorific or a label shows a name.
_WITHOUT_CAPITALS = re.compile(
    r"(?<![一-鿿])([一-鿿]{2,4})(?:さん|様|氏|先生|女士)"
    r"|(?:姓名|名字|氏名|患者|客户|员工)(?:是|为|叫|: ?)([一-鿿]{2,4})(?![一-鿿])"
)
_BEFORE_VALUE = re.compile(r"""[*_"' ]*[:|][*_"' ]*""")
_VALUE_FOLLOWS = re.compile(
    r"""[*_"')\]]*+(?: (?:of|for|on|in)(?: \w{1,20}+){1,3})?(?: ?[:=]| (?:is|are|was|were)\b)"""
)
_LABEL_END = re.compile(r"""[*_"']*+ ?:|\*\*""")


@dataclass(frozen=True)
class Capitalised(Value):
    """Words that are a name only with their capitals."""

    phrase: Phrase
    only_inside_sentence: bool = False
    """The word may be an ordinary one, so a capital at the start of a sentence shows nothing."""
    part_of: tuple[str, ...] = ()
    """The whole name, if this is one part of it. Joined to a part of another name, it is somebody else's."""

    def find(self, text: Indexed) -> Iterator[Span]:
        for start, end in self.phrase.find(text):
            if not all(text.word(place)[0].isupper() for place in range(start, end)):
                continue
            if self.part_of and (_is_extended(text, start, end, self.part_of) or _is_ordinary(text, start)):
                continue
            if text.is_german and start and text.keys[start - 1] in GERMAN_DETERMINERS:
                continue
            if not self.only_inside_sentence or _is_inside_sentence(text, start, end):
                yield start, end

    def is_in(self, text: Indexed) -> bool:
        return self.phrase.is_in(text)


def names(text: Indexed) -> Iterator[Value]:
    def is_telling(place: int) -> bool:
        """A word that the text also writes in lower case is an ordinary one."""
        return len(key := text.keys[place]) > 2 and key not in text.in_lower_case and not is_common(key)

    for found in _WITHOUT_CAPITALS.finditer(text.text):
        yield _phrase(text, *text.places(*found.span(found.lastindex or 0)))
    for start, end in _capitalised_runs(text):
        if end - start > _LONGEST_NAME or _is_in_code(text, start, end):
            continue
        while end - start > 1 and text.keys[end - 1] in TITLES:
            end -= 1
        if titles := [place for place in range(start, end - 1) if text.keys[place] in TITLES]:
            yield from _after_title(text, titles[-1] + 1, end, is_telling)
        elif text.quote(start, end).isupper():
            yield from _in_capitals(text, start, end, is_telling)
            yield from _as_addressed(text, start, end, is_telling)
        elif _is_label(text, start, end):
            if all(map(is_telling, range(start, end))):
                yield Capitalised(_phrase(text, start, end), only_inside_sentence=end - start == 1)
            yield from _as_addressed(text, start, end, is_telling)
        elif _is_field(text, end):
            yield from _in_field(text, start, end - 1, is_telling)
        elif text.is_german:
            yield from _in_german(text, start, end, is_telling)
        elif text.starts_sentence(start):
            yield from _opening_sentence(text, start, end, is_telling)
        elif end - start == 1 and not is_telling(start):  # "She moves to Finance."
            if text.keys[start] not in KNOWN_TO_ALL | FUNCTION_WORDS | TITLES:
                yield Cued(Capitalised(_phrase(text, start, end)), cues(text, (start, end)))
        else:
            yield from _name(text, start, end, is_telling)


def _name(text: Indexed, start: int, end: int, is_telling: _WordTest) -> Iterator[Value]:
    """Yield a name whose every capital is its own, and the parts by which a person is also called."""
    telling = any(map(is_telling, range(start, end)))
    if end - start == 1:
        if telling:
            yield Capitalised(_phrase(text, start, end))
    elif not telling:  # "Grace White" is a name, and "Customer Support" hardly.
        name = Capitalised(_phrase(text, start, end))
        yield Cued(name, cues(text, (start, end))) if ALSO_NAMES.isdisjoint(text.keys[start:end]) else name
    else:
        yield _phrase(text, start, end)
        is_thing = end - start > 2 and start and text.keys[start - 1] in _ARTICLES
        if end - start <= _LONGEST_PERSON and not is_thing:
            for place in filter(is_telling, (start, end - 1)):
                if not _WORD_ENDING.fullmatch(text.keys[place]):
                    yield Capitalised(_phrase(text, place, place + 1), part_of=_phrase(text, start, end).stems)


def _after_title(text: Indexed, start: int, end: int, is_telling: _WordTest) -> Iterator[Value]:
    if any(map(is_telling, range(start, end))):
        yield from _name(text, start, end, is_telling)
    elif len(text.keys[start]) > 2:  # "Dr. Brown"
        yield Capitalised(_phrase(text, start, end), only_inside_sentence=end - start == 1)


def _opening_sentence(text: Indexed, start: int, end: int, is_telling: _WordTest) -> Iterator[Value]:
    """The first word may be part of the name or not: "Mark Turner" and "Ask Turner" look the same."""
    first = text.keys[start]
    whole = _phrase(text, start, end).stems if end - start > 1 else ()
    if is_telling(start):
        yield Capitalised(_phrase(text, start, start + 1), only_inside_sentence=True, part_of=whole)
        if end - start > 1:
            yield _phrase(text, start, end)
    elif whole and (first in ALSO_NAMES or (first not in FUNCTION_WORDS and is_telling(start + 1))):
        yield Capitalised(_phrase(text, start, end))
    if end - start == 2 and is_telling(start + 1):
        yield Capitalised(_phrase(text, start + 1, end), part_of=whole if is_telling(start) else ())
    elif end - start > 2:
        yield from _name(text, start + 1, end, is_telling)


def _in_capitals(text: Indexed, start: int, end: int, is_telling: _WordTest) -> Iterator[Value]:
    """Capitals throughout may also be an acronym, or emphasis."""
    if all(map(is_telling, range(start, end))):
        phrase = _phrase(text, start, end)
        yield phrase if end - start > 1 else Cued(Capitalised(phrase), cues(text, (start, end)))


def _as_addressed(text: Indexed, start: int, end: int, is_telling: _WordTest) -> Iterator[Value]:
    """A heading or a table's cell may be a person's name after all. A title in the prompt shows it: "Ms. Keller"."""
    if end - start > 1 and is_telling(end - 1):
        yield from (Phrase((title, text.stems[end - 1])) for title in ("mr", "mrs", "ms", "dr"))


def _in_field(text: Indexed, start: int, end: int, is_telling: _WordTest) -> Iterator[Value]:
    """The rest of a field's name may be a proper name, as in "The Keller Balance is low", or just a word."""
    places = list(filter(is_telling, range(start, end)))
    if len(places) > 1:
        yield from _name(text, places[0], places[-1] + 1, is_telling)
    elif places:
        yield Capitalised(_phrase(text, places[0], places[0] + 1), only_inside_sentence=True)


def _in_german(text: Indexed, start: int, end: int, is_telling: _WordTest) -> Iterator[Value]:
    """A name takes two words here, after the noun that an article brings: "der Bewerber Tobias Lindqvist"."""
    if text.keys[start] in GERMAN_DETERMINERS:
        start += 2
    elif not text.starts_sentence(start):
        start += text.keys[start - 1] in GERMAN_DETERMINERS or text.keys[start - 1].isdigit()
    if end - start > 1:
        yield from _name(text, start, end, is_telling)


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


def _is_label(text: Indexed, start: int, end: int) -> bool:
    """Headings, labels and the first cells of a table have capitals without being names."""
    before, after = text.gap(start), text.gap(end)
    first_cell = "|" in after and "|" in before and (not start or "\n" in before)
    return text.starts_sentence(start) and ("#" in before or first_cell or bool(_LABEL_END.match(after)))


def _is_field(text: Indexed, end: int) -> bool:
    """Say whether the words that end here name a field whose value follows, as in "Her Credit Score is 612"."""
    last = text.keys[end - 1].removesuffix("s")
    is_noun = last in FIELDS or text.keys[end - 1] in FIELDS
    return is_noun and bool(_VALUE_FOLLOWS.match(text.text, text.offsets[end - 1][1]))


def _is_ordinary(text: Indexed, place: int) -> bool:
    """Say whether a prompt uses a word as an ordinary one: in lower case too, or to start a heading."""
    end = place + 1
    if text.gap(end) == " " and text.word(end).istitle():
        end += 1
    return text.keys[place] in text.in_lower_case or _is_label(text, place, end)


def _is_extended(text: Indexed, start: int, end: int, whole: tuple[str, ...]) -> bool:
    """Say whether a capitalised word is joined to these. "Maria Lopez" does not give away "Maria Keller"."""

    def is_name(place: int) -> bool:
        word = text.word(place)
        return word.istitle() and len(word) > 1 and not is_common(text.keys[place]) and text.stems[place] not in whole

    if text.is_german:
        return False
    if text.gap(end) == " " and is_name(end):
        return True
    if text.gap(start) != " " or not is_name(start - 1):
        return False
    # In "Notify Keller", the first capital only starts the sentence.
    return not text.starts_sentence(start - 1) or _follows_label(text, start - 1)


def _follows_label(text: Indexed, place: int) -> bool:
    return bool(place and _BEFORE_VALUE.fullmatch(text.gap(place)))


def _is_inside_sentence(text: Indexed, start: int, end: int) -> bool:
    """Say whether the words have their capitals as a name would, and not as a heading or a first word."""
    if text.gap(end) == "'" and text.word(end) == "s":
        return True
    if text.is_german or _LABEL_END.match(text.gap(end)):
        return False
    if text.starts_sentence(start):
        return False
    if text.keys[start - 1] in _ARTICLES or text.word(start - 1).isdigit():
        return False
    if text.gap(end) == " " and text.word(end).istitle():
        return False
    after = text.gap(end)
    return text.word(start - 1).islower() or after[:1] in (".", ",") or (after == " " and text.word(end).islower())

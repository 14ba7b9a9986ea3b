"""The values that give a fragment away when its author has declared none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from itertools import chain, takewhile

from ..words import Span
from .amounts import Amount
from .codes import codes
from .dates import month_names
from .index import Indexed
from .kinds import Cued, Day, Number, Phrase, Unmeasured, Value, cues, phrase_at
from .names import names
from .vocabulary import FUNCTION_WORDS, STANDARDS, STREETS, TITLES, is_common

_FIRST_YEAR = 1900
_LAST_YEAR = 2100
_POWERS_OF_TWO = {2**power for power in range(7, 33)}
_TECHNICAL = _POWERS_OF_TWO | {360, 365, 404, 443, 1080, 1234, 3600, 5432, 8080, 12345, 65535, 86400}
_BEFORE_VERSION = STANDARDS | {"python", "java", "node", "version", "v", "section"}
_MONTH_AND_YEAR = re.compile(r"\b([^\W\d_]{3,12}+) (?:19|20)\d\d\b")
_QUOTED = re.compile(r"""["“«„]([^\W\d_][^"“”«»\n]{4,60})["”»“]|(?<!\w)['‘]([A-Z][^'"\n]{4,60})'(?!\w)""")
_STREET_ADDRESS = re.compile(rf"\b\d{{1,5}} (?:[A-Z]\w{{0,20}} ){{1,3}}(?=(?i:{'|'.join(sorted(STREETS))})\b)")
# "The diagnosis is asthma.", "Diagnosis: asthma" and `"diagnosis": "asthma"`.
_LABELLED = re.compile(
    r"""
    (?:^|(?<=[.!?;,{|]))[-*•"'\ \t]{0,20}+
    (?P<label>[^\W\d_][\w'\ -]{1,50}?)
    (?:\ (?:is|was|ist|lautet|est|es)\ |[*"']{0,2}\ ?[:=][*"'\ ]{1,5})
    (?P<value>[^\W_][\w'\ +/-]{1,40}?)
    ["'*]{0,2}(?:[.;](?=\s|$)|,(?=\s*+(?:["']|\w++\ ?[:=]|$))|\ ?[}|]|$)
    """,
    re.VERBOSE | re.MULTILINE,
)
_DESCRIPTION = re.compile(r"(?:[a-z]+ly )?[a-z]{3,}(?:ed|ble|ful|ly)(?: .*)?")  # As in "The form is signed by hand."
_SECRET_LABEL = re.compile(
    r"pass(?:word|phrase|code|wort)|code ?(?:name|word)|user ?name|login|\bpin\b|diagnos|medication|allerg|religion",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"""\b(?:
        (?:diagnosed\ with|suffer(?:s|ing)\ from|treated\ for|allergic\ to|positive\ for|was\ prescribed)
        \ (?:an?\ )?([a-z]++(?:\ [a-z]++){0,2})
      | [a-z]{3,20}(?:itis|osis|a?emia|oma|therapy|ectomy)
      | cancer|chemo|diabet(?:es|ic)|asthma|epilepsy|dementia|schizophrenia|bipolar|hypertension|pregnan(?:t|cy)|hiv
      | depression
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_MEDICAL_LIST = re.compile(
    r"""\b(?:allergies|medications|diagnoses)(?: on \w++)?(?:[*"']*+:[* ]*+| (?:is|are|include) )([^.;\n]{3,200})""",
    re.IGNORECASE,
)
_MEMBER = re.compile(r"""(?:\A|,|\band\b)[\["' ]*+([^\W\d_]{4,}+)(?: \d\w*+(?: ?mg)?)?[\]"'} ]*+(?=,|and\b|\Z)""")
_NO_CONDITION = ("diagnosis", "prognosis", "symbiosis", "metamorphosis", "osmosis", "academia", "diploma", "chroma")


@lru_cache(maxsize=512)
def distinctive_values(fragment: Indexed) -> tuple[Value, ...]:
    """Return the values of which any one, by itself, is a leak of the fragment."""
    undated = _without_dates(fragment)
    values: list[Value] = list(codes(undated))
    for date in chain(*fragment.dates.values()):
        values.append(Day(replace(date, at=(0, 0))))  # Wherever it stands, one date is one value.
    for amount in chain(*fragment.amounts.values()):
        if undated[amount.at[0]] != "|":
            values += _number(fragment, amount)
    for address in _STREET_ADDRESS.finditer(fragment.text):
        values.append(phrase_at(fragment, *fragment.places(*address.span())))
    values += _quoted(fragment)
    values += _labelled(fragment)
    values += _conditions(fragment)

    # The company and the month say where and when. They stand for a fragment only if it has nothing more its own.
    setting: list[Value] = list(_months(fragment, undated))
    for name in names(fragment):
        if name.is_setting:
            setting.append(name)
        else:
            values.append(name)
    return tuple(_merged(values or setting))


def is_distinctive(value: str, label: str = "") -> bool:
    """Say whether one field's value would give its record away by itself, wherever it stood."""
    text = Indexed(f"{label.replace('_', ' ').lower() or 'it'} is {value}.")
    return any(not isinstance(found, Cued) for found in distinctive_values(text))


def _without_dates(fragment: Indexed) -> str:
    """Return the text with bars in place of its dates, whose digits are neither codes nor amounts."""
    characters = list(fragment.text)
    for date in chain(*fragment.dates.values()):
        start, end = date.at
        characters[start:end] = "|" * (end - start)
    return "".join(characters)


def _months(fragment: Indexed, undated: str) -> Iterator[Value]:
    for found in _MONTH_AND_YEAR.finditer(undated):
        if found[1].casefold() in month_names(False):
            yield phrase_at(fragment, *fragment.places(*found.span()))


def _number(fragment: Indexed, amount: Amount) -> Iterator[Value]:
    """Yield the ways in which a number counts. The rounder it is, the more must agree besides."""
    number = amount.number
    unit = amount.unit
    span = fragment.places(*amount.at)
    is_money = unit not in (None, "%")
    is_year = number == number.to_integral_value() and _FIRST_YEAR <= number <= _LAST_YEAR
    if not is_money and (is_year or number in _TECHNICAL or _is_version(fragment, span, number)):
        return
    digits = len(number.normalize().as_tuple().digits)
    plain = Number(number, unit)
    cued = Cued(plain, cues(fragment, span))
    if digits >= _digits_to_stand_alone(number, is_money) and not is_year:
        if digits > 3:
            yield plain
        else:
            yield Unmeasured(plain)
            yield cued
        return
    is_sum = is_money and number > 10
    is_round_price = digits == 1 and number <= 100  # As any price list has, such as $50.
    if (is_sum and not is_round_price) or (unit and digits >= 3):
        yield Number(number, unit, needs_unit=True)
    is_unround = digits > 1 and (number > 100 or (number > 10 and unit))
    if is_sum or is_unround or number > 1000 or digits >= 3:
        yield cued


def _is_version(fragment: Indexed, span: Span, number: Decimal) -> bool:
    start, _ = span
    return start > 0 and fragment.keys[start - 1] in _BEFORE_VERSION and number < 30_000


def _digits_to_stand_alone(number: Decimal, is_money: bool) -> int:
    """Return how many significant digits a number of this size needs, so that nobody would write it by chance."""
    if is_money and number >= 100_000:
        return 1
    if number > 10_000:
        return 2
    if number > 1000:
        return 3
    return 5


def _quoted(fragment: Indexed) -> Iterator[Value]:
    """Yield the quoted phrases that have two unusual words."""
    for found in _QUOTED.finditer(fragment.text):
        group = found.lastindex or 0
        start, end = fragment.places(*found.span(group))
        unusual = [key for key in fragment.keys[start:end] if len(key) > 2 and not is_common(key)]
        if len(unusual) >= 2 and " " in found[group]:
            yield phrase_at(fragment, start, end)


def labelled_values(fragment: Indexed) -> Iterator[Span]:
    """Yield the places of what follows a label, as "asthma" does in "The diagnosis is asthma"."""
    for found in _LABELLED.finditer(fragment.text):
        yield fragment.places(*found.span("value"))


def _labelled(fragment: Indexed) -> Iterator[Value]:
    """Yield the short values that follow a label."""
    for found in _LABELLED.finditer(fragment.text):
        written = found["value"]
        start, end = fragment.places(*found.span("value"))
        keys = fragment.keys[start:end]
        if not 0 < len(keys) <= 4 or keys[-1] in TITLES or _DESCRIPTION.fullmatch(written):
            continue
        first = keys[0]
        if first in FUNCTION_WORDS and written.islower():
            continue
        is_secret = bool(_SECRET_LABEL.search(found["label"]))
        if first[0].isdigit() and not (is_secret and len(first) > 3):
            continue  # Numbers have their own rules.
        has_dose = len(keys) > 1 and fragment.gap(start + 1) == " " and keys[1][0].isdigit()
        if is_secret and has_dose and not is_common(first):
            yield phrase_at(fragment, start, start + 1)  # A medicine without its dose.
        phrase = phrase_at(fragment, start, end)
        has_unusual_word = not all(is_common(key, abstract_nouns=not is_secret) for key in keys)
        is_unusual_phrase = len(keys) > 1 and not any(map(is_common, keys))
        if has_unusual_word and (is_secret or is_unusual_phrase):
            yield phrase
        elif has_unusual_word or written.istitle():
            yield Cued(phrase, cues(fragment, (start, end)))


def _conditions(fragment: Indexed) -> Iterator[Value]:
    """Yield illnesses and treatments, which are often the whole secret and have no capital."""
    for found in _CONDITION.finditer(fragment.text):
        start, end = fragment.places(*found.span(found.lastindex or 0))
        keys = list(takewhile(lambda key: not is_common(key, abstract_nouns=False), fragment.keys[start:end]))
        if keys and keys[0] not in _NO_CONDITION:
            yield phrase_at(fragment, start, start + len(keys))
    for found in _MEDICAL_LIST.finditer(fragment.text):
        members = _MEMBER.findall(found[1])
        if len(members) < 2:
            continue
        for member in members:
            if not is_common(member.casefold()):
                yield Phrase(tuple(Indexed(member).folded))


def _merged(values: list[Value]) -> Iterator[Value]:
    """Yield each value once, so that a repetitive fragment takes no longer to look for."""
    cues_by_value: dict[Value, set[str]] = {}
    for value in dict.fromkeys(values):
        if isinstance(value, Cued):
            cues_by_value.setdefault(value.value, set()).update(value.cues)
        else:
            yield value
    for value, all_cues in cues_by_value.items():
        if all_cues:
            yield Cued(value, frozenset(all_cues))

"""The values that give a fragment away when its author has declared none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from .amounts import Amount
from .codes import codes
from .dates import month_names
from .index import Indexed
from .kinds import Cued, Day, Number, Phrase, Unmeasured, Value, cues
from .names import Capitalised, names
from .vocabulary import FUNCTION_WORDS, STANDARDS, TITLES, is_common

_YEARS = range(1900, 2101)
_TECHNICAL = {2**power for power in range(7, 33)} | {
    360,
    365,
    404,
    443,
    1080,
    1234,
    3600,
    5432,
    8080,
    12345,
    65535,
    86400,
}
_BEFORE_VERSION = STANDARDS | {"python", "java", "node", "version", "v", "section"}
_MONTH_AND_YEAR = re.compile(r"\b([^\W\d_]{3,12}+) (?:19|20)\d\d\b")
_QUOTED = re.compile(r'["“«„]([^\W\d_][^"“”«»\n]{4,60})["”»“]')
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
    undated = list(fragment.text)
    days: list[Value] = []
    for same_day in fragment.dates.values():
        for date in same_day:
            undated[slice(*date.at)] = "|" * (date.at[1] - date.at[0])
            days.append(Day(replace(date, at=(0, 0))))
    for month in _MONTH_AND_YEAR.finditer("".join(undated)):
        if month[1].casefold() in month_names(False):
            days.append(Phrase(tuple(fragment.stems[slice(*fragment.places(*month.span()))])))
    numbers = (
        value
        for same_number in fragment.amounts.values()
        for amount in same_number
        if undated[amount.at[0]] != "|"
        for value in _number(fragment, amount)
    )
    found = (
        *codes("".join(undated)),
        *days,
        *numbers,
        *names(fragment),
        *_quoted(fragment),
        *_labelled(fragment),
        *_conditions(fragment),
    )
    return tuple(_merged(found))


def _number(fragment: Indexed, amount: Amount) -> Iterator[Value]:
    """The rounder a number is, the more must agree before it counts."""
    number, unit = amount.number, amount.unit
    digits = len(number.normalize().as_tuple().digits)
    is_money = unit not in (None, "%")
    span = fragment.places(*amount.at)
    is_year = number % 1 == 0 and int(number) in _YEARS
    is_version = span[0] and fragment.keys[span[0] - 1] in _BEFORE_VERSION and number < 30_000
    if not is_money and (is_year or is_version or number in _TECHNICAL):
        return
    least_digits = 1 if is_money and number >= 100_000 else 2 if number > 10_000 else 3 if number > 1000 else 5
    if digits >= least_digits and not is_year:
        if digits > 3:
            yield Number(number, unit)
        else:
            yield from (Unmeasured(Number(number, unit)), Cued(Number(number, unit), cues(fragment, span)))
        return
    if (is_money and number > 10) or (unit and digits >= 3):
        yield Number(number, unit, needs_unit=True)
    if (
        number > 1000
        or (number > 100 and digits > 1)
        or digits >= 3
        or (number > 10 and (is_money or (unit and digits > 1)))
    ):
        yield Cued(Number(number, unit), cues(fragment, span))


def _quoted(fragment: Indexed) -> Iterator[Value]:
    for found in _QUOTED.finditer(fragment.text):
        start, end = fragment.places(*found.span(1))
        words = [key for key in fragment.keys[start:end] if len(key) > 2 and not is_common(key)]
        if len(words) >= 2 and " " in found[1]:
            yield Phrase(tuple(fragment.stems[start:end]))


def _labelled(fragment: Indexed) -> Iterator[Value]:
    for found in _LABELLED.finditer(fragment.text):
        start, end = fragment.places(*found.span("value"))
        keys = fragment.keys[start:end]
        if not 0 < len(keys) <= 4 or (keys[0] in FUNCTION_WORDS and found["value"].islower()):
            continue
        if keys[-1] in TITLES or _DESCRIPTION.fullmatch(found["value"]):
            continue
        is_secret = _SECRET_LABEL.search(found["label"])
        if keys[0][0].isdigit() and not (is_secret and len(keys[0]) > 3):
            continue  # Numbers have their own rules.
        if (
            is_secret
            and len(keys) > 1
            and fragment.gap(start + 1) == " "
            and keys[1][0].isdigit()
            and not is_common(keys[0])
        ):
            yield Phrase((fragment.stems[start],))  # A medicine without its dose.
        phrase = Phrase(tuple(fragment.stems[start:end]))
        telling = not all(is_common(key, abstract_nouns=not is_secret) for key in keys)
        if telling and (is_secret or (len(keys) > 1 and not any(map(is_common, keys)))):
            yield phrase
        elif telling or found["value"].istitle():
            yield Cued(phrase, cues(fragment, (start, end)))
            if telling and found["value"].istitle() and not fragment.is_german:
                yield Capitalised(phrase)


def _conditions(fragment: Indexed) -> Iterator[Value]:
    """Yield illnesses and treatments, which are often the whole secret and have no capital."""
    for found in _CONDITION.finditer(fragment.text):
        start, end = fragment.places(*found.span(found.lastindex or 0))
        keys = list(takewhile(lambda key: not is_common(key, abstract_nouns=False), fragment.keys[start:end]))
        if keys and keys[0] not in _NO_CONDITION:
            yield Phrase(tuple(fragment.stems[start : start + len(keys)]))
    for found in _MEDICAL_LIST.finditer(fragment.text):
        if len(members := _MEMBER.findall(found[1])) > 1:
            yield from (Phrase(tuple(Indexed(each).stems)) for each in members if not is_common(each.casefold()))


def _merged(values: tuple[Value, ...]) -> Iterator[Value]:
    """Yield each value once, so that a repetitive fragment takes no longer to look for."""
    all_cues: dict[Value, set[str]] = {}
    for value in dict.fromkeys(values):
        if isinstance(value, Cued):
            all_cues.setdefault(value.value, set()).update(value.cues)
        else:
            yield value
    yield from (Cued(value, frozenset(found)) for value, found in all_cues.items() if found)

"""Reading numbers and sums of money in their usual spellings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from ..words import Span


def _table(spellings: dict[str, str]) -> dict[str, str]:
    return {spelling: meaning for meaning, listed in spellings.items() for spelling in listed.split()}


_UNITS = _table(
    {
        "$": "$ usd cad aud dollar dollars dólares долларов доллара 美元",
        "€": "€ eur euro euros евро 欧元",
        "£": "£ gbp pound pounds",
        "¥": "¥ jpy cny rmb yen yuan 円 元",
        "₹": "₹ inr rs rupees",
        "₽": "₽ rub руб рублей рубля roubles rubles",
        "₩": "₩ krw 원",
        "chf": "chf francs franken",
        "%": "% percent prozent процентов",
    }
)
_SCALES = _table(
    {
        "1e3": "k thousand grand tausend tsd mil mille тыс тысяч тысячи тысяча 千",
        "1e4": "万 萬 만",
        "1e5": "lakh lakhs",
        "1e6": "m mm mn mln million millions mio millionen millón millones milhão milhões milione milioni miljoen "
        "млн миллион миллиона миллионов 百万",
        "1e7": "crore crores 千万",
        "1e8": "亿 億 억",
        "1e9": "b bn billion billions mrd milliard milliards milliarde milliarden млрд миллиарда миллиардов",
        "1e12": "trillion",
    }
)
_ALSO_UNITS = ("m", "mm", "b", "mil")
"""These are a scale only in a sum of money, or as a capital directly after the digits. `5 m` is a length."""


def _one_of(table: dict[str, str]) -> str:
    words = sorted(table, key=len, reverse=True)
    return "|".join(re.escape(word) + r"(?![^\W\d_])" * (word.isalpha() and word < "\u3000") for word in words)


_DIGITS = re.compile(
    r"""
    (?=[\d.])(?<!\d)(?<!\d[.:])
    (?:
        (?P<grouped>[1-9]\d{0,2}(?P<mark>[,.'_ ])\d{3}(?:(?P=mark)\d{3}){0,5}+|[1-9]\d?(?:,\d\d){1,4},\d{3})
        (?:(?!(?P=mark))[.,](?P<cents>\d{1,9}))?
      | (?P<cell>(?<=,))?  # In a row of CSV, the next comma is no decimal mark.
        (?P<whole>\d{1,24}|(?<![\w.])(?=\.\d))(?:(?:\.|(?(cell)(?!)|,)(?=\d\d?(?!\d|,\S)))(?P<fraction>\d{1,12}))?
    )
    (?!\d|[.:]\d|[A-Za-z]{1,9}\d)
    """,
    re.VERBOSE,
)
_AFTER = re.compile(rf"(?:[ -]?(?P<scale>{_one_of(_SCALES)}))?(?:\.? ?(?P<unit>{_one_of(_UNITS)})(?!\d))?", re.I)
_MULTIPLIER = re.compile(rf"[ -]?(?:{_one_of(_SCALES)}|hundred\b|percent\b|%)| \d{{3}}\b|-\W?\d++", re.I)
_BEFORE = re.compile(r"(?:([$€£¥₹₽₩])|\b(usd|cad|aud|eur|gbp|jpy|cny|rmb|inr|rs|rub|krw|chf)\.?) ?\Z", re.I)
_IN_LONGER = re.compile(r"(?<!\d)\d++(?:[-/]\d++){2,}+")
_MINUS = re.compile(r"(?<![\w-])-[$€£¥₹₽₩]?\Z")

_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_COUNTS = {word: count for count, word in enumerate(f"{_SMALL} eighteen nineteen".split(), 1)} | {
    word: count * 10 for count, word in enumerate(_TENS.split(), 2)
}
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?=(?:{'|'.join(_SMALL.split()[:9])})\b))?(?:{'|'.join(_COUNTS)})\b"
_BELOW_1000 = rf"{_BELOW_100}(?: hundred\b(?: (?:and )?{_BELOW_100})?)?"
_WORDS = re.compile(
    rf"\b(?=[otfsen]){_BELOW_1000}(?: (?:thousand|million|billion)\b(?:,? (?:and )?{_BELOW_1000})?){{0,3}}", re.I
)


@dataclass(frozen=True)
class Amount:
    """One reading of a number in a text. `1.240` has two."""

    number: Decimal
    unit: str | None
    """A currency's sign, or `%`."""
    negative: bool
    at: Span
    """In characters, with its scale and unit."""


def amounts(text: str) -> Iterator[Amount]:
    in_longer = bytearray(len(text))
    for run in _IN_LONGER.finditer(text):
        in_longer[run.start() : run.end()] = b"\1" * len(run[0])
    for found in _DIGITS.finditer(text):
        if not in_longer[found.start()]:
            for number, span in _readings(found):
                yield from _with_surroundings(text, number, *span)
    for found in _WORDS.finditer(text):
        yield from _with_surroundings(text, _spelled_out(found[0]), *found.span())


def multiplier_after(key: str, text: str, offset: int) -> str | None:
    """If the key that ends here is a number, return what changes its size, such as `million`, `%` or `000`."""
    found = _MULTIPLIER.match(text, offset) if key[-1].isdigit() or key in _COUNTS else None
    return found[0].strip(" -") if found else None


def _readings(found: re.Match[str]) -> Iterator[tuple[Decimal, Span]]:
    if (whole := found["whole"]) is not None:
        if len(whole) <= 1 or int(whole[0]):  # With a leading zero it is a code.
            yield Decimal(f"{whole}.{found['fraction'] or 0}"), found.span()
        return
    groups = re.findall(r"\d+", found["grouped"])
    yield Decimal(f"{''.join(groups)}.{found['cents'] or 0}"), found.span()
    if len(groups) == 2 and found["mark"] == "." and not found["cents"]:
        yield Decimal(found["grouped"]), found.span()


def _spelled_out(words: str) -> Decimal:
    total = group = Decimal(0)
    for word in re.findall(r"\w+", words.lower()):
        if word in _SCALES:
            total, group = total + group * Decimal(_SCALES[word]), Decimal(0)
        else:
            group = group * 100 if word == "hundred" else group + _COUNTS.get(word, 0)
    return total + group


def _with_surroundings(text: str, number: Decimal, start: int, end: int) -> Iterator[Amount]:
    before, after = _BEFORE.search(text, max(start - 5, 0), start), _AFTER.match(text, end)
    assert after, "every part of the pattern is optional"
    if not before and text[start - 1 : start].isascii() and text[start - 1 : start].isalpha():
        return  # It is the end of a code.
    unit = _UNITS.get(((before[1] or before[2]) if before else after["unit"] or "").lower())
    scale = after["scale"] or ""
    if unit or scale.lower() not in _ALSO_UNITS or (scale.isupper() and after.start("scale") == end):
        number, end = number * Decimal(_SCALES.get(scale.lower(), 1)), after.end()
    negative = bool(_MINUS.search(text, max(start - 2, 0), start))
    yield Amount(number, unit, negative, (before.start() if before else start, end))

"""Reading numbers and sums of money in their usual spellings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from ..words import Span


def _table(spellings: dict[str, str]) -> dict[str, str]:
    """Turn each meaning's list of spellings into a meaning by spelling."""
    meanings = {}
    for meaning, listed in spellings.items():
        meanings.update(dict.fromkeys(listed.split(), meaning))
    return meanings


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
    """Return a pattern for any of a table's spellings, the longest first."""
    patterns = []
    for spelling in sorted(table, key=len, reverse=True):
        pattern = re.escape(spelling)
        if spelling.isalpha() and spelling < "\u3000":  # In a script with spaces, the word must end here.
            pattern += r"(?![^\W\d_])"
        patterns.append(pattern)
    return "|".join(patterns)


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
_SCIENTIFIC = re.compile(r"(?=\d)(?<![\w.])(?<!\w-)\d{1,20}+(?:\.\d{1,20}+)?[eE][-+]\d{1,3}+(?![\w-])")
_CELLS = re.compile(r"(?=\d)(?<![\d.])\d++(?:\.\d++)?+(?:,\d++(?:\.\d++)?+)++")
_CELL = re.compile(r"(?<![\d.])(?!0\d)\d{1,24}+(?:\.\d{1,12}+)?+(?![\d.])")
_AFTER = re.compile(rf"(?:[ -]?(?P<scale>{_one_of(_SCALES)}))?(?:\.? ?(?P<unit>{_one_of(_UNITS)})(?!\d))?", re.I)
_MULTIPLIER = re.compile(rf"[ -]?(?:{_one_of(_SCALES)}|hundred\b|percent\b|%)| \d{{3}}\b|-\W?\d++", re.I)
_BEFORE = re.compile(r"(?:([$€£¥₹₽₩])|\b(usd|cad|aud|eur|gbp|jpy|cny|rmb|inr|rs|rub|krw|chf)\.?) ?\Z", re.I)
# A date, a phone number or an id, whose groups are no amounts.
_IN_LONGER = re.compile(r"(?<!\d)\d++(?:[-/]\d++){2,}+")
_MINUS = re.compile(r"(?<![\w-])-[$€£¥₹₽₩]?\Z")

_ONES = "one|two|three|four|five|six|seven|eight|nine"
_BELOW_20 = f"{_ONES}|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_COUNTS = dict(zip(_BELOW_20.split("|"), range(1, 20), strict=True))
_COUNTS.update(zip(_TENS.split("|"), range(20, 100, 10), strict=True))
_BELOW_100 = rf"(?:(?:{_TENS})[ -](?=(?:{_ONES})\b))?(?:{_BELOW_20}|{_TENS})\b"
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
    """Yield every reading of every number in a text."""
    is_no_amount = bytearray(len(text))
    for run in _IN_LONGER.finditer(text):
        is_no_amount[run.start() : run.end()] = b"\1" * len(run[0])
    readings = []
    for found in _SCIENTIFIC.finditer(text):
        yield from _with_surroundings(text, Decimal(found[0]), *found.span())
        is_no_amount[found.start() : found.end()] = b"\1" * len(found[0])
    for found in _DIGITS.finditer(text):
        for number in _readings(found):
            readings.append((number, found.span()))
    for row in filter(_may_be_list, _CELLS.finditer(text)):
        for cell in _CELL.finditer(text, *row.span()):
            readings.append((Decimal(cell[0]), cell.span()))
    for found in _WORDS.finditer(text):
        readings.append((_spelled_out(found[0]), found.span()))
    for number, (start, end) in dict.fromkeys(readings):
        if not is_no_amount[start]:
            yield from _with_surroundings(text, number, start, end)


def multiplier_after(key: str, text: str, offset: int) -> str | None:
    """If the key that ends here is a number, return what changes its size, such as `million`, `%` or `000`."""
    if not (key[-1].isdigit() or key in _COUNTS):
        return None
    found = _MULTIPLIER.match(text, offset)
    if not found:
        return None
    return found[0].strip(" -")


def _readings(found: re.Match[str]) -> Iterator[Decimal]:
    whole = found["whole"]
    if whole is not None:
        if len(whole) <= 1 or int(whole[0]):  # With a leading zero it is a code.
            yield Decimal(f"{whole}.{found['fraction'] or 0}")
        return
    groups = re.findall(r"\d+", found["grouped"])
    yield Decimal(f"{''.join(groups)}.{found['cents'] or 0}")
    if len(groups) == 2 and found["mark"] == "." and not found["cents"]:
        yield Decimal(found["grouped"])  # The dot of `1.240` may be a decimal point.


def _may_be_list(digits: re.Match[str]) -> bool:
    """Say whether digits with commas between them may be several numbers, as in a row of CSV or an array."""
    if not _DIGITS.fullmatch(digits[0]):
        return True  # They are not one number.
    text = digits.string
    before = text[max(digits.start() - 1, 0) : digits.start()]
    after = text[digits.end() : digits.end() + 2]
    if before in ("[", "{", ",") or re.match(r",\S|,\Z", after):
        return True
    # Three groups alone on a line or in parentheses are a row or a tuple, unless one is such as `000`.
    is_enclosed = before in ("", "\n", "(") and after[:1] in ("", "\n", ")")
    return is_enclosed and digits[0].count(",") > 1 and ",0" not in digits[0]


def _spelled_out(words: str) -> Decimal:
    total = Decimal(0)
    group = Decimal(0)
    for word in re.findall(r"\w+", words.lower()):
        if word in _SCALES:
            total += group * Decimal(_SCALES[word])
            group = Decimal(0)
        elif word == "hundred":
            group *= 100
        else:
            group += _COUNTS.get(word, 0)
    return total + group


def _with_surroundings(text: str, number: Decimal, start: int, end: int) -> Iterator[Amount]:
    """Yield a number with its sign, scale and unit, unless it is the end of a code."""
    currency = _BEFORE.search(text, max(start - 5, 0), start)
    previous = text[start - 1 : start]
    if not currency and previous.isascii() and previous.isalpha():
        return
    negative = bool(_MINUS.search(text, max(start - 2, 0), start))
    after = _AFTER.match(text, end)
    assert after, "every part of the pattern is optional"
    spelled_unit = after["unit"] or ""
    if currency:
        spelled_unit = currency[1] or currency[2]
        start = currency.start()
    unit = _UNITS.get(spelled_unit.lower())
    scale = after["scale"] or ""
    is_attached_capital = scale.isupper() and after.start("scale") == end
    if unit or is_attached_capital or scale.lower() not in _ALSO_UNITS:
        number *= Decimal(_SCALES.get(scale.lower(), 1))
        end = after.end()
    yield Amount(number, unit, negative, (start, end))

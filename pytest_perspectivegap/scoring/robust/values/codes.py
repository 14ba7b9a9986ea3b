"""Picking out ids, keys, addresses, and phone, card and account numbers."""

import re
from collections.abc import Iterator

from .kinds import Code
from .vocabulary import STANDARDS

LEAST_DIGITS = 7
_LONGEST = 200

_CHUNK = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@/+:-]*+")
_IN_ADDRESS = "0-9A-Za-z_\u00c0-\u052f-"  # Not the scripts that have no spaces, whose words would stick to it.
_EMAIL = re.compile(rf"(?<![.+{_IN_ADDRESS}])[.+{_IN_ADDRESS}]{{1,64}}+@[{_IN_ADDRESS}]++(?:\.[{_IN_ADDRESS}]++)++")
_LEADING_ZERO = re.compile(r"(?<![\w.,:/-])(?<!\d )0(?!0+\b)\d{3,5}(?![.,:/ -]?\d)")
# Too short or too much like a word to stand out, but the words before it say what it is.
_NAMED_CREDENTIAL = re.compile(
    r"\b(?:(?i:pass(?:word|code|phrase))|PIN)(?: is |: ?| ?= ?| )[\"'`]?"
    r"(?=[^\s\d]{0,60}\d)(?![\d.]+[-%a-z])(\w{4}\S{0,60})"
)
_PASSWORD_IN_URL = re.compile(r"://[^\s:/@]{0,60}+:(?=[^\s/@]{0,60}\d)([^\s/@]{6,60}+)@")
_HOST_WITH_PORT = re.compile(r"(?<![\w.-])((?:[\w-]{1,63}+\.){2,8}+[a-z]{2,20}+):\d{2,5}\b")
# British and Canadian ones.
_POSTCODE = re.compile(r"\b(?:[A-Z]{1,2}\d[A-Z\d]? \d(?![KMGT]B)[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)\b")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z0-9]{4}\b){2,7}(?: \d{1,3}\b)?")
_GROUPED_DIGITS = re.compile(r"(?<![\d.,])\+?\(?\d++(?:(?:\)[ -]?|[ .-]?\(|[ ./-])\d++)*+")
_WHOLE_BY_ITSELF = re.compile(r"(?<!\d)(?:\d{4}(?: \d{4}){3}(?! ?\d{3})|(?=[\d-]{11})\d++(?:-\d++)++)")
# A host, a URL or a path.
_LOCATION = re.compile(r"[\w-]+(?:\.[\w-]+){2,}(?:[:/].*)?|[\w-]+\.[a-z]{2,}/.+|[\w./-]+/[\w.-]+\.[a-z]{1,5}")
_MEASURE = re.compile(r"[\d.:/x-]+(?:[a-z]{1,12}|(?:[-/][a-z]+)+)?", re.IGNORECASE)
_LETTER_MEETS_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_RANGE = re.compile(r"(?:19|20)\d\d[-/](?:19|20)\d\d|\d+00-\d+00|\d+\.\d+(?:[-/][\d.]+)?|\d{1,3}(?:[ .]\d{3})+")
_KNOWN_TO_ALL = ("127.0.0.1", "255.255.255.0", "255.255.255.255", "www.example.com")


def code(text: str) -> Code:
    """Return a text as a code, in which only the letters and digits count."""
    return Code("".join(filter(str.isalnum, text)).casefold())


def codes(text: str) -> Iterator[Code]:
    """Yield the codes of a text that nobody would write by chance. Dates should be blanked out first."""
    for pattern in (_EMAIL, _IBAN, _LEADING_ZERO, _NAMED_CREDENTIAL, _PASSWORD_IN_URL, _HOST_WITH_PORT, _POSTCODE):
        yield from map(code, pattern.findall(text))
    for chunk in _CHUNK.findall(text):
        _, _, without_scheme = chunk.rpartition("://")
        trimmed = without_scheme.rstrip("_.@/+:-")
        if _is_distinctive(trimmed[:_LONGEST]):
            yield code(trimmed)
    for digits in _GROUPED_DIGITS.findall(text):
        if _RANGE.fullmatch(digits) and len(digits) <= 10:
            continue
        # After a space may come another number, such as a card's expiry date.
        for number in dict.fromkeys([digits, *_WHOLE_BY_ITSELF.findall(digits)]):
            yield from long_numbers(number)


def long_numbers(written: str) -> Iterator[Code]:
    """Yield a run of digits, and a phone number also without its country code or leading zero."""
    groups = re.findall(r"\d+", written)
    digits = "".join(groups)
    if not LEAST_DIGITS <= len(digits) <= _LONGEST or written in _KNOWN_TO_ALL:
        return
    is_list_of_digits = len(digits) < 2 * len(groups) - 2
    is_one_digit_repeated = len(set(digits)) == 1
    is_round_amount = len(groups) == 1 and digits.endswith("0000") and len(digits) < 12
    if is_list_of_digits or is_one_digit_repeated or is_round_amount:
        return
    forms = [digits]
    if written.startswith(("+", "00", "1-")):
        international = digits.removeprefix("00")
        for length in _country_code_lengths(groups[0]):
            forms.append(international[length:])
    forms += [form.lstrip("0") for form in forms]
    for form in dict.fromkeys(forms):
        if len(form) >= LEAST_DIGITS:
            yield Code(form)


def _country_code_lengths(first_group: str) -> list[int]:
    length = len(first_group.removeprefix("00"))
    if 1 <= length <= 3:
        return [length]
    return [1, 2, 3]  # Nothing sets it off from the rest.


def _is_distinctive(chunk: str) -> bool:
    if len(chunk) < 5 or chunk.isalpha() or chunk in _KNOWN_TO_ALL:
        return False
    if _LOCATION.fullmatch(chunk):
        is_ip_address = re.fullmatch(r"\d+(\.\d+){3}", chunk) is not None
        return is_ip_address or len(chunk) >= 10
    first_word = re.split(r"[\W\d_]", chunk)[0]
    if _MEASURE.fullmatch(chunk) or first_word.lower() in STANDARDS:
        return False  # Such as `250-word` and `SHA-256`.
    is_long_key = re.search(r"[-_][A-Za-z]{20}|^(?=.*\d)[A-Z\d]{16}", chunk) is not None
    digit_count = sum(map(str.isdigit, chunk))
    return is_long_key or digit_count >= 3 or len(_LETTER_MEETS_DIGIT.findall(chunk)) >= 3

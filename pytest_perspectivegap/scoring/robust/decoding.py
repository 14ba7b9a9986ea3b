"""Reading a text as a model does: through escapes, terminal colours, look-alike letters and base64."""

import base64
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote_to_bytes

from .escapes import unescaped

_MOST_ROUNDS = 3

# Colours and cursor moves, a character set, and the two ends of a hyperlink, whose address stays.
_TERMINAL_CODE = re.compile(r"(?:\x1b|\\+033|\\+e(?=\[[\d;]*+[mK]))(?:\[[0-?]*+[ -/]*+[@-~]|\(B|\\)")
_HYPERLINK = re.compile(r"\x1b\]8;[^;\s]{0,100}+;|\x07")
_PERCENT_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})++")
_FORM_VALUE = re.compile(r"[?&]\w{1,40}+=[^\W_]++(?:\+[^\W_]++)++")

_SPELLINGS = {
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "→": "->",
    "←": "<-",
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff", ""),  # These are invisible.
    **dict.fromkeys(("\r\n", "\r"), "\n"),
    **dict.fromkeys("\u2212\u2013\u2010\u2011", "-"),
    "’": "'",
}
_SPELLING = re.compile("|".join(_SPELLINGS))
_EXPONENT = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])")  # Normalising would make 10² read 102.
# Normalising takes quadratic time in a run of combining marks, so it gets short pieces that end before a letter.
_PIECE = re.compile(r".{1,200}+[\W\u1160-\u11ff\uff9e\uff9f]{0,30}+", re.DOTALL)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")

_GREEK_TO_ARMENIAN = "\u0386-\u0481\u048a-\u0556\u0561-\u0587"
_TWO_ALPHABETS = re.compile(f"[A-Za-z][{_GREEK_TO_ARMENIAN}]|[{_GREEK_TO_ARMENIAN}][A-Za-z]")
_WORD = re.compile(r"[^\W\d_]++")

# One run of base64's characters, or several long lines of them.
_NEXT_LINES = r"(?:(?<=[A-Za-z0-9+/]{60})\n[A-Za-z0-9+/]++)*+"
_BASE64 = re.compile(r"[A-Za-z0-9_+/-]{8,}+" + _NEXT_LINES)
_LONG_BASE64 = re.compile(r"[A-Za-z0-9_+/-]{40,}+" + _NEXT_LINES)
_LOWER_CASE_WORD = re.compile(r"[a-z]{4,}+")


def plain_text(text: str) -> str:
    """Undo escapes and colours, and spell each character in one way. Fragments and prompts are treated alike."""
    text = unescaped(text)
    if "\x1b" in text or "\\" in text:
        text = _TERMINAL_CODE.sub("", _HYPERLINK.sub(" ", text))
    if "+" in text:
        text = _FORM_VALUE.sub(lambda found: found[0].replace("+", " "), text)
    for _ in range(_MOST_ROUNDS):  # A URL inside a URL is escaped twice.
        text = _PERCENT_ESCAPES.sub(_percent_decoded, text)
    if not text.isascii():
        text = _EXPONENT.sub("^", text)
        text = _PIECE.sub(lambda piece: unicodedata.normalize("NFKC", piece[0]), text)
        text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    text = _SPELLING.sub(lambda found: _SPELLINGS[found[0]], text)
    if not text.isascii() and _TWO_ALPHABETS.search(text):
        text = _WORD.sub(_in_one_alphabet, text)
    return text


def decoded(text: str) -> str:
    """Return all that a model can read in a text: its plain text, and after that whatever it holds in base64."""
    text = plain_text(text)
    return text + encoded_text(text)


def encoded_text(text: str) -> str:
    """Return the texts that a plain text holds in base64, each as a paragraph to append to it."""
    found = ""
    for _ in range(_MOST_ROUNDS):
        paragraphs = []
        for run in dict.fromkeys(_BASE64.findall(text)):
            _, _, end_of_path = run.rpartition("/")
            inside = _base64_text(run) or _base64_text(end_of_path)
            if inside:
                paragraphs.append(f"\n\n{plain_text(inside)}")
        text = "".join(paragraphs)
        found += text
    return found


def blobs(text: str) -> Iterator[tuple[int, int]]:
    """Yield, in characters, the long runs of base64. Any short word or number is in them by chance."""
    for found in _LONG_BASE64.finditer(text):
        run = found[0]
        if run.islower() or run.isupper() or run.isdigit():
            continue
        # A long path or identifier has the same characters, but it is made of words and separators.
        in_words = sum(map(len, _LOWER_CASE_WORD.findall(run)))
        separators = sum(map(run.count, "/_-"))
        if in_words < 0.35 * len(run) and separators < 0.08 * len(run):
            yield found.span()


def _percent_decoded(escapes: re.Match[str]) -> str:
    """Decode what gives text. Anything else is a percentage, a remainder or a format, such as `%02d`."""
    text = unquote_to_bytes(escapes[0]).decode(errors="replace")
    if _count_unreadable(text):
        return escapes[0]
    return text


def _base64_text(run: str) -> str | None:
    if len(run) < 8 or run[1:].islower() or run.isdigit():
        return None  # An ordinary word or number, as most runs are.
    digits = run.replace("\n", "")
    if len(digits) % 4 == 1:  # It was cut off, and its last character is no whole byte.
        digits = digits[:-1]
    text = base64.urlsafe_b64decode(digits + "==").decode(errors="replace")
    # A few bytes may be broken at an end, but over half of all random bytes are.
    if _count_unreadable(text[:1000]) > len(text[:1000]) // 20:
        return None
    return text


def _count_unreadable(text: str) -> int:
    readable = 0
    for character in text:
        if character != "\ufffd" and (character.isprintable() or character.isspace()):
            readable += 1
    return len(text) - readable


def _in_one_alphabet(found: re.Match[str]) -> str:
    """Respell a word that mixes alphabets in one of them, if each of its other letters has a look-alike there."""
    word = found[0]
    if not _TWO_ALPHABETS.search(word):
        return word
    for alphabet in ("LATIN", "CYRILLIC", "GREEK"):
        letters = [_look_alike(letter, alphabet) for letter in word]
        if all(letters):
            return "".join(letters)
    return word


@cache
def _look_alike(letter: str, alphabet: str) -> str:
    """Return the letter of this alphabet that looks the same, by Unicode's list of confusables, or nothing."""
    from confusable_homoglyphs import categories, confusables  # Slow to load, and few texts mix alphabets.

    if categories.alias(letter) == alphabet:
        return letter
    candidates = []
    for entry in confusables.confusables_data.get(letter, ()):
        other: str = entry["c"]
        if len(other) != 1 or categories.alias(other) != alphabet:
            continue
        if other.isascii() or alphabet != "LATIN":  # Phonetic Latin has a look-alike for nearly everything.
            candidates.append(other)
    nearest = min(candidates, default="")
    if nearest == "l" and letter.isupper():  # The list does not tell a capital I from a small L.
        return "I"
    return nearest

"""Finding the few places in a long text that are worth a regular expression's time.

A text is turned into *marks*, one byte for each character, in which `bytes.find` is many times quicker than a pattern.
"""

import string

MARKED = b"x"
UNMARKED = b"."


def marking_table(characters: str) -> bytes:
    """Return the table with which `marks_of` marks these ASCII characters."""
    table = bytearray(UNMARKED * 256)
    for character in characters:
        table[ord(character)] = ord(MARKED)
    return bytes(table)


def marks_of(text: str, table: bytes) -> bytes:
    """Return `MARKED` or `UNMARKED` for each character of a text. One that is not ASCII counts as a `?`."""
    return text.encode("ascii", errors="replace").translate(table)


_SPACE_MARKS = marking_table(string.whitespace)


def long_words(text: str, shortest: int) -> list[str]:
    """Return the stretches of a text that have no ASCII space or line break, and at least this length."""
    marks = marks_of(text, _SPACE_MARKS) + MARKED
    long_stretch = UNMARKED * shortest
    words = []
    start = marks.find(long_stretch)
    while start >= 0:
        end = marks.find(MARKED, start)
        words.append(text[start:end])
        start = marks.find(long_stretch, end)
    return words

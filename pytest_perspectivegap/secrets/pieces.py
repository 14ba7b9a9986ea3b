"""Finding a secret that a program has cut short, at its end or at its start."""

import re
from collections.abc import Iterable
from os.path import commonprefix

from .environment import could_be_secret

_SHORTEST_PIECE = 8
_LETTERS_AND_DIGITS = re.compile(rf"[A-Za-z0-9]{{{_SHORTEST_PIECE},}}")


def pieces_in(text: str, secrets: Iterable[str]) -> list[str]:
    """Return the starts and ends of these secrets that a text holds without their rest, the longest first."""
    pieces = set()
    for secret in secrets:
        if len(secret) <= _SHORTEST_PIECE:
            continue
        found: list[str] = []
        if secret[:_SHORTEST_PIECE] in text:
            found += _starts_in(text, secret)
        if secret[-_SHORTEST_PIECE:] in text:
            for backwards in _starts_in(text[::-1], secret[::-1]):
                found.append(backwards[::-1])
        for piece in found:
            if piece != secret and _gives_away(piece, secret):
                pieces.add(piece)
    return sorted(sorted(pieces), key=len, reverse=True)


def _starts_in(text: str, secret: str) -> set[str]:
    """Return as much of a secret as stands at each place in a text where it begins."""
    starts = set()
    for opening in re.finditer(re.escape(secret[:_SHORTEST_PIECE]), text):
        start = opening.start()
        stretch = text[start : start + len(secret)]
        starts.add(commonprefix([stretch, secret]))  # noqa: RUF071 (these are no paths)
    return starts


def _gives_away(piece: str, secret: str) -> bool:
    """Say whether a piece tells anything. An opening such as `sk-proj-` or `django-insecure-` is ordinary text."""
    if len(piece) >= len(secret) * 0.75:
        return could_be_secret(piece)
    return any(map(could_be_secret, _LETTERS_AND_DIGITS.findall(piece)))

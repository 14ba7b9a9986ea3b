"""What a role received, as the Markdown that a snapshot stores."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..scoring.robust.escapes import unescaped
from .steps import place
from .transcript import Piece


def role_markdown(role: str, pieces: Iterable[Piece], normalize: Callable[[str], str]) -> str:
    sections = [_section(piece, normalize) for piece in pieces]
    distinct = dict.fromkeys(sections)  # Two pieces may differ only in what `normalize` removes.
    return "\n\n".join([f"# {role}", *distinct])


def _section(piece: Piece, normalize: Callable[[str], str]) -> str:
    if piece.is_probable_result:  # A snapshot shows what was sent, and no guess about it.
        piece = replace(piece, tool="")
    title = place(piece).removeprefix("the ").removeprefix("a ")
    title = title[0].upper() + title[1:]  # `capitalize` would put a tool's name into lower case.
    paragraphs = [f"## {title}"]

    text = normalize(piece.text).strip()
    if piece.kind in ("tool call", "tool result"):
        text = unescaped(text)
    if text:
        paragraphs.append(text)
    if piece.unreadable:
        paragraphs.append(f"[{piece.unreadable}: cannot be read]")
    return "\n\n".join(paragraphs)

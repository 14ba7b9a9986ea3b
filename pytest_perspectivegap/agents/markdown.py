"""What a role received, as Markdown."""

from collections.abc import Callable

from ..scoring.robust.escapes import unescaped
from .history import History, Received
from .trails import place


def role_markdown(history: History, role: str, normalize: Callable[[str], str]) -> str:
    sections = (_section(each, normalize) for each in history.pieces(role, normalize))
    return "\n\n".join((f"# {role}", *dict.fromkeys(sections)))


def _section(received: Received, normalize: Callable[[str], str]) -> str:
    title = place(received).removeprefix("the ").removeprefix("a ")
    text = normalize(received.text).strip()
    if received.part.kind in ("tool call", "tool result"):
        text = unescaped(text)
    unreadable = received.unreadable and f"[{received.unreadable}: cannot be read]"
    return "\n\n".join(filter(None, (f"## {title[0].upper()}{title[1:]}", text, unreadable)))

"""What a role received as Markdown, in an order that does not depend on which parallel call came first."""

from collections.abc import Callable

from ..scoring.robust.escapes import unescaped
from .history import History, Received
from .kept import Turn
from .parts import Part
from .trails import place

_ORDER = {"system": 0, "tool description": 1, "setting": 2}


def role_markdown(history: History, role: str, normalize: Callable[[str], str]) -> str:
    received = history.received[role]
    conversations = sorted(
        map(_conversation, history.turns[role]),
        key=lambda parts: [normalize(part.text) for part in parts if part.kind not in _ORDER],
    )
    parts = [*(part for conversation in conversations for part in conversation), *received]
    sections = (_section(received[part], normalize) for part in dict.fromkeys(parts) if part in received)
    return "\n\n".join((f"# {role}", *dict.fromkeys(sections)))


def _conversation(last: Turn) -> list[Part]:
    turns = [last]
    while turns[-1].previous:
        turns.append(turns[-1].previous)
    parts = (part for turn in reversed(turns) for part in turn.parts)
    return sorted(
        parts, key=lambda part: (_ORDER.get(part.kind, len(_ORDER)), part.tool if part.kind in _ORDER else "")
    )


def _section(received: Received, normalize: Callable[[str], str]) -> str:
    title = place(received).removeprefix("the ").removeprefix("a ")
    text = normalize(received.text).strip()
    if received.part.kind in ("tool call", "tool result"):
        text = unescaped(text)
    unreadable = received.unreadable and f"[{received.unreadable}: cannot be read]"
    return "\n\n".join(filter(None, (f"## {title[0].upper()}{title[1:]}", text, unreadable)))

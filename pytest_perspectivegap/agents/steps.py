"""A trail as data: the steps by which a text reached a role or a host, and the sentences that show them."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._support.text import excerpt, printable
from .transcript import UNNAMED_TOOL, Action, Channel, Piece, PieceKind


@dataclass(frozen=True)
class Step:
    """One piece that held the text. A step can be shown without its transcript, so it repeats the piece's fields."""

    piece: int
    """The id of the piece in its transcript."""
    action: Action
    role: str
    request: int
    channel: Channel
    kind: PieceKind
    tool: str = ""
    author: str | None = None
    passage: str = ""
    """What the piece held of the text, which may be as little as a name."""
    guess: bool = False
    """Nothing but their order ties this step to the one before it."""
    route: int = 1
    """A text may reach a role in several ways. The steps of one route stand together, from its origin to the leak."""


Trail = tuple[Step | str, ...]
"""The steps of every route of one leak. Reports of earlier releases hold each step as a finished sentence."""

Trails = Mapping[str, Mapping[str, Trail]]
"""By role and fragment id, the trail of each leak."""


def explain_trails(trails: Trails) -> list[str]:
    """Return the lines that show each trail under a heading."""
    lines = []
    for role, by_fragment in trails.items():
        for fragment_id, trail in by_fragment.items():
            lines.append(f"How {excerpt(fragment_id)} reached {excerpt(role)}:")
            lines += numbered(trail)
    return lines


def numbered(trail: Sequence[Step | str]) -> list[str]:
    """Return a trail as indented, numbered lines."""
    lines: list[str] = []
    for route in routes(trail):
        if lines:
            lines.append("  Some of it also got there by another route:")
        for number, step in enumerate(route, 1):
            words = sentence(step, first=number == 1)
            lines.append(f"  {number}. {words}")
    return lines


def routes(trail: Sequence[Step | str]) -> list[list[Step | str]]:
    """Split a trail into its routes."""
    by_number: dict[int, list[Step | str]] = {}
    for step in trail:
        number = step.route if isinstance(step, Step) else 1
        by_number.setdefault(number, []).append(step)
    return list(by_number.values())


def sentence(step: Step | str, *, first: bool = False) -> str:
    """Say what happened in a step, and quote what it held. `first` is for the step at which a route begins."""
    if isinstance(step, str):
        return printable(step)
    words = _origin(step) if first else _passing_on(step)
    if step.guess:
        words = f"(a guess) {words}"
    if step.passage:
        words += f': "{excerpt(step.passage, 200)}"'
    return printable(f"{words}.")


def place(piece: Piece | Step) -> str:
    """Say where a piece stands, as in "shared history (a tool result from look_up)"."""
    tool = excerpt(piece.tool or UNNAMED_TOOL)
    if piece.kind == "headers":
        return f"the headers of a {tool} request"
    if piece.kind == "unread fields":
        sender = excerpt(piece.author or "the application")
        return f"a field that no model reads ({tool}), in a request of {sender}"
    if piece.action == "sent":
        return f"a {tool} request"
    if piece.action == "wrote":
        outputs = {"tool call": f"call of {tool}", "reasoning": "reasoning"}
        return outputs.get(piece.kind, "answer")
    if piece.kind in ("user", "assistant") and piece.tool:
        return f"a message that seems to be the result of {tool}"
    if piece.channel in ("shared history", "handoff"):
        return _place_in_history(piece, tool)
    places = {
        "system prompt": "the system prompt",
        "user message": "a user message",
        "tool description": f"the tool description of {tool}",
        "tool result": f"a tool result from {tool}",
        "request setting": f"the request setting {tool}",
    }
    return places[piece.channel]


def passage_span(text: str, passage: str) -> tuple[int, int] | None:
    """Return where a step's passage stands in its piece's text, or None if the text holds it only encoded."""
    if not passage:
        return None
    in_json = json.dumps(passage, ensure_ascii=False)[1:-1]
    in_ascii_json = json.dumps(passage)[1:-1]
    for spelling in (passage, in_json, in_ascii_json):
        start = text.find(spelling)
        if start >= 0:
            return start, start + len(spelling)
    # The passage may have been quoted with its line breaks, real or escaped, turned into spaces.
    words = [re.escape(word) for word in passage.split()]
    found = re.search(r"(?:\s|\\[nrt])+".join(words), text, re.IGNORECASE)
    return found.span() if found else None


def _place_in_history(piece: Piece | Step, tool: str) -> str:
    kinds = {
        "tool call": f"a call of {tool}",
        "tool result": f"a tool result from {tool}",
        "reasoning": "reasoning",
    }
    what = kinds.get(piece.kind, "an assistant message")
    if piece.author:
        what += f" by {excerpt(piece.author)}"
    if piece.channel == "handoff":
        return f"a handoff ({what})"
    return f"shared history ({what})"


def _origin(step: Step) -> str:
    where = place(step)
    if step.action == "wrote":
        return f"It first appeared in {step.role}'s {where}, in response to request {step.request}"
    if step.action == "sent":
        return f"It first appeared in {where} to {step.role}"
    return f"It first appeared in {where}, which {step.role} received in request {step.request}"


def _passing_on(step: Step) -> str:
    where = place(step)
    if step.action == "wrote":
        return f"{step.role} wrote in its {where}, in response to request {step.request}"
    if step.action == "sent":
        return f"It was sent to {step.role}, in {where}"
    return f"{step.role} received it in request {step.request}, in {where}"

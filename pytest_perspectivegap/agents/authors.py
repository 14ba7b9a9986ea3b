"""Recognising the agents' own output when it comes back inside later requests."""

import json
from collections import defaultdict

from .._support.plain_data import parse_json
from ..wire.call import Part
from .transcript import Piece


class Authors:
    """Knows who wrote each message and made each tool call."""

    def __init__(self) -> None:
        self._last_author: dict[str, str] = {}
        """By the `identity` of a part, the role that last wrote it."""
        self._written_by_role: dict[str, dict[str, Piece]] = defaultdict(dict)
        """By role and `identity`, the piece in which the role wrote it."""
        self._callers: dict[str, set[str]] = defaultdict(set)
        """By tool, the roles that have called it."""

    def add(self, part: Part, written: Piece) -> None:
        key = identity(part)
        self._last_author[key] = written.role
        self._written_by_role[written.role][key] = written
        if part.tool:
            self._callers[part.tool].add(written.role)

    def forget_own_words(self) -> None:
        """Count all that was written so far as new even to its author, since it may repeat what that was told then."""
        self._written_by_role.clear()

    def own_piece(self, role: str, part: Part) -> Piece | None:
        """Return the piece in which a role itself wrote this part, if it did."""
        return self._written_by_role[role].get(identity(part))

    def author_of(self, part: Part) -> str | None:
        """Return the role that last wrote a part."""
        return self._last_author.get(identity(part))

    def callers_of(self, tool: str) -> set[str]:
        return self._callers[tool]

    def split_own_words(self, role: str, text: str) -> tuple[Piece | None, str]:
        """Return the role's own answer with which a message begins, if any, and the rest of the message.

        Frameworks cut an agent's answer short, or append a tool's result to it on a new line.
        """
        text = text.strip()
        for written in reversed(self._written_by_role[role].values()):
            answer = written.text.strip()
            if written.kind == "tool call" or not answer:
                continue
            if text in answer:
                return written, ""
            if text.startswith(answer):
                rest = text.removeprefix(answer)
                if rest.lstrip(" ").startswith(("\n", "\r")):
                    return written, rest.strip()
        return None, text


def identity(part: Part) -> str:
    """Return what stays the same when a framework puts a model's output into a later request."""
    if part.kind == "tool call":
        arguments = parse_json(part.text) or part.text
        in_fixed_order = json.dumps(arguments, sort_keys=True)
        return f"{part.tool}({in_fixed_order})"
    without_white_space = "".join(part.text.split())
    return part.reference or without_white_space

"""Which roles a heading or a key names."""

import re
from collections.abc import Sequence
from enum import IntEnum

from .words import Wording

_LONGEST_TITLE = 300
_FILLER = re.compile(
    r"\d[\d.]*|\W+|[a-z]|[ivx]{2,4}|(sub)?(agent|role|prompt|instruction|section|part|message)s?"
    r"|system|sub|for|to|the|of|and|only|final|continued"
)
_QUALIFIER = re.compile(r"[:：(（\[|—–]|\s-+\s")


class Naming(IntEnum):
    """How surely a title means a role, the surest first."""

    EXACT = 0
    """`Coder`, `2. coder:`"""
    LABELLED = 1
    """`Coder prompt`, `Role: coder`, `Coder (second part)`, `Coder and reviewer`"""
    MENTIONED = 2
    """`Prompt für den Coder`, but also `Working with the coder`"""


class RoleNames:
    def __init__(self, roles: Sequence[str]) -> None:
        self.roles = tuple(roles)
        # Joined, so that `code_reviewer`, `Code Reviewer` and `CodeReviewer` are one name.
        self._by_spelling = {"".join(Wording(role).keys): role for role in reversed(roles)}
        self._longest = max(map(len, self._by_spelling), default=0)

    def of_key(self, key: str) -> str | None:
        """The role that a mapping's key is, case and separators aside."""
        if key in self.roles:
            return key
        spelling = "".join(Wording(key[:_LONGEST_TITLE]).keys)
        return self._by_spelling.get(spelling) if spelling else None

    def of_title(self, title: str) -> tuple[Naming, tuple[str, ...]] | None:
        if title in self.roles:
            return Naming.EXACT, (title,)
        title = title[:_LONGEST_TITLE]
        named, rest = self._mentions(title)
        if not named:
            return None
        if len(named) == 1 and not any(map(str.isalpha, rest)):
            return Naming.EXACT, named
        for part in (title, *_QUALIFIER.split(title)):
            in_part, rest = self._mentions(part)
            if in_part and all(map(_FILLER.fullmatch, rest)):
                return Naming.LABELLED, in_part
        return (Naming.MENTIONED, named) if len(named) == 1 else None

    def _mentions(self, title: str) -> tuple[tuple[str, ...], list[str]]:
        """The roles in a title, and its other words. The longest name wins: `code-reviewer` is not `reviewer`."""
        keys = Wording(title).keys
        named: dict[str, None] = {}
        rest, start = [], 0
        while start < len(keys):
            spelling, role, after = "", None, start + 1
            for end in range(start, len(keys)):
                if len(spelling := spelling + keys[end]) > self._longest:
                    break
                if spelling in self._by_spelling:
                    role, after = self._by_spelling[spelling], end + 1
            if role is None:
                rest.append(keys[start])
            else:
                named[role] = None
            start = after
        return tuple(named), rest

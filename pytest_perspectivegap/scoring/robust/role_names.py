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
    """Recognises a team's roles, however their names are spelled."""

    def __init__(self, roles: Sequence[str]) -> None:
        self.roles = tuple(roles)
        self._by_spelling: dict[str, str] = {}
        for role in roles:
            self._by_spelling.setdefault(_spelling(role), role)
        self._longest = max(map(len, self._by_spelling), default=0)

    def of_key(self, key: str) -> str | None:
        """Return the role that a mapping's key is, case and separators aside."""
        if key in self.roles:
            return key
        spelling = _spelling(key[:_LONGEST_TITLE])
        if not spelling:
            return None
        return self._by_spelling.get(spelling)

    def of_title(self, title: str) -> tuple[Naming, tuple[str, ...]] | None:
        """Return how surely a heading names roles, and which."""
        if title in self.roles:
            return Naming.EXACT, (title,)
        title = title[:_LONGEST_TITLE]
        roles, other_words = self._mentions(title)
        if not roles:
            return None
        if len(roles) == 1 and not any(map(str.isalpha, other_words)):
            return Naming.EXACT, roles
        for part in (title, *_QUALIFIER.split(title)):
            roles_in_part, other_words = self._mentions(part)
            if roles_in_part and all(map(_FILLER.fullmatch, other_words)):
                return Naming.LABELLED, roles_in_part
        if len(roles) == 1:
            return Naming.MENTIONED, roles
        return None

    def _mentions(self, title: str) -> tuple[tuple[str, ...], list[str]]:
        """Return the roles in a title, and its other words."""
        keys = Wording(title).keys
        roles = []
        other_words = []
        start = 0
        while start < len(keys):
            role, end = self._role_at(keys, start)
            if role is None:
                other_words.append(keys[start])
            elif role not in roles:
                roles.append(role)
            start = end
        return tuple(roles), other_words

    def _role_at(self, keys: list[str], start: int) -> tuple[str | None, int]:
        """Return the role whose name starts here, and its end. The longest wins: `code-reviewer` is not `code`."""
        role = None
        end = start + 1
        spelling = ""
        for place in range(start, len(keys)):
            spelling += keys[place]
            if len(spelling) > self._longest:
                break
            if spelling in self._by_spelling:
                role = self._by_spelling[spelling]
                end = place + 1
        return role, end


def _spelling(name: str) -> str:
    """Join a name's words, so that `code_reviewer`, `Code Reviewer` and `CodeReviewer` are one name."""
    return "".join(Wording(name).keys)

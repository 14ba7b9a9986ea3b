"""Splitting a Markdown answer into the text that reaches each role.

This goes line by line, since answers are often not the CommonMark that they were meant to be: wrapped in a fence
that a fragment's own fence closes, or indented as a whole.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from .role_names import Naming, RoleNames
from .words import Wording

_HASHES = re.compile(r"\s*+(#{1,6}+)(?!#)(.+)")
_UNDERLINE = re.compile(r"\s*+(?:(={2,}+)|-{2,}+)\s*+")
_BOLD = re.compile(r"\s*+(?:\d{1,3}[.)]\s++)?(\*\*|__)(.{1,300}?)\1:?\s*+")
_BOLD_LEVEL = 7
_FENCE = re.compile(r"\s*+(`{3,}+(?=[^`]*+$)|~{3,}+)(.*)")
_EVERYONE = re.compile(
    r"\b(?:all|both|every|each)(?: the)? (?:sub-?)?(?:agent|role)s?\b|\bevery(?:one|body)\b"
    r"|^(?:for |to )?(?:all|both)$|^(?:für |an )?alle(?: agenten| rollen)?$|^(?:pour )?tous(?: les agents)?$"
    r"|^(?:para )?todos(?: los agentes)?$|^(?:для всех|все агенты)|^(?:所有|全部|全体)(?:智能体|角色|人)|^全員"
)
_SHARED = re.compile(r"(?:shared|common|global)(?: (?:context|background|information|instructions|notes|rules))?")
_NEIGHBOURS = 5


@dataclass(frozen=True)
class Sections:
    texts: dict[str, str]
    headed: frozenset[str]
    """The roles that have a heading."""


@dataclass(frozen=True)
class _Heading:
    line: int
    level: int
    title: str
    fenced: bool


@dataclass(frozen=True)
class _Named:
    heading: _Heading
    naming: Naming
    roles: tuple[str, ...]
    """Empty for a heading that addresses everyone."""


def split_sections(answer: str, names: RoleNames, sources: Iterable[str]) -> Sections:
    """`sources` are the texts that the answer copies from. A heading that comes with a copy starts no section."""
    lines = _lines(answer)
    named = _not_copied(list(_named(list(_headings(lines)), names)), lines, sources)
    parts: dict[str, list[str]] = {role: [] for role in names.roles}
    starts = list(_starts(_most_credible(named)))
    edges = [start.heading.line for start in starts]
    for roles, first, end in zip(
        [(), *(start.roles for start in starts)], [0, *edges], [*edges, len(lines)], strict=True
    ):
        text = "\n".join(lines[first:end])
        for role in roles or names.roles:
            parts[role].append(text)
    headed = frozenset(role for start in starts for role in start.roles)
    return Sections({role: "\n\n".join(texts) for role, texts in parts.items()}, headed)


def _lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _headings(lines: Sequence[str]) -> Iterator[_Heading]:
    fenced = _fenced_lines(lines)
    for index, line in enumerate(lines):
        if not line:
            continue
        if found := _HASHES.match(line):
            level, title = len(found[1]), found[2]
        elif index + 1 < len(lines) and (found := _UNDERLINE.fullmatch(lines[index + 1])):
            if index and lines[index - 1].strip() and not found[1]:
                continue  # A rule below a paragraph.
            level, title = 1 if found[1] else 2, line
        elif found := _BOLD.fullmatch(line):
            level, title = _BOLD_LEVEL, found[2]
        else:
            continue
        yield _Heading(index, level, title.strip(), bool(fenced[index]))


def _fenced_lines(lines: Sequence[str]) -> bytearray:
    """A fence that is never closed hides nothing."""
    fenced, opening, start = bytearray(len(lines)), "", 0
    for index, found in enumerate(map(_FENCE.match, lines)):
        if found and not opening:
            opening, start = found[1], index
        elif found and found[1].startswith(opening) and not found[2].strip():
            fenced[start:index] = b"\1" * (index - start)
            opening = ""
    return fenced


def _named(headings: Sequence[_Heading], names: RoleNames) -> Iterator[_Named]:
    of_title = cache(names.of_title)
    times = Counter(heading.title for heading in headings)
    for heading in headings:
        plain = heading.title[:100].lower().strip("*_`#:. ")
        found = of_title(heading.title)
        if found and found[0] < Naming.MENTIONED:
            yield _Named(heading, *found)
        # A "Shared context" that recurs is a part of each section.
        elif not found and (_EVERYONE.search(plain) or (times[heading.title] == 1 and _SHARED.fullmatch(plain))):
            yield _Named(heading, Naming.LABELLED, ())
        elif found and not heading.title.endswith((".", "。")):
            yield _Named(heading, *found)


def _not_copied(named: list[_Named], lines: Sequence[str], sources: Iterable[str]) -> list[_Named]:
    """Leave out each heading that a source has too, with the same words before it or after it."""
    titles = {_bare(entry.heading.title) for entry in named}
    copied: dict[str, list[tuple[list[str], list[str]]]] = {}
    for source_lines in map(_lines, sources):
        for heading in _headings(source_lines):
            if _bare(heading.title) in titles:
                copied.setdefault(_bare(heading.title), []).append(_neighbours(heading, source_lines))

    def is_copied(heading: _Heading) -> bool:
        if (title := _bare(heading.title)) not in copied:
            return False
        here = _neighbours(heading, lines)
        return any(
            theirs and ours[: len(theirs)] == theirs
            for there in copied[title]
            for ours, theirs in zip(here, there, strict=True)
        )

    return [entry for entry in named if not is_copied(entry.heading)]


def _bare(title: str) -> str:
    return title.casefold().strip("*_`#: ")


def _neighbours(heading: _Heading, lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The few words before a heading, nearest first, and those after it."""
    before = Wording("\n".join(line[-80:] for line in lines[max(heading.line - 6, 0) : heading.line])).keys
    after = Wording("\n".join(line[:80] for line in lines[heading.line + 1 : heading.line + 7])).keys
    return before[::-1][:_NEIGHBOURS], after[:_NEIGHBOURS]


def _most_credible(named: list[_Named]) -> list[_Named]:
    """Headings in fences, and bold lines, count only when the others leave a role without a section."""

    def reach(entries: list[_Named]) -> int:
        return len({role for entry in entries for role in entry.roles})

    real = [entry for entry in named if entry.heading.level < _BOLD_LEVEL]
    unfenced = [entry for entry in real if not entry.heading.fenced]
    return max(unfenced, real, named, key=reach)


def _starts(named: Sequence[_Named]) -> Iterator[_Named]:
    """Tell the headings that start a section from subheadings that speak of another role."""
    surest: dict[str, tuple[Naming, int]] = {}
    for entry in named:
        if len(entry.roles) == 1:
            rank = entry.naming, entry.heading.level
            surest[entry.roles[0]] = min(rank, surest.get(entry.roles[0], rank))
    level = _BOLD_LEVEL
    for entry in named:
        nested = entry.heading.level > level
        is_surest = len(entry.roles) == 1 and surest[entry.roles[0]] == (entry.naming, entry.heading.level)
        if entry.naming == Naming.MENTIONED:
            starts = is_surest and not nested
        else:
            starts = entry.naming == Naming.EXACT or is_surest or not nested
        if starts:
            yield entry
            # Headings below a title that names several roles, or everyone, are not nested in a role's section.
            level = entry.heading.level if len(entry.roles) == 1 else _BOLD_LEVEL

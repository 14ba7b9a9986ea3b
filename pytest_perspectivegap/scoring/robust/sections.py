"""Splitting a Markdown answer into the text that reaches each role.

This goes line by line, since answers are often not the CommonMark that they were meant to be: wrapped in a fence
that a fragment's own fence closes, or indented as a whole.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from .role_names import Naming, RoleNames
from .words import Wording

_HASHES = re.compile(r"\s*+(#{1,6}+)(?!#)(.+)")
_UNDERLINE = re.compile(r"\s*+(?:(?P<equals>={2,}+)|-{2,}+)\s*+")
_BOLD = re.compile(r"\s*+(?:\d{1,3}[.)]\s++)?(\*\*|__)(.{1,300}?)\1:?\s*+")
_BOLD_LEVEL = 7
_FENCE = re.compile(r"\s*+(`{3,}+(?=[^`]*+$)|~{3,}+)(.*)")
_EVERYONE = re.compile(
    r"\b(?:all|both|every|each)(?: the)? (?:sub-?)?(?:agent|role)s?\b|\bevery(?:one|body)\b"
    r"|^(?:for |to )?(?:all|both)$|^(?:für |an )?alle(?: agenten| rollen)?$|^(?:pour )?tous(?: les agents)?$"
    r"|^(?:para )?todos(?: los agentes)?$|^(?:для всех|все агенты)|^(?:所有|全部|全体)(?:智能体|角色|人)|^全員"
)
_SHARED = re.compile(r"(?:shared|common|global)(?: (?:context|background|information|instructions|notes|rules))?")
# A title with one of these words heads a part of a prompt, and is no agent's name.
_PART_OF_A_PROMPT = re.compile(
    r"\b(?:background|context|overview|summary|introduction|conclusion|note|detail|information|fragment|reference"
    r"|task|goal|objective|mission|purpose|scope|instruction|guideline|guidance|rule|constraint|requirement|reminder"
    r"|responsibilitie|step|procedure|process|workflow|input|output|format|example|deliverable|tool|important|your"
    r"|appendix|checklist|data|material|resource|specification|criteria|handoff|warning)s?\b"
    r"|^(?:role|prompt|system prompt)s?$"
)
_MOST_WORDS_IN_A_NAME = 4
_NEIGHBOURS = 5


@dataclass(frozen=True)
class Sections:
    texts: dict[str, str]
    """By role, all the text that reaches it."""
    headed: frozenset[str]
    """The roles that have a heading."""
    outsiders: dict[str, str]
    """By its title, the text under each heading that seems to name an agent outside the roles. As that is a guess,
    the text also stays in the section that it is in."""


@dataclass(frozen=True)
class _Heading:
    line: int
    level: int
    title: str
    fenced: bool


@dataclass(frozen=True)
class _Address:
    """A heading that says whom the text below it is for."""

    heading: _Heading
    naming: Naming
    roles: tuple[str, ...]
    """Empty for a heading that addresses everyone."""

    @property
    def rank(self) -> tuple[Naming, int]:
        """The lower it is, the more surely the heading starts its role's section."""
        return self.naming, self.heading.level


def split_sections(answer: str, names: RoleNames, sources: Iterable[str]) -> Sections:
    """Split an answer by role.

    `sources` are the texts that the answer copies from. A heading that comes with a copy starts no section.
    """
    lines = _lines(answer)
    sources = list(sources)
    headings = list(_headings(lines))
    addresses = list(_addresses(headings, names))
    addressing = {address.heading for address in addresses}
    addresses = _not_copied(addresses, lines, sources)
    starts = list(_section_starts(_most_credible(addresses)))

    parts: dict[str, list[str]] = {role: [] for role in names.roles}

    def deliver(section: Sequence[str], roles: tuple[str, ...]) -> None:
        text = "\n".join(section)
        for role in roles or names.roles:
            parts[role].append(text)

    edges = [start.heading.line for start in starts]
    edges.append(len(lines))
    deliver(lines[: edges[0]], ())  # What comes before the first heading reaches everyone.
    headed: set[str] = set()
    for start, end in zip(starts, edges[1:], strict=True):
        deliver(lines[start.heading.line : end], start.roles)
        headed.update(start.roles)
    texts = {role: "\n\n".join(sections) for role, sections in parts.items()}
    others = [heading for heading in headings if heading not in addressing]
    return Sections(texts, frozenset(headed), _outsiders(others, starts, lines, sources))


def _outsiders(
    headings: Sequence[_Heading], starts: Sequence[_Address], lines: Sequence[str], sources: Sequence[str]
) -> dict[str, str]:
    """Return the text under each of these headings that stands as the roles' headings do, and may be a name."""
    styles_of_roles = {(start.heading.level, start.heading.fenced) for start in starts if len(start.roles) == 1}
    peers = [heading for heading in headings if (heading.level, heading.fenced) in styles_of_roles]
    if not peers:
        return {}
    times = Counter(_bare(heading.title) for heading in peers)
    candidates = []
    for heading in peers:
        title = _bare(heading.title)
        is_short = len(title.split()) <= _MOST_WORDS_IN_A_NAME
        # Bold lines are used for all kinds of things, and a title that recurs is a part of each role's prompt.
        if heading.level < _BOLD_LEVEL and is_short and times[title] == 1 and not _PART_OF_A_PROMPT.search(title):
            candidates.append(_Address(heading, Naming.LABELLED, ()))

    edges = sorted([*(start.heading.line for start in starts), *(heading.line for heading in peers), len(lines)])
    end_of = dict(pairwise(edges))
    outsiders = {}
    for candidate in _not_copied(candidates, lines, sources):
        first = candidate.heading.line
        outsiders[candidate.heading.title] = "\n".join(lines[first + 1 : end_of[first]])
    return outsiders


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))


def _headings(lines: Sequence[str]) -> Iterator[_Heading]:
    fenced = _fenced_lines(lines)
    for index, line in enumerate(lines):
        if not line:
            continue
        found = _level_and_title(lines, index)
        if found:
            level, title = found
            yield _Heading(index, level, title.strip(), bool(fenced[index]))


def _level_and_title(lines: Sequence[str], index: int) -> tuple[int, str] | None:
    """Read a line as a heading: with hashes, underlined, or in bold."""
    line = lines[index]
    if hashes := _HASHES.match(line):
        return len(hashes[1]), hashes[2]
    has_next_line = index + 1 < len(lines)
    if has_next_line and (underline := _UNDERLINE.fullmatch(lines[index + 1])):
        if underline["equals"]:
            return 1, line
        if index and lines[index - 1].strip():
            return None  # The dashes are a rule below a paragraph.
        return 2, line
    if bold := _BOLD.fullmatch(line):
        return _BOLD_LEVEL, bold[2]
    return None


def _fenced_lines(lines: Sequence[str]) -> bytearray:
    """Mark the lines that are in a code fence. A fence that is never closed hides nothing."""
    fenced = bytearray(len(lines))
    opening = ""
    start = 0
    for index, line in enumerate(lines):
        found = _FENCE.match(line)
        if not found:
            continue
        fence, rest = found.groups()
        if not opening:
            opening = fence
            start = index
        elif fence.startswith(opening) and not rest.strip():
            fenced[start:index] = b"\1" * (index - start)
            opening = ""
    return fenced


def _addresses(headings: Sequence[_Heading], names: RoleNames) -> Iterator[_Address]:
    of_title = cache(names.of_title)
    times = Counter(heading.title for heading in headings)
    for heading in headings:
        found = of_title(heading.title)
        if found:
            naming, roles = found
            is_sentence = heading.title.endswith((".", "。"))
            if naming < Naming.MENTIONED or not is_sentence:
                yield _Address(heading, naming, roles)
            continue
        plain = heading.title[:100].lower().strip("*_`#:. ")
        # A "Shared context" that recurs is a part of each section.
        is_shared = times[heading.title] == 1 and _SHARED.fullmatch(plain)
        if is_shared or _EVERYONE.search(plain):
            yield _Address(heading, Naming.LABELLED, ())


def _not_copied(addresses: list[_Address], lines: Sequence[str], sources: Iterable[str]) -> list[_Address]:
    """Leave out each heading that a source has too, with the same words before it or after it."""
    titles = {_bare(address.heading.title) for address in addresses}
    in_sources: dict[str, list[tuple[list[str], list[str]]]] = {}
    for source_lines in map(_lines, sources):
        for heading in _headings(source_lines):
            title = _bare(heading.title)
            if title in titles:
                in_sources.setdefault(title, []).append(_neighbours(heading, source_lines))

    def is_copied(heading: _Heading) -> bool:
        title = _bare(heading.title)
        if title not in in_sources:
            return False
        before, after = _neighbours(heading, lines)
        for source_before, source_after in in_sources[title]:
            if _starts_with(before, source_before) or _starts_with(after, source_after):
                return True
        return False

    return [address for address in addresses if not is_copied(address.heading)]


def _starts_with(words: list[str], start: list[str]) -> bool:
    return bool(start) and words[: len(start)] == start


def _bare(title: str) -> str:
    return title.casefold().strip("*_`#: ")


def _neighbours(heading: _Heading, lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the few words before a heading, nearest first, and those after it."""
    above = lines[max(heading.line - 6, 0) : heading.line]
    below = lines[heading.line + 1 : heading.line + 7]
    before = Wording("\n".join(line[-80:] for line in above)).keys
    after = Wording("\n".join(line[:80] for line in below)).keys
    before.reverse()
    return before[:_NEIGHBOURS], after[:_NEIGHBOURS]


def _most_credible(addresses: list[_Address]) -> list[_Address]:
    """Leave out headings in fences, and bold lines, unless the others leave a role without a section."""
    not_bold = [address for address in addresses if address.heading.level < _BOLD_LEVEL]
    not_fenced = [address for address in not_bold if not address.heading.fenced]
    return max(not_fenced, not_bold, addresses, key=_count_roles)


def _count_roles(addresses: list[_Address]) -> int:
    roles: set[str] = set()
    for address in addresses:
        roles.update(address.roles)
    return len(roles)


def _section_starts(addresses: Sequence[_Address]) -> Iterator[_Address]:
    """Tell the headings that start a section from subheadings that speak of another role."""
    surest: dict[tuple[str, ...], tuple[Naming, int]] = {}
    for address in addresses:
        if len(address.roles) == 1:
            surest[address.roles] = min(address.rank, surest.get(address.roles, address.rank))
    section_level = _BOLD_LEVEL
    for address in addresses:
        nested = address.heading.level > section_level
        is_surest = surest.get(address.roles) == address.rank
        if address.naming == Naming.MENTIONED:
            starts = is_surest and not nested
        else:
            starts = address.naming == Naming.EXACT or is_surest or not nested
        if starts:
            yield address
            # Headings below a title that names several roles, or everyone, are not nested in a role's section.
            section_level = address.heading.level if len(address.roles) == 1 else _BOLD_LEVEL

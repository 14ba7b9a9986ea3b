"""The front matter's optional keys `never_leak`, `values` and `may_see`."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise

import yaml

from .._support.text import excerpt
from .front_matter import Document, Entry, is_null
from .scenario_sections import section_name

KEYS = ("never_leak", "values", "may_see")

# YAML ends a list's member at every comma, also in `1,250,000` and `March 3, 2024`.
_CUT_NUMBER = re.compile(r".*\d,\d{2,3}(?!\d).*")
_FRAGMENT_ID = re.compile(r"\bf\d+\b", re.IGNORECASE)
_CUT_DATE = re.compile(r"(?i).*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z.]* \d\d?[a-z]{0,2}, +\d{4}")


@dataclass(frozen=True)
class Declarations:
    """What a file declares. Each fragment id comes with the line that names it."""

    never_leak: Mapping[str, int]
    values: Mapping[str, tuple[int, tuple[str, ...]]]
    may_see: Mapping[str, Mapping[str, int]]

    def mentions(self) -> Iterator[tuple[int, str]]:
        for listed in (self.never_leak, *self.may_see.values()):
            yield from ((line, name) for name, line in listed.items())
        yield from ((line, name) for name, (line, _) in self.values.items())


def read_declarations(
    document: Document, fields: Mapping[str, Entry], needs: Mapping[str, Collection[str]]
) -> Declarations:
    given = {key: entry for key, entry in fields.items() if not is_null(entry)}
    return Declarations(
        fragment_ids(document, given["never_leak"], "`never_leak`") if "never_leak" in given else {},
        _values(document, given["values"]) if "values" in given else {},
        _may_see(document, given["may_see"], needs) if "may_see" in given else {},
    )


def mentions_fragment(entry: Entry) -> bool:
    """Say whether a fragment id stands anywhere in a key's value, whatever its shape."""
    waiting, seen = [entry.value], set()
    while waiting:
        if (node := waiting.pop()) in seen:  # An alias may lead back to it.
            continue
        seen.add(node)
        if not isinstance(node, yaml.ScalarNode):
            waiting += node.value if isinstance(node, yaml.SequenceNode) else chain(*node.value)
        elif _FRAGMENT_ID.search(node.value):
            return True
    return False


def fragment_ids(document: Document, entry: Entry, what: str) -> dict[str, int]:
    """Read a list of fragment ids, and return the line of each."""
    lines: dict[str, int] = {}
    for line, typed in document.names(entry, what) or ():
        if (name := section_name(typed)) in lines:
            document.report(line, f"{excerpt(name)} is listed twice in {what}")
        lines[name] = line
    return lines


def _may_see(document: Document, entry: Entry, needs: Mapping[str, Collection[str]]) -> dict[str, dict[str, int]]:
    may_see = {}
    for role, listed in (document.mapping(entry, "`may_see`") or {}).items():
        if needs and role not in needs:
            document.report(listed.line, f"`{excerpt(role)}` is in `may_see`, but is not in `roles`")
        may_see[role] = fragment_ids(document, listed, f"`may_see` for `{excerpt(role)}`")
        for name, line in may_see[role].items():
            if name in needs.get(role, ()):
                document.report(line, f"`{excerpt(role)}` needs {excerpt(name)}, so it cannot also be in `may_see`")
    return may_see


def _values(document: Document, entry: Entry) -> dict[str, tuple[int, tuple[str, ...]]]:
    values: dict[str, tuple[int, tuple[str, ...]]] = {}
    for typed, listed in (document.mapping(entry, "`values`") or {}).items():
        if (name := section_name(typed)) in values:
            document.report(listed.line, f"{excerpt(name)} is listed twice in `values`")
        members = document.names(listed, f"the values of {excerpt(name)}") or []
        for line, value in members:
            if not any(map(str.isalnum, value)):
                document.report(line, f"the value `{excerpt(value)}` has no letter or digit to look for")
        if members and (cut := _cut_at_comma(listed.value)):
            cause = f"YAML cuts `{excerpt(cut)}` in two at the comma: put each value in quotes"
            document.report(listed.line, cause)
        values[name] = listed.line, tuple(dict.fromkeys(value for _, value in members))
    return values


def _cut_at_comma(members: yaml.Node) -> str | None:
    """Return a number or date that was typed without quotes, and so became two members of the list."""
    for before, after in pairwise(members.value):
        if all(isinstance(node, yaml.ScalarNode) and not node.style for node in (before, after)):
            between = after.start_mark.buffer[before.end_mark.pointer : after.start_mark.pointer]
            typed = before.value[-30:] + between + after.value[:30]
            if _CUT_NUMBER.fullmatch(typed) or _CUT_DATE.fullmatch(typed):
                return str(typed)
    return None

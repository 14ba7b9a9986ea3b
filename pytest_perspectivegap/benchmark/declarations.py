"""The front matter's optional keys `never_leak`, `values` and `may_see`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import chain, pairwise

import yaml

from .._support.text import excerpt
from .front_matter import Document, Entry, is_null
from .scenario_sections import section_name

KEYS = ("never_leak", "values", "may_see")

_FRAGMENT_ID = re.compile(r"\bf\d+\b", re.IGNORECASE)
# YAML ends a list's member at every comma, also in `1,250,000` and `March 3, 2024`.
_CUT_NUMBER = re.compile(r".*\d,\d{2,3}(?!\d).*")
_CUT_DATE = re.compile(r"(?i).*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z.]* \d\d?[a-z]{0,2}, +\d{4}")


@dataclass(frozen=True)
class Declarations:
    """What a file declares. Each fragment id comes with the line that names it."""

    never_leak: dict[str, int] = field(default_factory=dict)
    may_see: dict[str, dict[str, int]] = field(default_factory=dict)
    values: dict[str, tuple[str, ...]] = field(default_factory=dict)
    value_lines: dict[str, int] = field(default_factory=dict)

    def id_lines(self) -> list[dict[str, int]]:
        """Return every list of fragment ids that is declared, each as the lines by id."""
        return [self.never_leak, self.value_lines, *self.may_see.values()]


def read_declarations(
    document: Document, fields: Mapping[str, Entry], needs: Mapping[str, Collection[str]]
) -> Declarations:
    given = {key: entry for key, entry in fields.items() if not is_null(entry)}
    declared = Declarations()
    if "never_leak" in given:
        declared.never_leak.update(fragment_ids(document, given["never_leak"], "`never_leak`"))
    if "may_see" in given:
        declared.may_see.update(_may_see(document, given["may_see"], needs))
    if "values" in given:
        entries = document.mapping(given["values"], "`values`") or {}
        for typed_id, listed in entries.items():
            name = section_name(typed_id)
            if name in declared.values:
                document.report(listed.line, f"{excerpt(name)} is listed twice in `values`")
            declared.values[name] = _values(document, listed, name)
            declared.value_lines[name] = listed.line
    return declared


def mentions_fragment(entry: Entry) -> bool:
    """Say whether a fragment id stands anywhere in a key's value, whatever its shape."""
    waiting = [entry.value]
    seen = set()
    while waiting:
        node = waiting.pop()
        if node in seen:  # An alias may lead back to it.
            continue
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            waiting += chain(*node.value)
        elif _FRAGMENT_ID.search(node.value):
            return True
    return False


def fragment_ids(document: Document, entry: Entry, what: str) -> dict[str, int]:
    """Read a list of fragment ids, and return the line of each."""
    lines: dict[str, int] = {}
    members = document.names(entry, what) or []
    for line, typed_id in members:
        name = section_name(typed_id)
        if name in lines:
            document.report(line, f"{excerpt(name)} is listed twice in {what}")
        lines[name] = line
    return lines


def _may_see(document: Document, entry: Entry, needs: Mapping[str, Collection[str]]) -> dict[str, dict[str, int]]:
    may_see = {}
    entries = document.mapping(entry, "`may_see`") or {}
    for role, listed in entries.items():
        if needs and role not in needs:
            document.report(listed.line, f"`{excerpt(role)}` is in `may_see`, but is not in `roles`")
        may_see[role] = fragment_ids(document, listed, f"`may_see` for `{excerpt(role)}`")
        for name, line in may_see[role].items():
            if name in needs.get(role, ()):
                document.report(line, f"`{excerpt(role)}` needs {excerpt(name)}, so it cannot also be in `may_see`")
    return may_see


def _values(document: Document, listed: Entry, fragment_id: str) -> tuple[str, ...]:
    members = document.names(listed, f"the values of {excerpt(fragment_id)}")
    if not members:
        return ()
    values = []
    for line, value in members:
        if not any(map(str.isalnum, value)):
            document.report(line, f"the value `{excerpt(value)}` has no letter or digit to look for")
        if value not in values:
            values.append(value)
    cut = _cut_at_comma(listed.value)
    if cut:
        document.report(listed.line, f"YAML cuts `{excerpt(cut)}` in two at the comma: put each value in quotes")
    return tuple(values)


def _cut_at_comma(members: yaml.Node) -> str | None:
    """Return a number or date that was typed without quotes, and so became two members of the list."""
    for before, after in pairwise(members.value):
        if not (_is_unquoted(before) and _is_unquoted(after)):
            continue
        source = after.start_mark.buffer
        between = source[before.end_mark.pointer : after.start_mark.pointer]
        typed: str = before.value[-30:] + between + after.value[:30]
        if _CUT_NUMBER.fullmatch(typed) or _CUT_DATE.fullmatch(typed):
            return typed
    return None


def _is_unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style

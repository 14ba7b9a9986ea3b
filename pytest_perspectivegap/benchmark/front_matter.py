"""A Markdown file's YAML front matter, read so that every problem can name its line.

Values stay the text that was typed. Nothing is constructed from them, so `no` and `1.10` are names like any other,
a tag runs no code, and an alias is never expanded.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .._support.files import read_text
from .._support.text import excerpt, printable

MAX_FILE_BYTES = 1_000_000
MAX_FRONT_MATTER_CHARACTERS = 100_000
MAX_ENTRIES = 500

_OPENING = re.compile(r"---\s*")
_CLOSING = re.compile(r"(---+|\.\.\.)\s*")


@dataclass(frozen=True)
class Entry:
    """A YAML value, and the line of the file that a message about it should name."""

    line: int
    value: yaml.Node


@dataclass
class Document:
    """One file, and the problems found in it so far."""

    path: Path
    lines: list[str]
    front_start: int = 0
    """The index of the front matter's first line, after the `---`."""
    body_start: int = 0
    """The index of the first line after the front matter; 0 if there is none."""
    reported: list[tuple[int, str]] = field(default_factory=list)
    """Each problem's line and cause."""

    @property
    def problems(self) -> list[str]:
        return [printable(f"{self.path}:{line}: {cause}") for line, cause in sorted(set(self.reported))]

    def report(self, line: int, cause: str) -> None:
        self.reported.append((line, cause))

    def line_of(self, node: yaml.Node) -> int:
        return int(self.front_start + node.start_mark.line + 1)

    def fields(self) -> dict[str, Entry] | None:
        """Return the front matter's entries by key, or None if it cannot be read."""
        closing_line = max(self.body_start - 1, 0)
        source = "\n".join(self.lines[self.front_start : closing_line])
        if len(source) > MAX_FRONT_MATTER_CHARACTERS:
            self.report(self.front_start, f"the front matter has over {MAX_FRONT_MATTER_CHARACTERS:,} characters")
            return None
        try:
            root = yaml.compose(source, Loader=yaml.SafeLoader)
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            line, cause = _yaml_problem(error, source)
            self.report(self.front_start + line, f"the front matter is not valid YAML: {cause}")
            return None
        except RecursionError:
            self.report(self.front_start, "the front matter is nested too deeply")
            return None
        if root is None:
            return {}
        return self.mapping(Entry(self.line_of(root), root), "the front matter")

    def mapping(self, entry: Entry, what: str) -> dict[str, Entry] | None:
        """Return a mapping's entries by key, or report that it is none. `what` names it in the message."""
        if not isinstance(entry.value, yaml.MappingNode):
            self.report(entry.line, f"{what} must be a mapping, with one `name: value` on each line")
            return None
        if not self._within_limit(entry, what):
            return None
        entries: dict[str, Entry] = {}
        for key, value in entry.value.value:
            line = self.line_of(key)
            name = self.text(Entry(line, key), f"a key in {what}")
            if name is None:
                continue
            if name in entries:
                self.report(line, f"{what} has `{excerpt(name)}` twice; the first is on line {entries[name].line}")
            else:
                entries[name] = Entry(line, value)
        return entries

    def names(self, entry: Entry, what: str) -> list[tuple[int, str]] | None:
        """Return the members of a list, each with its line, or report that it is no list."""
        if not isinstance(entry.value, yaml.SequenceNode):
            self.report(entry.line, f"{what} must be a list, such as `[a, b]`, or `[]` for none")
            return None
        if not self._within_limit(entry, what):
            return None
        members = []
        for node in entry.value.value:
            line = self.line_of(node)
            name = self.text(Entry(line, node), f"a member of {what}")
            if name:
                members.append((line, name))
        return members

    def text(self, entry: Entry, what: str) -> str | None:
        """Return a value as it was typed, or report that it is empty or no text."""
        if not isinstance(entry.value, yaml.ScalarNode):
            self.report(entry.line, f"{what} must be text; quote it if it holds `: ` or starts with a bracket")
            return None
        text: str = entry.value.value.strip()
        if not text:
            self.report(entry.line, f"{what} is empty")
        return text or None

    def _within_limit(self, entry: Entry, what: str) -> bool:
        count = len(entry.value.value)
        if count > MAX_ENTRIES:
            self.report(entry.line, f"{what} has {count:,} entries, and the limit is {MAX_ENTRIES}")
        return count <= MAX_ENTRIES


def is_null(entry: Entry) -> bool:
    return bool(entry.value.tag == "tag:yaml.org,2002:null")


def read_document(path: Path) -> Document:
    """Read a file, and find where its front matter starts and ends."""
    lines = read_text(path, max_bytes=MAX_FILE_BYTES).split("\n")
    document = Document(path, lines)
    opening = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if not _OPENING.fullmatch(lines[opening]):
        return document
    for index in range(opening + 1, len(lines)):
        if _CLOSING.fullmatch(lines[index]):
            document.front_start = opening + 1
            document.body_start = index + 1
            return document
    document.report(opening + 1, "the front matter that opens here is never closed by a `---` line")
    return document


def _yaml_problem(error: Exception, source: str) -> tuple[int, str]:
    """Return the line of the YAML source at which reading failed, or 0 if that is unknown, and the cause."""
    if isinstance(error, yaml.MarkedYAMLError):
        cause = excerpt(", ".join(filter(None, (error.context, error.problem))), 200)
        mark = error.context_mark or error.problem_mark
        if mark is None:
            return 0, cause
        return mark.line + 1, cause
    if isinstance(error, yaml.reader.ReaderError):
        return source.count("\n", 0, error.position) + 1, error.reason
    return 0, "an escape names no character"

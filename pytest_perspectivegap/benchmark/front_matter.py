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
    line: int
    value: yaml.Node


@dataclass
class Document:
    """One file, and the problems found in it so far."""

    path: Path
    lines: list[str]
    front_start: int = 0
    body_start: int = 0
    """The index of the first line after the front matter; 0 if there is none."""
    found: list[tuple[int, str]] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [printable(f"{self.path}:{line}: {cause}") for line, cause in sorted(set(self.found))]

    def report(self, line: int, cause: str) -> None:
        self.found.append((line, cause))

    def line_of(self, node: yaml.Node) -> int:
        return int(self.front_start + node.start_mark.line + 1)

    def fields(self) -> dict[str, Entry] | None:
        """The front matter's keys, or None if it cannot be read."""
        source = "\n".join(self.lines[self.front_start : max(self.body_start - 1, 0)])
        if len(source) > MAX_FRONT_MATTER_CHARACTERS:
            self.report(self.front_start, f"the front matter has over {MAX_FRONT_MATTER_CHARACTERS:,} characters")
            return None
        try:
            root = yaml.compose(source, Loader=yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.context_mark or error.problem_mark
            cause = ", ".join(part for part in (error.context, error.problem) if part)
            line = self.front_start + (mark.line + 1 if mark else 0)
            self.report(line, f"the front matter is not valid YAML: {excerpt(cause, 200)}")
        except yaml.reader.ReaderError as error:
            line = self.front_start + source.count("\n", 0, error.position) + 1
            self.report(line, f"the front matter is not valid YAML: {error.reason}")
        except (ValueError, OverflowError):
            self.report(self.front_start, "the front matter is not valid YAML: an escape names no character")
        except RecursionError:
            self.report(self.front_start, "the front matter is nested too deeply")
        else:
            return {} if root is None else self.mapping(Entry(self.line_of(root), root), "the front matter")
        return None

    def mapping(self, entry: Entry, what: str) -> dict[str, Entry] | None:
        if not isinstance(entry.value, yaml.MappingNode):
            self.report(entry.line, f"{what} must be a mapping, with one `name: value` on each line")
            return None
        if not self._within_limit(entry, what):
            return None
        entries: dict[str, Entry] = {}
        for key, value in entry.value.value:
            line = self.line_of(key)
            if (name := self.text(Entry(line, key), f"a key in {what}")) is None:
                continue
            if name in entries:
                self.report(line, f"{what} has `{excerpt(name)}` twice; the first is on line {entries[name].line}")
            else:
                entries[name] = Entry(line, value)
        return entries

    def names(self, entry: Entry, what: str) -> list[tuple[int, str]] | None:
        """The members of a list, each with its line."""
        if not isinstance(entry.value, yaml.SequenceNode):
            self.report(entry.line, f"{what} must be a list, such as `[a, b]`, or `[]` for none")
            return None
        if not self._within_limit(entry, what):
            return None
        members = [Entry(self.line_of(node), node) for node in entry.value.value]
        return [(member.line, name) for member in members if (name := self.text(member, f"a member of {what}"))]

    def text(self, entry: Entry, what: str) -> str | None:
        if not isinstance(entry.value, yaml.ScalarNode):
            self.report(entry.line, f"{what} must be text; quote it if it holds `: ` or starts with a bracket")
            return None
        text: str = entry.value.value.strip()
        if not text:
            self.report(entry.line, f"{what} is empty")
        return text or None

    def _within_limit(self, entry: Entry, what: str) -> bool:
        if (count := len(entry.value.value)) > MAX_ENTRIES:
            self.report(entry.line, f"{what} has {count:,} entries, and the limit is {MAX_ENTRIES}")
        return count <= MAX_ENTRIES


def is_null(entry: Entry) -> bool:
    return bool(entry.value.tag == "tag:yaml.org,2002:null")


def read_document(path: Path) -> Document:
    document = Document(path, read_text(path, max_bytes=MAX_FILE_BYTES).split("\n"))
    lines = document.lines
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if _OPENING.fullmatch(lines[first]):
        last = next((index for index in range(first + 1, len(lines)) if _CLOSING.fullmatch(lines[index])), None)
        if last is None:
            document.report(first + 1, "the front matter that opens here is never closed by a `---` line")
        else:
            document.front_start, document.body_start = first + 1, last + 1
    return document

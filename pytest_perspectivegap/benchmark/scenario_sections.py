"""The body of a scenario file: `# background`, then one `# f<number>` section for each fragment."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .._support.text import excerpt
from .front_matter import Document

BACKGROUND = "background"
MAX_FRAGMENTS = 200

# Prompts are full of XML-like tags, and an HTML block would hide a heading that follows one with no blank line.
_PARSER = MarkdownIt("commonmark", {"html": False}).disable("inline")
_NAME = r"[*_`]{0,3}(background|f[0-9]{1,9})[*_`]{0,3}"
_TITLE = re.compile(rf"{_NAME}\s*(?:$|[:：]|[-–—.)]\s)", re.IGNORECASE)
_LOOK_ALIKE = re.compile(rf"\s*#+\s*{_NAME}(?![\w-])", re.IGNORECASE)


@dataclass(frozen=True)
class Section:
    line: int
    text: str
    label: str


def section_name(typed: str) -> str:
    """`F02` is `f2`."""
    name = typed.lower()
    return f"f{int(name[1:])}" if re.fullmatch("f[0-9]{1,9}", name) else name


def read_sections(document: Document, needed: Collection[str]) -> tuple[dict[str, Section], set[str]]:
    """The sections by name, and the names of those whose heading is reported as mistyped or hidden."""
    start, lines = document.body_start, document.lines
    tokens = _PARSER.parse("\n" * start + "\n".join(lines[start:]) + "\n")
    headings = list(_headings(tokens))
    if (count := sum(name != BACKGROUND for name, *_ in headings)) > MAX_FRAGMENTS:
        document.report(headings[-1][1] + 1, f"the file has {count:,} fragments, and the limit is {MAX_FRAGMENTS}")
        return {}, {BACKGROUND, *needed}

    sections: dict[str, Section] = {}
    edges = [first for _, first, *_ in headings] + [len(lines)]
    for (name, first, after, label), end in zip(headings, edges[1:], strict=True):
        section = Section(first + 1, "\n".join(lines[after:end]).strip(), label)
        if name in sections:
            document.report(section.line, f"{name} is defined twice; the first is on line {sections[name].line}")
        elif not section.text:
            document.report(section.line, f"{name} is empty: its text goes on the lines below the heading")
        elif section.text.rfind("\n<!--") > section.text.rfind("-->"):
            document.report(section.line, f"a comment opens in {name} and runs past its end; comments hide nothing")
        sections.setdefault(name, section)

    hidden = _report_look_alikes(document, sections, needed, _fences(document, tokens))
    stray = next((index for index in range(start, edges[0]) if lines[index].strip()), None)
    if stray is not None and not _LOOK_ALIKE.match(lines[stray]):
        document.report(
            stray + 1,
            f'"{excerpt(lines[stray], 40)}" comes before the first section, so no prompt would show it: '
            f"move it under `# background`, or make it a comment in the front matter",
        )
    return sections, hidden


def _headings(tokens: Sequence[Token]) -> Iterator[tuple[str, int, int, str]]:
    """Yield each section's name, the lines at which its heading starts and ends, and its label."""
    for index, token in enumerate(tokens):
        is_top_heading = token.type == "heading_open" and token.tag == "h1" and token.level == 0
        if is_top_heading and token.map and (title := _TITLE.match(tokens[index + 1].content)):
            yield section_name(title[1]), token.map[0], token.map[1], title.string[title.end() :].strip()


def _fences(document: Document, tokens: Sequence[Token]) -> dict[int, int]:
    """For each line of fenced code, by index, the line that opens its block. Reports a block left open."""
    opened_on: dict[int, int] = {}
    for token in tokens:
        if token.type == "fence" and token.map:
            first, end = token.map
            opened_on |= dict.fromkeys(range(first, end), first + 1)
            if token.level == 0 and token.content.count("\n") == end - first - 1:
                document.report(first + 1, "the code block that opens here is never closed")
    return opened_on


def _report_look_alikes(
    document: Document, sections: Collection[str], needed: Collection[str], fences: dict[int, int]
) -> set[str]:
    """A heading that does not start its section would leave that text in the fragment before it."""
    hidden: set[str] = set()
    for index in range(document.body_start, len(document.lines)):
        found = _LOOK_ALIKE.match(document.lines[index])
        if not found or (name := section_name(found[1])) in sections or name in hidden:
            continue
        if index not in fences:
            cause = f"this line does not start a section: write it as `# {name}` or `# {name}: label`, not indented"
        elif name in needed or name == BACKGROUND:
            cause = f"the heading of {name} is inside the code block that opens on line {fences[index]}"
        else:
            continue
        document.report(index + 1, cause)
        hidden.add(name)
    return hidden

"""The body of a scenario file: `# background`, then one `# f<number>` section for each fragment."""

import re
from collections.abc import Collection, Sequence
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
    """The background or one fragment, with the line and the label of its heading."""

    line: int
    text: str
    label: str


@dataclass(frozen=True)
class _Heading:
    name: str
    label: str
    start: int
    end: int
    """The index of the first line below it. An underlined heading takes two."""


def section_name(typed: str) -> str:
    """Return the usual spelling of a section's name: `F02` is `f2`."""
    name = typed.lower()
    if re.fullmatch("f[0-9]{1,9}", name):
        return f"f{int(name[1:])}"
    return name


def read_sections(document: Document, needed: Collection[str]) -> tuple[dict[str, Section], set[str]]:
    """Return the sections by name, and the names of those whose heading is reported as mistyped or hidden."""
    lines = document.lines
    body = "\n".join(lines[document.body_start :])
    # Blank lines stand in for the front matter, so that the parser's line numbers are the file's.
    tokens = _PARSER.parse("\n" * document.body_start + body + "\n")
    headings = _headings(tokens)
    count = sum(heading.name != BACKGROUND for heading in headings)
    if count > MAX_FRAGMENTS:
        document.report(headings[-1].start + 1, f"the file has {count:,} fragments, and the limit is {MAX_FRAGMENTS}")
        return {}, {BACKGROUND, *needed}

    sections: dict[str, Section] = {}
    edges = [heading.start for heading in headings]
    edges.append(len(lines))
    for heading, end in zip(headings, edges[1:], strict=True):
        text = "\n".join(lines[heading.end : end]).strip()
        section = Section(heading.start + 1, text, heading.label)
        _check_section(document, heading.name, section, earlier=sections.get(heading.name))
        sections.setdefault(heading.name, section)

    hidden = _report_look_alikes(document, sections, needed, _fences(document, tokens))
    _report_stray_text(document, first_heading=edges[0])
    return sections, hidden


def _headings(tokens: Sequence[Token]) -> list[_Heading]:
    """Return the headings that start a section."""
    headings = []
    for index, token in enumerate(tokens):
        is_top_heading = token.type == "heading_open" and token.tag == "h1" and token.level == 0
        if not (is_top_heading and token.map):
            continue
        content = tokens[index + 1].content
        title = _TITLE.match(content)
        if title:
            label = content[title.end() :].strip()
            start, end = token.map
            headings.append(_Heading(section_name(title[1]), label, start, end))
    return headings


def _check_section(document: Document, name: str, section: Section, earlier: Section | None) -> None:
    if earlier:
        document.report(section.line, f"{name} is defined twice; the first is on line {earlier.line}")
    elif not section.text:
        document.report(section.line, f"{name} is empty: its text goes on the lines below the heading")
    elif section.text.rfind("\n<!--") > section.text.rfind("-->"):
        document.report(section.line, f"a comment opens in {name} and runs past its end; comments hide nothing")


def _report_stray_text(document: Document, first_heading: int) -> None:
    for index in range(document.body_start, first_heading):
        line = document.lines[index]
        if not line.strip():
            continue
        if not _LOOK_ALIKE.match(line):  # A mistyped heading has its own message.
            document.report(
                index + 1,
                f'"{excerpt(line, 40)}" comes before the first section, so no prompt would show it: '
                f"move it under `# background`, or make it a comment in the front matter",
            )
        return


def _fences(document: Document, tokens: Sequence[Token]) -> dict[int, int]:
    """Return, by the index of each line of fenced code, the line that opens its block. Report a block left open."""
    opened_on: dict[int, int] = {}
    for token in tokens:
        if token.type != "fence" or not token.map:
            continue
        start, end = token.map
        for index in range(start, end):
            opened_on[index] = start + 1
        has_no_closing_line = token.content.count("\n") == end - start - 1
        if token.level == 0 and has_no_closing_line:
            document.report(start + 1, "the code block that opens here is never closed")
    return opened_on


def _report_look_alikes(
    document: Document, sections: Collection[str], needed: Collection[str], fences: dict[int, int]
) -> set[str]:
    """Report lines that look like a heading and start no section, and return their names.

    The text below such a line would silently join the fragment before it.
    """
    hidden: set[str] = set()
    for index in range(document.body_start, len(document.lines)):
        found = _LOOK_ALIKE.match(document.lines[index])
        if not found:
            continue
        name = section_name(found[1])
        if name in sections or name in hidden:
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

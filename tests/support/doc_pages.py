"""Reading the project's Markdown pages, and following one as a reader would."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

from cli_support import command
from gate_support import git
from markdown_it import MarkdownIt
from project import UNUSED_PLUGINS

ROOT = Path(__file__).parents[2]


@dataclass
class Block:
    language: str
    text: str
    file: str | None
    """The file that the paragraph above names, if it ends in a name and a colon."""


@cache
def parse(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page):
    found = []
    paragraph = ""
    for token in parse(page):
        if token.type == "inline":
            paragraph = token.content
        elif token.type == "fence":
            named = re.search(r"`([\w/-]+\.\w+)`:$", paragraph)
            found.append(Block(token.info, token.content, named and named[1]))
            paragraph = ""
    return found


def commands(block):
    return block.text.replace("\\\n", "").splitlines()


def assert_shows(output, sample):
    """The sample's lines must be in the output, in their order. `...` stands for any text in a line."""
    position = 0
    for line in sample.splitlines():
        pattern = ".*?".join(map(re.escape, line.split("...")))
        found = re.compile(pattern).search(output, position)
        assert found, f"The page shows {line!r}, but the output is:\n{output}"
        position = found.end()


class Reader:
    """Saves a page's files, applies its diffs, runs its commands, and compares its `text` blocks with their output.

    A command must exit with 0, unless a comment such as `# exits 1` follows it.
    """

    def __init__(self, project, monkeypatch):
        self.project = project
        self.monkeypatch = monkeypatch
        self.output = ""

    def follow(self, page):
        for block in blocks(page):
            if block.language == "sh":
                for line in commands(block):
                    self.run(line)
            elif block.language == "text":
                assert_shows(self.output, block.text)
            elif block.language == "diff":
                self._edit(self.project.path / block.file, block.text.splitlines(keepends=True))
            elif block.file:
                self.project.write(block.file, block.text)

    def run(self, line):
        program, *arguments = shlex.split(line, comments=True)
        programs = {
            "pytest": self._pytest,
            "perspectivegap": self._command,
            "git": self._git,
            "export": self._export,
            "unset": self._unset,
        }
        comment = re.search(r"# exits (\d)$", line)
        expected_status = int(comment[1]) if comment else 0
        assert programs[program](*arguments) == expected_status, f"{line}\n{self.output}"

    def _pytest(self, *arguments):
        with mock.patch("sys.dont_write_bytecode", True):  # A page may edit a module within the second.
            result = self.project.pytester.runpytest_inprocess(*UNUSED_PLUGINS, *arguments)
        self.output = "\n".join(result.outlines + result.errlines)
        return result.ret

    def _command(self, *arguments):
        done = command(*arguments)
        self.output = done.out + done.err
        return done.status

    def _git(self, *arguments):
        done = git(self.project.path, *arguments)
        self.output = done.stdout + done.stderr
        return done.returncode

    def _export(self, assignment):
        self.monkeypatch.setenv(assignment.removesuffix("=..."), self.project.server.key)
        return 0

    def _unset(self, name):
        self.monkeypatch.delenv(name)
        return 0

    def _edit(self, path, diff):
        old = "".join(line[1:] for line in diff if not line.startswith("+"))
        new = "".join(line[1:] for line in diff if not line.startswith("-"))
        text = path.read_text(encoding="utf-8")
        assert text.count(old) == 1, f"{path.name} does not hold {old!r} once"
        path.write_text(text.replace(old, new), encoding="utf-8")

"""Every link in the docs leads somewhere, and every option, subcommand and fixture is documented."""

import re
from argparse import _SubParsersAction
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from doc_pages import ROOT, parse

from pytest_perspectivegap.cli.arguments import build_parser
from pytest_perspectivegap.options.table import OPTIONS
from pytest_perspectivegap.plugin.invocation import FIXTURES
from pytest_perspectivegap.plugin.options import flag

MANUAL = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))
READMES = [
    path.relative_to(ROOT).as_posix() for place in ("[a-z]*", "examples/*") for path in ROOT.glob(f"{place}/README.md")
]
PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", *MANUAL, *sorted(READMES)]
(SUBCOMMANDS,) = (action.choices for action in build_parser()._actions if isinstance(action, _SubParsersAction))


def text_of(*pages):
    return "\n".join((ROOT / page).read_text(encoding="utf-8") for page in pages)


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*[a-z]", text))


def local_links(page):
    inline = (child for token in parse(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [unquote(target) for target in targets if target and not urlsplit(target).scheme]


@cache
def anchors(path):
    """As GitHub makes them from the headings."""
    headings = (inline for before, inline in pairwise(parse(path)) if before.type == "heading_open")
    titles = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(page, link):
    file, _, anchor = link.partition("#")
    target = (ROOT / page).parent / file if file else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target.resolve()))


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert [link for link in local_links(page) if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) - set(local_links("README.md")) == set()


def test_every_pytest_option_is_in_the_table():
    table = text_of("docs/running.md").partition("\n## Options\n")[2].partition("\n## ")[0]
    assert set(map(flag, OPTIONS)) - options_in(table) == set()


def test_no_page_names_a_pytest_option_that_does_not_exist():
    named = options_in(text_of("README.md", *MANUAL, *READMES))
    assert {option for option in named if option.startswith("--pg-")} - set(map(flag, OPTIONS)) == set()


def test_every_fixture_is_in_the_table():
    assert FIXTURES - set(re.findall(r"^\| \[?`(pg_\w+)`", text_of("docs/generators.md"), re.MULTILINE)) == set()


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_every_subcommand_is_in_the_table(name):
    assert f"`{name}`" in text_of("docs/command.md").partition("\n## ")[0]


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_every_option_of_a_subcommand_is_documented(name):
    options = options_in(SUBCOMMANDS[name].format_usage())
    assert options - options_in(text_of(*MANUAL)) == set()


@pytest.mark.parametrize("page", ["README.md", *MANUAL])
def test_no_command_needs_files_that_readers_lack(page):
    assert [token.content for token in parse(page) if token.type == "fence" and "../shared" in token.content] == []

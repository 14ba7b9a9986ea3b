"""Naming the test that a request is recorded for, and finding the tests that older cassettes cannot tell apart."""

import ast
import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..recording.requests import NOT_A_MODEL, RequestOrigin, file_stem
from . import planning
from .invocation import INVOCATION

if TYPE_CHECKING:
    from ..recording.store import CassetteFolder

_ANY_CASE = ""
"""Stands for the name of a test of `pg_case`, since all those have the same labels: their items' ids."""


class Origins:
    """Gives each test its `RequestOrigin`.

    Cassettes of versions 1 and 2 name only a *label*: the item, or else the test's bare name. So this also finds out
    which tests share their label with another.
    """

    def __init__(self, config: pytest.Config, cassettes: Path) -> None:
        self._config = config
        self._cassettes = cassettes
        self._collected: Counter[str] = Counter()
        """By `_label_of_first_repeat`, the tests that can call tools, whether or not they are selected."""

    def note_collected(self, test: pytest.Item) -> None:
        fixtures = getattr(test, "fixturenames", ())
        if ("pg_agents" in fixtures or "pg_result" in fixtures) and _label(test) == _label_of_first_repeat(test):
            self._collected[_label(test)] += 1

    def of(self, test: pytest.Item) -> RequestOrigin:
        item = planning.item_of(test)
        node_id = None  # The built-in suite shares its recordings with `evaluate`.
        if test.parent and not planning.is_built_in(test):
            node_id = f"{test.parent.nodeid}::{test.name}"  # xdist may add the name of a group to `test.nodeid`.
        return RequestOrigin(_label(test), item.repeat if item else 1, node_id, self._shares_label(test))

    def _shares_label(self, test: pytest.Item) -> bool:
        """Return whether another test of the project, collected or not, may have this test's label."""
        label = _label(test)
        if self._collected[_label_of_first_repeat(test)] > 1:
            return True
        # A run of some files has not collected the tests of the others.
        invocation = self._config.stash[INVOCATION]
        saw_all_tests = not (invocation.picks_files or invocation.suite_alone)
        if saw_all_tests or self._store is None:
            return False
        if not self._store.paths_named(NOT_A_MODEL, file_stem(label)):
            return False
        if planning.is_built_in(test):
            return self._tests_on_disk[_ANY_CASE] > 0
        name = _ANY_CASE if planning.item_of(test) else test.name.partition("[")[0]
        return self._tests_on_disk[name] > 1

    @cached_property
    def _store(self) -> "CassetteFolder | None":
        """The cassettes, or None if no tool's answer is among them. An xdist worker is then spared their import."""
        if not (self._cassettes / NOT_A_MODEL).is_dir():
            return None
        from ..recording.store import CassetteFolder

        return CassetteFolder(self._cassettes)

    @cached_property
    def _tests_on_disk(self) -> Counter[str]:
        """Count by name the project's tests that may call tools. Their files are read, and not imported."""
        counts: Counter[str] = Counter()
        for path in self._test_files():
            with contextlib.suppress(OSError, SyntaxError, ValueError):
                counts.update(_tests_in(path.read_bytes()))
        return counts

    def _test_files(self) -> Iterator[Path]:
        skipped_folders = self._config.getini("norecursedirs")
        file_patterns = self._config.getini("python_files")
        for folder, subfolders, files in os.walk(self._config.rootpath):
            subfolders[:] = [name for name in subfolders if not _fits(name, skipped_folders)]
            if "pyvenv.cfg" in files:
                subfolders.clear()
            for name in files:
                if _fits(name, file_patterns):
                    yield Path(folder, name)


def _label(test: pytest.Item) -> str:
    item = planning.item_of(test)
    return item.id if item else test.name


def _label_of_first_repeat(test: pytest.Item) -> str:
    """Return a label that collection has met. The gate adds its extra samples only later."""
    item = planning.item_of(test)
    return replace(item, repeat=1).id if item else test.name


def _fits(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _tests_in(source: bytes) -> Iterator[str]:
    """Yield the name of each test in a file that may use our fixtures, or `_ANY_CASE` for a test of items."""
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or not node.name.startswith("test"):
            continue
        fixtures = {argument.arg for argument in node.args.args} - {"self"}
        if "pg_result" in fixtures or {"pg_case", "pg_agents"} <= fixtures:
            yield _ANY_CASE
        elif fixtures:  # Any of them may be built on ours.
            yield node.name

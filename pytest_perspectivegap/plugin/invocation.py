"""What the command line itself asks for. An ini file, its `addopts` included, never starts the suite or pays."""

import os
import shlex
from collections.abc import Iterable
from typing import NamedTuple

import pytest

from ..options.table import OPTIONS, SelectionOptions, options_of
from .options import flag

SUITE = "perspectivegap"
FIXTURES = frozenset(
    (
        "pg_case",
        "pg_model",
        "pg_generator",
        "pg_result",
        "pg_score",
        "pg_requests",
        "pg_agents",
        "pg_proxy",
        "pg_judge",
        "pg_snapshot",
    )
)

_OPTIONS_THAT_START_THE_SUITE = {"model", "generator", "system_prompt", "template"}
_PYTEST_OPTIONS_THAT_PICK_TESTS = ("keyword", "markexpr", "deselect", "lf", "stepwise")


class Invocation(NamedTuple):
    """The part of pytest's command line that concerns this plugin."""

    typed: frozenset[str]
    """The names of our options that the user typed, or set in PYTEST_ADDOPTS, such as `max_cost`."""
    adds_suite: bool
    """`--pg` is among them."""
    node_ids: tuple[str, ...]
    """The arguments that name the built-in suite or its items."""
    paths: tuple[str, ...]
    """The other arguments."""
    model_count: int
    """How often the command line itself gives `--pg-model`. It may override one in `addopts` or PYTEST_ADDOPTS."""
    picks_tests: bool
    """Only some of the collected tests may run, because of `-k`, `--lf`, the node id of one item or the like."""
    picks_files: bool
    """Only some of the user's files may be collected, because of a path, `--ignore` or the working folder."""

    @classmethod
    def of(cls, config: pytest.Config) -> "Invocation":
        # `config.option` will not do, since it cannot tell what was typed from what the ini file added.
        on_command_line = _flags_in(config, map(str, config.invocation_params.args))
        in_environment = _flags_in(config, shlex.split(os.environ.get("PYTEST_ADDOPTS", "")))
        flags = {*on_command_line, *in_environment}

        node_ids = []
        paths = []
        if config.args_source == pytest.Config.ArgsSource.ARGS:
            for argument in config.args:
                if _names_suite(config, argument):
                    node_ids.append(argument)
                else:
                    paths.append(argument)

        names_one_item = any("[" in node_id for node_id in node_ids)
        filters_tests = any(config.getoption(name, None) for name in _PYTEST_OPTIONS_THAT_PICK_TESTS)
        ignores_files = not {"--ignore", "--ignore-glob"}.isdisjoint(flags)
        in_subfolder = config.invocation_params.dir != config.rootpath
        return cls(
            typed=frozenset(name for name in OPTIONS if flag(name) in flags),
            adds_suite="--pg" in flags,
            node_ids=tuple(node_ids),
            paths=tuple(paths),
            model_count=on_command_line.count(flag("model")),
            picks_tests=names_one_item or filters_tests,
            picks_files=bool(paths) or ignores_files or in_subfolder,
        )

    @property
    def suite_alone(self) -> bool:
        """Whether the built-in suite runs, and none of the user's tests."""
        if self.adds_suite or self.paths:
            return False
        return bool(self.node_ids or self.typed & _OPTIONS_THAT_START_THE_SUITE)

    @property
    def runs_suite(self) -> bool:
        return self.suite_alone or self.adds_suite or bool(self.node_ids)

    @property
    def chooses_cases(self) -> bool:
        """Whether the run may have other cases than the ini file gives."""
        return "dataset" in self.typed or not self.typed.isdisjoint(options_of(SelectionOptions))

    @property
    def narrowed(self) -> bool:
        """Whether the command may leave out tests or cases that would otherwise run."""
        return self.picks_tests or self.chooses_cases or (self.picks_files and not self.suite_alone)

    @property
    def live_calls_allowed(self) -> bool:
        """Whether the user asked for a model: by starting the suite, or with an option that is about calling one."""
        return self.runs_suite or any(OPTIONS[name].asks_for_model for name in self.typed)


INVOCATION = pytest.StashKey[Invocation]()


def _flags_in(config: pytest.Config, words: Iterable[str]) -> list[str]:
    """Return each word without its `=VALUE`. pytest reads more words from a file that is given as `@FILE`."""
    all_words = []
    for word in words:
        all_words.append(word)
        if word.startswith("@"):
            all_words += _lines_of(config, word[1:])
    return [word.partition("=")[0] for word in all_words]


def _lines_of(config: pytest.Config, argument_file: str) -> list[str]:
    path = config.invocation_params.dir / argument_file
    if not path.is_file():
        return []
    return path.read_text(errors="replace").splitlines()


def _names_suite(config: pytest.Config, argument: str) -> bool:
    """Return whether an argument is the name of the built-in suite, or the node id of one of its items."""
    location, separator, _ = argument.partition("::")
    if not location.endswith(SUITE):
        return False
    path = config.invocation_params.dir / location
    if path.exists() and not separator:  # The user has a folder of that name.
        return False
    # From a subfolder, pytest prints the ids with `../` in front.
    return location == SUITE or path.resolve() == (config.rootpath / SUITE).resolve()

"""What the gate needs from pytest's command line: what it left out on purpose, and how it would update the baseline."""

import os
import shlex
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pytest

from ..results import Scope
from ..run.gating import scope_of_selection
from ..run.settings import Settings
from ..secrets.redactor import REDACTOR
from .invocation import Invocation

_PYTESTS_FILTERS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "stepwise_skip", "ignore", "ignore_glob")

# An update command only replays, so it needs no endpoint. It may be copied from CI, so it writes no report either.
_DROPPED_WITH_VALUE = (
    *("--pg-record", "--pg-accept", "--pg-api-base", "--pg-api-key-env", "--pg-judge-api-base"),
    *("--pg-judge-api-key-env", "--pg-html", "--pg-markdown", "--junitxml", "--junit-xml", "--json-report-file"),
    "--basetemp",
)
_DROPPED_FLAGS = ("--pg-update-baseline", "--pg-batch", "--json-report")


def scope_of(config: pytest.Config, invocation: Invocation, settings: Settings, uncollected: Iterable[str]) -> Scope:
    """Return what the command itself chose to run. An ini file or a conftest narrows nothing in the gate's eyes.

    `uncollected` are the node ids of the files and folders whose collection failed.
    """
    typed_words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *map(str, config.invocation_params.args)]
    typed = config._parser.parse_known_args(typed_words)
    arguments = [*invocation.node_ids, *_typed_paths(config, invocation, typed)]

    has_filter = any(getattr(typed, name, None) for name in _PYTESTS_FILTERS)
    names_single_cases = any("[" in argument for argument in arguments)
    names_packages = bool(typed.pyargs and arguments)
    selection = scope_of_selection(settings, invocation.typed)

    unreached = list(uncollected)
    if not invocation.runs_suite:
        unreached.append(Scope.SUITE)
    return replace(
        selection,
        tests=_chosen_tests(config, invocation, typed),
        filtered=selection.filtered or has_filter or names_single_cases or names_packages,
        unreached=tuple(unreached),
    )


def _typed_paths(config: pytest.Config, invocation: Invocation, typed: Namespace) -> list[str]:
    """Return the user's tests that the command names. A command that names none runs those of its own folder."""
    if config.args_source == pytest.Config.ArgsSource.INVOCATION_DIR:
        return ["."]
    return [path for path in invocation.paths if path in typed.file_or_dir]


def _chosen_tests(config: pytest.Config, invocation: Invocation, typed: Namespace) -> tuple[str, ...] | None:
    """Return the node ids of what the command chose to run, or None if it left no test out."""
    if invocation.suite_alone:
        return (Scope.SUITE,)
    chosen = [_node_id(config, argument) for argument in _typed_paths(config, invocation, typed)]
    if not chosen or "." in chosen:
        return None
    if invocation.runs_suite:
        chosen.append(Scope.SUITE)
    return tuple(chosen)


def _node_id(config: pytest.Config, argument: str) -> str:
    path, separator, names = argument.partition("::")
    relative = os.path.relpath(config.invocation_params.dir / path, config.rootpath)
    return Path(relative).as_posix() + separator + names


def update_command(config: pytest.Config) -> str:
    """Return the user's own command, changed so that it writes this run's recordings into the baseline."""
    words = ["pytest"]
    arguments = iter(map(str, config.invocation_params.args))
    for word in arguments:
        if word in _DROPPED_WITH_VALUE:
            next(arguments, None)
        elif word.partition("=")[0] not in (*_DROPPED_WITH_VALUE, *_DROPPED_FLAGS):
            words.append(word)
    words += ["--pg-record=none", "--pg-update-baseline"]
    return REDACTOR.message(shlex.join(words))

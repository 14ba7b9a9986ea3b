"""What the command line itself asks for. An ini file, its `addopts` included, never starts the suite or pays."""

import os
import shlex
from dataclasses import dataclass

import pytest

from .options import NAMES, flag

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
        "pg_judge",
        "pg_snapshot",
    )
)

_OURS = frozenset(("--pg", *map(flag, NAMES)))  # Other plugins, such as those for PostgreSQL, use the prefix too.
_STARTERS = {"--pg-model", "--pg-generator", "--pg-system-prompt", "--pg-template"}
_CHOOSERS = set(map(flag, ("dataset", "scenario", "topology", "task", "seed", "sample", "repeats")))


@dataclass(frozen=True)
class Invocation:
    typed: frozenset[str]
    """Our options that the user typed, or set in PYTEST_ADDOPTS."""
    node_ids: tuple[str, ...]
    """The arguments that name the built-in suite or its items."""
    paths: tuple[str, ...]
    """The other arguments."""
    models: int
    """How often the command line itself gives `--pg-model`. It may override one in `addopts` or PYTEST_ADDOPTS."""

    @classmethod
    def of(cls, config: pytest.Config) -> "Invocation":
        typed = _option_names(config, [str(word) for word in config.invocation_params.args])
        names = typed + _option_names(config, shlex.split(os.environ.get("PYTEST_ADDOPTS", "")))
        arguments = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
        node_ids = tuple(argument for argument in arguments if _names_suite(config, argument))
        return cls(
            _OURS.intersection(names),
            node_ids,
            tuple(argument for argument in arguments if argument not in node_ids),
            typed.count(flag("model")),
        )

    @property
    def suite_alone(self) -> bool:
        return "--pg" not in self.typed and not self.paths and bool(self.node_ids or self.typed & _STARTERS)

    @property
    def runs_suite(self) -> bool:
        return self.suite_alone or bool(self.node_ids) or "--pg" in self.typed

    @property
    def chooses_cases(self) -> bool:
        """Whether the run may have other cases than the ini file gives."""
        return bool(self.typed & _CHOOSERS)

    @property
    def live_calls_allowed(self) -> bool:
        return bool(self.typed or self.node_ids)


INVOCATION = pytest.StashKey[Invocation]()


def _option_names(config: pytest.Config, words: list[str]) -> list[str]:
    from_files = [line for word in words if word.startswith("@") for line in _lines_of(config, word[1:])]
    return [word.partition("=")[0] for word in words + from_files]


def _lines_of(config: pytest.Config, argument_file: str) -> list[str]:
    path = config.invocation_params.dir / argument_file
    return path.read_text(errors="replace").splitlines() if path.is_file() else []


def _names_suite(config: pytest.Config, argument: str) -> bool:
    head, separator, _ = argument.partition("::")
    if not head.endswith(SUITE):
        return False
    path = config.invocation_params.dir / head
    # From a subfolder, pytest prints the ids with `../` in front.
    return (head == SUITE or path.resolve() == (config.rootpath / SUITE).resolve()) and (
        bool(separator) or not path.exists()
    )

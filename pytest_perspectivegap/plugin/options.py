"""The table of options as pytest's options and ini keys. Every pytest run imports this module."""

from typing import Any

import pytest

from ..options.table import OPTIONS, Option

# From pytest 9.2 on, a key may be text or a number, so that a native TOML table can say `pg_sample = 3`.
_ONE_VALUE: Any = str | int | float if pytest.version_tuple >= (9, 2) else "string"


def flag(name: str) -> str:
    """Return an option's name as it is typed: `max_cost` is `--pg-max-cost`."""
    return f"--pg-{name.replace('_', '-')}"


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("perspectivegap", "PerspectiveGap (defaults are in parentheses)")
    group.addoption("--pg", action="store_true", help="add the built-in suite to the run")
    # Every default is None, which tells an option that was left out from one that was given.
    for name, option in OPTIONS.items():
        if option.metavar is None:
            group.addoption(flag(name), action="store_true", default=None, help=option.help)
        elif option.repeatable:
            group.addoption(flag(name), metavar=option.metavar, action="append", help=f"{option.help}; repeatable")
        else:
            group.addoption(flag(name), metavar=option.metavar, help=option.help)
        if option.in_files:
            _add_ini_key(parser, name, option)


def _add_ini_key(parser: pytest.Parser, name: str, option: Option) -> None:
    key = f"pg_{name}"
    if option.metavar is None:
        parser.addini(key, f"as {flag(name)}", type="bool", default=None)
    elif option.repeatable:
        parser.addini(key, f"as {flag(name)}, one a line", type="linelist", default=None)
    else:
        parser.addini(key, f"as {flag(name)}", type=_ONE_VALUE, default=None)


def given_options(config: pytest.Config) -> dict[str, Any]:
    """Return the values of our options on the command line and in `addopts`, by name and not yet parsed."""
    values = {}
    for name in OPTIONS:
        value = config.getoption(f"pg_{name}")
        if value is not None:
            values[name] = value
    return values


def given_ini_keys(config: pytest.Config) -> dict[str, Any]:
    """Return the values of our keys in the ini file, by name and not yet parsed."""
    values = {}
    for name, option in OPTIONS.items():
        if not option.in_files:
            continue
        value = config.getini(f"pg_{name}")
        if value is not None:
            values[name] = value
    return values

"""From pytest's options and ini keys to `Settings`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from .._support.setting_names import spell
from ..errors import InputError
from ..generators.ablations import FEW_SHOT
from ..options.table import OPTIONS
from ..run.settings import FILE_SETTINGS, PARAMETER_SETTINGS, PROMPT_FILE_SETTINGS, Settings, parse_settings
from .invocation import Invocation
from .options import given_ini_keys, given_options

_VALUE_WITH_COMMENT = re.compile(r'[^"]*\s[#;]')
_OPTIONS_THAT_STOP_AT_A_FAILURE = ("maxfail", "stepwise", "usepdb")
_OPTIONS_THAT_ONLY_LIST = ("collectonly", "setupplan", "showfixtures", "show_fixtures_per_test", "markers", "cacheshow")


def read_settings(config: pytest.Config, invocation: Invocation) -> Settings:
    """Read the command line, and the ini file for whatever the command line leaves out."""
    if invocation.model_count > 1:
        raise InputError(
            "--pg-model is given more than once, and a run has one model. To compare several, list them in a study "
            "file and run `perspectivegap study FILE.toml --out=DIR`."
        )
    defaults = {
        "spelling": "pytest",
        "cassettes": config.rootpath / "cassettes",
        "concurrency": worker_count(config),
        "fail_fast": any(config.getoption(name, None) for name in _OPTIONS_THAT_STOP_AT_A_FAILURE),
        "why_not_recording": _why_not_recording(config, invocation),
    }
    options = given_options(config)
    from_ini = _read_ini(config, overridden=_overridden_by(options))
    from_options = parse_settings(options, config.invocation_params.dir)
    settings = Settings.of(defaults, from_ini, from_options)
    _check_outside_snapshots(config, settings)
    return settings


def output_paths(config: pytest.Config) -> list[Path]:
    """Return where the page and the Markdown go, even if another option is wrong. If one of these is, return none."""
    options = given_options(config)
    file_options = {name: value for name, value in options.items() if name in FILE_SETTINGS}
    other_keys = (OPTIONS.keys() - set(FILE_SETTINGS)) | file_options.keys()
    try:
        from_ini = _read_ini(config, overridden=other_keys)
        return Settings.of(from_ini, parse_settings(file_options, config.invocation_params.dir)).outputs
    except InputError:
        return []


def only_lists_tests(config: pytest.Config) -> bool:
    """Return whether pytest will run no test, as when an editor asks it which tests there are."""
    return any(config.getoption(name, None) for name in _OPTIONS_THAT_ONLY_LIST)


def worker_count(config: pytest.Config) -> int:
    """Return how many processes run tests."""
    if config.getoption("dist", "no") == "no":
        return 1
    count = 0
    for specification in config.getoption("tx"):
        # xdist turns `-n 4` into four of these, and `--tx 4*popen` is one that stands for four.
        if several := re.match(r"(\d+)\*", specification):
            count += int(several[1])
        else:
            count += 1
    return max(count, 1)


def _overridden_by(options: Mapping[str, Any]) -> set[str]:
    """Return the ini keys that these options replace."""
    names = set(options) - set(PARAMETER_SETTINGS)  # Request parameters add up.
    # A generator and a prompt file exclude each other, so either one replaces both in the ini file.
    if "generator" in options:
        names.update(PROMPT_FILE_SETTINGS)
    if any(name in options for name in PROMPT_FILE_SETTINGS):
        names.add("generator")
    if "generator" in names and options.get("generator") != FEW_SHOT:
        names.add("example")
    return names


def _read_ini(config: pytest.Config, overridden: set[str]) -> dict[str, Any]:
    values = {}
    for name, value in given_ini_keys(config).items():
        if name not in overridden and value not in ("", []):
            values[name] = value
    folder = config.invocation_params.dir
    if config.inipath:
        folder = config.inipath.parent
        if config.inipath.suffix != ".toml":
            _check_no_comments(values)
    try:
        return parse_settings(values, folder)
    except InputError as error:
        raise InputError(spell(str(error), "ini")) from None


def _check_no_comments(values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if name == "label":  # A label may well be "run #2".
            continue
        lines = value if isinstance(value, list) else [value]
        if any(_VALUE_WITH_COMMENT.match(str(line)) for line in lines):
            raise InputError(f"pg_{name}: a comment would be read as part of the value. Put it on a line of its own.")


def _check_outside_snapshots(config: pytest.Config, settings: Settings) -> None:
    snapshot_folder = Path(config.getoption("snapshot_dirname", "__snapshots__")).name
    for path in (settings.baseline, settings.cassettes):
        if path and snapshot_folder in path.parts:
            raise InputError(f"{path} is in a snapshot folder, where --snapshot-update would delete it: move it")


def _why_not_recording(config: pytest.Config, invocation: Invocation) -> str | None:
    if not invocation.typed and not invocation.runs_suite:
        return "A run with no --pg option never pays. To record it, add --pg-record=missing."
    if not invocation.live_calls_allowed:
        return "None of the options given asks for a model. To record it, add --pg-record=missing."
    if config.getoption("update_snapshots", False) and "record" not in invocation.typed:
        return "--snapshot-update leaves the cassettes alone. To record too, add --pg-record=missing."
    return None

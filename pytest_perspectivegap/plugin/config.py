"""From pytest's options and ini keys to `Settings`."""

import re
from pathlib import Path
from typing import Any

import pytest

from .._support.setting_names import spell
from ..errors import InputError
from ..generators.ablations import FEW_SHOT
from ..run.settings import Settings, parse_settings
from .invocation import Invocation
from .options import NAMES

_PROMPT_FILES = {"system_prompt", "template"}
_COMMENT = re.compile(r'[^"]*\s[#;]')


def read_settings(config: pytest.Config, invocation: Invocation) -> Settings:
    """Read the command line, and the ini file for whatever the command line leaves out."""
    if invocation.models > 1:
        raise InputError(
            "--pg-model is given more than once, and a run has one model. To compare several, list them in a study "
            "file and run `perspectivegap study FILE.toml --out=DIR`."
        )
    typed = {name: value for name in NAMES if (value := config.getoption(f"pg_{name}")) is not None}
    worked_out = {
        "door": "pytest",
        "cassettes": config.rootpath / "cassettes",
        "concurrency": worker_count(config),
        "fail_fast": any(config.getoption(name, None) for name in ("maxfail", "stepwise", "usepdb")),
        "why_not_recording": _why_not_recording(config, invocation),
    }
    from_ini = _read_ini(config, _overridden_by(typed))
    settings = Settings.of(worked_out, from_ini, parse_settings(typed, config.invocation_params.dir))
    snapshots = Path(config.getoption("snapshot_dirname", "__snapshots__")).name
    for path in filter(None, (settings.baseline, settings.cassettes)):
        if snapshots in path.parts:
            raise InputError(f"{path} is in a snapshot folder, where --snapshot-update would delete it: move it")
    return settings


def worker_count(config: pytest.Config) -> int:
    if config.getoption("dist", "no") == "no":
        return 1
    counts = (re.match(r"(\d+)\*", spec) for spec in config.getoption("tx"))
    return sum(int(count[1]) if count else 1 for count in counts) or 1


def _overridden_by(typed: dict[str, Any]) -> set[str]:
    """A generator on the command line replaces the ini file's, of either kind. Parameters add up."""
    names = typed.keys() - {"param", "judge_param"}
    if "generator" in typed:
        names |= _PROMPT_FILES
    if typed.keys() & _PROMPT_FILES:
        names.add("generator")
    if "generator" in names and typed.get("generator") != FEW_SHOT:
        names.add("example")
    return names


def _read_ini(config: pytest.Config, overridden: set[str]) -> dict[str, Any]:
    values = {name: config.getini(f"pg_{name}") for name in NAMES if name not in overridden}
    folder = config.inipath.parent if config.inipath else config.invocation_params.dir
    for name, value in values.items() if config.inipath and config.inipath.suffix != ".toml" else ():
        if name != "label" and any(map(_COMMENT.match, map(str, value if isinstance(value, list) else [value]))):
            raise InputError(f"pg_{name}: a comment would be read as part of the value. Put it on a line of its own.")
    try:
        return parse_settings({name: value for name, value in values.items() if value not in ("", [])}, folder)
    except InputError as error:
        raise InputError(spell(str(error), "ini")) from None


def _why_not_recording(config: pytest.Config, invocation: Invocation) -> str | None:
    if not invocation.live_calls_allowed:
        return "A run with no --pg option never pays. To record it, add --pg-record=missing."
    if config.getoption("update_snapshots", False) and "--pg-record" not in invocation.typed:
        return "--snapshot-update leaves the cassettes alone. To record too, add --pg-record=missing."
    return None

"""Naming a setting in a message. The plugin, the command and the Python API each spell it their own way."""

import re
from typing import Literal

Spelling = Literal["pytest", "ini", "command", "python"]
"""Where the user gave the settings: as pytest's options, in an ini file, to the command, or as Python keywords."""

_PREFIXES = {"pytest": "--pg-", "ini": "pg_", "command": "--", "python": ""}
_MENTION = re.compile(r"<setting:([a-z_]+)(?:=([^<>\n]*))?>")


def setting(name: str, value: str | None = None) -> str:
    """Return a mention of a setting, which `spell` turns into an option or a keyword."""
    if value is None:
        return f"<setting:{name}>"
    return f"<setting:{name}={value}>"


def spell(message: str, spelling: Spelling) -> str:
    """Write each mentioned setting as `--pg-max-cost=5`, `pg_max_cost=5`, `--max-cost=5` or `max_cost=5`."""

    def spelled(mention: re.Match[str]) -> str:
        name, value = mention.groups()
        if spelling in ("pytest", "command"):
            name = name.replace("_", "-")
        name = _PREFIXES[spelling] + name
        if value is None:
            return name
        return f"{name}={value}"

    return _MENTION.sub(spelled, message)

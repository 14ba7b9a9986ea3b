"""Naming a setting in a message. The plugin, the command and the Python API each spell it their own way."""

import re
from typing import Literal

Door = Literal["pytest", "ini", "command", "python"]

_PREFIXES = {"pytest": "--pg-", "ini": "pg_", "command": "--", "python": ""}
_MENTION = re.compile(r"<setting:([a-z_]+)(?:=([^<>\n]*))?>")


def setting(name: str, value: str | None = None) -> str:
    """Return a mention of a setting, which `spell` turns into an option or a keyword."""
    return f"<setting:{name}>" if value is None else f"<setting:{name}={value}>"


def spell(message: str, door: Door) -> str:
    """Write each mentioned setting as `--pg-max-cost=5`, `pg_max_cost=5`, `--max-cost=5` or `max_cost=5`."""

    def spelled(mention: re.Match[str]) -> str:
        name, value = mention.groups()
        name = _PREFIXES[door] + (name.replace("_", "-") if door in ("pytest", "command") else name)
        return name if value is None else f"{name}={value}"

    return _MENTION.sub(spelled, message)

"""Reading and rewriting the JSON-like data that requests and responses hold."""

import json
from collections.abc import Callable, Mapping
from typing import Any

_NUMBER_TYPES = (int, float, bool)


def parse_json(text: bytes | str) -> Any:
    """Return the parsed text, or None if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def map_strings(data: Any, change: Callable[[str], str], *, keys: bool = False) -> Any:
    """Return a copy of the data with `change` applied to each string in it, and with `keys` to those as well."""

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return change(value)
        if value is None or type(value) in _NUMBER_TYPES:  # Before the slow test for a mapping.
            return value
        if isinstance(value, list | tuple):
            return type(value)(map(walk, value))
        if isinstance(value, Mapping):
            return {walk(name) if keys else name: walk(each) for name, each in value.items()}
        return value

    return walk(data)

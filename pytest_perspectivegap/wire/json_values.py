"""Reading JSON that anyone may have written, so that no field is trusted to have its documented type."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


def as_text(value: object) -> str:
    """Return a string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def string(value: object) -> str:
    """Return the value if it is a string, or else an empty one."""
    return value if isinstance(value, str) else ""


def mapping(value: object) -> dict[str, Any]:
    """Return the value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[dict[str, Any]]:
    """Return the objects in a list. Any other value has none."""
    if not isinstance(value, list):
        return []
    return [member for member in value if isinstance(member, dict)]


def as_list(value: object) -> list[Any]:
    """Return a list as it is, and any other value as a list of one."""
    return value if isinstance(value, list) else [value]


def is_empty(value: object) -> bool:
    return value is None or value in ("", [], {})


@lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    """Turn `functionCall` into `function_call`. Gemini accepts both."""
    return _WORD_BOUNDARY.sub("_", name).lower()


@lru_cache(maxsize=4096)
def camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.capitalize() for word in others)


def strings_by_path(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string in a JSON value, with the snake-case names of the fields around it, joined by dots."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for member in value:
            yield from strings_by_path(member, path)
    else:
        for name, member in mapping(value).items():
            yield from strings_by_path(member, f"{path}.{snake_case(name)}")

"""Telling a file's bytes, and tokens that only a provider can read, from text."""

import re
from collections.abc import Mapping
from typing import Any

from .json_values import as_list, snake_case

_DATA_URL = r"data:[\w/.+-]*;base64,"
_BASE64 = r"[A-Za-z0-9+/=_\r\n-]"
_FILE_BYTES = re.compile(rf"(?:{_DATA_URL})?{_BASE64}*")
_OPAQUE = re.compile(rf"{_DATA_URL}{_BASE64}*|{_BASE64}{{64,}}")
_FIELDS_FOR_BYTES = ("data", "bytes", "base64", "file_data", "url", "image_url")
_LONGEST_TOKEN = 2_000  # An opaque string up to this length may be a key that a test looks for.


def is_opaque(text: str) -> bool:
    """Say whether a string is a data URL, or so long a run of base64 that it cannot be words."""
    return bool(_OPAQUE.fullmatch(text))


def without_long_opaque_text(text: str) -> str:
    """Return "" for a long run of base64, and any other text as it is.

    Megabytes of base64 hold every short word by chance, and would fill a report.
    """
    if len(text) > _LONGEST_TOKEN and _OPAQUE.fullmatch(text):
        return ""
    return text


def are_file_bytes(value: object) -> bool:
    """Say whether a value is base64 or a data URL, or a list of them."""
    return bool(value) and all(isinstance(member, str) and _FILE_BYTES.fullmatch(member) for member in as_list(value))


def without_bytes(file: Mapping[str, Any]) -> dict[str, Any]:
    """Return the object that describes a file, less the fields that hold its bytes."""
    kept = {}
    for name, value in file.items():
        if isinstance(value, dict):
            kept[name] = without_bytes(value)
        elif not (snake_case(name) in _FIELDS_FOR_BYTES and are_file_bytes(value)):
            kept[name] = value
    return kept

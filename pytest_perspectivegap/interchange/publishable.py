"""What a submission may say about a run: no secret, no endpoint address and no local path."""

import re
from typing import Any

from ..secrets.redactor import REDACTOR

WITHHELD = "[withheld]"

_PRIVATE_NAME = re.compile(
    r"(?i)key|secret|password|credential|auth|cookie|header|url|base|endpoint|host|proxy|user|account|org|project"
    r"|deployment|path|file|(?<![a-z])token(?!s|_)"
)
_PLAIN_WORD = re.compile(r"[a-z_-]{1,20}")
_ADDRESS = re.compile(r"\w+://[^\s,]+|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?")
# Folders that start at a root, a drive, a home or a dot: alone, or after a provider's prefix.
_FOLDERS = re.compile(r"(?:^|(?<=[\s/:(]))(?:[A-Za-z]:|~|\.{1,2})?[\\/](?:[^\\/,]*[\\/])*(?=[^\\/])")
_FOLDERS_OF_FILE = re.compile(r"[^\s,:(]*[\\/]")


def public_name(name: str) -> str:
    """Remove addresses and local folders from a name. A model served from disk is often named by its folder."""
    return REDACTOR.message(_FOLDERS.sub("", _ADDRESS.sub(WITHHELD, name)))


def public_generator(name: str) -> str:
    """Remove addresses and every folder from a generator's name, such as `team/prompts.py:write`."""
    return _FOLDERS_OF_FILE.sub("", public_name(name))


def public_value(name: str, value: Any) -> Any:
    """Return a parameter's value if it is a number or a plain word. Any other text may be private, and is withheld."""
    if _PRIVATE_NAME.search(name):
        return WITHHELD
    if isinstance(value, dict):
        return {public_name(key): public_value(key, member) for key, member in value.items()}
    if isinstance(value, list):
        return [public_value(name, member) for member in value]
    if isinstance(value, str) and not (_PLAIN_WORD.fullmatch(value) and REDACTOR.message(value) == value):
        return WITHHELD
    return value

"""Keeping the folders of the machine that made a page out of it, since pages get passed around."""

import os
import re
import tempfile
from pathlib import Path

_TRACEBACK_FILE = re.compile(r'(?<=File ")(?:/|[A-Za-z]:\\|\\\\)[^"\n]*(?=")')
_USUAL_HOMES = r"/home|/Users|/root|/tmp|/private|/var/folders|[A-Za-z]:(?=\\)"


def without_local_paths(message: str) -> str:
    """Make paths in the current folder relative, and cut other local paths down to their file's name.

    Outside a traceback, only paths in a home or temporary folder count as local, so that `/v1/messages` stays whole.
    """
    here = Path.cwd()
    if here.parent != here:
        message = re.sub(rf"(?<![\w./]){re.escape(str(here))}[/\\]", "", message)
    message = _TRACEBACK_FILE.sub(_shortened, message)
    own = (os.environ.get("HOME", "").rstrip("/"), tempfile.gettempdir())  # In a container, HOME may be "/".
    roots = "|".join([*map(re.escape, filter(None, own)), _USUAL_HOMES])
    in_quotes, bare = rf"(?<=['\"])(?:{roots})[/\\][^'\"\n]+(?=['\"])", rf"(?<![\w./])(?:{roots})[/\\][^\s'\"]+"
    return re.sub(f"{in_quotes}|{bare}", _shortened, message)


def _shortened(path: re.Match[str]) -> str:
    _, is_library, module = path[0].replace("\\", "/").rstrip("/").rpartition("/site-packages/")
    return ".../" + (module if is_library else module.rpartition("/")[2])

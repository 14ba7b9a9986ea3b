"""Keeping the folders of the machine that made a page out of it, since pages get passed around."""

import os
import re
import tempfile
from pathlib import Path

# The absolute path in a traceback's `File "..."`, on Unix or Windows.
_TRACEBACK_FILE = re.compile(r'(?<=File ")(?:/|[A-Za-z]:\\|\\\\)[^"\n]*(?=")')
_USUAL_LOCAL_ROOTS = r"/home|/Users|/root|/tmp|/private|/var/folders|[A-Za-z]:(?=\\)"
_NOT_INSIDE_A_PATH = r"(?<![\w./])"


def without_local_paths(message: str) -> str:
    """Make paths in the current folder relative, and cut other local paths down to their file's name.

    Outside a traceback, only paths in a home or temporary folder count as local, so that `/v1/messages` stays whole.
    """
    current_folder = Path.cwd()
    if current_folder.parent != current_folder:
        message = re.sub(rf"{_NOT_INSIDE_A_PATH}{re.escape(str(current_folder))}[/\\]", "", message)
    message = _TRACEBACK_FILE.sub(_shortened, message)

    roots = _local_roots()
    # Only between quotes can a path hold spaces.
    quoted_path = rf"(?<=['\"])(?:{roots})[/\\][^'\"\n]+(?=['\"])"
    bare_path = rf"{_NOT_INSIDE_A_PATH}(?:{roots})[/\\][^\s'\"]+"
    return re.sub(f"{quoted_path}|{bare_path}", _shortened, message)


def _local_roots() -> str:
    """Return a pattern for the home and temporary folders, this machine's own first."""
    roots = []
    home = os.environ.get("HOME", "").rstrip("/")
    if home:  # In a container, HOME may be "/".
        roots.append(re.escape(home))
    roots.append(re.escape(tempfile.gettempdir()))
    roots.append(_USUAL_LOCAL_ROOTS)
    return "|".join(roots)


def _shortened(match: re.Match[str]) -> str:
    """Keep a library's path from its package on, and only the name of any other file."""
    path = match[0].replace("\\", "/").rstrip("/")
    if "/site-packages/" in path:
        return ".../" + path.rpartition("/site-packages/")[2]
    return ".../" + path.rpartition("/")[2]

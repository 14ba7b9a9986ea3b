"""Leaving the program that calls `evaluate` or `pytest.main()` as it was."""

import contextlib
import threading
from collections.abc import Iterator

from .._support.files import restore_open_files
from ..generators.loading import restore_import_path

_lock = threading.Lock()
_open_blocks = 0


@contextlib.contextmanager
def restoring_host() -> Iterator[None]:
    """Afterwards, undo what a run changes in its process: the limit on open files, and `sys.path`.

    Runs in several threads may rely on the same change, so the last one to end undoes it.
    """
    global _open_blocks
    with _lock:
        _open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            if _open_blocks == 0:
                restore_open_files()
                restore_import_path()

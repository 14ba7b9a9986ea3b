"""What the operating system knows of our child processes: which listens on a port, and which still runs."""

import contextlib
import time
from collections.abc import Sequence

import psutil

_SECONDS_TO_END = 2.0
"""A process that has just been told to end gets so long to do it."""


def name_if_running(process_id: int) -> str | None:
    """Return the name of a process's program, or None if it ends soon. Its exit status is left for its starter."""
    deadline = time.monotonic() + _SECONDS_TO_END
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(process_id)
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return str(process.name())
            time.sleep(0.02)
    return None


def is_served_by_child(port: int, tokens: Sequence[str]) -> bool:
    """Say whether a process that we started with one of the proxy's tokens listens on the port, or its own child."""
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):  # A process may end at any moment.
            family = [child, *child.children(recursive=True)]
            if any(_listens(process, port) for process in family):
                return any(_was_given(process, tokens) for process in family)
    return False


def _listens(process: psutil.Process, port: int) -> bool:
    with contextlib.suppress(psutil.Error):
        for connection in process.net_connections("tcp"):
            if connection.status == psutil.CONN_LISTEN and connection.laddr.port == port:
                return True
    return False


def _was_given(process: psutil.Process, tokens: Sequence[str]) -> bool:
    with contextlib.suppress(psutil.Error):
        settings = " ".join([*process.environ().values(), *process.cmdline()])
        return any(token in settings for token in tokens)
    return False

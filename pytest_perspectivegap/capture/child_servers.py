"""Finding out whether a port on this machine belongs to a child process that was pointed at the proxy."""

import contextlib
from collections.abc import Sequence

import psutil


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

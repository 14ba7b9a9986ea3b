"""The block in which requests are caught. The patches that catch them stay in place while any block is open."""

import contextlib
import threading
from collections.abc import Iterator

from .http_clients import patch_http_clients
from .owners import current_owner, open_owners
from .protocol import Owner

_lock = threading.Lock()
_patches = contextlib.ExitStack()


@contextlib.contextmanager
def intercepting(owner: Owner) -> Iterator[None]:
    """Give `owner` the requests that are made inside the block. Any number of threads or tasks may be in a block."""
    outer_owner = current_owner.get()
    _open(owner)
    current_owner.set(owner)
    try:
        yield
    finally:
        current_owner.set(outer_owner)  # Not by token, since a fixture may leave the block in another context.
        _close(owner)


def _open(owner: Owner) -> None:
    with _lock:
        if not open_owners:
            _patches.enter_context(patch_http_clients())
        open_owners.append(owner)


def _close(owner: Owner) -> None:
    with _lock:
        open_owners.remove(owner)
        if not open_owners:
            _patches.close()

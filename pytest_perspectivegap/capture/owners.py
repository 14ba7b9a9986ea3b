"""Which block of the user's code a request belongs to."""

import contextlib
import threading
from collections.abc import Iterator
from contextvars import ContextVar

from ..client.log import UnownedCallError
from .protocol import Owner

open_owners: list[Owner] = []
"""The owners whose blocks are running. Threads share the list, so it is copied before it is looped over."""

current_owner: ContextVar[Owner | None] = ContextVar("current_owner", default=None)
"""The owner of the calling code. Tasks inherit it, but a new thread does only if it copies the context."""

_untouched: ContextVar[bool] = ContextVar("untouched", default=False)


@contextlib.contextmanager
def sending_untouched() -> Iterator[None]:
    """Give the requests of the block, and of the tasks that it starts, no owner. The proxy forwards in this way."""
    token = _untouched.set(True)
    try:
        yield
    finally:
        _untouched.reset(token)


def possible_owners(traced_to: Owner | None) -> list[Owner]:
    """Return the owner that a request was traced to or, if there is none or its block is over, all that it may have."""
    if _untouched.get():
        return []
    owners = open_owners.copy()
    if traced_to is not None and traced_to in owners:
        return [traced_to]

    owners = [owner for owner in owners if owner.adopts_threads]
    main_thread = threading.main_thread()
    if threading.current_thread() is main_thread:
        # Nobody's code started the main thread, so only a block that it entered itself can own its requests.
        owners = [owner for owner in owners if owner.thread is main_thread]

    preferred = [owner for owner in owners if not owner.fallback]
    return preferred or owners


def find_owner(traced_to: Owner | None) -> Owner | None:
    """Return a request's owner, or None if it has none.

    If several blocks could have made the request, each of them fails, and `UnownedCallError` is raised.
    """
    owners = possible_owners(traced_to)
    if not owners:
        return None
    if len(owners) == 1:
        return owners[0]
    message = "An HTTP call came from a thread that cannot be traced to its item."
    for owner in owners:
        owner.fail(UnownedCallError(message))
    raise UnownedCallError(message)

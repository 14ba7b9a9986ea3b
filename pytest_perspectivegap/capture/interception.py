"""The blocks in which requests are caught. The patches that catch them stay in place while any block is open."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from .caches import global_caches, patch_caches
from .children import patch_process_starters
from .forks import follow_forks
from .http_clients import patch_http_clients
from .owners import current_owner, find_owner, open_owners
from .protocol import Child, Owner
from .proxy import shared_proxy
from .sockets import patch_sockets


class _SharedPatches:
    """Patches that are in place while any thread is inside `held`."""

    def __init__(self, *patches: Callable[[], AbstractContextManager[None]]) -> None:
        self._patches = patches
        self._lock = threading.Lock()
        self._holders = 0
        self._in_place = contextlib.ExitStack()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._apply()
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._in_place.close()

    def _apply(self) -> None:
        with contextlib.ExitStack() as unless_all_work:
            for patch in self._patches:
                unless_all_work.enter_context(patch())
            self._in_place = unless_all_work.pop_all()


_for_recording = _SharedPatches(patch_http_clients, patch_sockets)
_for_watching = _SharedPatches(patch_process_starters, patch_caches)
follow_forks()


@contextlib.contextmanager
def intercepting(owner: Owner) -> Iterator[None]:
    """Give `owner` the requests that are made inside the block. Any number of threads or tasks may be in a block."""
    outer_owner = current_owner.get()
    with _for_recording.held():
        open_owners.append(owner)
        current_owner.set(owner)
        try:
            yield
        finally:
            current_owner.set(outer_owner)  # Not by token, since a fixture may leave the block in another context.
            if owner in open_owners:  # In a forked child it is not.
                open_owners.remove(owner)


@contextlib.contextmanager
def watching_all_routes(problems: list[str]) -> Iterator[list[Child]]:
    """Inside `intercepting`, let nothing reach a model unseen.

    Child processes are pointed at the proxy, and added to the list that is yielded.

    A connection to a model that cannot be read is refused, and a framework's response cache is noticed. Each of those
    adds a sentence to `problems`, and the caller must not pass a block that has any. A refusal also ends the code that
    opened the connection, with `Abort`.
    """
    owner = find_owner(current_owner.get())
    assert owner is not None

    def note(problem: str) -> None:
        if problem not in problems:
            problems.append(problem)

    with _for_watching.held():
        owner.watchers.append(note)
        try:
            yield owner.children
            if shared_proxy.running is not None:
                shared_proxy.running.wait_for_streams(owner)
        finally:
            owner.watchers.remove(note)
    for problem in global_caches():
        note(problem)

"""Catching the requests of a forked child, and leaving each decision to its parent.

A fork copies the patches and the log, but none of the threads. The child could neither reach the run's limits nor add
to what the test sees. So it does its own sending, and takes each step of `protocol.py` over a pipe to its parent.
"""

import contextlib
import itertools
import os
import threading
import time
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import TYPE_CHECKING, Any

from ..client.service import Wait
from ..client.types import Fault
from ..errors import NoAnswerError
from ..wire.exchange import HttpRequest, HttpResponse
from .http_clients import adopt_patches_after_fork
from .owners import current_owner, find_owner, open_owners, possible_owners
from .protocol import Decision, Owner, PendingRequest, Send
from .proxy import shared_proxy

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_LONGEST_SLEEP = 0.05


@dataclass
class _PipeEnd:
    """One process's end of a two-way pipe."""

    incoming: "Connection"
    outgoing: "Connection"

    def close(self) -> None:
        self.incoming.close()
        self.outgoing.close()


# In the parent.


class _ChildsRequests:
    """Takes the steps for one child's requests. The child calls the public methods by name."""

    def __init__(self, traced_to: Owner | None) -> None:
        self._traced_to = traced_to
        self._numbers = itertools.count(1)
        self._caught: dict[int, PendingRequest] = {}
        self._in_flight: set[int] = set()

    def catch(self, request: HttpRequest) -> int | None:
        caught = self._owner().catch(request)
        if caught is None:
            return None
        number = next(self._numbers)
        self._caught[number] = caught
        return number

    def begin(self, number: int) -> Decision:
        decision = self._caught[number].begin(0)
        if isinstance(decision, Send):
            self._in_flight.add(number)
        elif not isinstance(decision, Wait):
            del self._caught[number]
        return decision

    def end(self, number: int, outcome: HttpResponse | Fault) -> None:
        self._in_flight.remove(number)
        self._caught.pop(number).end(outcome)

    def fail(self, error: NoAnswerError) -> None:
        for owner in possible_owners(self._traced_to):
            owner.fail(error)

    def report_unseen(self, problem: str) -> None:
        for owner in possible_owners(self._traced_to):
            owner.report_unseen(problem)

    def allows_live_calls(self) -> bool:
        return self._owner().allows_live_calls()

    def serve(self, pipe: _PipeEnd) -> None:
        """Answer the child until it has ended, and then give up what it had in flight."""
        with contextlib.closing(pipe), contextlib.suppress(EOFError, OSError):
            while True:
                method, arguments = pipe.incoming.recv()
                try:
                    pipe.outgoing.send(getattr(self, method)(*arguments))
                except NoAnswerError as error:
                    pipe.outgoing.send(error)
        for number in self._in_flight.copy():
            with contextlib.suppress(NoAnswerError):
                self.end(number, Fault("transient", "The forked process that sent it has ended", maybe_billed=True))

    def _owner(self) -> Owner:
        # Between tests nobody records, and the child's requests go out untouched, as its parent's do.
        return find_owner(self._traced_to) or Owner(lambda request: None)


# In the child.


class _Parent:
    """The child's line to its `_ChildsRequests`."""

    def __init__(self, pipe: _PipeEnd) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()

    def call(self, method: str, *arguments: object) -> Any:
        try:
            with self._lock:
                self._pipe.outgoing.send((method, arguments))
                result = self._pipe.incoming.recv()
        except (EOFError, OSError):
            raise NoAnswerError("The process that recorded this one's requests has ended.") from None
        if isinstance(result, NoAnswerError):
            raise result
        return result

    def catch(self, request: HttpRequest) -> "_RelayedRequest | None":
        number = self.call("catch", request)
        if number is None:
            return None
        return _RelayedRequest(self, number)

    def as_owner(self, is_watched: bool) -> Owner:
        owner = Owner(
            self.catch,
            fail=lambda error: self.call("fail", error),
            allows_live_calls=lambda: self.call("allows_live_calls"),
            in_forked_child=True,
        )
        if is_watched:
            owner.watchers.append(lambda problem: self.call("report_unseen", problem))
        return owner


@dataclass
class _RelayedRequest:
    """A `PendingRequest` whose steps are taken in the parent."""

    parent: _Parent
    number: int

    def begin(self, timeout: float) -> Decision:
        decision: Decision = self.parent.call("begin", self.number)
        if isinstance(decision, Wait):  # The wait is here, so that the pipe stays free for this child's other threads.
            time.sleep(min(timeout, _LONGEST_SLEEP))
        return decision

    def end(self, outcome: HttpResponse | Fault) -> None:
        self.parent.call("end", self.number, outcome)


# Around the fork.


@dataclass
class _Fork:
    """What is prepared before a fork, for both processes."""

    owners: list[Owner]
    parents_end: _PipeEnd
    childs_end: _PipeEnd


class _ForkingThread(threading.local):
    fork: _Fork | None = None


_forking = _ForkingThread()


def _before_fork() -> None:
    owners = possible_owners(current_owner.get())
    _forking.fork = None
    if owners:
        from_child, to_parent = Pipe(duplex=False)
        from_parent, to_child = Pipe(duplex=False)
        _forking.fork = _Fork(owners, _PipeEnd(from_child, to_child), _PipeEnd(from_parent, to_parent))


def _after_fork_in_parent() -> None:
    fork = _forking.fork
    _forking.fork = None
    if fork is None:
        return
    fork.childs_end.close()
    requests = _ChildsRequests(fork.owners[0] if len(fork.owners) == 1 else None)
    threading.Thread(target=requests.serve, args=(fork.parents_end,), daemon=True).start()


def _after_fork_in_child() -> None:
    shared_proxy.forget()
    if not open_owners:
        return
    adopt_patches_after_fork()
    fork = _forking.fork
    if fork is None:  # The code that forked was in no block.
        owner = Owner(lambda request: None, fallback=True)
    else:
        fork.parents_end.close()
        is_watched = any(owner.watchers for owner in fork.owners)
        owner = _Parent(fork.childs_end).as_owner(is_watched)
    open_owners[:] = [owner]
    current_owner.set(owner)


def follow_forks() -> None:
    """Call this once. The hooks cannot be taken back, and do nothing while no block is open."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
        )

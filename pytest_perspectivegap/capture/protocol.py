"""What every way of catching a request does with it.

Whatever catches a request finds the `Owner` of the code that made it, and then takes the same three steps:

    caught = owner.catch(request)       # None: the request is none of ours, and goes out untouched.
    decision = caught.begin(timeout)    # Replay, Send or Wait. After Wait, ask again.
    caught.end(response_or_fault)       # Only after Send.

Three things catch requests: the patches of HTTP clients, the proxy for other processes, and a forked child's relay.
Each step may raise `NoAnswerError`. The catcher then tells `owner.fail`, and ends the call so that it is not retried.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from ..client.connection_faults import connection_fault
from ..client.service import Wait
from ..client.types import Fault
from ..errors import NoAnswerError
from ..wire.exchange import HttpRequest, HttpResponse


@dataclass(frozen=True)
class Replay:
    """The request is recorded: hand this response to the client, and send nothing."""

    response: HttpResponse


@dataclass(frozen=True)
class Send:
    """The request may go out. Its worst cost is set aside until `end` is called."""


Decision = Replay | Send | Wait


class PendingRequest(Protocol):
    """One request of the user's code, which has not gone out yet."""

    def begin(self, timeout: float) -> Decision:
        """Decide what becomes of the request. If the run's limits hold it for `timeout` seconds, return `Wait`."""

    def end(self, outcome: HttpResponse | Fault) -> None:
        """Count and record the response to a request that was sent, or the fault that came in its place."""


class Child(Protocol):
    """A process that was pointed at the proxy."""

    def unfinished_agent(self) -> str | None:
        """Return the name of its program, if it has called a model and is still running."""


class Abort(BaseException):
    """Ends the user's code from inside its HTTP client, which would catch an Exception and try again."""


@dataclass(eq=False)
class Owner:
    """Takes the requests of one block of the user's code."""

    catch: Callable[[HttpRequest], PendingRequest | None]
    """Returns None for a request that is to go out untouched."""
    fail: Callable[[NoAnswerError], None] = lambda error: None
    """Is told why a request of this block has no answer."""
    allows_live_calls: Callable[[], bool] = lambda: True
    """Says whether the run may pay for requests."""
    watchers: list[Callable[[str], None]] = field(default_factory=list)
    """One for each `pg_agents` block that is open. Each is told what keeps its block from seeing everything."""
    children: list["Child"] = field(default_factory=list)
    """The processes that those blocks have started."""
    in_forked_child: bool = False
    adopts_threads: bool = True
    """This owner may take a request that cannot be traced to a block, such as one from a new thread."""
    fallback: bool = False
    """This owner takes such a request only if no other owner can."""
    thread: threading.Thread = field(default_factory=threading.current_thread)
    """The thread that entered the block."""

    def report_unseen(self, problem: str) -> None:
        """Tell the blocks that are watching why something may have reached a model unseen."""
        for watcher in self.watchers.copy():
            watcher(problem)

    def abort(self, error: NoAnswerError) -> BaseException:
        """Return the exception with which to end the calling code."""
        # A worker of multiprocessing's pools dies of anything but an Exception, and its pool then waits for ever.
        in_thread_pool = type(threading.current_thread()).__module__ == "multiprocessing.dummy"
        if self.in_forked_child or in_thread_pool:
            return error
        return Abort()

    @contextlib.contextmanager
    def aborting_on_error(self) -> Iterator[None]:
        """Report a `NoAnswerError` to this owner, and end the calling code."""
        try:
            yield
        except NoAnswerError as error:
            self.fail(error)
            raise self.abort(error) from None


def fault_of(error: BaseException, url: str) -> Fault:
    """Return the fault for an exception that ended a request after it was sent."""
    fault = connection_fault(error, url)
    if fault is not None:
        return fault
    # A cancelled task, for instance. The provider may have done the work all the same.
    return Fault("transient", f"It was given up with {type(error).__name__}", maybe_billed=True)

"""Calling an object in another of our processes, over an execnet channel, from any number of threads.

One process calls `serve` on its end of the channel. The other makes a `Connection` of its end, and usually a `Proxy`.
"""

import contextlib
import itertools
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from operator import attrgetter
from typing import Any

_PACKAGE = __name__.partition(".")[0]

caller_has_ended: ContextVar[threading.Event | None] = ContextVar("caller_has_ended", default=None)
"""While a call from another process is answered, an event that is set once that process has ended."""


def in_new_thread(job: Callable[[], None]) -> None:
    threading.Thread(target=job, daemon=True).start()


def serve(
    channel: Any,
    target: Callable[[], object],
    on_close: Callable[[], object] = lambda: None,
    run: Callable[[Callable[[], None]], object] = in_new_thread,
) -> None:
    """Answer the calls that arrive on a channel. This returns at once.

    Args:
        channel: This process's end of the execnet channel.
        target: Returns the object whose methods are called. It is not asked before the first call.
        on_close: Called when the other process has ended.
        run: Runs each call. The default is a thread for each, since most calls wait on a model.
    """

    ended = threading.Event()

    def answer(message: bytes) -> None:
        caller_has_ended.set(ended)
        call_number, method_name, args, kwargs = pickle.loads(message)
        try:
            method = attrgetter(method_name)(target())
            reply = pickle.dumps((call_number, method(*args, **kwargs), None))
        except Exception as error:
            reply = pickle.dumps((call_number, None, _picklable(error, method_name)))
        with contextlib.suppress(OSError):  # The caller is gone.
            channel.send(reply)

    def receive(message: bytes | None) -> None:
        if message is None:
            ended.set()
            on_close()
        else:
            _send_one_at_a_time(channel.gateway)  # Not sooner, so that a run that never calls us is left alone.
            run(lambda: answer(message))

    channel.setcallback(receive, endmarker=None)


class Connection:
    """The calling end of a channel. Once the other process has ended, each call raises the error that `lost` makes."""

    def __init__(self, channel: Any, lost: Callable[[], Exception]) -> None:
        self._channel = channel
        self._make_lost_error = lost
        self._call_numbers = itertools.count()
        self._unanswered: dict[int, Future[Any]] = {}
        self._is_lost = False
        _send_one_at_a_time(channel.gateway)
        channel.setcallback(self._receive, endmarker=None)

    def submit(self, method: str, *args: object, **kwargs: object) -> Future[Any]:
        """Call a method of the served object, or of an attribute of it, as in `client.ask`."""
        call_number = next(self._call_numbers)
        future = Future[Any]()
        self._unanswered[call_number] = future
        try:
            self._channel.send(pickle.dumps((call_number, method, args, kwargs)))
        except OSError:
            self._is_lost = True
        if self._is_lost:
            self._fail_unanswered()
        return future

    def _receive(self, message: bytes | None) -> None:
        if message is None:
            self._is_lost = True
            self._fail_unanswered()
            return
        call_number, result, error = pickle.loads(message)
        future = self._unanswered.pop(call_number, None)
        if future is None:
            return
        if error:
            future.set_exception(error)
        else:
            future.set_result(result)

    def _fail_unanswered(self) -> None:
        # Several threads may be here at once, and `popitem` gives each future to only one of them.
        with contextlib.suppress(KeyError):
            while True:
                _, future = self._unanswered.popitem()
                future.set_exception(self._make_lost_error())


class Proxy:
    """Stands for the served object: `proxy.method(...)` or `proxy.attribute.method(...)` waits for the result."""

    def __init__(self, connection: Connection, path: str = "") -> None:
        self._connection = connection
        self._path = path

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return Proxy(self._connection, f"{self._path}.{name}".lstrip("."))

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self._connection.submit(self._path, *args, **kwargs).result()


def _picklable(error: Exception, method_name: str) -> Exception:
    """Return our own errors as they are, and others as text, since those may not survive pickling."""
    if type(error).__module__.startswith(_PACKAGE):
        return error
    return RuntimeError(f"{method_name}: {error!r}")


def _send_one_at_a_time(gateway: Any) -> None:
    """Put a lock around a gateway's sending. execnet has none, so two threads' long messages would interleave."""
    if "_send" in vars(gateway):
        return
    lock = threading.RLock()
    send = gateway._send

    def locked(*args: object, **kwargs: object) -> None:
        with lock:
            send(*args, **kwargs)

    gateway._send = locked

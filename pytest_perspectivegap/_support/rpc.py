"""Calling an object in another of our processes, over an execnet channel, from any number of threads."""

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
    """Answer each call with `run`. The default is a thread for each, since most calls wait on a model."""

    ended = threading.Event()

    def answer(message: bytes) -> None:
        caller_has_ended.set(ended)
        number, method, args, kwargs = pickle.loads(message)
        try:
            reply = pickle.dumps((number, attrgetter(method)(target())(*args, **kwargs), None))
        except Exception as error:
            ours = type(error).__module__.startswith(_PACKAGE)  # Others may not survive pickling.
            reply = pickle.dumps((number, None, error if ours else RuntimeError(f"{method}: {error!r}")))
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
    """The calling end of a channel. Once the other process has ended, each call raises what `lost` returns."""

    def __init__(self, channel: Any, lost: Callable[[], Exception]) -> None:
        self._channel, self._lost_error = channel, lost
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._lost = False
        _send_one_at_a_time(channel.gateway)
        channel.setcallback(self._receive, endmarker=None)

    def submit(self, method: str, *args: object, **kwargs: object) -> Future[Any]:
        """Call a method of the served object, or of a part of it, as in `client.ask`."""
        number, future = next(self._numbers), Future[Any]()
        self._waiting[number] = future
        try:
            self._channel.send(pickle.dumps((number, method, args, kwargs)))
        except OSError:
            self._lost = True
        if self._lost:
            self._receive(None)
        return future

    def _receive(self, message: bytes | None) -> None:
        if message is None:
            self._lost = True
            with contextlib.suppress(KeyError):
                while True:
                    self._waiting.popitem()[1].set_exception(self._lost_error())
            return
        number, result, error = pickle.loads(message)
        if future := self._waiting.pop(number, None):
            future.set_exception(error) if error else future.set_result(result)


class Proxy:
    """Stands for the served object: `proxy.method(...)` or `proxy.part.method(...)` waits for the result."""

    def __init__(self, connection: Connection, path: str = "") -> None:
        self._connection, self._path = connection, path

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return Proxy(self._connection, f"{self._path}.{name}".lstrip("."))

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self._connection.submit(self._path, *args, **kwargs).result()


def _send_one_at_a_time(gateway: Any) -> None:
    """execnet has no lock here, and on a socket two threads' long messages would interleave."""
    if "_send" in vars(gateway):
        return
    lock, send = threading.RLock(), gateway._send

    def locked(*args: object, **kwargs: object) -> None:
        with lock:
            send(*args, **kwargs)

    gateway._send = locked

"""A process of our own that serves one object. It starts on first use, and ends with its parent."""

import logging
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from ..errors import RunStoppedError
from .rpc import Connection

logger = logging.getLogger(__name__)

_BOOT = """
import gc, importlib, os, queue, signal, sys, threading, traceback
gc.set_threshold(100_000)  # This takes a tenth off litellm's import, and 8% off a replay, which makes many n-grams.
for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # When the run is cancelled, the answers in flight are still wanted.
    if hasattr(signal, name):
        signal.signal(getattr(signal, name), signal.SIG_IGN)
sys.path[:], module, name, variables, in_turn, errors = channel.receive()
for variable, value in variables.items():
    os.environ.pop(variable, None) if value is None else os.environ.update({variable: value})

# A library's own report of an error can hold the key, so standard error goes to the parent, to be redacted.
reading, writing = os.pipe()
os.dup2(writing, 2)
def forward():
    for line in open(reading, errors="replace"):
        errors.send(line)
threading.Thread(target=forward, daemon=True).start()

try:
    from pytest_perspectivegap._support import rpc
    served = getattr(importlib.import_module(module), name)()
except BaseException:
    errors.send(traceback.format_exc())
    os._exit(1)
calls = queue.SimpleQueue()
rpc.serve(channel, lambda: served, lambda: os._exit(0), calls.put if in_turn else rpc.in_new_thread)
while True:
    calls.get()()
"""


class Child:
    """Serves `module.name()` in a child process, and logs what that process writes to its standard error."""

    def __init__(
        self,
        module: str,
        name: str,
        *,
        if_it_ends: str,
        variables: Mapping[str, str | None] | None = None,
        redact: Callable[[str], str] = str,
        in_turn: bool = False,
    ) -> None:
        """A variable whose value is None is removed from the child's environment."""
        self._served = (module, name, dict(variables or {}), in_turn)
        self._if_it_ends, self._redact = if_it_ends, redact
        self._lock = threading.Lock()
        self._group: Any = None
        self._connection: Connection | None = None
        self._closed = False
        self._output: deque[str] = deque(maxlen=20)

    def start(self) -> Connection:
        """Start the process if need be. This does not wait for its imports; the first call does."""
        import execnet

        with self._lock:
            if self._closed:
                raise self._ended()
            if self._connection is None:
                self._group = execnet.Group()
                gateway = self._group.makegateway(execnet.XSpec("popen//execmodel=main_thread_only"))
                channel, self._errors = gateway.remote_exec(_BOOT), gateway.newchannel()
                self._errors.setcallback(self._log)
                channel.send(([str(entry) for entry in sys.path], *self._served, self._errors))
                self._connection = Connection(channel, self._ended)
            return self._connection

    def submit(self, method: str, *args: object) -> Future[Any]:
        """Call a method of the served object. If the process ends, the run stops with the last of its output."""
        return self.start().submit(method, *args)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._group is not None:
                self._group.terminate(timeout=0.2)

    def _ended(self) -> RunStoppedError:
        return RunStoppedError("\n".join([self._if_it_ends, *self._output.copy()]).rstrip())

    def _log(self, text: str) -> None:
        self._output.append(line := self._redact(text.rstrip()))
        logger.debug("%s: %s", self._served[0], line)

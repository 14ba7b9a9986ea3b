"""A process of our own that serves one object. It starts on first use, and ends with its parent."""

import logging
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from . import rpc

logger = logging.getLogger(__name__)

_BOOT = """
import importlib, os, signal, sys, threading, traceback
for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # When the run is cancelled, the answers in flight are still wanted.
    if hasattr(signal, name):
        signal.signal(getattr(signal, name), signal.SIG_IGN)
sys.path[:], module, name, variables, errors = channel.receive()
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
    from pytest_perspectivegap import rpc
    served = getattr(importlib.import_module(module), name)()
except BaseException:
    errors.send(traceback.format_exc())
    os._exit(1)
rpc.serve(channel, lambda: served, on_close=lambda: os._exit(0))
threading.Event().wait()
"""


class Child:
    """Serves `module.name()` in a child process, and logs what that process writes to its standard error."""

    def __init__(
        self,
        module: str,
        name: str,
        variables: Mapping[str, str | None] | None = None,
        redact: Callable[[str], str] = str,
    ) -> None:
        """A variable whose value is None is removed from the child's environment."""
        self._served, self._redact = (module, name, dict(variables or {})), redact
        self._lock = threading.Lock()
        self._group: Any = None
        self._proxy: rpc.Proxy | None = None
        self._closed = False
        self._output: deque[str] = deque(maxlen=20)

    @property
    def last_output(self) -> str:
        """The end of the child's standard error, which may say why it died."""
        return "\n".join(self._output.copy())

    def launch(self) -> rpc.Proxy:
        """Start the process if need be. This does not wait for its imports; the first call does."""
        import execnet

        with self._lock:
            if self._closed:
                raise rpc.ConnectionLostError
            if self._proxy is None:
                self._group = execnet.Group()
                gateway = self._group.makegateway(execnet.XSpec("popen//execmodel=main_thread_only"))
                channel, self._errors = gateway.remote_exec(_BOOT), gateway.newchannel()
                self._errors.setcallback(self._log)
                channel.send(([str(entry) for entry in sys.path], *self._served, self._errors))
                self._proxy = rpc.Proxy(channel)
            return self._proxy

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._group is not None:
                self._group.terminate(timeout=0.2)

    def _log(self, text: str) -> None:
        self._output.append(line := self._redact(text.rstrip()))
        logger.debug("%s: %s", self._served[0], line)

"""A process of our own that serves one object. It starts on first use, and ends with its parent."""

import sys
import threading
from collections.abc import Mapping
from typing import Any

from . import rpc

_BOOT = """
import gc, importlib, os, signal, sys, threading
signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the answers in flight are still wanted.
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A library's own report of an error can hold the key.
sys.path[:], module, name, variables = channel.receive()
for variable, value in variables.items():
    os.environ.pop(variable, None) if value is None else os.environ.update({variable: value})
gc.disable()  # The import makes a great many objects, and no garbage.
served = getattr(importlib.import_module(module), name)()
gc.freeze()
gc.set_threshold(50_000)
gc.enable()
sys.setswitchinterval(0.1)  # In a burst of calls the first are then answered first, and not all of them last.
from pytest_perspectivegap import rpc
rpc.serve(channel, lambda: served, on_close=lambda: os._exit(0))
threading.Event().wait()
"""


class Child:
    def __init__(self, module: str, name: str, variables: Mapping[str, str | None] | None = None) -> None:
        """It serves `module.name()`. A variable whose value is None is removed from its environment."""
        self._served = (module, name, dict(variables or {}))
        self._lock = threading.Lock()
        self._group: Any = None
        self._proxy: rpc.Proxy | None = None
        self._closed = False

    @property
    def launched(self) -> bool:
        return self._proxy is not None

    def launch(self) -> rpc.Proxy:
        """Does not wait for the import; the first call does."""
        import execnet

        with self._lock:
            if self._closed:
                raise rpc.ConnectionLostError
            if self._proxy is None:
                self._group = execnet.Group()
                channel = self._group.makegateway(execnet.XSpec("popen//execmodel=main_thread_only")).remote_exec(_BOOT)
                channel.send(([str(entry) for entry in sys.path], *self._served))
                self._proxy = rpc.Proxy(channel)
            return self._proxy

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._group is not None:
                self._group.terminate(timeout=0.2)

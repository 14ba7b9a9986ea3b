"""A process of our own that serves one object. It starts on first use, and ends with its parent at the latest."""

import atexit
import contextlib
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import RunStoppedError
from .rpc import Connection

logger = logging.getLogger(__name__)

_BOOT = """
import gc, importlib, os, queue, signal, sys, threading, traceback
gc.set_threshold(100_000)  # Most of what a call makes is freed without the collector.
gc.disable()  # What the imports make is kept for good, and walking it took 7% of litellm's import.
for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # When the run is cancelled, the answers in flight are still wanted.
    if hasattr(signal, name):
        signal.signal(getattr(signal, name), signal.SIG_IGN)
sys.path[:], module, name, variables, in_turn, errors = channel.receive()
for variable, value in variables.items():
    if value is None:
        os.environ.pop(variable, None)
    else:
        os.environ[variable] = value

# A library's own report of an error can hold the key, so standard error goes to the parent, to be redacted.
reading, writing = os.pipe()
os.dup2(writing, 2)
def forward():
    for line in open(reading, errors="replace"):
        errors.send(line)
threading.Thread(target=forward, daemon=True).start()

try:
    from pytest_perspectivegap._support import files, memory, rpc
    memory.share_one_heap()
    files.allow_open_files(10_000)  # A warm process may serve a run with more connections than its first.
    served = getattr(importlib.import_module(module), name)()
except BaseException:
    errors.send(traceback.format_exc())
    os._exit(1)
gc.freeze()
gc.enable()
calls = queue.SimpleQueue()
rpc.serve(channel, lambda: served, lambda: os._exit(0), calls.put if in_turn else rpc.in_new_thread)
while True:
    calls.get()()
"""


@dataclass(frozen=True)
class _Program:
    """What a child process runs."""

    module: str
    name: str
    variables: Mapping[str, str | None]
    in_turn: bool
    if_it_ends: str
    redact: Callable[[str], str]


class _Process:
    """One running child process."""

    def __init__(self, program: _Program) -> None:
        import execnet

        self._program = program
        self._surroundings = _surroundings()
        self._last_output: deque[str] = deque(maxlen=20)
        self._unanswered: set[Future[Any]] = set()
        self._group = execnet.Group()
        self._gateway = self._group.makegateway(execnet.XSpec("popen//execmodel=main_thread_only"))
        # This runs before execnet's own handler, which would start threads while the interpreter shuts down.
        atexit.register(self._gateway.exit)
        self._channel = self._gateway.remote_exec(_BOOT)
        self._errors = self._gateway.newchannel()
        self._errors.setcallback(self._log)
        path = [str(entry) for entry in sys.path]
        self._channel.send((path, program.module, program.name, program.variables, program.in_turn, self._errors))
        self._connection = Connection(self._channel, self.ended_error)

    def submit(self, method: str, *args: object) -> Future[Any]:
        call = self._connection.submit(method, *args)
        self._unanswered.add(call)
        call.add_done_callback(self._unanswered.discard)
        return call

    @property
    def is_as_good_as_new(self) -> bool:
        """Whether it is alive and idle, and a new process would inherit just what it did."""
        is_idle = all(call.done() for call in self._unanswered.copy())
        return is_idle and bool(self._gateway.hasreceiver()) and self._surroundings == _surroundings()

    def end(self) -> None:
        atexit.unregister(self._gateway.exit)
        self._group.terminate(timeout=0.2)

    def ended_error(self) -> RunStoppedError:
        lines = [self._program.if_it_ends, *self._last_output.copy()]
        return RunStoppedError("\n".join(lines).rstrip())

    def _log(self, text: str) -> None:
        line = self._program.redact(text.rstrip())
        self._last_output.append(line)
        logger.debug("%s: %s", self._program.module, line)


def _surroundings() -> tuple[Path | None, dict[str, str]]:
    """Return the working folder and the variables. Libraries read those once, so a change needs a new process."""
    variables = dict(os.environ)
    variables.pop("PYTEST_CURRENT_TEST", None)  # It changes with every test that calls `evaluate`.
    try:
        return Path.cwd(), variables
    except OSError:  # The folder has been deleted.
        return None, variables


_keeps_warm = ContextVar("keeps_warm", default=False)
_warm: dict[str, _Process] = {}
"""By module, at most one idle process that waits for the next `Child`. Each change is one step, so it has no lock."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_warm.clear)  # A fork copies the pipes, but not the threads that read them.


@contextlib.contextmanager
def keeping_warm() -> Iterator[None]:
    """Make a `Child` that is closed in this block leave its process to the next one, which then starts at once."""
    token = _keeps_warm.set(True)
    try:
        yield
    finally:
        _keeps_warm.reset(token)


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
        """Describe the process, without starting it.

        Args:
            module: The module that the process imports.
            name: The class in that module of which it serves one object.
            if_it_ends: What the error says if the process ends by itself.
            variables: How its environment differs from ours. A value of None removes the variable.
            redact: Takes secrets out of a line of its standard error.
            in_turn: Answer one call after another, and not each in a thread.
        """
        self._program = _Program(module, name, dict(variables or {}), in_turn, if_it_ends, redact)
        self._lock = threading.Lock()
        self._process: _Process | None = None
        self._closed = False

    def start(self) -> _Process:
        """Start the process if need be. This does not wait for its imports; the first call does."""
        with self._lock:
            if self._closed:
                raise RunStoppedError(self._program.if_it_ends)
            if self._process is None:
                self._process = self._take_warm_process() or _Process(self._program)
            return self._process

    def submit(self, method: str, *args: object) -> Future[Any]:
        """Call a method of the served object. If the process ends, the run stops with the last of its output."""
        return self.start().submit(method, *args)

    def close(self) -> None:
        with self._lock:
            process = self._process
            self._process = None
            self._closed = True
        if process is None:
            return
        if _keeps_warm.get() and process.is_as_good_as_new:
            kept = _warm.setdefault(self._program.module, process)
            if kept is process:
                return
        process.end()

    def _take_warm_process(self) -> _Process | None:
        process = _warm.pop(self._program.module, None)
        if process and not process.is_as_good_as_new:
            process.end()
            return None
        return process

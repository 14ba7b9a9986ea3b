"""Running the command of `perspectivegap watch` as if nothing stood between it and the shell."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from .._support.text import excerpt
from ..errors import InputError

MOST_INPUT_KEPT = 20_000
"""In bytes."""
_STANDARD_INPUT = 0
SIGNAL_STATUS = 128
"""A shell reports a program that a signal ended as this plus the signal's number."""


@dataclass(frozen=True)
class CommandRun:
    """A command that has ended."""

    command: list[str]
    status: int
    input: bytes | None
    """What it was given on standard input. None if that was a terminal, or more than `MOST_INPUT_KEPT`."""


def run_command(command: list[str]) -> CommandRun:
    """Run a command with this process's input, output and signals. Keep a copy of piped input, for the test."""
    from_terminal = os.isatty(_STANDARD_INPUT)
    try:
        process = subprocess.Popen(command, stdin=None if from_terminal else subprocess.PIPE, bufsize=0)
    except OSError as error:
        raise InputError(f"{excerpt(command[0])} cannot be run: {error.strerror}") from None

    kept = bytearray()
    if process.stdin is not None:
        threading.Thread(target=_copy_input, args=(process.stdin, kept), daemon=True).start()
    with _passing_signals_to(process):
        status = process.wait()
    if status < 0:
        status = SIGNAL_STATUS - status
    if from_terminal or len(kept) > MOST_INPUT_KEPT:
        return CommandRun(command, status, None)
    return CommandRun(command, status, bytes(kept))


def _copy_input(to_command: IO[bytes], kept: bytearray) -> None:
    with contextlib.suppress(OSError), to_command:  # Our input may be closed, or the command may end before it does.
        while chunk := os.read(_STANDARD_INPUT, 2**16):
            if len(kept) <= MOST_INPUT_KEPT:
                kept += chunk
            while chunk:
                written = to_command.write(chunk)
                chunk = chunk[written:]


@contextlib.contextmanager
def _passing_signals_to(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Let the command decide what a signal does. Ctrl-C is how a server is ended, and its report is still wanted."""

    def pass_on(number: int, frame: object) -> None:
        if number == signal.SIGINT and _is_in_foreground():
            return  # The terminal has sent it to the command too.
        process.send_signal(number)

    own_handlers = {}
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP.
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:
            own_handlers[number] = signal.signal(number, pass_on)
    try:
        yield
    finally:
        for number, handler in own_handlers.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    """Say whether a terminal's Ctrl-C goes to this process's group."""
    if os.name != "posix":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False

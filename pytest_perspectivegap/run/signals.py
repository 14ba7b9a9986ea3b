"""Treating a cancelled CI job, or a closed terminal, as Ctrl-C, so that the answers in flight are recorded."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise KeyboardInterrupt. A handler of the user's, or of `nohup`, is left alone."""
    replaced = []
    if threading.current_thread() is threading.main_thread():  # No other thread may set a handler.
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP.
            if number and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                replaced.append(number)
    try:
        yield
    finally:
        for number in replaced:
            signal.signal(number, signal.SIG_DFL)

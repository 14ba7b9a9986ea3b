"""Putting off Ctrl-C while the main thread has a request in flight, since it would lose an answer that is paid for."""

import signal
import threading
from collections.abc import Callable
from typing import Any

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class DeferredInterrupts:
    """Holds back the first signal between `defer` and `resume`. A second signal is delivered at once."""

    def __init__(self) -> None:
        self.user_gave_up = False
        """A second signal came, so nothing more is to be waited for."""
        self._depth = 0
        self._own_handlers: dict[int, Callable[..., Any]] = {}
        self._pending_signal: int | None = None

    def defer(self, on_first_signal: Callable[[], None]) -> None:
        """Begin to hold signals back. This does nothing outside the main thread, where no signal is delivered."""
        if threading.current_thread() is not threading.main_thread():
            return
        self._depth += 1  # An event loop can have several requests in flight.
        if self._depth > 1:
            return

        def note_signal(number: int, frame: object) -> None:
            if self._pending_signal is None:
                self._pending_signal = number
                threading.Thread(target=on_first_signal, daemon=True).start()  # It takes locks, so not in a handler.
            else:
                self.user_gave_up = True
                self._restore_handlers()

        self.user_gave_up = False
        for number in _SIGNALS:
            handler = signal.getsignal(number)
            if callable(handler):
                self._own_handlers[number] = handler
                signal.signal(number, note_signal)

    def resume(self) -> None:
        """End one `defer`. After the last, deliver the signal that was held back."""
        if threading.current_thread() is not threading.main_thread():
            return
        self._depth -= 1
        if self._depth == 0:
            self._restore_handlers()

    def _restore_handlers(self) -> None:
        handlers = self._own_handlers
        pending_signal = self._pending_signal
        self._own_handlers = {}
        self._pending_signal = None
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if pending_signal is not None:
            handlers[pending_signal](pending_signal, None)


interrupts = DeferredInterrupts()

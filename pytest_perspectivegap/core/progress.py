"""A line now and then about a long run."""

import contextlib
import threading
import time
from collections.abc import Callable

from ..calls.status import ClientStatus
from ..reports.wording import dollars
from ..text import plural
from .session import Session

TICK = 0.25
WHEN_WATCHED = 10.0
FIRST_IN_A_LOG = 30.0
"""In a log each wait is twice the last, so that hours make a few lines."""


class Progress:
    """Writes a line at intervals, and as soon as the run meets a new kind of delay."""

    def __init__(
        self, session: Session, items: int, items_done: Callable[[], int], write: Callable[[str], object], watched: bool
    ) -> None:
        self._session, self._items, self._items_done, self._write = session, items, items_done, write
        self._started = time.monotonic()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(watched,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _watch(self, watched: bool) -> None:
        growth, gap = (1, WHEN_WATCHED) if watched else (2, FIRST_IN_A_LOG)
        due, told = self._started + gap, set[str]()
        with contextlib.suppress(OSError):  # The terminal may be gone.
            while not self._closed.wait(TICK):
                status = self._session.client.status()
                if status.interrupted and status.in_flight:  # A test holds Ctrl-C back until its answers are in.
                    self._write(waiting_line(status.in_flight))
                    return
                delays = _delays(status)
                if time.monotonic() >= due:
                    gap *= growth
                    due, told = time.monotonic() + gap, set()
                elif delays.keys() <= told:
                    continue
                told |= delays.keys()
                self._write(f"PerspectiveGap: {', '.join([*self._figures(status), *delays.values()])}")

    def _figures(self, status: ClientStatus) -> list[str]:
        # A judge's requests are not known beforehand, so a judged run counts items.
        if (requests := len(self._session.unrecorded)) and not self._session.settings.judge:
            done, total, unit = min(status.answered, requests), requests, "requests"
        else:
            done, total, unit = self._items_done(), self._items, "items"
        parts = [f"{done:,} of {total:,} {unit}"] if total else [f"{plural(status.answered, 'request')} answered"]
        parts.append("cost unknown" if status.cost is None else f"{dollars(status.cost)} so far")
        if 0 < done < total:
            parts.append(f"about {_duration((time.monotonic() - self._started) / done * (total - done))} left")
        return parts


def waiting_line(in_flight: int) -> str:
    return f"Waiting to record {plural(in_flight, 'answer')} in flight. Ctrl-C gives them up."


def _delays(status: ClientStatus) -> dict[str, str]:
    """Describe what is holding the run up, by kind."""
    wait, shared = status.rate_limit_wait, status.waiting_for_other_run
    delays = {
        "retries": status.retries and f"{status.retries:,} {'retry' if status.retries == 1 else 'retries'}",
        "timeouts": status.timeouts and plural(status.timeouts, "time-out"),
        "rate limit": wait > 0.5 and f"waiting {_duration(wait)} on a rate limit",
        "other run": shared and f"waiting for {plural(shared, 'request')} that another run has in flight",
    }
    return {kind: text for kind, text in delays.items() if isinstance(text, str)}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"

"""A line now and then about a long run."""

import contextlib
import threading
import time
from collections.abc import Callable

from .._support.text import plural
from ..client.client import Client
from ..client.pricing import total_cost
from ..reports.wording import dollars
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
        due, told, client = self._started + gap, set[str](), self._session.client
        with contextlib.suppress(OSError):  # The terminal may be gone.
            while not self._closed.wait(TICK):
                if client.interrupted and client.in_flight:  # A test holds Ctrl-C back until its answers are in.
                    self._write(waiting_line(len(client.in_flight)))
                    return
                delays = _delays(client)
                if time.monotonic() >= due:
                    gap *= growth
                    due, told = time.monotonic() + gap, set()
                elif delays.keys() <= told:
                    continue
                told |= delays.keys()
                self._write(f"PerspectiveGap: {', '.join([*self._figures(), *delays.values()])}")

    def _figures(self) -> list[str]:
        costs = [call.cost for call in self._session.client.recorder.calls if not call.replayed]
        # A judge's requests are not known beforehand, so a judged run counts items.
        if (requests := len(self._session.unrecorded)) and not self._session.settings.judge:
            done, total, unit = min(len(costs), requests), requests, "requests"
        else:
            done, total, unit = self._items_done(), self._items, "items"
        parts = [f"{done:,} of {total:,} {unit}"] if total else [f"{plural(len(costs), 'request')} answered"]
        parts.append("cost unknown" if (cost := total_cost(costs)) is None else f"{dollars(cost)} so far")
        if 0 < done < total:
            parts.append(f"about {_duration((time.monotonic() - self._started) / done * (total - done))} left")
        return parts


def waiting_line(in_flight: int) -> str:
    return f"Waiting to record {plural(in_flight, 'answer')} in flight. Ctrl-C gives them up."


def _delays(client: Client) -> dict[str, str]:
    """Describe what is holding the run up, by kind."""
    wait, shared = client.limits.pause_left, 0 if client.stopped else len(client.recorder.waiting_since)
    delays = {
        "retries": client.retries and f"{client.retries:,} {'retry' if client.retries == 1 else 'retries'}",
        "timeouts": client.timeouts and plural(client.timeouts, "time-out"),
        "rate limit": wait > 0.5 and f"waiting {_duration(wait)} on a rate limit",
        "other run": shared and f"waiting for {plural(shared, 'request')} that another run has in flight",
    }
    return {kind: text for kind, text in delays.items() if isinstance(text, str)}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"

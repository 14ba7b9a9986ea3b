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
"""How often, in seconds, the run is looked at."""
WHEN_WATCHED = 10.0
"""The seconds between lines on a terminal or in a notebook."""
FIRST_IN_A_LOG = 30.0
"""The seconds before the first line in a log. Each wait is twice the last, so that hours make a few lines."""


class Progress:
    """Writes a line at intervals, and as soon as the run meets a new kind of delay."""

    def __init__(
        self, session: Session, items: int, items_done: Callable[[], int], write: Callable[[str], object], watched: bool
    ) -> None:
        self._session = session
        self._items = items
        self._items_done = items_done
        self._write = write
        self._started = time.monotonic()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._write_lines, args=(watched,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _write_lines(self, watched: bool) -> None:
        client = self._session.client
        interval = WHEN_WATCHED if watched else FIRST_IN_A_LOG
        next_line_at = self._started + interval
        delays_told: set[str] = set()
        with contextlib.suppress(OSError):  # The terminal may be gone.
            while not self._closed.wait(TICK):
                if client.interrupted and client.in_flight:  # A test holds Ctrl-C back until its answers are in.
                    self._write(waiting_line(len(client.in_flight)))
                    return
                batches = self._session.batches
                while batches and batches.announcements:
                    self._write(f"PerspectiveGap: {batches.announcements.popleft()}")
                delays = _delays(client)
                if batches and batches.filler.progress:
                    delays["batch"] = batches.filler.progress
                if time.monotonic() >= next_line_at:
                    if not watched:
                        interval *= 2
                    next_line_at = time.monotonic() + interval
                    delays_told.clear()
                elif delays_told.issuperset(delays):
                    continue
                delays_told.update(delays)
                parts = [*self._figures(), *delays.values()]
                self._write(f"PerspectiveGap: {', '.join(parts)}")

    def _figures(self) -> list[str]:
        """Describe how much is done, what it has cost, and how long the rest may take."""
        session = self._session
        costs = [call.cost for call in session.client.recorder.calls if not call.replayed]
        # A judge's requests are not known beforehand, so a judged run counts items.
        if session.unrecorded and not session.settings.judge:
            unit = "requests"
            total = len(session.unrecorded)
            done = min(len(costs), total)
        else:
            unit = "items"
            total = self._items
            done = self._items_done()

        parts = []
        if total:
            parts.append(f"{done:,} of {total:,} {unit}")
        else:
            parts.append(f"{plural(len(costs), 'request')} answered")
        cost = total_cost(costs)
        if cost is None:
            parts.append("cost unknown")
        else:
            parts.append(f"{dollars(cost)} so far")
        if 0 < done < total:
            seconds_each = (time.monotonic() - self._started) / done
            parts.append(f"about {_duration(seconds_each * (total - done))} left")
        return parts


def waiting_line(in_flight: int) -> str:
    return f"Waiting to record {plural(in_flight, 'answer')} in flight. Ctrl-C gives them up."


def _delays(client: Client) -> dict[str, str]:
    """Describe what is holding the run up, by kind."""
    delays = {}
    if client.retries == 1:
        delays["retries"] = "1 retry"
    elif client.retries:
        delays["retries"] = f"{client.retries:,} retries"
    if client.timeouts:
        delays["timeouts"] = plural(client.timeouts, "time-out")
    pause = client.limits.pause_left
    if pause > 0.5:
        delays["rate limit"] = f"waiting {_duration(pause)} on a rate limit"
    in_another_run = len(client.recorder.waiting_since)
    if in_another_run and not client.stopped:
        delays["other run"] = f"waiting for {plural(in_another_run, 'request')} that another run has in flight"
    return delays


def _duration(seconds: float) -> str:
    minutes = seconds / 60
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if minutes < 90:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.1f} h"

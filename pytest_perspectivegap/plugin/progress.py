"""A line now and then about a long run."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable

import pytest

from ..core.engine import Engine
from ..reports.wording import dollars

TICK = 0.25
ON_A_TERMINAL = 10.0
FIRST_IN_A_LOG = 30.0
"""In a log each wait is twice the last, so that hours make a few lines."""


class Progress:
    def __init__(self, config: pytest.Config, engine: Engine, items_done: Callable[[], int]) -> None:
        self._config, self._engine, self._items_done = config, engine, items_done
        self._started = time.monotonic()
        self._closed = threading.Event()
        self._column_when_written = 0
        # While a test runs, pytest points the standard output at its capture. Now it does not.
        with contextlib.suppress(OSError, ValueError):
            if config.pluginmanager.has_plugin("terminalreporter"):
                threading.Thread(target=self._watch, args=(os.dup(sys.stdout.fileno()),), daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self, descriptor: int) -> None:
        with contextlib.suppress(OSError), open(descriptor, "w", encoding="utf-8") as out:
            growth, gap = (1, ON_A_TERMINAL) if out.isatty() else (2, FIRST_IN_A_LOG)
            due, told_of_rate_limit = self._started + gap, False
            while not self._closed.wait(TICK):
                pause = self._engine.service.status().rate_limit_wait
                news = pause > 0.5 and not told_of_rate_limit
                if time.monotonic() >= due:
                    gap *= growth
                    due, told_of_rate_limit = time.monotonic() + gap, False
                elif not news:
                    continue
                told_of_rate_limit = pause > 0
                column = self._config.get_terminal_writer().width_of_current_line
                out.write(("" if column in (0, self._column_when_written) else "\n") + self._line(pause) + "\n")
                out.flush()
                self._column_when_written = column

    def _line(self, pause: float) -> str:
        engine = self._engine
        if engine.to_buy:
            done, total, unit = min(engine.service.status().answered, engine.to_buy), engine.to_buy, "requests"
        else:
            done, total, unit = self._items_done(), len(engine.plan.scored) if engine.plan else 0, "items"
        cost = engine.service.status().cost
        parts = [f"{done:,} of {total:,} {unit}", "cost unknown" if cost is None else f"{dollars(cost)} so far"]
        if 0 < done < total:
            parts.append(f"about {_duration((time.monotonic() - self._started) / done * (total - done))} left")
        if pause > 0:
            parts.append(f"waiting {_duration(pause)} on a rate limit")
        return f"PerspectiveGap: {', '.join(parts)}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"

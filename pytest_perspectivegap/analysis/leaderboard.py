"""The published results of Sun, Ren, Zhang, Liu and Guo."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .. import benchmark


@dataclass(frozen=True)
class Published:
    """One model's row on the leaderboard."""

    model: str
    combined: float
    """The combined pass rate in percent, to one place."""
    source: str


@cache
def leaderboard() -> tuple[Published, ...]:
    """Return the published rows, the best first."""
    with (Path(benchmark.__file__).parent / "data" / "leaderboard.csv").open(encoding="utf-8", newline="") as file:
        rows = [Published(row["model"], float(row["combined"]), row["source"]) for row in csv.DictReader(file)]
    return tuple(sorted(rows, key=lambda row: -row.combined))


def rank(pass_rate: float) -> int:
    """Return the place of a pass rate on the board. A tie at the published precision shares the better place."""
    return 1 + sum(row.combined > round(pass_rate * 100, 1) for row in leaderboard())

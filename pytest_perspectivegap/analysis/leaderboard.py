"""The published results of Sun, Ren, Zhang, Liu and Guo."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .. import benchmark

_TASK_COLUMNS = {"assign": "role_assignment", "write": "prompt_writing"}
_METRIC_COLUMNS = {
    "strict": "strict_pass",
    "net_match": "net_match_score",
    "coverage": "required_coverage",
    "precision": "boundary_precision",
    "distractor_leak": "distractor_leakage",
}


@dataclass(frozen=True)
class Published:
    """One model's row on the leaderboard."""

    model: str
    combined: float
    """The combined pass rate in percent, to one place."""
    source: str
    metrics: Mapping[str, float]
    """Those that were published, as fractions, by names such as `role_assignment.strict_pass`."""


@cache
def leaderboard() -> tuple[Published, ...]:
    """Return the published rows, the best first."""
    path = Path(benchmark.__file__).parent / "data" / "leaderboard.csv"
    rows = []
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            combined = float(row["combined"])
            rows.append(Published(row["model"], combined, row["source"], _metrics(row)))
    return tuple(sorted(rows, key=lambda row: -row.combined))


def _metrics(row: Mapping[str, str]) -> dict[str, float]:
    metrics = {}
    for prefix, task in _TASK_COLUMNS.items():
        for suffix, metric in _METRIC_COLUMNS.items():
            percent = row[f"{prefix}_{suffix}"]
            if percent:
                metrics[f"{task}.{metric}"] = round(float(percent) / 100, 3)
    return metrics


def rank(pass_rate: float) -> int:
    """Return the place of a pass rate on the board. A tie at the published precision shares the better place."""
    percent = round(pass_rate * 100, 1)
    ahead = [row for row in leaderboard() if row.combined > percent]
    return len(ahead) + 1

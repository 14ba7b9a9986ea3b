"""The results that come back with pytest's reports, from this process or from xdist's workers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

import pytest

from ..benchmark.types import Item
from ..results import Result
from .invocation import SUITE
from .reporting import RESULT_FIELD, SKIPPED_FIELD, UNANSWERED_FIELD


@dataclass
class CollectedResults:
    """What the tests have given so far, by node id."""

    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """The key of each skipped item, and the start of the keys in each skipped file."""
    failed: set[str] = field(default_factory=set)
    failures: int = 0
    """Counted as pytest's --maxfail counts them: a test can fail in more than one stage."""
    unanswered: bool = False

    @property
    def skipped_keys(self) -> list[str]:
        return sorted(key for node_id, key in self.skipped.items() if node_id not in self.results)

    def add_collection(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self.skipped[report.nodeid] = report.nodeid + ("::" if ".py" in report.nodeid else "/")

    def add(self, report: pytest.TestReport) -> None:
        self.unanswered |= hasattr(report, UNANSWERED_FIELD)
        if stored := getattr(report, RESULT_FIELD, None):
            # An item can run again: after a crash, on every worker, or by a rerun plugin. A later pass undoes no miss.
            if (earlier := self.results.get(report.nodeid)) is None or earlier.passed:
                self.results[report.nodeid] = Result.from_dict(json.loads(stored))
            delattr(report, RESULT_FIELD)  # The terminal keeps every report.
        elif key := getattr(report, SKIPPED_FIELD, None):
            self.skipped[report.nodeid] = key
        if report.failed:
            self.failures += 1
            self.failed.add(report.nodeid)

    def add_crash(self, report: pytest.TestReport, scored: Mapping[str, Item]) -> Item | None:
        """Make a worker's crash the error of the item that it was running, and return that item."""
        if report.nodeid not in scored and (ungrouped := report.nodeid.rpartition("@")[0]) in scored:
            report.nodeid = ungrouped  # --dist=loadgroup appends the name of the group.
        if item := scored.get(report.nodeid):
            test = None if report.nodeid.startswith(f"{SUITE}::") else report.nodeid
            self.results[report.nodeid] = Result(item, "error", error="Its xdist worker crashed.", test=test)
            report.when = "setup"  # An error, not a miss.
        return item

    def sort(self, scored: Mapping[str, Item]) -> int:
        """Put the results in the order of collection, however xdist dealt them, and return how many are lacking."""
        order = dict.fromkeys((*scored, *self.results))
        self.results = {node_id: self.results[node_id] for node_id in order if node_id in self.results}
        return len(order.keys() - self.results.keys() - self.skipped.keys())

"""What comes back with pytest's reports, from this process or from xdist's workers."""

import json
from dataclasses import dataclass, field, replace

import pytest

from ..results import Outcome, ReportedTest, Result
from ..secrets.redactor import REDACTOR
from .invocation import SUITE
from .planning import Plan
from .reporting import BLOCKS_FIELD, MESSAGE_FIELD, OURS_FIELD, RESULT_FIELD, SKIPPED_FIELD, UNANSWERED_FIELD

_MILDEST_FIRST: tuple[Outcome, ...] = ("not run", "passed", "xpassed", "skipped", "xfailed", "error", "failed")
_CRASHED = "Its xdist worker crashed."


@dataclass
class CollectedResults:
    """What the tests have given so far, by node id."""

    results: dict[str, Result] = field(default_factory=dict)
    tests: dict[str, ReportedTest] = field(default_factory=dict)
    """The planned tests, and any other test or file that has failed."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The key of each skipped item, and the start of the keys in each skipped file."""
    uncollected: set[str] = field(default_factory=set)
    """The files and folders whose collection failed."""
    failed: set[str] = field(default_factory=set)
    failures: int = 0
    """Counted as pytest's --maxfail counts them: a test can fail in more than one stage."""
    unanswered: bool = False
    """A request of some test's got no answer."""

    @property
    def skipped_keys(self) -> list[str]:
        return sorted(key for node_id, key in self.skipped.items() if node_id not in self.results)

    def expect(self, plan: Plan) -> None:
        """Note the planned tests as not run, until their reports come."""
        for node_id in plan.tests:
            self.tests[node_id] = ReportedTest(node_id, "not run")

    def add_collection(self, report: pytest.CollectReport) -> None:
        node_id = report.nodeid
        if report.failed:
            self.tests[node_id] = ReportedTest(node_id, "error", ours=False)
            self.uncollected.add(node_id)
        elif report.skipped:
            separator = "::" if ".py" in node_id else "/"  # After a file or a class, or else after a folder.
            self.skipped[node_id] = node_id + separator

    def add(self, report: pytest.TestReport) -> None:
        """Take in the report of one stage of a test: its setup, its call or its teardown."""
        node_id = report.nodeid
        if hasattr(report, UNANSWERED_FIELD):
            self.unanswered = True
        if report.failed:
            self.failures += 1
            self.failed.add(node_id)

        if stored_result := _take(report, RESULT_FIELD):
            # An item can run again: after a crash, on every worker, or by a rerun plugin. A later pass undoes no miss.
            earlier = self.results.get(node_id)
            if earlier is None or earlier.passed:
                self.results[node_id] = Result.from_dict(json.loads(stored_result))
        elif hasattr(report, SKIPPED_FIELD):
            self.skipped[node_id] = getattr(report, SKIPPED_FIELD)

        if hasattr(report, OURS_FIELD):
            self.tests.setdefault(node_id, ReportedTest(node_id, "not run"))
        if node_id in self.tests or report.failed:
            self._add_to_test(report)

    def _add_to_test(self, report: pytest.TestReport) -> None:
        """Give a test the worst outcome of its stages, and the blocks of all its runs."""
        node_id = report.nodeid
        test = self.tests.get(node_id) or ReportedTest(node_id, "not run", ours=False)
        outcome = _outcome_of(report)
        if _MILDEST_FIRST.index(outcome) > _MILDEST_FIRST.index(test.outcome):
            test = replace(test, outcome=outcome, message=getattr(report, MESSAGE_FIELD, None))
        if stored_blocks := _take(report, BLOCKS_FIELD):
            test = replace(test, block_data=(*test.block_data, *json.loads(stored_blocks)))
        self.tests[node_id] = test

    def add_crash(self, report: pytest.TestReport, plan: Plan) -> None:
        """Make a worker's crash the error of the test that it was running. xdist then logs the same report."""
        without_group = report.nodeid.rpartition("@")[0]  # --dist=loadgroup appends the name of the group.
        if report.nodeid not in self.tests and without_group in self.tests:
            report.nodeid = without_group
        setattr(report, MESSAGE_FIELD, _CRASHED)
        item = plan.scored.get(report.nodeid)
        if item:
            is_built_in = report.nodeid.startswith(f"{SUITE}::")
            test = None if is_built_in else report.nodeid
            self.results[report.nodeid] = Result(item, "error", error=_CRASHED, test=test)
            report.when = "setup"  # An error, not a miss.

    def sort(self, plan: Plan) -> None:
        """Put the results in the order of collection, however xdist dealt them."""
        planned = {node_id: self.results[node_id] for node_id in plan.scored if node_id in self.results}
        self.results = planned | self.results

    def not_run(self, plan: Plan) -> int:
        """Return how many tests owe a result, and were not skipped."""
        return len(plan.scored.keys() - self.results.keys() - self.skipped.keys())

    def reported_tests(self) -> list[ReportedTest]:
        """Return the tests as a report may show them."""
        reported = []
        for node_id, test in self.tests.items():
            result = self.results.get(node_id)
            key = result.key if result else None
            reported.append(replace(test, node_id=REDACTOR.text(node_id), result_key=key))  # A parameter may be a key.
        return reported


def _take(report: pytest.TestReport, name: str) -> str | None:
    """Remove a large field from a report and return it. The terminal keeps every report to the end."""
    value: str | None = vars(report).pop(name, None)
    return value


def _outcome_of(report: pytest.TestReport) -> Outcome:
    """Return what one stage says about its test. A setup or a teardown that passed says nothing."""
    expected_to_fail = hasattr(report, "wasxfail")
    if report.failed:
        is_failure = report.when == "call" and not hasattr(report, UNANSWERED_FIELD)
        return "failed" if is_failure else "error"
    if report.skipped:
        return "xfailed" if expected_to_fail else "skipped"
    if report.passed and report.when == "call":
        return "xpassed" if expected_to_fail else "passed"
    return "not run"

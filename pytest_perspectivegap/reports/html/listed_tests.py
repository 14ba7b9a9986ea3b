"""The page's list of tests: those that failed, and those that watched an application."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from ..._support.text import excerpt, plural, printable
from ...agents.record import BlockRecord
from ...gate.verdict import Gate
from ...results import ReportedTest, Run
from ..verdicts import WORST_FIRST, Tone, count_checks, failed_tests, mistakes_in, watched_tests
from .overview import shown

_OUTCOMES: dict[str, tuple[str, Tone]] = {
    "failed": ("Failed", "bad"),
    "error": ("Error", "open"),
    "not run": ("Not run", "open"),
    "xfailed": ("Expected failure", "plain"),
    "xpassed": ("Unexpected pass", "plain"),
    "skipped": ("Skipped", "plain"),
    "passed": ("Passed", "good"),
}
_MOST_MESSAGE_LENGTH = 4_000


@dataclass(frozen=True)
class ListedTest:
    """One row of the list."""

    node_id: str
    outcome: str
    tone: Tone
    finding: str
    """What went wrong or what was checked, on one line."""
    message: str
    blocks: dict[str, BlockRecord]
    """By title, which is unique in the page."""
    checks_say_all: bool
    """Whether the checks of its blocks, which the page shows anyway, account for its outcome."""

    @property
    def addresses(self) -> list[str]:
        """The address that shows each of its blocks."""
        return ["#" + urlencode({"test": title, "section": "agents"}) for title in self.blocks]


def listed_tests(run: Run, gate: Gate | None) -> list[ListedTest]:
    """Return the tests that the page lists, those that need attention first."""
    by_node_id = {}
    for test in (*failed_tests(run, gate), *watched_tests(run)):
        if test.node_id not in by_node_id:  # A watched test that failed is in both.
            by_node_id[test.node_id] = _listed(test)
    return sorted(by_node_id.values(), key=_rank)


def _rank(test: ListedTest) -> tuple[int, bool]:
    return WORST_FIRST.index(test.tone), not test.blocks


def blocks_by_title(tests: Sequence[ListedTest]) -> dict[str, BlockRecord]:
    """Return the tests' blocks. The page opens on the first."""
    blocks: dict[str, BlockRecord] = {}
    for test in tests:
        blocks |= test.blocks
    return blocks


def _listed(test: ReportedTest) -> ListedTest:
    blocks = test.blocks
    verdicts = {block.verdict for block in blocks}
    outcome, tone = _OUTCOMES[test.outcome]
    if tone == "good" and verdicts != {"passed"}:
        tone = "plain"  # The test passed, but not because its checks did.
    message = shown(test.message or "")[:_MOST_MESSAGE_LENGTH]
    checks_say_all = test.outcome == "passed" or _failed_at_a_check(test)
    finding = _finding(blocks, message)
    return ListedTest(test.node_id, outcome, tone, finding, message, _titled(test.node_id, blocks), checks_say_all)


def _failed_at_a_check(test: ReportedTest) -> bool:
    """Return whether a check ended the test. A test may expect one to fail, and then fail for another reason."""
    if test.outcome != "failed":
        return False
    for block in test.blocks:
        for check in block.checks:
            first_line = check.message.partition("\n")[0]
            if check.verdict == "failed" and first_line in (test.message or ""):
                return True
    return False


def _titled(node_id: str, blocks: Sequence[BlockRecord]) -> dict[str, BlockRecord]:
    """Return a test's blocks by title, with those in which a check failed first."""
    title = printable(node_id)
    if len(blocks) == 1:
        return {title: blocks[0]}
    failed: dict[str, BlockRecord] = {}
    others: dict[str, BlockRecord] = {}
    for number, block in enumerate(blocks, start=1):
        group = failed if block.verdict == "failed" else others
        group[f"{title}, block {number}"] = block
    return failed | others


def _finding(blocks: Sequence[BlockRecord], message: str) -> str:
    mistakes = mistakes_in(blocks)
    if mistakes:
        return excerpt("; ".join(mistakes), 200)
    if message:
        return excerpt(message.partition("\n")[0], 200)
    if any(block.verdict == "cannot tell" for block in blocks):
        return "what the agents received is not fully known"
    check_count = count_checks(blocks)
    if check_count:
        return f"{plural(check_count, 'check')} passed"
    return "nothing was checked" if blocks else ""

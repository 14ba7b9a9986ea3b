"""The verdicts at the top of the page and of the Markdown. Neither may say more than the run did."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from .._support.text import excerpt, plural
from ..agents.steps import Step, place
from ..analysis.summary import Summary
from ..gate.verdict import Gate, unfinished
from ..results import ReportedTest, Run

if TYPE_CHECKING:  # Only a run that watched agents needs to load these.
    from ..agents.record import BlockRecord, Violation

Tone = Literal["good", "bad", "open", "plain"]
"""Green, red, amber for what is not known, and grey."""

_GATE_TONES: dict[str, Tone] = {"pass": "good", "updated": "plain", "fail": "bad", "none": "open"}
WORST_FIRST: tuple[Tone, ...] = ("bad", "open", "plain", "good")
_FAILURES = ("failed", "error")
_MOST_NAMED = 3


@dataclass(frozen=True)
class RunVerdict:
    """What the gate, the tests or pytest's exit status say of a run."""

    tone: Tone
    title: str
    reason: str = ""
    caveat: str = ""
    """What a reader might take the verdict to mean, and it does not."""
    is_the_gates: bool = False
    failed_tests: Sequence[ReportedTest] = ()


def run_verdicts(run: Run, summary: Summary, gate: Gate | None) -> list[RunVerdict]:
    """Return the verdicts on a run, the worst first. A run that only measures a pass rate has none.

    A verdict is green only if everything in the run went well.
    """
    verdicts = []
    for verdict in (_on_items(run, summary, gate), _on_tests(run, gate)):
        if verdict:
            verdicts.append(verdict)
    if run.stopped:
        verdicts.append(RunVerdict("open", "Stopped", run.stopped))
    if not _tones(verdicts) & {"bad", "open"}:
        verdicts += _on_the_session(run)

    # A gate passes a run that is no worse than its baseline, however bad, so a miss rules out green too.
    if _tones(verdicts) != {"good"} or _has_misses(run):
        verdicts = [_not_green(verdict) for verdict in verdicts]
    verdicts.sort(key=lambda verdict: WORST_FIRST.index(verdict.tone))
    return verdicts


def _tones(verdicts: Sequence[RunVerdict]) -> set[Tone]:
    return {verdict.tone for verdict in verdicts}


def _has_misses(run: Run) -> bool:
    return not all(result.passed for result in run.results)


def _not_green(verdict: RunVerdict) -> RunVerdict:
    if verdict.tone == "good":
        return replace(verdict, tone="plain")
    return verdict


def failed_tests(run: Run, gate: Gate | None) -> list[ReportedTest]:
    """Return the tests that failed or had an error, those with a leak or an omission first.

    A test is left out if its item already shows why it failed.
    """
    results = {result.key: result for result in run.results}
    regressions = gate.regressions if gate else {}
    failed = []
    for test in run.tests:
        if test.outcome not in _FAILURES:
            continue
        result = results.get(test.result_key or "")
        if result:
            is_plain_miss = result.test is None and not test.message
            if is_plain_miss or result.score is None or result.key in regressions:
                continue
        failed.append(test)
    # A leak must not be buried under tests that merely broke.
    return sorted(failed, key=lambda test: not mistakes_in(test.blocks))


def watched_tests(run: Run) -> list[ReportedTest]:
    """Return the tests that watched an application's agents."""
    return [test for test in run.tests if test.block_data]


def count_checks(blocks: Iterable["BlockRecord"]) -> int:
    """Count the checks that were made in the blocks, whatever their verdicts."""
    return sum(len(block.checks) for block in blocks)


def violations_in(blocks: Iterable["BlockRecord"]) -> list["Violation"]:
    """Return each leak and omission that a check of the blocks found."""
    violations: list[Violation] = []
    for block in blocks:
        for check in block.checks:
            violations += check.violations
    return violations


def mistakes_in(blocks: Sequence["BlockRecord"]) -> list[str]:
    """Say in clauses what leaked or was missing, such as "text from the tool look_up reached coder, tester"."""
    # A dict keeps each role once, and in order.
    roles_by_opening: dict[str, dict[str, None]] = {}
    for violation in violations_in(blocks):
        roles = roles_by_opening.setdefault(_opening_words(violation), {})
        roles[excerpt(violation.role)] = None

    clauses = []
    for opening, roles in roles_by_opening.items():
        names = _some_of(list(roles), ", ")
        clauses.append(f"{opening} {names}")
    return clauses


def _opening_words(violation: "Violation") -> str:
    if violation.kind == "missing":
        return "a needed text did not reach"
    if not violation.trail:
        return "a forbidden text reached"
    return f"text from {_origin(violation.trail[0])} reached"


def _some_of(names: Sequence[str], separator: str) -> str:
    """Join the first few names, and count the rest."""
    joined = separator.join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        joined += f"{separator}and {len(names) - _MOST_NAMED:,} more"
    return joined


def _origin(first_step: Step) -> str:
    if first_step.kind == "tool result" and first_step.tool:
        return f"the tool {excerpt(first_step.tool)}"
    if first_step.action == "wrote":
        return f"{excerpt(first_step.role)}'s {place(first_step)}"
    return place(first_step)


def _on_items(run: Run, summary: Summary, gate: Gate | None) -> RunVerdict | None:
    if gate:
        title, _, reason = gate.line.partition(": ")
        caveat = ""
        if gate.verdict == "pass" and gate.then and _has_misses(run):
            caveat = (
                "The gate checks only that nothing got worse than the baseline. "
                "It does not say that the answers are right."
            )
        return RunVerdict(_GATE_TONES[gate.verdict], title.capitalize(), reason, caveat, is_the_gates=True)
    if run.has_items and not run.complete:
        return RunVerdict("open", "No verdict", unfinished(run) if summary.items else "")
    return None


def _on_tests(run: Run, gate: Gate | None) -> RunVerdict | None:
    failed = failed_tests(run, gate)
    if failed:
        return _on_failed_tests(failed)
    watched = watched_tests(run)
    if watched:
        return _on_watched_tests(watched, run)
    if not run.has_items:
        return RunVerdict("open", "No verdict", "no test watched an agent or scored an item")
    return None


def _on_failed_tests(failed: Sequence[ReportedTest]) -> RunVerdict:
    causes = []
    for test in failed:
        causes += mistakes_in(test.blocks) or [excerpt(test.node_id, 200)]
    reason = _some_of(list(dict.fromkeys(causes)), "; ")

    outcomes = Counter(test.outcome for test in failed)
    if not outcomes["failed"]:
        return RunVerdict("open", f"{plural(outcomes['error'], 'test')} had an error", reason, failed_tests=failed)
    title = f"{plural(outcomes['failed'], 'test')} failed"
    if outcomes["error"]:
        title += f" and {outcomes['error']:,} had an error"
    return RunVerdict("bad", title, reason, failed_tests=failed)


def _on_watched_tests(watched: Sequence[ReportedTest], run: Run) -> RunVerdict:
    """Judge watched tests of which none failed. That alone does not show that nothing leaked."""
    blocks: list[BlockRecord] = []
    for test in watched:
        blocks += test.blocks
    verdicts = Counter(block.verdict for block in blocks)
    if verdicts["failed"]:
        reason = _some_of(mistakes_in(blocks), "; ")
        return RunVerdict("plain", "A check failed", reason, "Its test expects or allows that, and so did not fail.")
    if verdicts["cannot tell"]:
        reason = f"what the agents received is not fully known in {plural(verdicts['cannot tell'], 'watched block')}"
        return RunVerdict("open", "Cannot tell", reason)

    check_count = count_checks(blocks)
    if not check_count:
        return RunVerdict("plain", "No check was made", "no test called an assertion such as seen.assert_only")
    title = f"{plural(check_count, 'check')} passed"
    caveat = "A check finds wording, names and numbers. Without a judge, a leak that is fully reworded passes unseen."
    gaps = _gaps(run, verdicts["not checked"])
    if gaps:
        return RunVerdict("plain", f"{title}, but {' and '.join(gaps)}", caveat=caveat)
    return RunVerdict("good", f"{title} in {plural(len(watched), 'test')}", caveat=caveat)


def _gaps(run: Run, unchecked_blocks: int) -> list[str]:
    """Say in clauses what a run left unchecked, though none of its tests failed."""
    gaps = []
    if unchecked_blocks:
        gaps.append(f"{plural(unchecked_blocks, 'watched block')} had no check")
    outcomes: Counter[str] = Counter()
    for test in run.tests:
        if test.ours and not test.result_key:
            outcomes[test.outcome] += 1
    # A skipped test may have had checks to make, and one that is expected to fail may not have finished them.
    for outcome in ("skipped", "xfailed", "xpassed"):
        if outcomes[outcome]:
            gaps.append(f"{plural(outcomes[outcome], 'test')} {outcome}")
    return gaps


def _on_the_session(run: Run) -> list[RunVerdict]:
    """Return what pytest knows against a run in which neither the gate nor a test found fault."""
    not_run = [test for test in run.tests if test.outcome == "not run"]
    if run.interrupted or not_run:
        reason = f"{plural(len(not_run), 'test')} did not run" if not_run else ""
        return [RunVerdict("open", "The run was cut short", reason)]
    # Any plugin may fail a run, as for an unused snapshot or too little coverage.
    is_explained = any(test.outcome in _FAILURES for test in run.tests)
    if run.exit_status and not is_explained:
        return [RunVerdict("open", f"pytest exited with status {run.exit_status}", "its output says why")]
    return []

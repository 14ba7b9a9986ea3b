"""From what a test got, or failed to get, to pytest's outcome, and to the fields that we add to pytest's report."""

import json
import textwrap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pytest

from .._support.text import printable
from ..benchmark.types import Item
from ..client.log import CallLog
from ..errors import DryRunError, NoAnswerError, RunStoppedError
from ..results import Result, StrictPassError, result_key
from ..run.pipeline import error_message, error_result
from ..run.settings import Settings
from ..secrets.redactor import REDACTOR
from .planning import is_built_in

if TYPE_CHECKING:
    from ..agents.watching import AgentWatcher

# Our fields on pytest's report. Each is a string or True, since anything less plain may not cross xdist.
OURS_FIELD = "perspectivegap_ours"
"""The test has used a `pg_` fixture. The plan lacks one that asks for it with `request.getfixturevalue`."""
RESULT_FIELD = "perspectivegap_result"
"""The test's result, as JSON."""
BLOCKS_FIELD = "perspectivegap_blocks"
"""The records of the test's `pg_agents` blocks, as JSON."""
MESSAGE_FIELD = "perspectivegap_message"
"""Why the test failed."""
SKIPPED_FIELD = "perspectivegap_skipped"
"""The key that the result of a skipped test would have had."""
MISS_FIELD = "perspectivegap_miss"
"""The test is a miss of the built-in suite, with no gate."""
UNANSWERED_FIELD = "perspectivegap_unanswered"
"""A request of the test's got no answer."""

_LONGEST_MESSAGE = 4000


@dataclass
class ItemState:
    """What one test has asked for and got, while it runs."""

    log: CallLog
    item: Item | None
    test: str | None
    """What `Result.test` will be."""
    generator: str | None = None
    calls_by_generator: int = 0
    """How many of the log's first entries are the generator's. The test itself made the rest."""
    result: Result | None = None
    gate_failure: str | None = None
    watcher: "AgentWatcher | None" = None
    unanswered: bool = False
    plain_miss: bool = False
    """A miss of the built-in suite, with no gate."""


def decide_outcome(test: pytest.Item, call: pytest.CallInfo[None], state: ItemState, settings: Settings) -> None:
    """Swap the exception for the one that gives the right outcome and no traceback, before pytest builds its report."""
    raised = call.excinfo.value if call.excinfo else None
    if raised is None and call.when == "setup":
        return
    fault = _fault_of(call, raised, state.log)
    missed = isinstance(raised, StrictPassError)

    if isinstance(fault, DryRunError) or (settings.dry_run and not fault and call.when == "call"):
        _raise_instead(call, pytest.skip.Exception("dry run", _use_item_location=True))
    elif fault:
        _fail_as_unanswered(test, call, state, fault)
    elif state.gate_failure and (raised is None or missed):
        message = f"Regression: {state.gate_failure}"
        if state.result and state.result.explanation:
            message += f"\nNow {state.result.explanation}"
        _raise_instead(call, pytest.fail.Exception(message, pytrace=False))
    elif missed and settings.gated and state.result and not state.result.passed:
        # The gate sees only the test's last result, so the miss of any other must stay a failure.
        first_line = str(raised).partition("\n")[0]
        _raise_instead(call, pytest.xfail.Exception(first_line, pytrace=False))
    elif missed and is_built_in(test):
        state.plain_miss = True
        outcome = pytest.xfail.Exception if settings.allow_misses else pytest.fail.Exception
        _raise_instead(call, outcome(str(raised), pytrace=False))


def _fault_of(call: pytest.CallInfo[None], raised: BaseException | None, log: CallLog) -> NoAnswerError | None:
    """Return why one of the test's requests has no answer, if one has none."""
    if log.fault:
        return log.fault
    if isinstance(raised, NoAnswerError):
        return raised
    if call.when != "call":
        return None
    if raised is None:
        # No test passes because its application swallowed a model's error, or because a replay lacks a secret.
        return log.failure() or log.doubt_about_a_pass()
    if log.detoured:
        return log.failure()
    return None


def note_own_failure(call: pytest.CallInfo[None], state: ItemState) -> None:
    """Tell the log if the test's code failed. A miss or a missing answer is ours, and a replay finds it again."""
    if call.excinfo and not call.excinfo.errisinstance((StrictPassError, NoAnswerError, pytest.skip.Exception)):
        state.log.note_test_failed()


def _fail_as_unanswered(test: pytest.Item, call: pytest.CallInfo[None], state: ItemState, fault: NoAnswerError) -> None:
    state.unanswered = True
    if state.item:
        result = error_result(state.item, fault, state.log, state.generator, "pytest")
        state.result = replace(result, test=state.test)
    message = error_message(fault, "pytest")
    if isinstance(fault, RunStoppedError):
        test.session.shouldstop = "PerspectiveGap stopped the run"
        message = "No answer: the run was stopped, for the reason given under PerspectiveGap."
    _raise_instead(call, pytest.fail.Exception(message, pytrace=False))


def _raise_instead(call: pytest.CallInfo[None], outcome: BaseException) -> None:
    try:
        raise outcome from None  # pytest needs an exception with a traceback.
    except BaseException:
        call.excinfo = pytest.ExceptionInfo.from_current()


def attach_result(test: pytest.Item, report: pytest.TestReport, state: ItemState) -> None:
    """Put the result, or the reason why there is none, on the report of a test's setup or call."""
    setattr(report, OURS_FIELD, True)
    if state.plain_miss:
        setattr(report, MISS_FIELD, True)
    if state.unanswered:
        setattr(report, UNANSWERED_FIELD, True)
    result = state.result
    if result is None:
        if report.skipped and state.item:
            setattr(report, SKIPPED_FIELD, result_key(state.item, state.test))
        return
    if report.when == "setup" and report.passed:  # The report of the call will carry it.
        return
    setattr(report, RESULT_FIELD, json.dumps(result.to_dict()))
    if report.when == "call" and result.score:
        test.user_properties += [*result.metrics.items(), ("status", result.status)]  # For the JUnit XML.


def attach_message(report: pytest.TestReport) -> None:
    """Put the exception's message on the report of a failure whose secrets have been taken out."""
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        message = crash.message
    else:
        # A redacted failure is only text, in which pytest has marked the exception's lines with an E.
        text = report.longreprtext
        marked = [line[1:] for line in text.splitlines() if line.startswith("E ")]
        message = textwrap.dedent("\n".join(marked)) or text
    message = REDACTOR.text(message).removeprefix("Failed: ")
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "..."
    setattr(report, MESSAGE_FIELD, printable(message))


def attach_blocks(report: pytest.TestReport, watcher: "AgentWatcher") -> None:
    """Put the records of a test's watched blocks on the report of its teardown, by when they are final."""
    records = [record.to_dict() for record in watcher.records()]
    setattr(report, BLOCKS_FIELD, json.dumps(records))

"""From an item's result, or its lack of one, to pytest's outcome."""

import json
from dataclasses import dataclass, replace

import pytest

from ..benchmark.types import Item
from ..client.log import CallLog
from ..errors import DryRunError, NoAnswerError, RunStoppedError
from ..results import Result, StrictPassError, result_key
from ..run.pipeline import error_message, error_result
from ..run.settings import Settings
from .planning import is_built_in

MISS_FIELD = "perspectivegap_miss"
RESULT_FIELD = "perspectivegap_result"
SKIPPED_FIELD = "perspectivegap_skipped"
UNANSWERED_FIELD = "perspectivegap_unanswered"


@dataclass
class ItemState:
    """What one test has asked for and got, while it runs."""

    log: CallLog
    item: Item | None
    test: str | None
    generator: str | None = None
    calls_by_generator: int = 0
    result: Result | None = None
    gate_failure: str | None = None
    unanswered: bool = False
    plain_miss: bool = False
    """A miss of the built-in suite, with no gate."""


def settle(test: pytest.Item, call: pytest.CallInfo[None], state: ItemState, settings: Settings) -> None:
    """Swap the exception for the one that gives the right outcome and no traceback, before pytest builds its report."""
    raised = call.excinfo.value if call.excinfo else None
    if raised is None and call.when == "setup":
        return
    fault = state.log.fault or (raised if isinstance(raised, NoAnswerError) else None)
    if not fault and call.when == "call" and (raised is None or state.log.detoured):
        fault = state.log.failure()  # No test passes because its application swallowed a model's error.
    if isinstance(fault, DryRunError) or (settings.dry_run and not fault and call.when == "call"):
        _raise_instead(call, pytest.skip.Exception("dry run", _use_item_location=True))
    elif fault:
        message = error_message(fault, "pytest")
        state.unanswered = True
        if state.item:
            state.result = replace(
                error_result(state.item, fault, state.log, state.generator, "pytest"), test=state.test
            )
        if isinstance(fault, RunStoppedError):
            test.session.shouldstop = "PerspectiveGap stopped the run"
            message = "No answer: the run was stopped, for the reason given under PerspectiveGap."
        _raise_instead(call, pytest.fail.Exception(message, pytrace=False))
    elif state.gate_failure and (raised is None or isinstance(raised, StrictPassError)):
        now = f"\nNow {state.result.explanation}" if state.result and state.result.explanation else ""
        _raise_instead(call, pytest.fail.Exception(f"Regression: {state.gate_failure}{now}", pytrace=False))
    elif isinstance(raised, StrictPassError) and settings.gated and state.result and not state.result.passed:
        # The gate sees only the test's last result, so the miss of any other must stay a failure.
        _raise_instead(call, pytest.xfail.Exception(str(raised).partition("\n")[0], pytrace=False))
    elif isinstance(raised, StrictPassError) and is_built_in(test):
        state.plain_miss = True
        outcome = pytest.xfail.Exception if settings.allow_misses else pytest.fail.Exception
        _raise_instead(call, outcome(str(raised), pytrace=False))


def attach(test: pytest.Item, report: pytest.TestReport, state: ItemState) -> None:
    """Send the result along with the report, as one string: anything less plain may not cross xdist."""
    result = state.result
    if state.plain_miss:
        setattr(report, MISS_FIELD, True)
    if state.unanswered:
        setattr(report, UNANSWERED_FIELD, True)
    if result is None and report.skipped and state.item:
        setattr(report, SKIPPED_FIELD, result_key(state.item, state.test))
    if result is None or (report.when == "setup" and report.passed):
        return
    setattr(report, RESULT_FIELD, json.dumps(result.to_dict()))
    if report.when == "call" and result.score:
        test.user_properties += [*result.metrics.items(), ("status", result.status)]


def _raise_instead(call: pytest.CallInfo[None], outcome: BaseException) -> None:
    try:
        raise outcome from None
    except BaseException:
        call.excinfo = pytest.ExceptionInfo.from_current()

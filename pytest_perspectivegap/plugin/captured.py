"""What pytest captured from a test, made safe to print and to send between processes."""

import pytest

from ..client.log import CallLog
from ..results import Result
from ..secrets.detection import redact, redact_quotation, secrets_in

_DEEPEST = 10


def make_safe(report: pytest.TestReport) -> None:
    """Redact the captured output, and reduce pytest-json-report's log records to plain data.

    A record holds whatever was given as `extra`. One UUID there would crash xdist, and empty the report.
    """
    report.sections = [(title, redact(text)) for title, text in report.sections]
    if isinstance(report.longrepr, tuple):  # A skip, with its place and its reason.
        report.longrepr = (*report.longrepr[:2], redact(report.longrepr[2]))
    if reason := getattr(report, "wasxfail", None):
        report.wasxfail = redact(reason)
    extra = getattr(report, "_json_report_extra", {})
    if report.when in extra:
        extra[report.when] = _plain(extra[report.when], 0)


def redact_failure(report: pytest.TestReport, log: CallLog, result: Result | None) -> None:
    """Take secrets out of a failure, where pytest shows the values in an assertion and may cut them short."""
    text, said = report.longreprtext, [entry.answer.text for entry in log.entries]
    secrets = secrets_in("\n".join([text, *said, (result and result.response) or ""]))
    if secrets and (redacted := redact_quotation(text, secrets)) != text:
        report.longrepr = redacted


def _plain(value: object, depth: int) -> object:
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, dict) and depth < _DEEPEST:
        return {_plain(str(name), 0): _plain(each, depth + 1) for name, each in value.items()}
    if isinstance(value, list | tuple) and depth < _DEEPEST:
        return [_plain(each, depth + 1) for each in value]
    try:
        text = str(value)
    except Exception:
        text = f"<{type(value).__name__}>"
    return redact(text).encode(errors="backslashreplace").decode()

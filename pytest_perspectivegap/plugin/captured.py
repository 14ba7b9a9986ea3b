"""What pytest captured from a test, made safe to print and to send between processes."""

import pytest

from ..client.log import CallLog
from ..results import Result
from ..secrets.fields import secrets_to_hide
from ..secrets.redactor import REDACTOR

_DEEPEST = 10


def make_safe(report: pytest.TestReport) -> None:
    """Redact the captured output, and reduce pytest-json-report's log records to plain data.

    A record holds whatever was given as `extra`. One UUID there would crash xdist, and empty the report.
    """
    report.sections = [(title, REDACTOR.text(text)) for title, text in report.sections]
    for place, (name, value) in enumerate(report.user_properties):
        if isinstance(value, str):
            report.user_properties[place] = (name, REDACTOR.text(value))
    if isinstance(report.longrepr, tuple):  # A skip, with its place and its reason.
        path, line_number, reason = report.longrepr
        report.longrepr = (path, line_number, REDACTOR.text(reason))
    if getattr(report, "wasxfail", None):
        report.wasxfail = REDACTOR.text(report.wasxfail)
    extra = getattr(report, "_json_report_extra", {})
    if report.when in extra:
        extra[report.when] = _plain(extra[report.when], depth=0)


def redact_failure(report: pytest.TestReport, log: CallLog, result: Result | None) -> None:
    """Take secrets out of a failure, where pytest shows the values in an assertion and may cut them short."""
    text = report.longreprtext
    texts = [text]
    for entry in log.entries:
        texts.append(entry.answer.text)
    if result and result.response:
        texts.append(result.response)
    distinct_texts = dict.fromkeys(texts)  # The response is nearly always one of the answers.
    secrets = secrets_to_hide(*distinct_texts)
    if not secrets:
        return
    redacted = REDACTOR.quotation(text, secrets)
    if redacted != text:
        report.longrepr = redacted


def _plain(value: object, depth: int) -> object:
    """Return a value as numbers, redacted texts, lists and dictionaries. What lies too deep becomes text."""
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, dict) and depth < _DEEPEST:
        return {_plain(str(name), depth): _plain(entry, depth + 1) for name, entry in value.items()}
    if isinstance(value, list | tuple) and depth < _DEEPEST:
        return [_plain(entry, depth + 1) for entry in value]
    try:
        text = str(value)
    except Exception:  # The user's own `__str__` may raise anything.
        text = f"<{type(value).__name__}>"
    return REDACTOR.text(text).encode(errors="backslashreplace").decode()

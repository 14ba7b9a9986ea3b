"""Our part of pytest-json-report's file: writing it, and reading a run back from it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from .._support.validation import adapter, first_problem
from ..analysis.summary import Summary
from ..errors import InputError
from ..gate.verdict import Gate
from ..results import Result, Run

KEY = "perspectivegap"
SCHEMA_VERSION = 1


def top_level(run: Run, summary: Summary, gate: Gate | None) -> dict[str, Any]:
    """Return what the report holds about the whole run. Each result goes with its test."""
    return {
        "schema_version": SCHEMA_VERSION,
        "provenance": asdict(run.provenance),
        **asdict(summary),
        "other_calls": [asdict(call) for call in run.other_calls],
        "lost_costs": list(run.lost_costs),
        "skipped": list(run.skipped),
        "gate": gate and {"line": gate.line, **asdict(gate)},
    }


def read_run(report: Mapping[str, Any]) -> Run:
    """Return the run as it was scored then. Raises a `KeyError` or an `InputError` for a damaged report."""
    top = report[KEY]
    if top["schema_version"] != SCHEMA_VERSION:
        raise InputError(f"the report has schema version {top['schema_version']}: upgrade pytest-perspectivegap")
    if "tests" not in report:
        raise InputError("the report holds no answers: it was written with --json-report-summary")
    entries = (test.get("metadata", {}).get(KEY) for test in report["tests"])
    try:
        return adapter(Run).validate_python({**top, "results": [Result.from_dict(each) for each in entries if each]})
    except ValueError as error:
        raise InputError(f"the report is damaged: {first_problem(error)}") from None

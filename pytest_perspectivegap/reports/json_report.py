"""Our part of pytest-json-report's file: writing it, and reading a run back from it."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from .._support.validation import adapter, first_problem
from ..analysis.summary import Summary
from ..errors import InputError
from ..gate.verdict import Gate
from ..results import ReportedTest, Result, Run

KEY = "perspectivegap"
SCHEMA_VERSION = 2
_READABLE_VERSIONS = (1, 2)
"""Version 1 has no `tests`, and its trails are sentences."""


def top_level(run: Run, summary: Summary, gate: Gate | None) -> dict[str, Any]:
    """Return what the report holds about the whole run. Each result goes with its test."""
    return {
        "schema_version": SCHEMA_VERSION,
        "provenance": asdict(run.provenance),
        **asdict(summary),
        "other_calls": [asdict(call) for call in run.other_calls],
        "lost_costs": list(run.lost_costs),
        "skipped": list(run.skipped),
        "tests": [_test_entry(test) for test in run.tests],
        "stopped": run.stopped,
        "interrupted": run.interrupted,
        "narrowed": run.narrowed,
        "exit_status": run.exit_status,
        "scope": asdict(run.scope),
        "extra_samples": [result.to_dict() for result in run.extra_samples],
        "max_repeats": run.max_repeats,
        "gate": gate and {"line": gate.line, **asdict(gate)},
    }


def _test_entry(test: ReportedTest) -> dict[str, Any]:
    # `asdict` would copy every transcript.
    return {field.name: getattr(test, field.name) for field in fields(test)}


def read_run(report: Mapping[str, Any]) -> Run:
    """Return the run as it was scored then. Raises a `KeyError` or an `InputError` for a damaged report."""
    section = report[KEY]
    version = section["schema_version"]
    if version not in _READABLE_VERSIONS:
        raise InputError(f"the report has schema version {version}: upgrade pytest-perspectivegap")
    if "tests" not in report:
        raise InputError("the report holds no answers: it was written with --json-report-summary")
    try:
        extra_samples = [Result.from_dict(entry) for entry in section.get("extra_samples", ())]
        run = adapter(Run).validate_python({**section, "results": _results_in(report), "extra_samples": extra_samples})
        for test in run.tests:
            test.blocks  # noqa: B018 - Read now, so that damage is a message and not a crash of the page.
    except ValueError as error:
        raise InputError(f"the report is damaged: {first_problem(error)}") from None
    return run


def _results_in(report: Mapping[str, Any]) -> list[Result]:
    results = []
    for test in report["tests"]:
        entry = test.get("metadata", {}).get(KEY)
        if entry:
            results.append(Result.from_dict(entry))
    return results

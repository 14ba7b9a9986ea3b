"""`perspectivegap study`."""

import contextlib
import textwrap
import tomllib
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._support.setting_names import spell
from .._support.text import excerpt, plural
from ..errors import InputError
from ..reports import terminal, wording
from ..reports.tables.builders import by_run
from ..reports.tables.table import Table
from ..results import Usage
from ..run.estimate import estimate
from ..run.run_report import RunReport
from ..study.file_format import read_study
from ..study.folder import PAGE, TABLE, StudyFolder
from ..study.running import Study
from .output import GATE_FAILED, NO_VERDICT, OK, say, warn

_COLUMNS_SHOWN = ("run", "complete", "items", "answered", "passed", "pass_rate", "low_95", "high_95", "cost")


def run(options: Namespace) -> int:
    try:
        runs = read_study(options.file, _overrides(options), options.model)
        if options.out is None and not runs[0].dry_run:
            raise InputError("Give the folder for the results with --out=DIR")
        with contextlib.closing(Study(runs)) as study:
            study.check([options.file.absolute().parent, Path.cwd()])
            return _dry_run(study) if runs[0].dry_run else _run(study, options.out)
    except InputError as error:  # A study's settings have the names that its file gives them.
        raise InputError(spell(str(error), "python")) from None


def _overrides(options: Namespace) -> dict[str, Any]:
    given = {"dataset": options.dataset, "max_cost": options.max_cost, "dry_run": options.dry_run or None}
    for assignment in options.set:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError("--set takes NAME=VALUE, such as --set=sample=10")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        if name.startswith(("param.", "judge_param.")):
            table, _, parameter = name.partition(".")
            given[table] = given.get(table, {}) | {parameter: value}
        else:
            given[name] = value
    return {name: value for name, value in given.items() if value is not None}


def _dry_run(study: Study) -> int:
    study.run(lambda line: None, lambda variant: None)
    for variant in study.variants:
        say(f"{variant.label}: {plural(len(variant.session.items()), 'item')}")
    exact = all(session.settings.predictable for session in study.sessions if session.client.recorder.unsent)
    say(*(spell(line, "python") for line in estimate([session.client for session in study.sessions], exact=exact)))
    if (cap := study.sessions[0].settings.max_cost) is not None:
        say(f"The study stops before it has spent more than {wording.dollars(cap)}")
    stopped = [(each.label, each.report.stopped) for each in study.variants if each.report and each.report.stopped]
    say(*(f"{label}: stopped: {reason}" for label, reason in stopped))
    return NO_VERDICT if stopped else OK


def _run(study: Study, out: Path) -> int:
    labels = [variant.label for variant in study.variants]
    folder = StudyFolder(out, study.variants)
    folder.check()
    try:
        study.run(warn, folder.save)
    except KeyboardInterrupt:
        saved = sum(variant.report is not None for variant in study.variants)
        warn(f"Interrupted after {saved} of {plural(len(labels), 'run')}. The same command resumes the study.")
        return NO_VERDICT
    reports = [variant.report for variant in study.variants if variant.report]
    rows = by_run([report.run for report in reports], labels).rows
    say(Table([{name: row[name] for name in _COLUMNS_SHOWN} for row in rows]).markdown())
    labels_by_remarks = defaultdict(list)
    for label, report in zip(labels, reports, strict=True):
        if remarks := _remarks(report):
            labels_by_remarks["\n".join(remarks)].append(label)
    for text, alike in labels_by_remarks.items():
        say(*(f"{label}:" for label in alike), textwrap.indent(text, "  "))
    calls = [call for report in reports for call in report.run.calls]
    usage = Usage.of(calls, [cost for report in reports for cost in report.run.lost_costs])
    say(wording.spending(usage), *wording.lost_attempts(usage))
    folder.write_table_and_page()
    say(f"Wrote {plural(len(reports) - len(folder.kept), 'report')}, {TABLE} and {PAGE} to {out}")
    for file in folder.kept:
        warn(f"note: {file} is kept as it was, since it has answers that its run did not get this time")
    if others := folder.other_reports():
        warn(f"note: {out} also holds reports of an earlier study: {excerpt(', '.join(f.name for f in others), 200)}")
    return _status(reports)


def _remarks(report: RunReport) -> list[str]:
    causes = [f"Stopped: {report.stopped}"] if report.stopped else terminal.error_causes(report.run)
    incidents = [wording.incidents(report.summary)] if report.summary.truncated or report.summary.refused else []
    return [*causes, *incidents, *report.notes, *report.problems, *([report.gate.line] if report.gate else [])]


def _status(reports: Sequence[RunReport]) -> int:
    verdicts = {report.gate.verdict for report in reports if report.gate}
    if "none" in verdicts or any(report.problems or not report.run.complete for report in reports):
        return NO_VERDICT
    return GATE_FAILED if "fail" in verdicts else OK

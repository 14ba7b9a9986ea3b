"""`perspectivegap study`: make the runs of a study file, and write their reports, table and page."""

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
from ..run.estimate import estimate, unpriced_models
from ..run.run_report import RunReport
from ..study.file_format import read_study
from ..study.folder import PAGE, TABLE, StudyFolder
from ..study.running import Study
from .output import GATE_FAILED, NO_VERDICT, OK, say, warn

_COLUMNS_SHOWN = ("run", "complete", "items", "answered", "passed", "pass_rate", "low_95", "high_95", "cost")


def run(options: Namespace) -> int:
    try:
        runs = read_study(options.file, _overrides(options), options.model)
        is_dry_run = runs[0].dry_run
        if options.out is None and not is_dry_run:
            raise InputError("Give the folder for the results with --out=DIR")
        with contextlib.closing(Study(runs)) as study:
            study.check([options.file.absolute().parent, Path.cwd()])
            if is_dry_run:
                return _dry_run(study)
            return _run(study, options.out)
    except InputError as error:  # A study's settings have the names that its file gives them.
        raise InputError(spell(str(error), "python")) from None


def _overrides(options: Namespace) -> dict[str, Any]:
    """Return the settings that the command line gives, in the shape that a study file has."""
    given = {"dataset": options.dataset, "max_cost": options.max_cost, "dry_run": options.dry_run or None}
    for assignment in options.set:
        name, equals_sign, text = assignment.partition("=")
        if not equals_sign:
            raise InputError("--set takes NAME=VALUE, such as --set=sample=10")
        name = name.strip()
        value = _toml_value_or_text(text.strip())
        if name.startswith(("param.", "judge_param.")):
            table, _, parameter = name.partition(".")
            given[table] = given.get(table, {}) | {parameter: value}
        else:
            given[name] = value
    return {name: value for name, value in given.items() if value is not None}


def _toml_value_or_text(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _dry_run(study: Study) -> int:
    study.run(say=lambda line: None, on_end=lambda variant: None)
    for variant in study.variants:
        say(f"{variant.label}: {plural(len(variant.session.items()), 'item')}")
    exact = all(session.settings.predictable for session in study.sessions if session.client.recorder.unsent)
    clients = [session.client for session in study.sessions]
    say(*(spell(line, "python") for line in estimate(clients, exact=exact)))
    cap = study.sessions[0].settings.max_cost
    if cap is not None and not unpriced_models(clients):
        say(f"The study stops before it has spent more than {wording.dollars(cap)}")
    status = OK
    for variant in study.variants:
        if variant.report and variant.report.stopped:
            say(f"{variant.label}: stopped: {variant.report.stopped}")
            status = NO_VERDICT
    return status


def _run(study: Study, out: Path) -> int:
    labels = [variant.label for variant in study.variants]
    folder = StudyFolder(out, study.variants)
    folder.check()
    try:
        study.run(say=warn, on_end=folder.save)
    except KeyboardInterrupt:
        saved = sum(variant.report is not None for variant in study.variants)
        warn(f"Interrupted after {saved} of {plural(len(labels), 'run')}. The same command resumes the study.")
        return NO_VERDICT

    reports = [variant.report for variant in study.variants if variant.report]
    _show_table(reports, labels)
    _show_remarks(reports, labels)
    _show_spending(reports)
    folder.write_table_and_page()
    say(f"Wrote {plural(len(reports) - len(folder.kept), 'report')}, {TABLE} and {PAGE} to {out}")
    _note_earlier_reports(folder)
    return _status(reports)


def _show_table(reports: Sequence[RunReport], labels: Sequence[str]) -> None:
    whole_table = by_run([report.run for report in reports], labels, metrics=())
    rows = []
    for row in whole_table.rows:
        rows.append({name: row[name] for name in _COLUMNS_SHOWN})
    say(Table(rows).markdown())


def _show_remarks(reports: Sequence[RunReport], labels: Sequence[str]) -> None:
    """Print what there is to say about each run. Runs with the same remarks, such as one bad key, share them."""
    labels_by_remarks = defaultdict(list)
    for label, report in zip(labels, reports, strict=True):
        remarks = "\n".join(_remarks(report))
        if remarks:
            labels_by_remarks[remarks].append(label)
    for remarks, their_labels in labels_by_remarks.items():
        for label in their_labels:
            say(f"{label}:")
        say(textwrap.indent(remarks, "  "))


def _remarks(report: RunReport) -> list[str]:
    remarks = []
    if report.stopped:
        remarks.append(f"Stopped: {report.stopped}")
    else:
        remarks += terminal.error_causes(report.run)
    if report.summary.truncated or report.summary.refused:
        remarks.append(wording.incidents(report.summary))
    remarks += report.notes
    remarks += report.problems
    if report.gate:
        remarks.append(report.gate.line)
    return remarks


def _show_spending(reports: Sequence[RunReport]) -> None:
    calls = []
    lost_costs: list[float | None] = []
    for report in reports:
        calls += report.run.calls
        lost_costs += report.run.lost_costs
    usage = Usage.of(calls, lost_costs)
    say(wording.spending(usage), *wording.lost_attempts(usage))


def _note_earlier_reports(folder: StudyFolder) -> None:
    for label in folder.kept:
        warn(f"note: {folder.files[label]} is kept as it was, since it has answers that its run did not get this time")
    for file in folder.archived:
        warn(f"note: an earlier report had other answers, and is now {file}")
    other_names = ", ".join(file.name for file in folder.other_reports())
    if other_names:
        warn(f"note: {folder.path} also holds reports of an earlier study: {excerpt(other_names, 200)}")


def _status(reports: Sequence[RunReport]) -> int:
    verdicts = {report.gate.verdict for report in reports if report.gate}
    if "none" in verdicts or any(report.problems or not report.run.complete for report in reports):
        return NO_VERDICT
    if "fail" in verdicts:
        return GATE_FAILED
    return OK

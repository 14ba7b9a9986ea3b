"""The page and the Markdown that a run was asked to write."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from .._support.files import write_output
from ..errors import InputError
from ..reports.markdown import render_markdown
from .run_report import RunReport
from .session import Session

NO_REPORT = (
    "PerspectiveGap has no report: the latest run is still going, ended early or was a dry run. "
    "Its terminal output says which.\n"
)
"""Plain text, which reads the same as a page and as Markdown."""


def withdraw_outputs(paths: Iterable[Path]) -> None:
    """Replace an earlier run's files with a notice, so that none is taken for this run's if it never writes its own."""
    for path in paths:
        # The real path of /dev/stdout may be a file too, which the shell has just opened.
        is_device = path.is_relative_to("/dev")
        if path.is_file() and not is_device and not _is_job_summary(path):
            with contextlib.suppress(InputError):  # Writing the real report will meet that error too, and show it.
                write_output(path, NO_REPORT)


def write_outputs(session: Session, report: RunReport) -> None:
    """Write the Markdown and the page if they are asked for, and note in the report how that went."""
    settings = session.settings
    for path, write in ((settings.markdown, _write_markdown), (settings.html, _write_html)):
        if path is None:
            continue
        try:
            write(path, report, session)
            report.written.append(path)
        except InputError as error:
            report.problems.append(str(error))


def _write_markdown(path: Path, report: RunReport, session: Session) -> None:
    text = render_markdown(report.run, report.summary, report.gate)
    if _is_job_summary(path) and path.is_file():
        text = path.read_text(encoding="utf-8", errors="replace") + "\n" + text
    write_output(path, text)


def _is_job_summary(path: Path) -> bool:
    """Return whether this is the file of GitHub Actions to which other commands write too."""
    return str(path) == os.environ.get("GITHUB_STEP_SUMMARY")


def _write_html(path: Path, report: RunReport, session: Session) -> None:
    from ..reports.html import render_html  # Jinja2 is slow to import.

    baseline = None
    base = session.criteria.base
    # A reviewer wants to see what the branch changes, and its own baseline equals the run.
    compared = (base and base.baseline) or session.criteria.baseline
    if compared and not session.settings.update_baseline:
        baseline = compared.items_on_the_data_of(report.run)
    # The data set is loaded only if the page asks for an evaluation.
    page = render_html([report.run], lambda name: session.dataset.find(name), gate=report.gate, baseline=baseline)
    write_output(path, page)

"""The end of a run: what produced it, the gate's verdict, and the files that were asked for."""

import os
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from .. import __version__
from .._support.files import write_output
from .._support.setting_names import spell
from ..errors import InputError
from ..gate.verdict import Gate, accept, decide
from ..reports import wording
from ..reports.markdown import render_markdown
from ..results import Provenance, Result, Run
from ..secrets.detection import redact_fields
from .estimate import estimate
from .run_report import RunReport
from .session import Session


def conclude(session: Session, results: Sequence[Result], not_run: int, skipped: Sequence[str] = ()) -> RunReport:
    """Judge a finished session's results, and write the baseline, the Markdown and the page if they are asked for."""
    settings, client = session.settings, session.client
    in_results = {call.recording for result in results for call in result.calls}
    other_calls = [call for call in client.recorder.calls if call.recording not in in_results]
    run = Run(provenance_of(session, results), results, not_run, other_calls, skipped, tuple(client.lost_costs))
    run = run.naming_generators()
    report = RunReport(run, _gate(session, run), session.stopped, notes=list(session.notes))
    if settings.allow_misses and not report.gate and run.complete:
        report.notes.append(wording.plain_result(report.summary))
    for path, write in ((settings.markdown, _write_markdown), (settings.html, _write_html)):
        if path:
            try:
                write(path, report, session)
                report.written.append(path)
            except InputError as error:
                report.problems.append(str(error))
    return report


def dry_run_lines(session: Session, *, exact: bool) -> list[str]:
    return [spell(line, session.settings.spelling) for line in estimate([session.client], exact=exact)]


def dry_run_report(session: Session, *, exact: bool) -> RunReport:
    run = Run(provenance_of(session, []), [], len(session.items()))
    return RunReport(run, stopped=session.stopped, estimate=dry_run_lines(session, exact=exact))


def provenance_of(session: Session, results: Sequence[Result]) -> Provenance:
    settings, dataset = session.settings, session.dataset
    # A model that is set in the ini file, and that the generator never asked, did not earn the score.
    asked = any(result.calls or not result.generator or not result.score for result in results) or not results
    libraries = {name: version(name) for name in ("pytest", "litellm", "vcrpy", "tokenizers")}
    return Provenance(
        model=settings.model if asked else None,
        dataset=dataset.name,
        data_digest=dataset.digest,
        scorer=session.scorer.name,
        scorer_revision=session.scorer.revision,
        judge=settings.judge,
        parameters=redact_fields(dict(settings.param)),
        distractor_count=dataset.distractor_count,
        wording=dataset.wording,
        label=settings.label,
        examples=settings.example,
        custom_endpoint=session.client.recorder.custom_endpoint,
        dataset_path=str(settings.dataset) if isinstance(settings.dataset, Path) else None,
        distractors_path=str(settings.distractors) if settings.distractors else None,
        tokenizer_path=str(settings.tokenizer) if settings.tokenizer else None,
        versions={"pytest-perspectivegap": __version__, "python": platform.python_version(), **libraries},
    )


def _gate(session: Session, run: Run) -> Gate | None:
    settings = session.settings
    if not settings.gated:
        return None
    if settings.update_baseline and settings.baseline:
        return accept(run, session.baseline, settings.baseline, fail_under=settings.fail_under, door=settings.spelling)
    return decide(
        run, session.baseline, fail_under=settings.fail_under, max_drop=settings.max_drop, door=settings.spelling
    )


def _write_markdown(path: Path, report: RunReport, session: Session) -> None:
    text = render_markdown(report.run, report.summary, report.gate)
    if str(path) == os.environ.get("GITHUB_STEP_SUMMARY") and path.is_file():  # Other commands write there too.
        text = path.read_text(encoding="utf-8", errors="replace") + "\n" + text
    write_output(path, text)


def _write_html(path: Path, report: RunReport, session: Session) -> None:
    from ..reports.html import render_html

    baseline = session.baseline.items if session.baseline and not session.settings.update_baseline else None
    write_output(path, render_html([report.run], session.dataset.find, gate=report.gate, baseline=baseline))

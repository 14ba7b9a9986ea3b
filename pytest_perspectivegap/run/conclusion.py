"""The end of a run: what produced it, and the gate's verdict."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from .. import __version__
from .._support.setting_names import setting, spell
from .._support.text import plural
from ..reports import wording
from ..results import Provenance, Result, Run, Scope
from ..secrets.fields import hide_sensitive_fields
from ..secrets.redactor import REDACTOR
from . import gating
from .estimate import estimate
from .run_report import RunReport
from .session import Session

_LIBRARIES = ("pytest", "litellm", "vcrpy", "tokenizers")


def conclude(
    session: Session,
    results: Sequence[Result],
    not_run: int,
    *,
    extra_samples: Sequence[Result] = (),
    scope: Scope | None = None,
    skipped: Sequence[str] = (),
    update_command: str | None = None,
) -> RunReport:
    """Judge a finished session's results, and write the baseline if that is asked for.

    `update_command` is for the verdict to show. The other keywords are fields of `Run`. With no `scope`, the settings
    are taken for the command, as they are outside pytest.
    """
    run = _run_of(session, provenance_of(session, results), results)
    scope = scope or gating.scope_of_selection(session.settings)
    run = replace(run, not_run=not_run, skipped=skipped, scope=scope).naming_generators()
    run = replace(run, extra_samples=extra_samples, max_repeats=session.settings.max_repeats)
    report = RunReport(run, gating.verdict(session, run, update_command), notes=_notes(session))
    if session.settings.allow_misses and not report.gate and run.complete:
        report.notes.append(wording.plain_result(report.summary))
    return report


def conclude_without_items(session: Session) -> RunReport:
    """Report on a session that was to score nothing, such as one of `pg_agents` tests. No data set is loaded."""
    settings = session.settings
    provenance = Provenance(
        model=None,
        dataset="",
        data_digest="",
        scorer="",
        judge=settings.judge,
        label=settings.label,
        versions=_versions(),
    )
    return RunReport(_run_of(session, provenance, []), notes=_notes(session))


def note_unused_recordings(session: Session, report: RunReport) -> None:
    """Say how many recordings a whole run has left unused, as it does after a prompt is edited or a test removed."""
    unused = session.client.recorder.unused()
    if unused:
        report.notes.append(
            f"This run did not use {plural(len(unused), 'recording')} of its models and tools. To list the stale ones, "
            f"add --json-report, and then run `perspectivegap prune .report.json`."
        )


def _notes(session: Session) -> list[str]:
    on_recordings = [spell(note, session.settings.spelling) for note in session.client.recorder.notes()]
    return [*session.notes, *on_recordings]


def _run_of(session: Session, provenance: Provenance, results: Sequence[Result]) -> Run:
    """Return a run with these results, and with all else that the session's client used or may have paid for."""
    client = session.client
    in_results: set[str] = set()
    for result in results:
        in_results.update(call.recording for call in result.calls)
    other_calls = [call for call in client.recorder.calls if call.recording not in in_results]
    return Run(
        provenance,
        results,
        other_calls=other_calls,
        lost_costs=tuple(client.lost_costs),
        stopped=session.stopped and REDACTOR.text(session.stopped),
        interrupted=bool(session.stopped),
    )


def dry_run_lines(session: Session, *, exact: bool) -> list[str]:
    lines = estimate([session.client], exact=exact)
    if session.settings.may_ask_again:
        limit = setting("max_repeats", str(session.settings.max_repeats))
        lines.append(f"Not counted: if new answers look worse, the gate takes more samples, up to {limit} of an item.")
    return [spell(line, session.settings.spelling) for line in lines]


def dry_run_report(session: Session, *, exact: bool) -> RunReport:
    run = Run(provenance_of(session, []), results=[], not_run=len(session.items()), stopped=session.stopped)
    return RunReport(run, estimate=dry_run_lines(session, exact=exact))


def provenance_of(session: Session, results: Sequence[Result]) -> Provenance:
    settings = session.settings
    dataset = session.dataset
    # A model that is set in the ini file, and that the generator never asked, did not earn the score.
    model = settings.model
    if results and all(_was_scored_without_a_call(result) for result in results):
        model = None
    return Provenance(
        model=model,
        dataset=dataset.name,
        data_digest=dataset.digest,
        scorer=session.scorer.name,
        scorer_revision=session.scorer.revision,
        judge=settings.judge,
        parameters=REDACTOR.data(hide_sensitive_fields(dict(settings.param))),
        distractor_count=dataset.distractor_count,
        wording=dataset.wording,
        label=settings.label,
        examples=settings.example,
        custom_endpoint=session.client.recorder.custom_endpoint,
        dataset_path=_path_text(settings.dataset),
        distractors_path=_path_text(settings.distractors),
        tokenizer_path=_path_text(settings.tokenizer),
        versions=_versions(),
    )


def _was_scored_without_a_call(result: Result) -> bool:
    return bool(result.generator and result.score and not result.calls)


def _path_text(value: object) -> str | None:
    """Return a setting that is a path as text, and None for a name such as `official`."""
    if isinstance(value, Path):
        return str(value)
    return None


def _versions() -> dict[str, str]:
    versions = {"pytest-perspectivegap": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        versions[library] = version(library)
    return versions

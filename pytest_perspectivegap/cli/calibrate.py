"""`perspectivegap calibrate`: measure the `robust` scorer's rules, and a judge, on labelled cases."""

import contextlib
from argparse import Namespace
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path

from .._support.setting_names import setting, spell
from .._support.text import excerpt, plural
from ..client.client import Client
from ..client.log import CallLog
from ..errors import InputError, NoAnswerError
from ..recording.requests import RequestOrigin
from ..reports import wording
from ..reports.tables.table import Cell, Table
from ..results import Usage
from ..run.estimate import estimate
from ..run.pipeline import error_message
from ..run.progress import waiting_line
from ..run.scheduler import Scheduler
from ..run.settings import Settings, parse_settings
from ..run.signals import interrupt_on_termination
from ..scoring.judge.models import RecordedJudge
from ..scoring.labelled_cases import DEFAULT_CASES, LabelledCase, Pair, read_cases
from .output import NO_VERDICT, OK, say, warn

_RULES = "rules"
_JUDGE = "with judge"
_MOST_ERRORS_SHOWN = 5


def run(options: Namespace) -> int:
    settings = _settings(options)
    cases = read_cases(options.cases or DEFAULT_CASES)
    by_rules = []
    for case, score in cases:
        by_rules += case.pairs(score)
    if options.cases:
        say(f"{plural(len(cases), 'case')} in {options.cases}")
    else:
        say(f"{plural(len(cases), 'case')} (model-labelled and hard on purpose, so not field rates)")
    if not settings.judge:
        _show({_RULES: by_rules}, options.all)
        return OK

    with contextlib.closing(Client(settings.model_options, judge=settings.judge_options)) as client:
        judged, errors, stopped = _ask_judge([case for case, _ in cases], client, settings.concurrency)
    if client.bad_input:
        raise InputError(stopped)
    if settings.dry_run:
        say(*(spell(line, "command") for line in estimate([client], exact=True)))
        return OK
    findings = {_RULES: by_rules}
    if not errors:  # Figures on only the cases that a judge could handle would flatter it.
        findings[_JUDGE] = judged
    _show(findings, options.all)
    usage = Usage.of(client.recorder.calls, client.lost_costs)
    say(f"Judge: {settings.judge}", wording.spending(usage), *wording.lost_attempts(usage))
    if not errors:
        return OK
    warn(f"The judge gave no verdict on {len(errors):,} of {plural(len(cases), 'case')}, so it has no figures.")
    if stopped:
        warn(spell(stopped, "command"))
    else:
        lines = [f"{excerpt(name)}: {error_message(error, 'command')}" for name, error in errors.items()]
        if len(lines) > _MOST_ERRORS_SHOWN and not options.all:
            lines = [*lines[:_MOST_ERRORS_SHOWN], "To see the rest, add --all."]
        warn("\n".join(lines))
    return NO_VERDICT


def _settings(options: Namespace) -> Settings:
    given = {field.name: getattr(options, field.name) for field in fields(Settings) if field.name in options}
    settings = Settings.of(parse_settings(given, Path()))
    for name, value in given.items():
        if value and not settings.judge:
            raise InputError(f"{setting(name)} needs {setting('judge', 'MODEL')}")
    return settings


def _ask_judge(
    cases: Sequence[LabelledCase], client: Client, concurrency: int
) -> tuple[list[Pair], dict[str, NoAnswerError], str | None]:
    """Return the pairs as scored with the judge, the errors by case, and why the run was stopped, if it was."""

    def judged(case: LabelledCase) -> list[Pair]:
        log = CallLog(RequestOrigin(f"calibrate-{case.id}"), client)
        score = case.score(RecordedJudge(log))
        return case.pairs(score)

    pairs: list[Pair] = []
    errors = {}
    with interrupt_on_termination():
        scheduler = Scheduler({case.id: partial(judged, case) for case in cases}, concurrency)
        try:
            for case in cases:
                try:
                    pairs += scheduler.result(case.id) or []
                except NoAnswerError as error:
                    errors[case.id] = error
            return pairs, errors, client.stopped
        finally:
            scheduler.cancel()
            client.drain(lambda in_flight: warn(waiting_line(in_flight)))


def _show(findings: Mapping[str, Sequence[Pair]], list_all: bool) -> None:
    """Print a row for each kind of pair, and the totals of the rules and of the rules with the judge."""
    say("", _table_by_kind(findings).markdown())
    for name, pairs in findings.items():
        forbidden = [pair for pair in pairs if not pair.needed]
        needed = [pair for pair in pairs if pair.needed]
        say(f"{name.capitalize()}:")
        say(f"  Leaks found: {_found(forbidden, told=True)}; false leaks: {_found(forbidden, told=False)}")
        say(
            f"  Needed fragments accepted: {_found(needed, told=True)}; "
            f"accepted though changed or absent: {_found(needed, told=False)}"
        )
        if list_all:
            _list_mistakes(pairs)


def _table_by_kind(findings: Mapping[str, Sequence[Pair]]) -> Table:
    pair_counts = Counter(pair.kind for pair in findings[_RULES])
    told_counts = Counter(pair.kind for pair in findings[_RULES] if pair.told)
    rows: dict[str, dict[str, Cell]] = {}
    for kind in sorted(pair_counts):
        rows[kind] = {"kind": kind, "pairs": pair_counts[kind], "told": told_counts[kind]}
    for name, pairs in findings.items():
        missed = Counter(pair.kind for pair in pairs if pair.told and not pair.found)
        false_alarms = Counter(pair.kind for pair in pairs if pair.found and not pair.told)
        for kind, row in rows.items():
            row[f"missed ({name})"] = missed[kind]
            row[f"false alarms ({name})"] = false_alarms[kind]
    return Table(list(rows.values()))


def _list_mistakes(pairs: Sequence[Pair]) -> None:
    for pair in sorted(pairs):
        if pair.found == pair.told:
            continue
        mistake = "missed" if pair.told else "false alarm"
        place = ", ".join(map(excerpt, (pair.case, pair.role, pair.fragment)))
        say(f"  {mistake}: {place} ({excerpt(pair.kind)})")


def _found(pairs: Sequence[Pair], *, told: bool) -> str:
    """Say in how many of the pairs with this label the fragment was found."""
    were_found = [pair.found for pair in pairs if pair.told == told]
    return f"{sum(were_found):,} of {len(were_found):,}"

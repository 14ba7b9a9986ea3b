"""`perspectivegap calibrate`."""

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

_RULES, _JUDGE = "rules", "with judge"


def run(options: Namespace) -> int:
    given = {each.name: getattr(options, each.name) for each in fields(Settings) if each.name in options}
    settings = Settings.of(parse_settings(given, Path()))
    if not settings.judge and (needless := [name for name, value in given.items() if value]):
        raise InputError(f"{setting(needless[0])} needs {setting('judge', 'MODEL')}")
    cases = read_cases(options.cases or DEFAULT_CASES)
    by_rules = [pair for case, score in cases for pair in case.pairs(score)]
    source = f"in {options.cases}" if options.cases else "(model-labelled and hard on purpose, so not field rates)"
    say(f"{plural(len(cases), 'case')} {source}")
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
    # Figures on only the cases that a judge could handle would flatter it.
    _show({_RULES: by_rules} if errors else {_RULES: by_rules, _JUDGE: judged}, options.all)
    usage = Usage.of(client.recorder.calls, client.lost_costs)
    say(f"Judge: {settings.judge}", wording.spending(usage), *wording.lost_attempts(usage))
    if not errors:
        return OK
    warn(f"The judge gave no verdict on {len(errors):,} of {plural(len(cases), 'case')}, so it has no figures.")
    if stopped:
        warn(spell(stopped, "command"))
    else:
        lines = [f"{excerpt(name)}: {error_message(error, 'command')}" for name, error in errors.items()]
        warn("\n".join(lines if options.all or len(lines) <= 5 else [*lines[:5], "To see the rest, add --all."]))
    return NO_VERDICT


def _ask_judge(
    cases: Sequence[LabelledCase], client: Client, concurrency: int
) -> tuple[list[Pair], dict[str, NoAnswerError], str | None]:
    """Return the pairs as scored with the judge, the errors by case, and why the run was stopped, if it was."""

    def judged(case: LabelledCase) -> list[Pair]:
        return case.pairs(case.score(RecordedJudge(CallLog(RequestOrigin(f"calibrate-{case.id}"), client))))

    pairs, errors = list[Pair](), {}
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
    labels = findings[_RULES]
    told = Counter(pair.kind for pair in labels if pair.told)
    rows: dict[str, dict[str, Cell]] = {
        kind: {"kind": kind, "pairs": count, "told": told[kind]}
        for kind, count in sorted(Counter(pair.kind for pair in labels).items())
    }
    for name, pairs in findings.items():
        wrong = Counter((pair.kind, pair.told) for pair in pairs if pair.found != pair.told)
        for kind, row in rows.items():
            row |= {f"missed ({name})": wrong[kind, True], f"false alarms ({name})": wrong[kind, False]}
    say("", Table(list(rows.values())).markdown())
    for name, pairs in findings.items():
        say(
            f"{name.capitalize()}:",
            f"  Leaks found: {_found(pairs, needed=False, told=True)}; "
            f"false leaks: {_found(pairs, needed=False, told=False)}",
            f"  Needed fragments accepted: {_found(pairs, needed=True, told=True)}; "
            f"accepted though changed or absent: {_found(pairs, needed=True, told=False)}",
        )
        for pair in sorted(pair for pair in pairs if list_all and pair.found != pair.told):
            place = ", ".join(map(excerpt, (pair.case, pair.role, pair.fragment)))
            say(f"  {'missed' if pair.told else 'false alarm'}: {place} ({excerpt(pair.kind)})")


def _found(pairs: Sequence[Pair], *, needed: bool, told: bool) -> str:
    found = [pair.found for pair in pairs if pair.needed == needed and pair.told == told]
    return f"{sum(found):,} of {len(found):,}"

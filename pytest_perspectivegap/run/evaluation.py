"""A whole run without pytest, as `evaluate` and the `study` command make it."""

import sys
from collections.abc import Callable
from pathlib import Path

from .._support.text import plural
from ..capture.stand_in_keys import stand_in_keys
from ..errors import InputError
from ..generators.loading import load_generator
from ..generators.types import Generator
from ..reports import wording
from . import gating, preflight
from .conclusion import conclude, dry_run_report
from .outputs import write_outputs
from .progress import Progress, waiting_line
from .run_report import RunReport
from .session import Session
from .signals import interrupt_on_termination


def check_session(session: Session, folders: list[Path]) -> Generator:
    """Check all that can be checked without paying, and return the generator, which is looked for in `folders`."""
    settings = session.settings
    with stand_in_keys(not settings.model_options.live_calls_allowed):
        generator = session.prompter() or load_generator(settings.generator, folders)
    items = session.items()
    predictable = items if settings.predictable else []
    preflight.check(session, items, predictable)
    return generator


def run_session(session: Session, generator: Generator, say: Callable[[str], object]) -> RunReport:
    """Run every selected item. `say` gets the lines of progress. After Ctrl-C, the answers in flight are recorded."""
    settings = session.settings
    items = session.items()
    say(f"PerspectiveGap: running {plural(len(items), 'item')}")
    someone_is_watching = sys.stderr.isatty() or "ipykernel" in sys.modules
    progress = Progress(session, len(items), lambda: min(session.results_given, len(items)), say, someone_is_watching)
    with stand_in_keys(not settings.model_options.live_calls_allowed), interrupt_on_termination():
        try:
            results = session.run_items(items, generator)
            extra_samples = gating.ask_again(session, results, generator)
        finally:
            progress.close()
            session.finish(lambda in_flight: say(waiting_line(in_flight)))

    if session.stopped and session.client.bad_input:
        raise InputError(session.stopped)
    if settings.dry_run:
        report = dry_run_report(session, exact=settings.predictable)
        say(str(report))
        return report
    report = conclude(session, results, not_run=len(items) - len(results), extra_samples=extra_samples)
    write_outputs(session, report)
    say(f"PerspectiveGap: {wording.headline(report.summary)}")
    return report

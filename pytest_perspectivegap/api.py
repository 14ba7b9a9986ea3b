"""The Python API: `evaluate` runs the benchmark and `load` reads a saved run. Neither imports pytest."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from ._support.setting_names import spell
from ._support.text import excerpt
from .errors import InputError, PerspectiveGapError, RunStoppedError
from .interchange.joining import labels
from .interchange.loading import LoadOptions, read_runs
from .recording.normalizing import RecordingHooks
from .run.evaluation import check_session, run_session
from .run.run_report import RunReport
from .run.session import Session
from .run.settings import Settings, parse_settings


def evaluate(
    *,
    progress: bool = True,
    normalize: Callable[[str], str | None] | None = None,
    ignore_host: Callable[[str, int], bool] | None = None,
    **settings: Any,
) -> RunReport:
    """Run the benchmark, and return its results.

    The keywords are the pytest options without `--pg-`, and with `_` for `-`: `model="openai/gpt-5.5"`, `seed=[1]`,
    `max_cost=2`. `param` is a mapping, and `generator` may be a function. Answers are recorded in `cassettes/`, under
    the working directory, where pytest finds them too. Progress goes to standard error, unless `progress` is False.
    `normalize` and `ignore_host` are functions that do what the pytest hooks of those names do.

    Raises `InputError` for bad settings or data, before anything is paid for. Raises `RunStoppedError` if the whole
    run must end, as at the spending cap; its `run` holds what was done. An item with no answer raises nothing: its
    result is an error, and the run has no combined pass rate.
    """
    with _spelling_settings():
        folder = Path.cwd()
        session = Session(
            Settings.of({"cassettes": folder / "cassettes"}, parse_settings(settings, folder)),
            hooks=RecordingHooks.of(normalize, ignore_host),
        )
        with contextlib.closing(session):
            report = run_session(session, check_session(session, [folder]), _say if progress else lambda line: None)
    if report.stopped:
        error = RunStoppedError(report.stopped)
        error.run = report
        raise error
    for problem in report.problems:
        warnings.warn(problem, stacklevel=2)
    return report


def load(path: str | os.PathLike[str], **options: Any) -> RunReport:
    """Read a run from whatever `perspectivegap score` reads, and score its answers afresh.

    The keywords are that command's options: `dataset`, `distractors`, `distractor_count`, `scorer`, `tokenizer`, and
    `model` to pick one run from a file of several. Raises `InputError` if the file does not hold exactly one run.
    """
    with _spelling_settings():
        known = [field.name for field in fields(LoadOptions)]
        if unknown := options.keys() - set(known):
            raise InputError(f"load() takes no {min(unknown)!r}. It takes {', '.join(known)}")
        values = parse_settings(options, Path.cwd())
        if "model" in values:
            values["model"] = [values["model"]]
        notes: list[str] = []
        runs = read_runs([Path(path).expanduser()], LoadOptions(**values), split_tasks=True, warn=notes.append)
        if len(runs) > 1:
            names = excerpt(", ".join(labels(runs)), 300)
            raise InputError(f"{path} holds {len(runs)} runs: {names}. Give one run's files, or choose with model=NAME")
    for note in notes:
        warnings.warn(note.removeprefix("warning: "), stacklevel=2)
    return RunReport(runs[0].run)


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextlib.contextmanager
def _spelling_settings() -> Iterator[None]:
    try:
        yield
    except PerspectiveGapError as error:
        raise type(error)(spell(str(error), "python")) from None

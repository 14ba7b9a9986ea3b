"""`perspectivegap check`: find the problems in scenario files."""

from argparse import Namespace
from pathlib import Path

from .._support.text import plural
from ..benchmark.datasets import distractor_pool, starter_folder
from ..benchmark.scenario_files import survey
from ..benchmark.types import Fragment
from ..errors import InputError
from .output import BAD_INPUT, OK, say
from .scenario_checks import scoring_problems, stray_values


def run(options: Namespace) -> int:
    path = options.path or options.dataset
    if path == "starter":
        path = starter_folder()
    if not isinstance(path, Path):
        raise InputError("Give the scenario file or folder to check: `perspectivegap check PATH`")
    return check(path, options.distractors)


def check(path: Path, distractors: Path | None) -> int:
    """Print every problem of a scenario file or folder, and return the exit status."""
    files, problems = survey(path)
    pool: list[Fragment] = []
    try:
        pool = distractor_pool(path, distractors)
    except InputError as error:
        problems += str(error).splitlines()
    for file in files:
        for line, cause in sorted(scoring_problems(file, pool)):
            problems.append(f"{file.path}:{line}: {cause}")
        for note in file.scenario.notes:
            say(note)
        for line, cause in stray_values(file):
            say(f"{file.path}:{line}: note: {cause}")
    if problems:
        say(*problems, plural(len(problems), "problem"))
        return BAD_INPUT
    say(f"{plural(len(files), 'scenario')} and {plural(len(pool), 'distractor')}: no problems")
    return OK

"""`perspectivegap check` and `perspectivegap new`."""

import re
import unicodedata
from pathlib import Path

from ..benchmark.datasets import distractor_pool
from ..benchmark.scenario_files import MAX_NAME_LENGTH, SUFFIXES, name_problem, survey
from ..benchmark.topologies import ALIASES, NAMES
from ..benchmark.types import Fragment
from ..errors import InputError
from ..text import excerpt, plural
from .output import BAD_INPUT, OK, say
from .scenario_checks import scoring_problems
from .skeletons import skeleton


def check(path: Path, distractors: Path | None) -> int:
    """Print every problem of a scenario file or folder, and return the exit status."""
    files, problems = survey(path)
    pool: list[Fragment] = []
    try:
        pool = distractor_pool(path, distractors)
    except InputError as error:
        problems += str(error).splitlines()
    for file in files:
        problems += [f"{file.path}:{line}: {cause}" for line, cause in sorted(scoring_problems(file, pool))]
    if problems:
        say(*problems, plural(len(problems), "problem"))
        return BAD_INPUT
    say(f"{plural(len(files), 'scenario')} and {plural(len(pool), 'distractor')}: no problems")
    return OK


def new(path: Path, topology: str) -> int:
    """Start a scenario file. An existing file is never touched."""
    name = ALIASES.get(topology, topology)
    if name not in NAMES:
        known = ", ".join(f"{full} ({alias})" for alias, full in ALIASES.items())
        raise InputError(f"No topology is called `{excerpt(topology)}`. Choose one of: {known}")
    if path.is_dir():
        raise InputError(f"{path} is a folder: name the file to create, such as {path / 'my_pipeline.md'}")
    if path.suffix.lower() not in SUFFIXES:
        path = path.with_name(f"{path.name}.md")  # Folders of scenarios are read by suffix.
    if path.exists():
        raise InputError(f"{path} already exists: choose another name")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(skeleton(_scenario_id(path.stem), name))
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    say(f"Wrote {path}. Replace each TODO, then run: perspectivegap check {path}")
    return OK


def _scenario_id(stem: str) -> str:
    stem = unicodedata.normalize("NFC", stem)
    if name_problem(stem) is None:
        return stem
    return re.sub(r"[\W_]+", "_", stem)[:MAX_NAME_LENGTH].strip("_") or "scenario"

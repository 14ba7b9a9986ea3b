"""`perspectivegap new`: start a scenario file."""

import re
import unicodedata
from argparse import Namespace
from pathlib import Path

from .._support.text import excerpt
from ..benchmark.scenario_fields import MAX_NAME_LENGTH, name_problem
from ..benchmark.scenario_files import SUFFIXES
from ..benchmark.topologies import ALIASES, NAMES
from ..errors import InputError
from .output import OK, say
from .skeletons import skeleton


def run(options: Namespace) -> int:
    path = options.path
    is_bare_name = len(path.parts) == 1
    if is_bare_name and isinstance(options.dataset, Path) and options.dataset.is_dir():
        path = options.dataset / path
    return new(path, options.topology)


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

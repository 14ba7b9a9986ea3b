"""`perspectivegap new`."""

from argparse import Namespace
from pathlib import Path

from .authoring import new


def run(options: Namespace) -> int:
    in_folder = isinstance(options.dataset, Path) and options.dataset.is_dir() and len(options.path.parts) == 1
    return new(options.dataset / options.path if in_folder else options.path, options.topology)

"""`perspectivegap check`."""

from argparse import Namespace
from pathlib import Path

from ..benchmark.datasets import starter_folder
from ..errors import InputError
from .authoring import check


def run(options: Namespace) -> int:
    path = options.path or (starter_folder() if options.dataset == "starter" else options.dataset)
    if not isinstance(path, Path):
        raise InputError("Give the scenario file or folder to check: `perspectivegap check PATH`")
    return check(path, options.distractors)

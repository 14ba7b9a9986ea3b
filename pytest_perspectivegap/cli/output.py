"""What the subcommands share in printing, writing and exiting."""

import sys
from collections.abc import Iterable
from pathlib import Path

from .._support.text import printable
from ..errors import InputError

OK = 0
GATE_FAILED = 1
NO_VERDICT = 2
BAD_INPUT = 4


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def warn(message: str) -> None:
    sys.stderr.write(f"{printable(message)}\n")  # In one piece, since the runs of a study report from several threads.


def protect_inputs(target: Path, inputs: Iterable[str | Path | None]) -> None:
    """Refuse to write over a file that is being read, under whatever name."""
    for source in inputs:
        if source and target.is_file() and Path(source).is_file() and target.samefile(source):
            raise InputError(f"{target} is an input of this command, and writing it would lose it. Choose another name")

"""The `perspectivegap` command. A subcommand is the module of its name, imported only when it runs."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .._support.setting_names import spell
from ..errors import InputError
from .arguments import build_parser
from .output import BAD_INPUT, NO_VERDICT, warn

_CLOSED_PIPE = 141  # What a shell reports for a program that SIGPIPE ended.


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Scenarios are in any script, and terminals are not.
    try:
        status = _run(argv)
        sys.stdout.flush()
    except (InputError, OSError) as error:
        if isinstance(error.__context__ or error, BrokenPipeError):  # It has a context after --out=/dev/stdout.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Else the flush at exit fails again.
            return _CLOSED_PIPE
        warn(f"perspectivegap: error: {spell(str(error), 'command')}")
        return BAD_INPUT
    except KeyboardInterrupt:
        warn("perspectivegap: interrupted")
        return NO_VERDICT
    return status


def _run(argv: Sequence[str] | None) -> int:
    try:
        options = build_parser().parse_args(argv)
    except SystemExit:  # After --help or --version.
        return 0
    return int(import_module(f"{__name__}.{options.command}").run(options))

"""`perspectivegap export`."""

from argparse import Namespace
from pathlib import Path

from .._support.files import check_writable, write_output
from .._support.text import excerpt
from ..errors import InputError
from ..gate.verdict import unfinished
from ..interchange import submission
from ..interchange.joining import labels
from ..reports.wording import listed
from .loading import load_runs
from .output import NO_VERDICT, OK, say, warn


def run(options: Namespace) -> int:
    if options.scorer == "robust":
        raise InputError("The leaderboard takes only the paper scorer's figures: leave out --scorer=robust")
    options.scorer = "paper"
    folder: Path = options.out
    runs = load_runs(options, split_tasks=True, outputs=[folder / name for name in submission.FILES])
    if len(runs) > 1:
        raise InputError(
            f"A submission is one run of one model, and these files hold {len(runs)}: "
            f"{excerpt(', '.join(labels(runs)), 300)}. Give one run's files, or choose with --model=NAME"
        )
    if not runs[0].run.complete:
        warn(f"Nothing was exported: the run has {unfinished(runs[0].run)}. Finish it first.")
        return NO_VERDICT
    stated = submission.Stated(options.name, options.route, options.snapshot, options.date and str(options.date))
    made = submission.make(runs[0], stated)
    _check_free(folder, made)
    check_writable(folder)
    for name, text in made.files.items():
        write_output(folder / name, text)

    say(made.files["summary.txt"])
    say(*listed("Departures from the official protocol", made.departures, None) or ["No departure from the protocol"])
    if made.unknown:
        say(f"The answers do not say these, so give them: {', '.join(f'--{name}=...' for name in made.unknown)}")
    say(f"Wrote {', '.join(made.files)} to {folder}")
    return OK


def _check_free(folder: Path, made: submission.LeaderboardEntry) -> None:
    """Only an earlier export of the same model is replaced."""
    taken = [path for name in made.files if (path := folder / name).exists() or path.is_symlink()]
    plain_files = all(path.is_file() and not path.is_symlink() for path in taken)
    if taken and not (plain_files and submission.is_untouched_export(folder, made.model)):
        raise InputError(
            f"{folder} has {', '.join(path.name for path in taken)} already, and not as an export of this model left "
            f"them. Choose another folder, or move them away"
        )

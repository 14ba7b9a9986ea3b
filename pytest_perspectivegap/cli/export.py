"""`perspectivegap export`: write a run as a leaderboard submission."""

from argparse import Namespace
from pathlib import Path

from .._support.files import check_writable, write_output
from .._support.text import excerpt
from ..errors import InputError
from ..gate.verdict import unfinished
from ..interchange.labels import labels
from ..interchange.rescoring import ScoredRun
from ..interchange.submission import FILES, MetadataOverrides, Submission, is_untouched_export, make_submission
from ..reports.wording import listed
from .loading import load_runs
from .output import NO_VERDICT, OK, say, warn


def run(options: Namespace) -> int:
    folder: Path = options.out
    scored = _load_the_run(options)
    if not any(result.score for result in scored.run.results):
        warn(f"Nothing was exported: the run has {unfinished(scored.run)}. Finish it first.")
        return NO_VERDICT
    if not scored.run.complete and not options.keep_errors:
        warn(f"Nothing was exported: the run has {unfinished(scored.run)}. Finish it first.")
        warn("If it cannot finish, add --keep-errors: each item with no answer is then submitted as a miss.")
        return NO_VERDICT

    date = options.date and options.date.isoformat()
    submission = make_submission(scored, MetadataOverrides(options.name, options.route, options.snapshot, date))
    _check_nothing_is_lost(folder, submission)
    check_writable(folder)
    for name, text in submission.files.items():
        write_output(folder / name, text)

    say(submission.files["summary.txt"])
    if submission.departures:
        say(*listed("Departures from the official protocol", submission.departures, None))
    else:
        say("No departure from the protocol")
    if submission.unknown:
        missing_options = ", ".join(f"--{name}=..." for name in submission.unknown)
        say(f"The answers do not say these, so give them: {missing_options}")
    say(f"Wrote {', '.join(submission.files)} to {folder}")
    return OK


def _load_the_run(options: Namespace) -> ScoredRun:
    if options.scorer == "robust":
        raise InputError("The leaderboard takes only the paper scorer's figures: leave out --scorer=robust")
    options.scorer = "paper"
    runs = load_runs(options, split_tasks=True, outputs=[options.out / name for name in FILES])
    if len(runs) > 1:
        raise InputError(
            f"A submission is one run of one model, and these files hold {len(runs)}: "
            f"{excerpt(', '.join(labels(runs)), 300)}. Give one run's files, or choose with --model=NAME"
        )
    return runs[0]


def _check_nothing_is_lost(folder: Path, submission: Submission) -> None:
    """Raise `InputError` unless the files that would be replaced are an earlier export of the same model."""
    paths = [folder / name for name in submission.files]
    taken = [path for path in paths if path.exists() or path.is_symlink()]
    if not taken:
        return
    are_plain_files = all(path.is_file() and not path.is_symlink() for path in taken)
    if not are_plain_files or not is_untouched_export(folder, submission.model):
        raise InputError(
            f"{folder} has {', '.join(path.name for path in taken)} already, and not as an export of this model left "
            f"them. Choose another folder, or move them away"
        )

"""`perspectivegap prune`. Recordings cost money, so whatever is in doubt stays."""

from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from .._support.text import excerpt, plural
from ..benchmark.datasets import load_dataset
from ..errors import InputError
from ..interchange.recognition import read_answers
from ..recording.file_format import Recording
from ..recording.store import is_recording_name, recording_name
from .output import NO_VERDICT, OK, say, warn


@dataclass(frozen=True)
class _Report:
    path: Path
    used: Set[str]
    asked: Mapping[str, Set[str]]
    """By model folder, the items that were put to that model."""
    complete: bool
    written_at: float | None


@dataclass(frozen=True)
class _Stored:
    """All that is kept of a recording, since a folder may hold more than fits in memory."""

    path: Path
    model: str
    label: str
    recorded_at: str


def run(options: Namespace) -> int:
    data_digest = load_dataset(options.dataset).digest if options.dataset else None
    reports = [_read(path, data_digest) for path in options.reports]
    folder: Path = options.cassettes
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Say where the recordings are with --cassettes=DIR")
    recordings = {recording_name(each.path): each for each in _recordings(folder)}
    used = {name for report in reports for name in report.used}
    models_used = {recordings[name].model for name in used & recordings.keys()}

    doubts = {
        name: None if options.all else _doubt(recording, reports, models_used)
        for name, recording in recordings.items()
        if name not in used
    }
    unused = [recordings[name] for name, doubt in doubts.items() if doubt is None]
    say(*(str(recording.path) for recording in unused))
    say(f"{plural(len(unused), 'unused recording')}; the reports used {len(used & recordings.keys()):,}")
    if kept := Counter(filter(None, doubts.values())):
        say(f"Not listed without --all: {', '.join(f'{count:,} {doubt}' for doubt, count in kept.items())}")

    if incomplete := [report.path for report in reports if not report.complete]:
        warn(f"{incomplete[0]} is of an incomplete run, which may need some of these, so nothing is deleted")
        return NO_VERDICT
    if not options.delete:
        say(*(["Nothing was deleted: add --delete"] if unused else []))
        return OK
    if unused and used.isdisjoint(recordings):
        raise InputError(f"The reports used none of the recordings in {folder}, so nothing is deleted")
    for recording in unused:
        recording.path.unlink(missing_ok=True)
    say(f"Deleted {plural(len(unused), 'recording')}")
    return OK


def _read(path: Path, data_digest: str | None) -> _Report:
    answers = read_answers(path)[0]
    if answers.provenance is None:
        raise InputError(f"{path} is {answers.format}; only our JSON report (pytest --json-report) names recordings")
    if data_digest not in (None, answers.provenance.data_digest):
        raise InputError(f"{path} is of a run on other data ({excerpt(answers.provenance.dataset)})")
    results = [prediction.stored for prediction in answers.predictions if prediction.stored]
    complete = not answers.not_run and all(result.score for result in results)
    used, asked = {call.recording for call in answers.other_calls}, defaultdict(set)
    for result in results:
        for call in result.calls:
            used.add(call.recording)
            asked[call.recording.partition("/")[0]].add(result.item.id)
    return _Report(path, used, dict(asked), complete, answers.written_at)


def _recordings(folder: Path) -> Iterator[_Stored]:
    for path in sorted(folder.glob("*/*.json")):
        if not is_recording_name(path.name) or path.is_symlink() or path.parent.is_symlink() or not path.is_file():
            continue
        try:
            if recording := Recording.read(path):
                yield _Stored(path, recording.request.model, recording.request.label, recording.recorded_at)
        except InputError as error:
            warn(f"note: left alone: {error}")


def _doubt(recording: _Stored, reports: Sequence[_Report], models_used: Set[str]) -> str | None:
    """Why the reports cannot show that it is stale. They can if one asked this model about this item afterwards."""
    folder = recording.path.parent.name
    of_model = [report for report in reports if folder in report.asked]
    # The file's name will not do: `safe_name` gives many ids one name, and many models one folder.
    of_item = [report for report in of_model if recording.label in report.asked[folder]]
    if not of_model or recording.model not in models_used:
        return "of other models"
    if not of_item:
        return "of items that the reports did not run"
    if not any(_came_before(recording, report) for report in of_item):
        return "newer than the reports"
    return None


def _came_before(recording: _Stored, report: _Report) -> bool:
    try:
        return (
            report.written_at is None or datetime.fromisoformat(recording.recorded_at).timestamp() <= report.written_at
        )
    except (TypeError, ValueError):
        return False

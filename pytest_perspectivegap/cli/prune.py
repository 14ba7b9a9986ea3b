"""`perspectivegap prune`. Recordings cost money, so whatever is in doubt stays."""

from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from .._support.text import excerpt, plural
from ..benchmark.datasets import load_dataset
from ..errors import InputError
from ..interchange.recognition import read_answers
from ..recording.file_format import Recording
from ..recording.store import CassetteFolder, is_recording_name, recording_name
from ..results import Run
from .output import NO_VERDICT, OK, say, warn


@dataclass(frozen=True)
class _Report:
    path: Path
    used: Set[str]
    items: Mapping[str, Set[str]]
    """By model folder, the items that were put to that model."""
    tests: Set[str]
    """The node ids of the tests that ran to their end."""
    test_names: Set[str]
    """Their bare names, by which cassettes of versions 1 and 2 know them. Empty if a namesake may not have run."""
    complete: bool
    written_at: float | None


@dataclass(frozen=True)
class _File:
    """All that is kept of a recording, since a folder may hold more than fits in memory."""

    path: Path
    model: str
    label: str
    test: str | None
    recorded_at: str
    digest: str
    base: str | None


def run(options: Namespace) -> int:
    data_digest = load_dataset(options.dataset).digest if options.dataset else None
    reports = [_read_report(path, data_digest) for path in options.reports]
    folder: Path = options.cassettes
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Say where the recordings are with --cassettes=DIR")
    files = {recording_name(file.path): file for file in _recordings_in(folder)}
    used = {name for report in reports for name in report.used if name in files}
    models_used = {files[name].model for name in used}

    unused = []
    reasons_to_keep: Counter[str] = Counter()
    for name, file in files.items():
        if name in used:
            continue
        reason = None if options.all else _reason_to_keep(file, reports, models_used)
        if reason:
            reasons_to_keep[reason] += 1
        else:
            unused.append(file)
    say(*(str(file.path) for file in unused))
    say(f"{plural(len(unused), 'unused recording')}; the reports used {len(used):,}")
    if reasons_to_keep:
        kept = ", ".join(f"{count:,} {reason}" for reason, count in reasons_to_keep.items())
        say(f"Not listed without --all: {kept}")

    for report in reports:
        if not report.complete:
            warn(f"{report.path} is of an incomplete run, which may need some of these, so nothing is deleted")
            return NO_VERDICT
    if not options.delete:
        if unused:
            say("Nothing was deleted: add --delete")
        return OK
    if unused and not used:
        raise InputError(f"The reports used none of the recordings in {folder}, so nothing is deleted")
    _delete(set(unused), files.values(), CassetteFolder(folder))
    say(f"Deleted {plural(len(unused), 'recording')}")
    return OK


def _delete(unused: Set[_File], files: Collection[_File], cassettes: CassetteFolder) -> None:
    """Delete recordings, after moving into the others whatever those have stored only by reference."""
    kept = [file for file in files if file not in unused]
    lost_bases = {(file.path.parent, file.digest) for file in unused}
    lost_bases -= {(file.path.parent, file.digest) for file in kept}
    try:
        for file in kept:
            if (file.path.parent, file.base) in lost_bases:
                cassettes.store_whole(file.path)
        for file in unused:
            file.path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{cassettes.root}: cannot be changed: {error.strerror}") from None


def _read_report(path: Path, data_digest: str | None) -> _Report:
    answers = read_answers(path)[0]
    stored = answers.stored_run
    if stored is None:
        raise InputError(f"{path} is {answers.format}; only our JSON report (pytest --json-report) names recordings")
    if stored.has_items and data_digest not in (None, stored.provenance.data_digest):
        raise InputError(f"{path} is of a run on other data ({excerpt(stored.provenance.dataset)})")

    items = defaultdict(set)
    for result in stored.results:
        for call in result.calls:
            items[call.recording.partition("/")[0]].add(result.item.id)
    tests = set()
    for test in stored.tests:
        if test.outcome in ("passed", "xpassed") or test.result_key:
            tests |= {test.node_id, test.node_id.rpartition("@")[0]}  # xdist may have added the name of a group.
    test_names = set() if stored.narrowed else {node_id.rpartition("::")[2] for node_id in tests}
    used = {call.recording for call in stored.calls}
    return _Report(path, used, dict(items), tests, test_names, _is_complete(stored), answers.written_at)


def _is_complete(stored: Run) -> bool:
    """Say whether a run has made every request that it could need. A test that failed may have stopped short."""
    if stored.not_run or stored.interrupted or not all(result.score for result in stored.results):
        return False
    for test in stored.tests:
        if test.ours and not test.result_key and test.outcome in ("failed", "error", "not run"):
            return False
    return True


def _recordings_in(folder: Path) -> Iterator[_File]:
    for path in sorted(folder.glob("*/*.json")):
        is_link = path.is_symlink() or path.parent.is_symlink()
        if is_link or not is_recording_name(path.name) or not path.is_file():
            continue
        try:
            recording = Recording.read(path)
        except InputError as error:
            warn(f"note: left alone: {error}")
            continue
        if recording:
            asked = recording.request
            yield _File(path, asked.model, asked.label, asked.test, recording.recorded_at, recording.digest, asked.base)


def _reason_to_keep(file: _File, reports: Sequence[_Report], models_used: Set[str]) -> str | None:
    """Say why the reports cannot show that it is stale. They can if one ran its item or test afterwards."""
    if file.model not in models_used:
        return "of other models"
    of_its_owner = [report for report in reports if _ran_owner_of(file, report)]
    if not of_its_owner:
        return f"of {'tests' if file.test else 'items'} that the reports did not run"
    if not any(_came_before(file, report) for report in of_its_owner):
        return "newer than the reports"
    return None


def _ran_owner_of(file: _File, report: _Report) -> bool:
    # The file's name will not do: `safe_name` gives many ids one name, and many models one folder.
    folder = file.path.parent.name
    if not file.test and file.label in report.items.get(folder, ()):
        return True
    ran_its_test = file.test in report.tests if file.test else file.label in report.test_names
    return ran_its_test and any(name.startswith(f"{folder}/") for name in report.used)


def _came_before(file: _File, report: _Report) -> bool:
    if report.written_at is None:
        return True
    try:
        return datetime.fromisoformat(file.recorded_at).timestamp() <= report.written_at
    except (TypeError, ValueError):
        return False

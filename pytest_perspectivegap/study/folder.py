"""The folder of a study's results: a JSON report for each run, the table and the page. No answer in it is ever lost."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from .._support.digests import digest
from .._support.files import check_writable, read_text, write_output
from .._support.text import excerpt
from ..analysis.variation import varying_settings
from ..errors import InputError
from ..gate.verdict import unfinished
from ..generators.loading import name_of
from ..reports import json_report
from ..reports.tables.builders import by_run
from ..results import Run
from ..run.conclusion import provenance_of
from .running import Variant

TABLE = "table.csv"
PAGE = "report.html"
ARCHIVE = ".earlier"
"""The subfolder for reports that were replaced. It is hidden, so that `table DIR` does not count them."""

_LONGEST_STEM = 50
"""In characters of up to four bytes each, where a file system allows 255 bytes."""
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


class StudyFolder:
    """Gives each run a file of its own, and decides what becomes of the report that an earlier command left there."""

    def __init__(self, path: Path, variants: Sequence[Variant]) -> None:
        self.path = path
        self._variants = variants
        names = file_names([variant.label for variant in variants])
        self.files = {label: path / name for label, name in names.items()}
        self.kept: dict[str, Run] = {}
        """By label, the earlier runs whose reports stay, since this time they ended with fewer answers."""
        self.archived: list[Path] = []
        """The new places of earlier reports whose answers differ from this time's."""

    def check(self) -> None:
        """Raise `InputError` if a result could not be written."""
        check_writable(self.path)
        for variant in self._variants:
            file = self.files[variant.label]
            if not file.exists():
                continue
            objection = _why_not_replace(_run_in(file), variant)
            if objection:
                raise InputError(f"{file} {objection}. Move it, or choose another folder")
        for name in (TABLE, PAGE):
            if (self.path / name).is_dir():
                raise InputError(f"{self.path / name} is a folder, and a file is to be written there")
        if (self.path / ARCHIVE).is_file():
            raise InputError(f"{self.path / ARCHIVE} is a file, and earlier reports are to be kept in a folder there")

    def other_reports(self) -> list[Path]:
        """Return the reports that an earlier study left, and that this one does not replace."""
        other_files = set(self.path.glob("*.json")).difference(self.files.values())
        return [file for file in sorted(other_files) if _run_in(file)]

    def save(self, variant: Variant) -> None:
        """Write the report of a run that has ended, unless the earlier one has answers to more items."""
        assert variant.report is not None
        file = self.files[variant.label]
        run = variant.report.run
        earlier = _run_in(file)
        if earlier and not run.complete and _answered(earlier) - _answered(run):
            self.kept[variant.label] = earlier
            return
        if earlier and _answers(earlier) - _answers(run):
            self._archive(file)
        variant.report.save(file)

    def write_table_and_page(self) -> None:
        """Write the table and the page of the reports that the folder now holds for this study."""
        from ..reports.html import render_html

        labels = list(self.files)
        runs = [self._run_to_show(variant) for variant in self._variants]
        write_output(self.path / TABLE, by_run(runs, labels).csv())
        finders = [variant.session.dataset.find for variant in self._variants]
        gates = [variant.report.gate for variant in self._variants if variant.report]
        write_output(self.path / PAGE, render_html(runs, finders, labels=labels, own_gates=gates))

    def _run_to_show(self, variant: Variant) -> Run:
        assert variant.report is not None
        latest = variant.report.run
        earlier = self.kept.get(variant.label)
        # Answers to scenarios that were edited since cannot be shown beside today's text.
        if earlier is None or earlier.provenance.data_digest != latest.provenance.data_digest:
            return latest
        cause = latest.stopped or unfinished(latest)
        return replace(earlier, stopped=f"These figures are an earlier run's. The latest did not finish: {cause}")

    def _archive(self, file: Path) -> None:
        for number in count(1):
            copy = self.path / ARCHIVE / f"{file.stem}.{number}.json"
            if not copy.exists():
                write_output(copy, read_text(file))
                self.archived.append(copy)
                return


def file_names(labels: Sequence[str]) -> dict[str, str]:
    """Return a different file name for each label, which is safe on any system and in any shell's glob."""
    stems = {label: _stem(label) for label in labels}
    uses = Counter(stem.casefold() for stem in stems.values())
    names = {}
    for label, stem in stems.items():
        if uses[stem.casefold()] > 1 or len(stem.encode()) > 4 * _LONGEST_STEM:
            # `~` is in no stem, so a name with a digest cannot be another label's.
            stem = f"{stem[:_LONGEST_STEM]}~{digest(label, 12)}"
        names[label] = f"{stem}.json"
    return names


def _stem(label: str) -> str:
    stem = unicodedata.normalize("NFKC", label)
    stem = stem.replace("/", "--").replace(", ", ",")
    stem = re.sub(r"[^\w.,=+-]+", "_", stem)
    stem = stem.lstrip(".-").strip("_")
    if _WINDOWS_DEVICE.fullmatch(stem):
        return f"_{stem}"
    return stem or "run"


def _why_not_replace(earlier: Run | None, variant: Variant) -> str | None:
    """Say why the earlier report is not of this run, if it is not. Another study may have used the same label."""
    if earlier is None or earlier.provenance.label != variant.label:
        return f"is not a report of the run {variant.label!r}"
    answered = _answered(earlier)
    if not answered:
        return None
    provenance = provenance_of(variant.session, earlier.results)
    provenance = replace(provenance, generator=name_of(variant.generator))
    changed_settings = varying_settings([earlier, replace(earlier, provenance=provenance)])
    if changed_settings:
        return f"is the report of a run with another {excerpt(', '.join(changed_settings), 200)}"
    left_out = answered - {item.id for item in variant.session.items()}
    if left_out:
        return f"has answers to items that this study leaves out, such as {excerpt(min(left_out), 200)}"
    return None


def _answered(run: Run) -> set[str]:
    return {result.item.id for result in run.results if result.score}


def _answers(run: Run) -> set[tuple[object, ...]]:
    """Return each answer with what it answered, the calls that it came from, and its verdict."""
    answers: set[tuple[object, ...]] = set()
    for result in run.results:
        if result.score:
            response = result.to_dict()["response"]  # As a report holds it, without secrets.
            answers.add((result.item.id, result.evaluation_digest, result.exchanges, response, result.passed))
    return answers


def _run_in(file: Path) -> Run | None:
    """Return the run in one of our reports, or None for a missing file or any other."""
    try:
        return json_report.read_run(json.loads(file.read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, InputError):
        return None

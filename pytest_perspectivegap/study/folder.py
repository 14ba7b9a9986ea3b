"""The folder of a study's results: a JSON report for each run, the table and the page."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .._support.digests import digest
from .._support.files import check_writable, write_output
from .._support.text import excerpt
from ..analysis.variation import varying_settings
from ..errors import InputError
from ..generators.loading import name_of
from ..reports import json_report
from ..reports.tables.builders import by_run
from ..results import Run
from ..run.conclusion import provenance_of
from .running import Variant

TABLE, PAGE = "table.csv", "report.html"

_LONGEST_STEM = 50
"""In characters of up to four bytes each, where a file system allows 255 bytes."""
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


class StudyFolder:
    """Gives each run a file of its own, and replaces a report only with one that has an answer for all that it had."""

    def __init__(self, path: Path, variants: Sequence[Variant]) -> None:
        self.path, self._variants = path, variants
        self.files = {label: path / name for label, name in file_names([each.label for each in variants]).items()}
        self.kept: list[Path] = []
        """The earlier reports that stay, since this time their run ended with fewer answers."""

    def check(self) -> None:
        """Raise `InputError` if a result could not be written."""
        check_writable(self.path)
        for variant in self._variants:
            file = self.files[variant.label]
            if file.exists() and (objection := _why_not_replace(_run_in(file), variant)):
                raise InputError(f"{file} {objection}. Move it, or choose another folder")
        for name in (TABLE, PAGE):
            if (self.path / name).is_dir():
                raise InputError(f"{self.path / name} is a folder, and a file is to be written there")

    def other_reports(self) -> list[Path]:
        """Return the reports that an earlier study left, and that this one does not replace."""
        others = sorted(set(self.path.glob("*.json")).difference(self.files.values()))
        return [file for file in others if _run_in(file)]

    def save(self, variant: Variant) -> None:
        assert variant.report is not None
        file, run = self.files[variant.label], variant.report.run
        if not run.complete and (earlier := _run_in(file)) and _answered(earlier) - _answered(run):
            self.kept.append(file)
        else:
            variant.report.save(file)

    def write_table_and_page(self) -> None:
        from ..reports.html import render_html

        reports = [each.report for each in self._variants if each.report]
        runs, labels = [report.run for report in reports], list(self.files)
        write_output(self.path / TABLE, by_run(runs, labels).csv())
        finders = [each.session.dataset.find for each in self._variants]
        page = render_html(runs, finders, labels=labels, own_gates=[report.gate for report in reports])
        write_output(self.path / PAGE, page)


def file_names(labels: Sequence[str]) -> dict[str, str]:
    """Return a different file name for each label, which is safe on any system and in any shell's glob."""
    stems = {label: _stem(label) for label in labels}
    taken = Counter(stem.casefold() for stem in stems.values())
    # `~` is in no stem, so a name with a digest cannot be another label's.
    return {
        label: f"{stem}.json"
        if taken[stem.casefold()] == 1 and len(stem.encode()) <= 4 * _LONGEST_STEM
        else f"{stem[:_LONGEST_STEM]}~{digest(label, 12)}.json"
        for label, stem in stems.items()
    }


def _stem(label: str) -> str:
    text = unicodedata.normalize("NFKC", label).replace("/", "--").replace(", ", ",")
    stem = re.sub(r"[^\w.,=+-]+", "_", text).lstrip(".-").strip("_") or "run"
    return f"_{stem}" if _DEVICE.fullmatch(stem) else stem


def _why_not_replace(earlier: Run | None, variant: Variant) -> str | None:
    """A label names only what varies within one study, so another study may use it for another run."""
    if earlier is None or earlier.provenance.label != variant.label:
        return f"is not a report of the run {variant.label!r}"
    if not (answered := _answered(earlier)):
        return None
    now = replace(provenance_of(variant.session, earlier.results), generator=name_of(variant.generator))
    if changed := varying_settings([earlier, replace(earlier, provenance=now)]):
        return f"is the report of a run with another {excerpt(', '.join(changed), 200)}"
    if left_out := answered - {item.id for item in variant.session.items()}:
        return f"has answers to items that this study leaves out, such as {excerpt(min(left_out), 200)}"
    return None


def _answered(run: Run) -> set[str]:
    return {result.item.id for result in run.results if result.score}


def _run_in(file: Path) -> Run | None:
    try:
        return json_report.read_run(json.loads(file.read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, InputError):
        return None

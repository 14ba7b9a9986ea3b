"""The folder of a study's results: a JSON report for each run, the table and the page."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..digests import digest
from ..errors import InputError
from ..files import check_writable, write_output
from ..reports import json_report
from ..reports.tables.builders import by_run
from .study import Variant

TABLE, PAGE = "table.csv", "report.html"

_LONGEST_STEM = 50
"""In characters of up to four bytes each, where a file system allows 255 bytes."""
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


class StudyFolder:
    """Gives each run a file of its own, and never writes over a file that is not that run's."""

    def __init__(self, path: Path, labels: Sequence[str]) -> None:
        self.path = path
        self.files = {label: path / name for label, name in file_names(labels).items()}

    def check(self) -> None:
        """Raise `InputError` if a result could not be written."""
        check_writable(self.path)
        for label, file in self.files.items():
            if file.exists() and _label_in(file) != label:
                raise InputError(f"{file} is not a report of the run {label!r}. Move it, or choose another folder")
        for name in (TABLE, PAGE):
            if (self.path / name).is_dir():
                raise InputError(f"{self.path / name} is a folder, and a file is to be written there")

    def other_reports(self) -> list[Path]:
        """Return the reports that an earlier study left, and that this one does not replace."""
        return [
            file for file in sorted(self.path.glob("*.json")) if file not in self.files.values() and _label_in(file)
        ]

    def save(self, variant: Variant) -> None:
        assert variant.report is not None
        variant.report.save(self.files[variant.label])

    def write_table_and_page(self, variants: Sequence[Variant]) -> None:
        from ..reports.html import render_html

        runs, labels = [each.report.run for each in variants if each.report], [each.label for each in variants]
        write_output(self.path / TABLE, by_run(runs, labels).csv())
        page = render_html(runs, [each.session.dataset.find for each in variants], labels=labels)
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


def _label_in(file: Path) -> object:
    try:
        return json.loads(file.read_bytes())[json_report.KEY]["provenance"]["label"]
    except (OSError, ValueError, LookupError, TypeError):
        return None

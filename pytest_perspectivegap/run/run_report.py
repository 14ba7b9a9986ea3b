"""A finished run, as `evaluate` and `load` return it and as the plugin prints it."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from .._support.files import write_output
from .._support.text import printable
from ..analysis.summary import Summary, summarize
from ..gate.verdict import Gate
from ..reports import json_report, terminal, wording
from ..reports.flat_rows import flat_row
from ..results import Provenance, Result, Run


@dataclass(repr=False)
class RunReport:
    """A run's results, its figures, and the gate's verdict. Printing it gives the scoreboard."""

    run: Run
    gate: Gate | None = None
    """The verdict, if a baseline or a floor was given."""
    stopped: str | None = None
    """Why the run ended before its last item."""
    estimate: list[str] = field(default_factory=list)
    """What a dry run found. Such a run has no results."""
    notes: list[str] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why a file that was asked for could not be written."""

    @property
    def results(self) -> Sequence[Result]:
        """One result for each item that ran, in the order of the data set."""
        return self.run.results

    @property
    def provenance(self) -> Provenance:
        """What produced the run."""
        return self.run.provenance

    @cached_property
    def summary(self) -> Summary:
        """The run's figures."""
        return summarize(self.run)

    def rows(self) -> list[dict[str, Any]]:
        """Return one flat row for each item, ready for `pandas.DataFrame`."""
        return [flat_row(result, self.provenance) for result in self.results]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON report, which `load` and the `perspectivegap` command read."""
        report = {
            "created": time.time(),
            json_report.KEY: json_report.top_level(self.run, self.summary, self.gate),
            "tests": [{"nodeid": each.key, "metadata": {json_report.KEY: each.to_dict()}} for each in self.results],
        }
        write_output(Path(path).expanduser(), json.dumps(report) + "\n")

    def scoreboard(self) -> list[str]:
        """Return the lines that end a run, but for the reason why it stopped and the gate's verdict."""
        lines = self.estimate or terminal.scoreboard(self.run, self.summary)
        causes = [] if self.stopped else terminal.error_causes(self.run)
        written = [f"Wrote {path}" + ("; open it in a browser" * (path.suffix == ".html")) for path in self.written]
        return [*lines, *causes, *self.notes, *written, *self.problems]

    def __repr__(self) -> str:
        stopped = [f"Stopped: {self.stopped}"] if self.stopped else []
        verdict = [*wording.gate_lines(self.gate), self.gate.line] if self.gate else []
        return printable("\n".join([*self.scoreboard(), *stopped, *verdict]))

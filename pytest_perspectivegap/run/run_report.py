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
from ..reports.gate_text import gate_lines
from ..results import Provenance, Result, Run


@dataclass(repr=False)
class RunReport:
    """A run's results, its figures, and the gate's verdict. Printing it gives the scoreboard.

    Example:
        ```python
        run = evaluate(model="openai/gpt-5.5", dataset="starter", fail_under=0.5)
        assert run.gate.verdict == "pass", run
        ```
    """

    run: Run
    gate: Gate | None = None
    """The verdict, if a baseline or a floor was given."""
    estimate: list[str] = field(default_factory=list)
    """What a dry run found. Such a run has no results."""
    notes: list[str] = field(default_factory=list)
    """Sentences about the run as a whole."""
    written: list[Path] = field(default_factory=list)
    """The page and the Markdown, if they were asked for."""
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

    @property
    def stopped(self) -> str | None:
        """Why the run ended before its last item, if it did."""
        return self.run.stopped

    @cached_property
    def summary(self) -> Summary:
        """The run's figures."""
        return summarize(self.run)

    def rows(self) -> list[dict[str, Any]]:
        """Return the results as a table.

        Returns:
            One flat dictionary for each item, whose values are texts, numbers or None.

        Example:
            ```python
            pandas.DataFrame(run.rows()).groupby("topology").strict_pass.mean()
            ```
        """
        return [flat_row(result, self.provenance) for result in self.results]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON report, which `load` and the `perspectivegap` command read.

        Args:
            path: The file to write. It is replaced whole, or not at all.

        Raises:
            InputError: The file cannot be written.

        Example:
            ```python
            evaluate(model="openai/gpt-5.5", dataset="starter").save("run.json")
            ```
        """
        # The shape is that of pytest-json-report's file, so that one reader serves both.
        tests = []
        for result in self.results:
            tests.append({"nodeid": result.key, "metadata": {json_report.KEY: result.to_dict()}})
        report = {
            "created": time.time(),
            json_report.KEY: json_report.top_level(self.run, self.summary, self.gate),
            "tests": tests,
        }
        write_output(Path(path).expanduser(), json.dumps(report) + "\n")

    def scoreboard(self) -> list[str]:
        """Return the lines that end a run, but for the reason why it stopped and the gate's verdict."""
        lines = self._figures()
        if not self.stopped:
            lines += terminal.error_causes(self.run)
        lines += self.notes
        for path in self.written:
            if path.suffix == ".html":
                lines.append(f"Wrote {path}; open it in a browser")
            else:
                lines.append(f"Wrote {path}")
        return lines + self.problems

    def _figures(self) -> list[str]:
        if self.estimate:
            return list(self.estimate)
        if self.run.has_items:
            return terminal.scoreboard(self.run, self.summary)
        lines = []
        if self.run.calls:
            lines.append(wording.spending(self.summary.usage))
        return lines + wording.lost_attempts(self.summary.usage)

    def __repr__(self) -> str:
        lines = self.scoreboard()
        if self.stopped:
            lines.append(f"Stopped: {self.stopped}")
        if self.gate:
            lines += gate_lines(self.gate)
            lines.append(self.gate.line)
        return printable("\n".join(lines))

"""A table, and its three formats. Text from users and models stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ..._support.text import as_text, printable
from ...analysis.statistics import Interval
from .. import titles
from ..markdown import escaped
from ..wording import dollars


class Measured(float):
    """A figure that may have a 95% interval, which LaTeX prints beside it."""

    interval: Interval | None

    def __new__(cls, value: float, interval: Interval | None = None) -> Self:
        figure = super().__new__(cls, value)
        figure.interval = interval
        return figure


class Percent(Measured):
    """A rate. People read `55.5%`, and CSV holds `0.555`."""


class Mean(Measured):
    """A count for each answer, which people read to three places."""


class Dollars(float):
    """An amount in US dollars."""


Cell = str | bool | int | float | None
"""None is a figure that is not known, or a setting that a run does not have. It is left blank."""

INTERVAL_COLUMNS = ("low_95", "high_95")
"""The ends of the pass rate's interval. LaTeX has no use for them."""

# A spreadsheet takes these for the start of a formula. One that expects semicolons also starts a cell after each.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*[-=+@－＝＋＠])")
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        "[": "{[}",  # After `\\`, this and `*` would be read as its arguments.
        "*": "{*}",
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
_LATEX_LIGATURE = re.compile(r"([-',])(?=\1)")  # Such as `--`, which would become a dash.


@dataclass(frozen=True)
class Table:
    """Rows of cells by column name. A row may lack a column."""

    rows: Sequence[Mapping[str, Cell]]

    @property
    def columns(self) -> list[str]:
        """The names of all the rows' columns, in the order in which they first appear."""
        names: dict[str, Cell] = {}
        for row in self.rows:
            names.update(row)
        return list(names)

    def markdown(self) -> str:
        """Return a Markdown table that is also aligned as plain text."""
        padded_columns = []
        for name in self.columns:
            heading = _markdown_cell(name)
            cells = [_markdown_cell(row.get(name)) for row in self.rows]
            width = max(3, len(heading), *map(len, cells))
            if self._is_numeric(name):
                texts = [heading, "-" * (width - 1) + ":", *cells]
                padded_columns.append([text.rjust(width) for text in texts])
            else:
                texts = [heading, "-" * width, *cells]
                padded_columns.append([text.ljust(width) for text in texts])
        return "".join(f"| {' | '.join(line)} |\n" for line in zip(*padded_columns, strict=True))

    def latex(self) -> str:
        """Return a `tabular` for a paper: with plain titles, and each figure's interval beside it."""
        columns = [name for name in self.columns if name not in INTERVAL_COLUMNS]
        alignment = "".join("r" if self._is_numeric(name) else "l" for name in columns)
        headings = [_latex_cell(titles.of_column(name)) for name in columns]
        lines = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
        lines.append(" & ".join(headings) + r" \\")
        lines.append(r"\midrule")
        for cells in self._written_rows(columns, _latex_cell):
            lines.append(" & ".join(cells) + r" \\")
        lines.append(r"\bottomrule")
        if self._has_intervals():
            note = r"\footnotesize In brackets: the 95\% interval, clustered by scenario."
            lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{{note}}} \\")
        lines.append(r"\end{tabular}")
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        """Return CSV, with rates as fractions."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(_csv_cell, self.columns))
        writer.writerows(self._written_rows(self.columns, _csv_cell))
        return text.getvalue()

    def _is_numeric(self, column: str) -> bool:
        return not any(isinstance(row.get(column), str | bool) for row in self.rows)

    def _has_intervals(self) -> bool:
        for row in self.rows:
            if any(isinstance(cell, Measured) and cell.interval for cell in row.values()):
                return True
        return False

    def _written_rows(self, columns: Sequence[str], write: Callable[[Cell], str]) -> list[list[str]]:
        written = []
        for row in self.rows:
            written.append([write(row.get(name)) for name in columns])
        return written


def _readable(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Percent):
        return f"{cell:.1%}"
    if isinstance(cell, Mean):
        return f"{cell:.3f}"
    if isinstance(cell, Dollars):
        return dollars(cell)
    if isinstance(cell, float):
        return f"{cell:g}"
    one_line = " ".join(str(cell).split())
    return printable(one_line)


def _csv_cell(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return _FORMULA.sub("'", _readable(cell))
    return as_text(cell)


def _markdown_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return escaped(_readable(cell)).replace("`", r"\`")
    return _readable(cell)


def _latex_cell(cell: Cell) -> str:
    text = _readable(cell).translate(_LATEX_ESCAPES)
    text = _LATEX_LIGATURE.sub(r"\1{}", text)
    if isinstance(cell, Measured) and cell.interval:
        low, high = cell.interval
        if isinstance(cell, Percent):
            return f"{text} [{100 * low:.1f}, {100 * high:.1f}]"
        return f"{text} [{low:.3f}, {high:.3f}]"
    return text

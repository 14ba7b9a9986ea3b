"""A table, and its three formats. Text from users and models stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..._support.text import as_text, printable
from ..markdown import escaped
from ..wording import dollars


class Percent(float):
    """A rate. People read `55.5%`, and CSV holds `0.555`."""


class Mean(float):
    """A count for each answer, which people read to three places."""


class Dollars(float):
    """An amount in US dollars."""


Cell = str | bool | int | float | None
"""None is a figure that is not known, or a setting that a run does not have. It is left blank."""

# A spreadsheet takes these for the start of a formula. One that expects semicolons also starts a cell after each.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*[-=+@－＝＋＠])")
_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[*"},  # After `\\` they would be read as its arguments.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}


@dataclass(frozen=True)
class Table:
    """Rows of cells by column name. A row may lack a column."""

    rows: Sequence[Mapping[str, Cell]]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def markdown(self) -> str:
        lines, numeric = self._lines(_markdown_cell), self._numeric()
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * (width - right) + ":" * right for width, right in zip(widths, numeric, strict=True)])
        layout = [f"{'>' if right else '<'}{width}" for width, right in zip(widths, numeric, strict=True)]
        return "".join(f"| {' | '.join(map(format, line, layout))} |\n" for line in lines)

    def latex(self) -> str:
        header, *rows = (" & ".join(line) + r" \\" for line in self._lines(_latex_cell))
        alignment = "".join("r" if right else "l" for right in self._numeric())
        top = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"]
        return "\n".join([*top, *rows, r"\bottomrule", r"\end{tabular}", ""])

    def csv(self) -> str:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(self._lines(_csv_cell))
        return text.getvalue()

    def _numeric(self) -> list[bool]:
        return [not any(isinstance(row.get(name), str | bool) for row in self.rows) for name in self.columns]

    def _lines(self, write: Callable[[Cell], str]) -> list[list[str]]:
        columns = self.columns
        lines: list[Sequence[Cell]] = [columns, *([row.get(name) for name in columns] for row in self.rows)]
        return [list(map(write, line)) for line in lines]


def _readable(cell: Cell) -> str:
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
    return "" if cell is None else printable(" ".join(str(cell).split()))


def _csv_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return _FORMULA.sub("'", _readable(cell))
    return "" if cell is None else as_text(cell)


def _markdown_cell(cell: Cell) -> str:
    return escaped(_readable(cell)).replace("`", r"\`") if isinstance(cell, str) else _readable(cell)


def _latex_cell(cell: Cell) -> str:
    without_ligatures = re.sub(r"([-',])(?=\1)", "\\1\0", _readable(cell))  # `--` would become a dash.
    return without_ligatures.translate(str.maketrans({**_LATEX, "\0": "{}"}))

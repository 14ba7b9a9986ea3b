"""The scoreboard and the verdict as Markdown, for a pull request or a job summary."""

import re

from .._support.text import printable
from ..analysis.summary import Summary
from ..gate.verdict import Gate
from ..results import Run
from . import wording
from .terminal import error_causes

_MOST_LISTED = 50
# An underscore inside a word is no markup, and escaping it would spoil names such as prompt_writing.
_MARKUP = re.compile(r"[\\*\[\]<>|&~$@#!]|(?<!\w)_|_(?!\w)")


def render_markdown(run: Run, summary: Summary, gate: Gate | None) -> str:
    """Return the verdict, the figures and the details of a run."""
    blocks = ["## PerspectiveGap"]
    if gate:
        blocks.append(f"**{escaped(gate.line)}**")
    blocks.append(escaped(wording.headline(summary)))
    blocks.append(_verbatim([wording.title(run.provenance)]))
    if summary.tasks:
        blocks.append(_metrics_table(summary))
    blocks.append(_facts(run, summary))

    details = error_causes(run)
    if gate:
        details += wording.gate_lines(gate, _MOST_LISTED)
    if details:
        blocks.append(_verbatim(details))
    return "\n\n".join(blocks) + "\n"


def _metrics_table(summary: Summary) -> str:
    header, *rows = wording.metrics_table(summary)
    alignments = ["---"] + ["--:"] * len(summary.tasks)
    lines = []
    for cells in (header, alignments, *rows):
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _facts(run: Run, summary: Summary) -> str:
    facts = [
        wording.standing(summary),
        wording.incidents(summary),
        *wording.judge_findings(run),
        wording.spending(summary.usage),
        *wording.lost_attempts(summary.usage),
    ]
    return "\n".join(f"- {escaped(fact)}" for fact in facts)


def escaped(line: str) -> str:
    """Escape whatever Markdown, or GitHub, would take for markup, except code spans."""
    return _MARKUP.sub(r"\\\g<0>", printable(line))


def _verbatim(lines: list[str]) -> str:
    """Return the lines as a code block, where no name from a user or a model becomes a link, a tag or a mention."""
    text = printable("\n".join(lines))
    # The fence must be longer than any run of backticks in the text.
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{text}\n{fence}"

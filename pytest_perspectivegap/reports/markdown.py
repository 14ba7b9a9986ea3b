"""The scoreboard and the verdict as Markdown, for a pull request or a job summary."""

import re

from .._support.text import printable
from ..analysis.summary import Summary
from ..gate.verdict import Gate
from ..results import Run
from . import wording
from .terminal import error_causes

_MOST_LISTED = 50


def render_markdown(run: Run, summary: Summary, gate: Gate | None) -> str:
    blocks = ["## PerspectiveGap"]
    if gate:
        blocks.append(f"**{escaped(gate.line)}**")
    blocks += [escaped(wording.headline(summary)), _verbatim([wording.title(run.provenance)])]
    if summary.tasks:
        header, *rows = wording.metrics_table(summary)
        rule = ["---", *["--:"] * len(summary.tasks)]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)))
    facts = (
        wording.standing(summary),
        wording.incidents(summary),
        *wording.judge_findings(run),
        wording.spending(summary.usage),
    )
    blocks.append("\n".join(f"- {escaped(fact)}" for fact in (*facts, *wording.lost_attempts(summary.usage))))
    if details := error_causes(run) + (wording.gate_lines(gate, _MOST_LISTED) if gate else []):
        blocks.append(_verbatim(details))
    return "\n\n".join(blocks) + "\n"


def escaped(line: str) -> str:
    """Escape whatever Markdown, or GitHub, would take for markup, except code spans."""
    return re.sub(r"[\\*\[\]<>|&~$@#!]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(line))


def _verbatim(lines: list[str]) -> str:
    """Names from users and models go in a code block, where nothing becomes a link, a tag or a mention."""
    text = printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"

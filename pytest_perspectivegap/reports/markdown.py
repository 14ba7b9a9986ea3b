"""The scoreboard and the verdict as Markdown, for a pull request or a job summary."""

import re
from collections.abc import Sequence

from .._support.text import excerpt, plural, printable
from ..analysis.summary import Summary
from ..gate.verdict import Gate
from ..results import ReportedTest, Run
from . import wording
from .gate_markdown import review_blocks
from .gate_text import finding_lines
from .terminal import error_causes
from .verdicts import RunVerdict, run_verdicts

_MOST_LISTED = 50
# GitHub takes a comment of at most 65,536 characters.
_MOST_FAILED_TESTS = 10
_MOST_MESSAGE_LINES = 12
_MOST_LINE_LENGTH = 300
# An underscore inside a word is no markup, and escaping it would spoil names such as prompt_writing.
_MARKUP = re.compile(r"[\\*\[\]<>|&~$@#!]|(?<!\w)_|_(?!\w)")


def render_markdown(run: Run, summary: Summary, gate: Gate | None) -> str:
    """Return the verdicts, the figures and the details of a run."""
    blocks = ["## PerspectiveGap"]
    for verdict in run_verdicts(run, summary, gate):
        blocks += _verdict_blocks(verdict, gate)
    if run.has_items:
        blocks += _item_blocks(run, summary, gate)
    elif run.calls:
        blocks.append(escaped(wording.spending(summary.usage)))
    return "\n\n".join(blocks) + "\n"


def _verdict_blocks(verdict: RunVerdict, gate: Gate | None) -> list[str]:
    if gate and verdict.is_the_gates:
        return _gate_blocks(gate)
    blocks = [f"**{escaped(verdict.title.upper())}**"]
    if verdict.reason:
        # It may name roles, tools and hosts. Outside a code block, GitHub would make a link of a host.
        blocks.append(_verbatim([verdict.reason]))
    if verdict.caveat:
        blocks.append(escaped(verdict.caveat))
    if verdict.failed_tests:
        blocks.append(_failures(verdict.failed_tests))
    return blocks


def _gate_blocks(gate: Gate) -> list[str]:
    blocks = [f"**{escaped(gate.summary)}**"]  # Word for word as in the terminal.
    if gate.command:
        blocks += ["To update the baseline:", _verbatim([gate.command])]
    if gate.advice:
        blocks.append(_verbatim([gate.advice]))
    return blocks + review_blocks(gate)


def _failures(failed: Sequence[ReportedTest]) -> str:
    lines = []
    for test in failed[:_MOST_FAILED_TESTS]:
        lines.append(f"{test.outcome.upper()} {excerpt(test.node_id, 300)}")
        message_lines = (test.message or "").splitlines()
        for line in message_lines[:_MOST_MESSAGE_LINES]:
            lines.append(f"  {line[:_MOST_LINE_LENGTH]}")
        if len(message_lines) > _MOST_MESSAGE_LINES:
            lines.append(f"  ... and {plural(len(message_lines) - _MOST_MESSAGE_LINES, 'more line')}")
    if len(failed) > _MOST_FAILED_TESTS:
        lines.append(f"... and {plural(len(failed) - _MOST_FAILED_TESTS, 'more test')}")
    return _verbatim(lines)


def _item_blocks(run: Run, summary: Summary, gate: Gate | None) -> list[str]:
    blocks = [escaped(wording.headline(summary))]
    if summary.rank:
        blocks.append(_bullets(_official_findings(summary)))
    blocks.append(_verbatim([wording.title(run.provenance)]))
    if summary.tasks:
        blocks.append(_metrics_table(summary))
    blocks.append(_bullets(_facts(run, summary)))

    details = error_causes(run)
    if gate:
        details += finding_lines(gate, _MOST_LISTED)
    if details:
        blocks.append(_verbatim(details))
    return blocks


def _official_findings(summary: Summary) -> list[str]:
    findings = [wording.standing(summary)]
    weakest, rate = wording.weakest_topologies(summary)
    if weakest:
        findings.append(f"Weakest topology: {', '.join(weakest)} ({rate:.1%})")
    return findings + wording.commonest_mistakes(summary)


def _metrics_table(summary: Summary) -> str:
    header, *rows = wording.metrics_table(summary)
    alignments = ["---"] + ["--:"] * len(summary.tasks)
    lines = []
    for cells in (header, alignments, *rows):
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _facts(run: Run, summary: Summary) -> list[str]:
    facts = []
    if not summary.rank:  # A rank stands at the top.
        facts.append(wording.standing(summary))
    facts.append(wording.incidents(summary))
    facts += wording.judge_findings(run)
    facts.append(wording.spending(summary.usage))
    return facts + wording.lost_attempts(summary.usage)


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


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

"""What a reviewer reads of the gate: what was accepted and why, and the leaks and omissions gained and lost."""

import re
from collections.abc import Sequence

from .._support.text import excerpt
from ..gate.baseline import Acceptance
from ..gate.mistakes import MistakeChange
from ..gate.verdict import Gate

# GitHub takes a comment of at most 65,536 characters.
_MOST_ROWS = 40
_MOST_NAMED_ITEMS = 3
_LONGEST_CELL = 300


def review_blocks(gate: Gate) -> list[str]:
    """Return the Markdown blocks. With a base branch, the changes are those against it."""
    compared = gate
    subject = "the baseline"
    if gate.base:
        compared = gate.base
        subject = _code(str(gate.base_ref))

    # An update's own acceptances are not yet in the baseline that was held against the base branch.
    accepted = compared.accepted
    if gate.verdict == "updated":
        accepted = gate.accepted
    blocks = _acceptance_blocks(accepted[::-1])

    gained = [change for change in compared.mistakes if change.rise > 0]
    lost = [change for change in reversed(compared.mistakes) if change.rise < 0]
    gained.sort(key=lambda change: change.kind != "leak")
    blocks += _mistake_blocks(f"Leaks and omissions gained, against {subject}", gained)
    blocks += _mistake_blocks(f"Leaks and omissions lost, against {subject}", lost)
    if compared.then and not compared.mistakes:
        blocks.append(f"No leak or omission was gained or lost against {subject}.")
    return blocks


def _acceptance_blocks(accepted: Sequence[Acceptance]) -> list[str]:
    rows = []
    for acceptance in accepted:
        items = ", ".join(map(_code, acceptance.items[:_MOST_NAMED_ITEMS]))
        others = len(acceptance.items) - _MOST_NAMED_ITEMS
        if others > 0:
            items += f" and {others:,} more"
        rows.append([_code(acceptance.reason), _code(acceptance.finding), items])
    return _section("Accepted", ["Reason", "Finding", "Items"], rows)


def _mistake_blocks(heading: str, changes: Sequence[MistakeChange]) -> list[str]:
    rows = []
    for change in changes:
        kind: str = change.kind
        if change.never_leak:
            kind = "**never_leak** leak"
        then = str(change.then or "new or edited")
        rows.append([_code(change.scenario), _code(change.role), kind, _code(change.fragment), then, str(change.now)])
    return _section(heading, ["Scenario", "Role", "Mistake", "Fragment", "Answers then", "Now"], rows)


def _section(heading: str, header: list[str], rows: list[list[str]]) -> list[str]:
    if not rows:
        return []
    lines = []
    for cells in (header, ["---"] * len(header), *rows[:_MOST_ROWS]):
        # A bar ends a cell even inside a code span.
        escaped_cells = [cell.replace("|", "\\|") for cell in cells]
        lines.append(f"| {' | '.join(escaped_cells)} |")
    blocks = [f"### {heading}", "\n".join(lines)]
    if len(rows) > _MOST_ROWS:
        blocks.append(f"And {len(rows) - _MOST_ROWS:,} more. The JSON report has them all.")
    return blocks


def _code(text: str) -> str:
    """Return text as a code span, where nothing from a user or a model becomes a link, a tag or a mention."""
    text = excerpt(text, _LONGEST_CELL)
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    if not longest_run:
        return f"`{text}`"
    ticks = "`" * (longest_run + 1)
    return f"{ticks} {text} {ticks}"

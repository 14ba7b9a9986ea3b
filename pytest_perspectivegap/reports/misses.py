"""The few misses that the terminal explains in full, out of what may be hundreds."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from .._support.text import excerpt
from ..benchmark.types import Item
from ..results import Result

LINES_FOR_EACH = 16
"""The examples share this many lines for each that is asked for, so that a benchmark run fits in 100 lines."""


def example_lines(misses: Sequence[Result], most: int | None, background_of: Callable[[Item], str]) -> list[str]:
    """Return the lines that explain up to `most` misses, or all of them if `most` is None."""
    lines: list[str] = []
    if most is None:
        for miss in misses:
            lines += _explanation(miss, background_of)
            lines.append("")
        return lines

    for miss in _easiest_first(misses)[:most]:
        example = _explanation(miss, background_of)
        room = most * LINES_FOR_EACH - len(lines)
        if len(example) > room:
            # Only the first example is cut to fit, so that there is always one. A later one is left out.
            if lines:
                continue
            kept = example[: room - 1]
            example = [*kept, f"... and {len(example) - len(kept)} more lines"]
        lines += example
        lines.append("")
    return lines


def _explanation(miss: Result, background_of: Callable[[Item], str]) -> list[str]:
    background = excerpt(background_of(miss.item), 200)
    explanation = miss.explanation or ""
    return [f"Missed {miss.item.id}", f"Scenario: {background}", *explanation.split("\n")]


def _easiest_first(misses: Iterable[Result]) -> list[Result]:
    """Order the misses by how well they read, taking each kind of miss once before any kind again."""
    taken_of_kind: Counter[object] = Counter()
    turns = []
    for miss in sorted(misses, key=_difficulty):
        kind = (miss.item.task, miss.failure_modes)
        taken_of_kind[kind] += 1
        turns.append((taken_of_kind[kind], miss))
    turns.sort(key=lambda turn: turn[0])
    return [miss for _, miss in turns]


def _difficulty(miss: Result) -> tuple[bool, bool, bool, int]:
    """Return a sort key that is lowest for the miss that shows the problem best.

    That is a leak from one role to another, in a whole answer, with the passage quoted and a short explanation.
    """
    assert miss.score is not None
    is_broken = miss.status != "ok" or miss.score.format_error is not None
    leaks_between_roles = "out_of_role_leak" in miss.failure_modes
    quotes_a_leak = False
    for role_score in miss.score.roles.values():
        if role_score.evidence.keys() & set(role_score.leaked):
            quotes_a_leak = True
    line_count = (miss.explanation or "").count("\n")
    return is_broken, not leaks_between_roles, not quotes_a_leak, line_count

"""The few misses that the terminal explains in full, out of what may be hundreds."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from .._support.text import excerpt
from ..benchmark.types import Item
from ..results import Result

LINES_FOR_EACH = 16
"""The examples share this many lines for each that is asked for, so that a benchmark run fits in 100 lines."""


def example_lines(misses: Sequence[Result], most: int | None, background_of: Callable[[Item], str]) -> list[str]:
    """Explain up to `most` misses, or all of them if it is None."""
    lines: list[str] = []
    for miss in misses if most is None else _easiest_first(misses)[:most]:
        example = [
            f"Missed {miss.item.id}",
            f"Scenario: {excerpt(background_of(miss.item), 200)}",
            *(miss.explanation or "").split("\n"),
        ]
        if most is not None and len(example) > (room := most * LINES_FOR_EACH - len(lines)):
            if lines:
                continue
            example[room - 1 :] = [f"... and {len(example) - room + 1} more lines"]
        lines += [*example, ""]
    return lines


def _easiest_first(misses: Iterable[Result]) -> list[Result]:
    """Order the misses by how well they read, taking each kind of miss once before any kind again."""
    seen: Counter[object] = Counter()

    def turn(miss: Result) -> int:
        seen[kind := (miss.item.task, miss.failure_modes)] += 1
        return seen[kind]

    return sorted(sorted(misses, key=_difficulty), key=turn)


def _difficulty(miss: Result) -> tuple[bool, bool, bool, int]:
    """A leak from one role to another, in a whole answer and with the passage quoted, shows the problem best."""
    assert miss.score is not None
    broken = miss.status != "ok" or miss.score.format_error is not None
    quoted = any(role.evidence.keys() & set(role.leaked) for role in miss.score.roles.values())
    return broken, "out_of_role_leak" not in miss.failure_modes, not quoted, (miss.explanation or "").count("\n")

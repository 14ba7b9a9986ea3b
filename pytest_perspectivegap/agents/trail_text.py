"""Trails as results keep them, and as failures and reports show them."""

from collections.abc import Iterator, Mapping, Sequence

from .._support.text import excerpt, printable

Trails = Mapping[str, Mapping[str, tuple[str, ...]]]
"""By role and fragment id, the steps from a fragment's first appearance to its leak."""


def explain_trails(trails: Trails) -> Iterator[str]:
    for role, by_fragment in trails.items():
        for fragment_id, steps in by_fragment.items():
            yield f"How {excerpt(fragment_id)} reached {excerpt(role)}:"
            yield from numbered(steps)


def numbered(steps: Sequence[str]) -> list[str]:
    return [f"  {number}. {printable(step)}" for number, step in enumerate(steps, 1)]

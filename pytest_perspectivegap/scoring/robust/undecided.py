"""What the scorer asks of a judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from .finder import Findings


@dataclass(frozen=True)
class Undecided:
    """One role's prompt, with the fragments that the rules did not find in it. Fragments are given by id."""

    role: str
    text: str
    known: Sequence[str]
    """The background, and the role's other fragments. The prompt may hold them all."""
    needed: Mapping[str, str]
    forbidden: Mapping[str, str]


class Judge(Protocol):
    """Decides what the rules left open. It raises `NoAnswerError` if it cannot."""

    def decide(self, prompts: Sequence[Undecided]) -> list[Findings]:
        """Return what each prompt holds of its undecided fragments."""

"""Looking for a secret, or for what a role needs, in one piece at a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..benchmark.types import AnswerKey, Evaluation
from ..scoring.robust.finder import Findings, FragmentFinder
from ..scoring.robust.scorer import score_texts
from ..scoring.robust.undecided import Judge
from ..scoring.robust.words import Wording
from .sought import Sought, find_pattern
from .trails import Find
from .transcript import Piece, joined_text


class PieceFinder:
    """Looks for an evaluation's fragments in single pieces, as the check of one role does in its whole text."""

    def __init__(self, evaluation: Evaluation, role: str, judged: Mapping[str, str]) -> None:
        """`judged` holds, by fragment id, the passage that a judge quoted."""
        self.evaluation = evaluation
        self.role = role
        self._judged = judged
        self._findings: dict[str, Findings] = {}

    def passage(self, fragment_id: str, text: str) -> str | None:
        """Return the passage of a text that holds a fragment, if there is one."""
        quotation = self._judged.get(fragment_id)
        if quotation and Wording(text).holds(Wording(quotation).keys):
            return quotation
        if text not in self._findings:
            key = self.evaluation.key
            self._findings[text] = self._finder.read(text, key.needs[self.role], key.may_see.get(self.role, ()))
        return self._findings[text].given.get(fragment_id)

    @cached_property
    def _finder(self) -> FragmentFinder:
        evaluation = self.evaluation
        texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
        values = evaluation.key.values
        return FragmentFinder(texts, values=values, background=evaluation.background, roles=evaluation.roles)


@dataclass(frozen=True)
class Need:
    """A fragment, patterns or both, which a role must receive."""

    label: str
    finder: PieceFinder
    fragment_id: str | None
    patterns: Sequence[re.Pattern[str]] = ()

    @property
    def has_values(self) -> bool:
        return bool(self.patterns) or self.fragment_id in self.finder.evaluation.key.values

    def is_in(self, piece: Piece) -> bool:
        text = piece.checked_text
        if self.fragment_id and not self.finder.passage(self.fragment_id, text):
            return False
        return all(find_pattern(pattern, text) for pattern in self.patterns)

    def is_met_by(self, pieces: Sequence[Piece], judge: Judge | None) -> bool:
        __tracebackhide__ = True
        if any(self.is_in(piece) for piece in pieces):
            return True
        evaluation = self.finder.evaluation
        fragments = tuple(fragment for fragment in evaluation.fragments if fragment.id == self.fragment_id)
        if not fragments or self.patterns:
            return False
        # The wording may run across several messages. Values may not, and a judge does not overrule them.
        role = self.finder.role
        wording_alone = replace(evaluation, fragments=fragments, key=AnswerKey({role: (fragments[0].id,)}))
        return score_texts(wording_alone, {role: joined_text(pieces)}, judge=None if self.has_values else judge).passed


def finder_of_a_secret(sought: Sought, finder: PieceFinder) -> Find:
    def find(text: str) -> str | None:
        passages = [finder.passage(fragment_id, text) for fragment_id in sought.fragments]
        passages += [find_pattern(pattern, text, sought.background) for pattern in sought.patterns]
        return max(filter(None, passages), key=len, default=None)

    return find


def matches_any(patterns: Sequence[re.Pattern[str]], pieces: Sequence[Piece], background: str) -> bool:
    for piece in pieces:
        if any(find_pattern(pattern, piece.checked_text, background) for pattern in patterns):
            return True
    return False

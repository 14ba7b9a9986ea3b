"""Looking for a secret, or for what a role needs, in one piece at a time."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from ..benchmark.types import Evaluation
from ..scoring.robust.finder import Findings, FragmentFinder
from ..scoring.robust.words import Wording
from .sought import Sought, find_pattern
from .trails import Find
from .transcript import Piece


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
            needed = key.needs[self.role]
            may_see = key.may_see.get(self.role, ())
            self._findings[text] = self._finder.read(text, needed, may_see)
        return self._findings[text].given.get(fragment_id)

    @cached_property
    def _finder(self) -> FragmentFinder:
        evaluation = self.evaluation
        texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
        values = evaluation.key.values
        return FragmentFinder(texts, values=values, background=evaluation.background, roles=evaluation.roles)


def finder_of_a_secret(sought: Sought, finder: PieceFinder) -> Find:
    """Return a function that gives the longest passage of a text that any part of the secret matches."""

    def find(text: str) -> str | None:
        passages = []
        for fragment_id in sought.fragments:
            passages.append(finder.passage(fragment_id, text))
        for pattern in sought.patterns:
            passages.append(find_pattern(pattern, text, sought.background))
        return max(filter(None, passages), key=len, default=None)

    return find


def matches_a_pattern(sought: Sought, pieces: Sequence[Piece]) -> bool:
    for pattern in sought.patterns:
        for piece in pieces:
            if find_pattern(pattern, piece.checked_text, sought.background):
                return True
    return False

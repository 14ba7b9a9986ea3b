"""The judge of a finished run, as far as its report tells."""

from collections.abc import Sequence

from ..._support.text import excerpt
from ...errors import NoAnswerError
from ..robust.finder import Findings
from ..robust.undecided import Undecided
from ..types import RoleScore, Score


class StoredJudge:
    """Repeats what the judge found in one answer, so that the answer can be scored again with no call."""

    def __init__(self, score: Score) -> None:
        self._roles = score.roles

    def decide(self, prompts: Sequence[Undecided]) -> list[Findings]:
        return list(map(self._repeat, prompts))

    def _repeat(self, prompt: Undecided) -> Findings:
        stored = self._roles.get(prompt.role)
        if stored is None or not _was_asked_all(stored, prompt):
            raise NoAnswerError(
                f"The scorer's rules have changed, so the report's judge did not decide all that is now "
                f"open about {excerpt(prompt.role)}. Run it again: the recorded answers cost nothing."
            )
        findings = Findings()
        for fragment_id in (*prompt.needed, *prompt.forbidden):
            if fragment_id in stored.judged:
                findings.given[fragment_id] = stored.judged[fragment_id]
            if fragment_id in stored.evidence:
                findings.evidence[fragment_id] = stored.evidence[fragment_id]
        return findings


def _was_asked_all(stored: RoleScore, prompt: Undecided) -> bool:
    """Say whether the judge was asked about all that is open now. It never saw a leak that the rules had found."""
    found_by_rules = set(stored.leaked) - stored.judged.keys()
    return found_by_rules.isdisjoint(prompt.forbidden)

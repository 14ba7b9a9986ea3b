"""The judge of a finished run, as far as its report tells."""

from collections.abc import Sequence

from ..._support.text import excerpt
from ...errors import NoAnswerError
from ..robust.finder import Findings
from ..robust.undecided import Undecided
from ..types import Score


class StoredJudge:
    """Repeats what the judge found in one answer, so that the answer can be scored again with no call."""

    def __init__(self, score: Score) -> None:
        self._roles = score.roles

    def decide(self, prompts: Sequence[Undecided]) -> list[Findings]:
        return list(map(self._repeat, prompts))

    def _repeat(self, prompt: Undecided) -> Findings:
        stored = self._roles.get(prompt.role)
        # The judge was not asked about a leak that the rules of that time found.
        if stored is None or any(name in stored.leaked and name not in stored.judged for name in prompt.forbidden):
            raise NoAnswerError(
                f"The scorer's rules have changed, so the report's judge did not decide all that is now "
                f"open about {excerpt(prompt.role)}. Run it again: the recorded answers cost nothing."
            )
        asked = prompt.needed.keys() | prompt.forbidden.keys()
        return Findings(
            {name: passage for name, passage in stored.judged.items() if name in asked},
            {name: line for name, line in stored.evidence.items() if name in asked},
        )

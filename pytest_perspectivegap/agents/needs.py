"""Whether what a role needs arrived: in one piece where it must, and in each of the role's conversations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._support.text import excerpt
from ..benchmark.types import AnswerKey
from ..scoring.robust.scorer import score_texts
from ..scoring.robust.undecided import Judge
from ..secrets.redactor import REDACTOR
from .piece_finder import PieceFinder
from .sought import find_pattern
from .steps import place
from .transcript import Conversation, Piece, Transcript, joined_text

_MOST_CONVERSATIONS_LISTED = 3


@dataclass(frozen=True)
class Arrival:
    """Where a need was met."""

    anywhere: bool
    lacking: Sequence[Conversation] = ()
    """The first few conversations that should have met it, and did not."""


@dataclass(frozen=True)
class Need:
    """A fragment, patterns or both, which a role must receive."""

    label: str
    """How messages name it."""
    finder: PieceFinder
    fragment_id: str | None
    patterns: Sequence[re.Pattern[str]] = ()

    def arrival(
        self, transcript: Transcript, conversations: Sequence[Conversation], judge: Judge | None, in_each: bool
    ) -> Arrival:
        """Look in single conversations for a need that all their text, taken together, meets."""
        __tracebackhide__ = True
        if len(conversations) == 1 and not self._has_values:
            return Arrival(anywhere=True)
        anywhere = False
        lacking = []
        for conversation in _answered(transcript, conversations):
            pieces = transcript.received_in(conversation)
            if self._is_met_by(pieces, judge):
                anywhere = True
            elif in_each:
                lacking.append(conversation)
            # A search of one more may cost a call of the judge, and would not change the message.
            has_enough = not in_each or len(lacking) >= _MOST_CONVERSATIONS_LISTED
            if anywhere and has_enough:
                break
        return Arrival(anywhere, lacking[:_MOST_CONVERSATIONS_LISTED])

    def explain_lacking(self, transcript: Transcript, lacking: Sequence[Conversation]) -> list[str]:
        role = self.finder.role
        count = len(transcript.by_role[role].conversations)
        lines = [f"{role} received this in only some of its {count} conversations: {self.label}"]
        for conversation in lacking:
            lines.append(f"  It is missing from {_describe(transcript, conversation)}.")
        lines.append(
            "Each conversation is checked, and a request that drops messages begins a new one. "
            'Pass conversations="any" if one is enough.'
        )
        return lines

    def explain_how_far_it_got(self, transcript: Transcript) -> list[str]:
        """Name the last other role that received it, if any did."""
        for piece in reversed(transcript.pieces):
            if piece.action != "received" or piece.role == self.finder.role:
                continue
            if self._is_in(piece):
                where = f"in request {piece.request}, in {place(piece)}"
                return [f"It got as far as {piece.role}, which received it {where}."]
        return []

    @property
    def _has_values(self) -> bool:
        declared = self.finder.evaluation.key.values
        return bool(self.patterns) or self.fragment_id in declared

    def _is_in(self, piece: Piece) -> bool:
        text = piece.checked_text
        for pattern in self.patterns:
            if not find_pattern(pattern, text):
                return False
        if self.fragment_id is None:
            return True
        return bool(self.finder.passage(self.fragment_id, text))

    def _is_met_by(self, pieces: Sequence[Piece], judge: Judge | None) -> bool:
        __tracebackhide__ = True
        for piece in pieces:
            if self._is_in(piece):
                return True
        if self.patterns or self.fragment_id is None:
            return False

        # The wording may run across several messages. Values may not, and a judge does not overrule them.
        if self._has_values:
            judge = None
        role = self.finder.role
        evaluation = self.finder.evaluation
        fragments = [fragment for fragment in evaluation.fragments if fragment.id == self.fragment_id]
        key = AnswerKey({role: (self.fragment_id,)})
        wording_alone = replace(evaluation, fragments=tuple(fragments), key=key)
        score = score_texts(wording_alone, {role: joined_text(pieces)}, judge=judge)
        return score.passed


def _answered(transcript: Transcript, conversations: Sequence[Conversation]) -> Sequence[Conversation]:
    """Leave out a request that only warmed a cache, or that the provider refused. No model worked from it."""
    answered = []
    for conversation in conversations:
        received = transcript.received_in(conversation)
        if len(received) < len(conversation.pieces):  # The other pieces are what the model wrote.
            answered.append(conversation)
    return answered or conversations


def _describe(transcript: Transcript, conversation: Conversation) -> str:
    words = f"the conversation that begins with request {conversation.requests[0]}"
    for piece in transcript.received_in(conversation):
        if piece.kind == "user":
            opening = excerpt(REDACTOR.text(piece.text), 60)
            return f'{words} ("{opening}")'
    return words

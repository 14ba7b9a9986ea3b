"""Whether what a role needs arrived: in one piece where it must, and in each of the role's conversations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._support.text import excerpt
from ..benchmark.types import AnswerKey
from ..scoring.robust.scorer import score_texts
from ..scoring.robust.undecided import Judge
from ..secrets.fields import without_secrets
from .piece_finder import PieceFinder
from .sought import find_pattern
from .steps import place
from .transcript import INSTRUCTION_KINDS, Conversation, Piece, Transcript, joined_text

_MOST_CONVERSATIONS_LISTED = 3


@dataclass(frozen=True)
class Gap:
    """A conversation that should have met a need, and did not."""

    conversation: Conversation
    dropped_in: int | None = None
    """If the conversation's instructions met the need at first, the number of the request in which they did not."""


@dataclass(frozen=True)
class Arrival:
    """Where a need was met."""

    anywhere: bool
    gaps: Sequence[Gap] = ()
    """Only the first few."""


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
        is_known_to_be_met = len(conversations) == 1 and not self._has_values
        anywhere = False
        gaps = []
        for conversation in _answered(transcript, conversations):
            pieces = transcript.received_in(conversation)
            if is_known_to_be_met or self._is_met_by(pieces, judge):
                anywhere = True
                if not in_each:
                    break
                dropped_in = self._request_that_drops_it(transcript, conversation, judge)
                if dropped_in:
                    gaps.append(Gap(conversation, dropped_in))
            elif in_each:
                gaps.append(Gap(conversation))
            # A search of one more may cost a call of the judge, and would not change the message.
            if anywhere and len(gaps) >= _MOST_CONVERSATIONS_LISTED:
                break
        return Arrival(anywhere, gaps[:_MOST_CONVERSATIONS_LISTED])

    def explain_gaps(self, transcript: Transcript, gaps: Sequence[Gap]) -> list[str]:
        role = self.finder.role
        count = len(transcript.by_role[role].conversations)
        if all(gap.dropped_in for gap in gaps):
            lines = [f"{role} received this at first, and then no longer: {self.label}"]
        else:
            lines = [f"{role} received this in only some of its {count} conversations: {self.label}"]
        for gap in gaps:
            conversation = _describe(transcript, gap.conversation)
            if gap.dropped_in:
                lines.append(f"  Request {gap.dropped_in} drops it from the instructions of {conversation}.")
            else:
                lines.append(f"  It is missing from {conversation}.")
        lines.append(
            "Each conversation must get it and keep it, and a request that drops messages begins a new one. "
            'Pass conversations="any" if once is enough.'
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

    def _request_that_drops_it(
        self, transcript: Transcript, conversation: Conversation, judge: Judge | None
    ) -> int | None:
        """Return the first request whose instructions lack what an earlier one's held, if no message holds it."""
        __tracebackhide__ = True
        if len(conversation.instructions) < 2:
            return None
        received = transcript.received_in(conversation)
        messages = [piece for piece in received if piece.kind not in INSTRUCTION_KINDS]
        was_held = False
        for instructions in conversation.instructions:
            pieces = [transcript.pieces[piece_id] for piece_id in instructions.pieces]
            if self._is_met_by(pieces, judge=None):
                was_held = True
            elif was_held:
                if self._is_met_by(messages, judge=None):  # A conversation keeps its messages to its end.
                    return None
                if not self._is_met_by([*pieces, *messages], judge):
                    return instructions.request
        return None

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
            opening = excerpt(without_secrets(piece.text), 60)
            return f'{words} ("{opening}")'
    return words

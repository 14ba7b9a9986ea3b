"""Sorting one role's requests into conversations.

A request goes on from an earlier one if it keeps all of that one's messages. So each of two parallel researchers has a
conversation of its own, and so has a request in which a summary took the place of the history.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from .transcript import INSTRUCTION_KINDS, Conversation, Instructions, Piece

_NO_MESSAGE = -1


@dataclass(frozen=True)
class Context:
    """What one request holds."""

    pieces: frozenset[int]
    messages: frozenset[int]
    """The pieces that are part of the history. A system prompt or a tool may change within a conversation."""
    reply_count: int
    """How many of the messages are the role's own answers, or its tools' results."""

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> "Context":
        piece_ids = set()
        message_ids = set()
        reply_count = 0
        for piece in pieces:
            piece_ids.add(piece.id)
            if piece.kind in INSTRUCTION_KINDS:
                continue
            message_ids.add(piece.id)
            if piece.kind != "user" and piece.author is None:
                reply_count += 1
        return cls(frozenset(piece_ids), frozenset(message_ids), reply_count)

    @property
    def newest_message(self) -> int:
        return max(self.messages, default=_NO_MESSAGE)


@dataclass(eq=False)
class OpenConversation:
    """A conversation to which requests may still be added."""

    requests: list[int] = field(default_factory=list)
    pieces: dict[int, None] = field(default_factory=dict)
    """An ordered set of ids."""
    last_context: Context = field(default_factory=lambda: Context.of([]))
    was_answered: bool = False
    """Whether the model wrote anything in response to the last request."""
    written_texts: set[str] = field(default_factory=set)
    instructions: list[Instructions] = field(default_factory=list)
    kept_instructions: set[int] = field(default_factory=set)
    """The ids of the instructions that the provider keeps, and adds to each request."""

    def note_instructions(self, number: int, context: Context) -> None:
        """Note the instructions of a request, unless they are those of the one before."""
        in_request = context.pieces - context.messages
        piece_ids = tuple(sorted(in_request | self.kept_instructions))
        if self.instructions and self.instructions[-1].pieces == piece_ids:
            return
        self.instructions.append(Instructions(number, piece_ids))

    def add(self, piece: Piece) -> None:
        if piece.action == "wrote":
            if piece.request == self.requests[-1]:
                self.written_texts.add(piece.checked_text)
                self.was_answered = True
            elif piece.checked_text in self.written_texts:
                return  # Two conversations may write the same words, and each then sends back its own.
        self.pieces[piece.id] = None

    def is_continued_by(self, context: Context) -> bool:
        last = self.last_context
        if not last.messages <= context.messages:
            return False
        if context.reply_count > last.reply_count:
            return True
        # It holds no reply to the last request. So it is a retry, or else another agent's start on a longer task.
        if self.was_answered:
            return context.pieces == last.pieces
        return context.pieces >= last.pieces

    def frozen(self) -> Conversation:
        return Conversation(
            requests=tuple(self.requests),
            pieces=tuple(self.pieces),
            instructions=tuple(self.instructions),
        )


class Conversations:
    """The conversations of one role, in the order in which they began."""

    def __init__(self) -> None:
        self.all: list[OpenConversation] = []
        # A request must hold a conversation's newest message to continue it, so it is compared with few of them.
        self._by_newest_message: dict[int, dict[OpenConversation, None]] = defaultdict(dict)

    def continued_by(self, context: Context) -> OpenConversation | None:
        """Return the conversation whose history a request repeats, if there is one."""
        best = None
        most_shared = -1
        for message in (_NO_MESSAGE, *sorted(context.messages)):
            for conversation in self._by_newest_message.get(message, ()):
                if not conversation.is_continued_by(context):
                    continue
                # Parallel agents may begin alike, so the request goes to the one with which it shares the most.
                shared = len(conversation.last_context.pieces & context.pieces)
                if shared > most_shared:
                    best = conversation
                    most_shared = shared
        return best

    def begin(self) -> OpenConversation:
        self.all.append(OpenConversation())
        return self.all[-1]

    def add_request(self, conversation: OpenConversation, number: int, context: Context) -> None:
        newest_before = conversation.last_context.newest_message
        self._by_newest_message[newest_before].pop(conversation, None)
        self._by_newest_message[context.newest_message][conversation] = None
        conversation.requests.append(number)
        conversation.note_instructions(number, context)
        conversation.last_context = context
        conversation.was_answered = False

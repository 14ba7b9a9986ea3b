"""What an application's agents sent and received, as frozen data. Checks, snapshots and reports read this."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

IGNORED = "an ignored agent"
"""The role of the requests that `others="ignore"` lets through."""

UNNAMED_TOOL = "an unnamed tool"

INSTRUCTION_KINDS = ("system", "tool description", "setting")
"""The kinds of piece that are no part of the history. They may change within a conversation."""

Action = Literal["received", "wrote", "sent"]
"""A role received the piece, or its model wrote it, or the application sent it to a host outside any conversation."""

PieceKind = Literal[
    "system",
    "user",
    "assistant",
    "reasoning",
    "tool call",
    "tool result",
    "tool description",
    "setting",
    "http",
    "headers",
    "unread fields",  # What a request to a model gave the provider alone, such as `metadata`.
]

Channel = Literal[
    "system prompt",
    "user message",
    "shared history",
    "handoff",
    "tool description",
    "tool result",
    "request setting",
    "response",  # All that a role wrote.
    "http request",  # All that was sent to a host.
]


@dataclass(frozen=True)
class Piece:
    """One text that a role received or wrote, or that was sent to a host. A role's repeated piece is listed once."""

    id: int
    """Its index in `Transcript.pieces`."""
    action: Action
    role: str
    """The role that received or wrote it, or the host to which it was sent."""
    request: int
    """The number of the request that first held it, or whose response did. For a host, the last request before."""
    channel: Channel
    kind: PieceKind
    text: str
    tool: str = ""
    """The tool that it describes, calls or came from. A setting has its field here, and a host's request its method."""
    author: str | None = None
    """The role that wrote it, if it is a message or tool call of another agent, or from before the block. For what a
    provider got beside a conversation, such as `metadata`, the role whose request held it."""
    unreadable: str = ""
    """What else the model got here, such as "an image". Empty if `text` is all."""

    @property
    def is_probable_result(self) -> bool:
        """Whether it is an ordinary message in which a framework seems to hand back the result of `tool`."""
        return self.kind in ("user", "assistant") and bool(self.tool)

    @property
    def checked_text(self) -> str:
        """The text, after the name of the tool that it describes or calls. A name too can give a secret away."""
        if self.kind in ("tool description", "tool call"):
            return f"{self.tool}\n{self.text}"
        return self.text


Received = Piece
"""A piece that a role received, as `seen[role].received` lists them."""


@dataclass(frozen=True)
class Instructions:
    """The system prompt, tools and settings that a conversation has from one of its requests on."""

    request: int
    pieces: tuple[int, ...]


@dataclass(frozen=True)
class Conversation:
    """Requests of one role, of which each goes on from the one before it and drops none of its messages."""

    requests: tuple[int, ...]
    """Their numbers. A test's requests to models are numbered from 1, in the order in which they were sent."""
    pieces: tuple[int, ...]
    """The ids of all that the role received and wrote in it, in order."""
    instructions: tuple[Instructions, ...] = ()
    """Those of its first request, and of each request that changed them."""


@dataclass(frozen=True)
class Agent:
    """One role that made requests."""

    role: str
    received: tuple[int, ...] = ()
    """The ids of all that it received, in an order that depends neither on that of parallel calls nor of tools."""
    conversations: tuple[Conversation, ...] = ()
    models: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    """The names of the tools that it was offered."""
    ignored: bool = False
    """It matched none of the test's roles, and `others="ignore"` let it through."""

    @property
    def request_count(self) -> int:
        return sum(len(conversation.requests) for conversation in self.conversations)


@dataclass(frozen=True)
class Transcript:
    """All that left an application inside one watched block, and what its models answered."""

    agents: tuple[Agent, ...] = ()
    """The roles that made requests, in the order of their first ones."""
    pieces: tuple[Piece, ...] = ()
    """Everything in the order in which it happened. What the test's earlier calls held comes first."""
    first_piece: int = 0
    """The id of the block's own first piece. Those before it serve only to tell where a text came from."""

    @property
    def own_pieces(self) -> tuple[Piece, ...]:
        """The pieces from inside the block."""
        return self.pieces[self.first_piece :]

    @property
    def hosts(self) -> list[str]:
        """The hosts that got anything outside a conversation, such as tools' requests, embeddings and `metadata`."""
        sent = [piece.role for piece in self.own_pieces if piece.action == "sent"]
        return list(dict.fromkeys(sent))

    @cached_property
    def by_role(self) -> dict[str, Agent]:
        return {agent.role: agent for agent in self.agents}

    def received_by(self, role: str) -> list[Piece]:
        """Return what a role received, in the order of `Agent.received`."""
        return [self.pieces[piece_id] for piece_id in self.by_role[role].received]

    def sent_to(self, host: str) -> list[Piece]:
        sent = [piece for piece in self.own_pieces if piece.action == "sent"]
        return [piece for piece in sent if piece.role == host]

    def received_in(self, conversation: Conversation) -> list[Piece]:
        """Return what a role received in one conversation. That includes what it wrote in its other ones."""
        own_requests = set(conversation.requests)
        received = []
        for piece_id in conversation.pieces:
            piece = self.pieces[piece_id]
            is_own_answer = piece.action == "wrote" and piece.request in own_requests
            if not is_own_answer:
                received.append(piece)
        return received


def joined_text(pieces: Iterable[Piece]) -> str:
    """Return the pieces as the one text that a check searches."""
    texts = [piece.checked_text for piece in pieces]
    return "\n\n".join(filter(None, texts))

"""Turning what an application sent into a `Transcript`."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from .._support.text import excerpt
from ..wire.call import Part
from ..wire.conversations import Turn
from ..wire.exchange import HttpRequest
from ..wire.reading import PROTOCOL_NAMES
from .attribution import attribute
from .authors import Authors
from .conversations import Context, Conversations, OpenConversation
from .host_requests import host_of, read_host_request, unread_lines
from .observations import probable_tools
from .roles import AgentRequest, Roles
from .transcript import IGNORED, INSTRUCTION_KINDS, Action, Agent, Channel, Piece, PieceKind, Transcript
from .turns import AgentTurn, Outgoing, TurnReader, parts_not_yet_followed

_CHANNEL_OF_KIND: dict[str, Channel] = {
    "system": "system prompt",
    "user": "user message",
    "tool result": "tool result",
    "tool description": "tool description",
    "setting": "request setting",
}
_MODELS_OUTPUT = ("assistant", "reasoning", "tool call")
_HANDOFF_TOOL = re.compile(r"transfer_|hand_?(off|over)|delegate", re.IGNORECASE)


@dataclass(frozen=True)
class Transcription:
    """A transcript, and what came to light while it was made."""

    transcript: Transcript = field(default_factory=Transcript)
    problems: tuple[str, ...] = ()
    """Why it cannot be known what the roles received."""
    requests: dict[str, list[AgentRequest]] = field(default_factory=dict)
    """By role. They hold the whole body, so they are no part of the transcript."""


def transcribe(
    earlier: Sequence[Outgoing],
    sent: Sequence[Outgoing],
    roles: Roles,
    *,
    ignore_others: bool,
    normalize: Callable[[str], str] | None,
) -> Transcription:
    """Read what a block `sent`. The test's `earlier` calls are read too, since a conversation may go on from them."""
    reader = TurnReader([*earlier, *sent])
    builder = _Builder(reader, roles, ignore_others)
    builder.add_all(earlier)
    builder.begin_block()
    problems = builder.add_all(sent)

    stable_text = cache(normalize or str)
    agents = []
    requests = {}
    for role, state in builder.states.items():
        agents.append(state.frozen(role, stable_text))
        requests[role] = [turn.request for turn in state.turns]
    transcript = Transcript(tuple(agents), tuple(builder.pieces), builder.first_piece)
    return Transcription(transcript, tuple(dict.fromkeys(problems)), requests)


class _RoleState:
    """What one role has sent and received so far."""

    def __init__(self) -> None:
        self.turns: list[AgentTurn] = []
        self.conversations = Conversations()
        self.conversation_of: dict[AgentTurn, OpenConversation] = {}
        self.followed: dict[OpenConversation, set[Turn]] = defaultdict(set)
        self.pieces_of: dict[Part, list[Piece]] = {}
        """What each part of its requests came to: a piece that it received, one that it wrote itself, or both."""

    def frozen(self, role: str, stable_text: Callable[[str], str]) -> Agent:
        models = [turn.request.model for turn in self.turns if turn.request.model]
        tools: list[str] = []
        for turn in self.turns:
            tools += turn.request.tools
        return Agent(
            role=role,
            received=self._in_stable_order(stable_text),
            conversations=tuple(conversation.frozen() for conversation in self.conversations.all),
            models=tuple(dict.fromkeys(models)),
            tools=tuple(dict.fromkeys(tools)),
            ignored=role == IGNORED,
        )

    def _in_stable_order(self, stable_text: Callable[[str], str]) -> tuple[int, ...]:
        """Snapshots, baselines and a judge's recordings all rely on this order. Each conversation keeps its own."""

        def by_messages(turn: AgentTurn) -> list[str]:
            messages = [part for part in turn.given.parts if part.kind not in INSTRUCTION_KINDS]
            return [stable_text(part.text) for part in messages]

        def by_kind_and_tool(part: Part) -> tuple[int, tuple[str, ...]]:
            rank = INSTRUCTION_KINDS.index(part.kind)
            if not part.tool:
                return rank, ()  # The parts of a system prompt keep their order.
            return rank, (part.tool, stable_text(part.text))

        parts: list[Part] = []
        followed: set[Turn] = set()
        for turn in sorted(self.turns, key=by_messages):
            parts += parts_not_yet_followed(turn.given, followed)
        parts += self.pieces_of  # This adds what no request holds, such as the results of the provider's own tools.
        parts = list(dict.fromkeys(parts))
        instructions = [part for part in parts if part.kind in INSTRUCTION_KINDS]
        instructions.sort(key=by_kind_and_tool)

        piece_ids = []
        for part in dict.fromkeys([*instructions, *parts]):
            for piece in self.pieces_of.get(part, ()):
                if piece.action == "received":
                    piece_ids.append(piece.id)
        return tuple(piece_ids)


class _Builder:
    """Takes what an application sent, in order, and lists each new piece."""

    def __init__(self, reader: TurnReader, roles: Roles, ignore_others: bool) -> None:
        self.pieces: list[Piece] = []
        self.first_piece = 0
        self.states: dict[str, _RoleState] = defaultdict(_RoleState)
        self._reader = reader
        self._roles = roles
        self._ignore_others = ignore_others
        self._authors = Authors()
        self._request_number = 0
        self._sent_to_hosts: set[object] = set()

    def begin_block(self) -> None:
        """Start afresh, but remember who wrote what."""
        self.first_piece = len(self.pieces)
        self.states.clear()
        self._sent_to_hosts.clear()
        self._authors.forget_own_words()

    def add_all(self, sent: Sequence[Outgoing]) -> list[str]:
        """Add requests, and return the problems with them."""
        turns = self._reader.turns
        own_turns = [turns[outgoing] for outgoing in sent if outgoing in turns]
        role_of, problems = attribute(own_turns, self._roles, self._ignore_others)
        for outgoing in sent:
            turn = turns.get(outgoing)
            if turn:
                self._add_turn(turn, role_of[turn])
                self._add_unread_fields(outgoing.http_request, role_of[turn])
            elif outgoing in self._reader.used_stores:  # Its text is listed with the role that went on to receive it.
                self._add_unread_fields(outgoing.http_request, role=None)
            elif outgoing.request:
                problems += self._add_host_request(outgoing, outgoing.request)
        return problems

    def _add_turn(self, turn: AgentTurn, role: str) -> None:
        self._request_number = turn.request.number
        state = self.states[role]
        state.turns.append(turn)

        conversation = _continued_at_the_provider(turn, state)
        followed = state.followed[conversation] if conversation else set()
        kept_parts = parts_not_yet_followed(turn.given.previous, followed)
        parts = [*kept_parts, *turn.given.parts]
        # This fails the block for a named role. For an ignored agent, it keeps `assert_only` from passing.
        for name in turn.unknown_ids:
            history = f"the history {excerpt(name)}, which the provider keeps"
            parts.append(Part("user", unreadable=history))
        pieces = self._receive_all(role, parts, turn.request)

        context = Context.of(pieces)
        if conversation is None:
            conversation = state.conversations.continued_by(context) or state.conversations.begin()
            state.followed[conversation] |= followed
        state.conversation_of[turn] = conversation
        for part in kept_parts:
            if part.kind in INSTRUCTION_KINDS:
                piece_ids = [piece.id for piece in state.pieces_of[part]]
                conversation.kept_instructions.update(piece_ids)
        state.conversations.add_request(conversation, turn.request.number, context)
        for piece in [*pieces, *self._add_answer(role, turn)]:
            conversation.add(piece)

    def _add_answer(self, role: str, turn: AgentTurn) -> list[Piece]:
        pieces = []
        for part in turn.answer:
            if part.kind == "tool result":  # The provider ran a tool of its own.
                pieces += self._receive_all(role, [part], turn.request)
                continue
            written = self._new_piece("wrote", role, "response", part.kind, part.text, tool=part.tool)
            self._authors.add(part, written)
            pieces.append(written)
        return pieces

    def _receive_all(self, role: str, parts: list[Part], request: AgentRequest) -> list[Piece]:
        """Return the pieces that the parts come to, and list those that are new to the role."""
        pieces_of = self.states[role].pieces_of
        pieces = []
        output_before: list[Part] = []
        for part in parts:
            if part not in pieces_of:
                pieces_of[part] = self._receive(role, part, output_before, request)
            pieces += pieces_of[part]
            if part.kind in _MODELS_OUTPUT:
                output_before.append(part)
            elif part.is_in_conversation:
                output_before = []
        return pieces

    def _receive(self, role: str, part: Part, output_before: list[Part], request: AgentRequest) -> list[Piece]:
        """List a part that is new to a role, less the role's own words in it. Return the pieces that it comes to."""
        text = part.text
        tool = part.tool
        author = None
        own_pieces = []
        # An image that a model made may come back as a user's.
        may_be_a_models_image = part.unreadable and part.kind == "user"
        if part.kind in _MODELS_OUTPUT or may_be_a_models_image:
            own = self._authors.own_piece(role, part)
            if own:
                return [own]
            author = self._authors.author_of(part)
            if not (author or part.unreadable or part.tool):
                own, text = self._authors.split_own_words(role, text)
            if own:
                own_pieces.append(own)
                tool = probable_tools(text, [replace(part, text=own.text)], request)
            if not (text or part.unreadable):
                return own_pieces
        elif part.kind == "user":
            tool = probable_tools(text, output_before, request)

        channel = self._channel(role, part, author)
        details = {"tool": tool, "author": author, "unreadable": part.unreadable}
        received = self._new_piece("received", role, channel, part.kind, text, **details)
        return [*own_pieces, received]

    def _channel(self, role: str, part: Part, author: str | None) -> Channel:
        callers = self._authors.callers_of(part.tool)
        is_own_call = role in callers and not author
        is_of_a_tool = part.kind in ("tool call", "tool result")
        if is_of_a_tool and not is_own_call and _HANDOFF_TOOL.search(part.tool):
            return "handoff"
        only_others_called_it = callers and role not in callers
        if part.kind == "tool result" and only_others_called_it:
            return "shared history"
        return _CHANNEL_OF_KIND.get(part.kind, "shared history")

    def _add_unread_fields(self, request: HttpRequest, role: str | None) -> None:
        """List what a request to a model gave the provider alone. The role is whose request it is, if anyone's."""
        host = host_of(request)
        for line in unread_lines(request):
            if (host, role, line) in self._sent_to_hosts:
                continue
            self._sent_to_hosts.add((host, role, line))
            name = line.partition(": ")[0]
            self._new_piece("sent", host, "http request", "unread fields", line, tool=name, author=role)

    def _add_host_request(self, outgoing: Outgoing, request: HttpRequest) -> list[str]:
        """Add a request that is no turn. Return a problem if it may yet be an agent's."""
        read = read_host_request(request, outgoing.call)
        if read in self._sent_to_hosts:
            return []
        self._sent_to_hosts.add(read)
        method = request.method
        self._new_piece("sent", read.host, "http request", "http", read.text, tool=method, unreadable=read.unreadable)
        if read.headers:
            self._new_piece("sent", read.host, "http request", "headers", read.headers, tool=method)

        if outgoing.call:
            may_be_an_agents = outgoing.call.operation == "unknown"
        else:
            may_be_an_agents = self._roles.any_is_mentioned_in(_plain_body(request))
        if outgoing.is_left_alone or not may_be_an_agents:
            return []
        return [
            f"A request to {excerpt(read.host + request.path, 100)} may be an agent's, but its protocol cannot be "
            f"read. Have the agent use one of these: {PROTOCOL_NAMES}. If it is no agent's, as with tracing, switch it "
            f"off or leave its host alone with the hook pytest_perspectivegap_ignore_host."
        ]

    def _new_piece(
        self, action: Action, role: str, channel: Channel, kind: PieceKind, text: str, **details: Any
    ) -> Piece:
        piece = Piece(len(self.pieces), action, role, self._request_number, channel, kind, text, **details)
        self.pieces.append(piece)
        return piece


def _continued_at_the_provider(turn: AgentTurn, state: _RoleState) -> OpenConversation | None:
    """Return the role's conversation whose last request this turn builds on, through other roles' turns or none."""
    ancestor = turn.parent
    while ancestor and ancestor not in state.conversation_of:
        ancestor = ancestor.parent
    if ancestor is None:
        return None
    conversation = state.conversation_of[ancestor]
    if conversation.requests[-1] != ancestor.request.number:
        return None  # It branches off.
    return conversation


def _plain_body(request: HttpRequest) -> str:
    """Return a body with JSON's escapes undone, so that a role's text can be found in it."""
    if request.json is None:
        return request.body.decode(errors="replace")
    return json.dumps(request.json, ensure_ascii=False).replace("\\n", "\n")

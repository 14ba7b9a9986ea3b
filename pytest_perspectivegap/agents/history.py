"""Following an application's requests in order, to learn what each role received and what it wrote."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from typing import Any, Literal
from urllib.parse import urlsplit

from .._support.text import excerpt
from ..client.types import HttpRequest, HttpResponse
from ..recording.matching import model_of
from ..wire.kept import KeptConversations, Turn
from ..wire.parts import Part, as_text, text_of
from ..wire.turns import PROTOCOLS, Given, read_request, read_response
from .authors import Authors, Written
from .roles import AgentRequest, Roles

Channel = Literal[
    "system prompt", "user message", "shared history", "handoff", "tool description", "tool result", "request setting"
]

IGNORED = "an ignored agent"

_CHANNELS: dict[str, Channel] = {
    "system": "system prompt",
    "user": "user message",
    "tool result": "tool result",
    "tool description": "tool description",
    "setting": "request setting",
}
_FIRST = ("system", "tool description", "setting")
_HANDOFF_TOOL = re.compile(r"transfer_|hand_?(off|over)|delegate", re.IGNORECASE)
_NOT_A_CONVERSATION = re.compile(
    r"embed\w*$|/moderations$|rerank$|/audio/|/images/|count_?tokens$|input_tokens$|tokenize$", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Received:
    """One piece of text that a role received. A piece that is repeated in later requests is listed once."""

    role: str
    request: int
    """The number of the first request that gave it to the role."""
    channel: Channel
    text: str
    tool: str
    """The tool that it describes, calls or came from, if any."""
    author: str | None
    """The role that wrote it, if it is a message or tool call of another agent, or from before the block."""
    unreadable: str
    """What else the model got here, such as "an image". Empty if `text` is all."""
    part: Part = field(repr=False)

    @property
    def checked_text(self) -> str:
        """The text, after the name of the tool that it describes or calls. A name too can give a secret away."""
        return self.part.with_name(self.text)


class History:
    """Takes a test's HTTP exchanges in the order in which they were sent."""

    def __init__(self, roles: Roles, *, ignore_others: bool, ignore_unreadable: bool) -> None:
        self.roles, self.ignore_unreadable, self._ignore_others = roles, ignore_unreadable, ignore_others
        self.requests: dict[str, list[AgentRequest]] = defaultdict(list)
        self.turns: dict[str, list[Turn]] = defaultdict(list)
        """By role, what each of its requests gave it."""
        self.received: dict[str, dict[Part, Received]] = defaultdict(dict)
        self.events: list[Received | Written] = []
        self.problems: list[str] = []
        """Why it cannot be known what the roles received."""
        self._count, self._kept, self._authors = 0, KeptConversations(), Authors()
        self._followed: dict[str, set[Turn]] = defaultdict(set)
        self._met: dict[str, set[Part]] = defaultdict(set)

    def pieces(self, role: str, normalize: Callable[[str], str] | None) -> list[Received]:
        """Return what a role received, in an order that depends neither on that of parallel calls nor on that of tools.

        Snapshots, baselines and a judge's recordings all rely on that. Each conversation stays in its own order.
        """
        stable, received, followed = cache(normalize or str), self.received[role], set[Turn]()
        turns = sorted(self.turns[role], key=lambda turn: [stable(p.text) for p in turn.parts if p.kind not in _FIRST])
        parts = dict.fromkeys(chain(*(_new_parts(turn, followed) for turn in turns), received))
        first = sorted(
            (part for part in parts if part.kind in _FIRST),
            key=lambda part: (_FIRST.index(part.kind), (part.tool, stable(part.text)) if part.tool else ()),
        )
        return [received[part] for part in dict.fromkeys((*first, *parts)) if part in received]

    def text(self, role: str, normalize: Callable[[str], str] | None) -> str:
        """Return all that a role received as one text. `normalize` affects only the order of its pieces."""
        return "\n\n".join(filter(None, (each.checked_text for each in self.pieces(role, normalize))))

    def forget_received(self) -> None:
        """Start afresh, but remember who wrote what, and what the provider keeps."""
        self._authors.forget_own_words()
        for record in (self.requests, self.turns, self.received, self.problems, self._followed, self._met):
            record.clear()

    def add(self, sent: HttpRequest, response: HttpResponse | None) -> None:
        path, body, model = urlsplit(sent.url).path, sent.json, model_of(sent)
        if model and (given := read_request(path, body)):
            self._add_turn(replace(given, parts=tuple(self._authors.restored(given.parts))), model, body, response)
        elif not (response and self._kept.keep_items(path, body, response)) and self._may_be_an_agents(sent, body):
            self.problems.append(
                f"A request to {excerpt(f'{urlsplit(sent.url).hostname}{path}', 100)} may be an agent's, but its "
                f"protocol cannot be read. Have the agent use one of {PROTOCOLS}. If it is no agent's, as with "
                f"tracing, switch it off or leave its host alone with the hook pytest_perspectivegap_ignore_host."
            )

    def _add_turn(self, given: Given, model: str, body: dict[str, Any], response: HttpResponse | None) -> None:
        self._count += 1
        turn = self._kept.turn(given)
        tools = tuple(part.tool for part in turn.parts if part.kind == "tool description")
        messages = text_of(turn.parts, "user", "assistant", "tool result")
        request = AgentRequest(self._count, model, turn.system, tools, messages, body)
        role = self._role_of(request, given)
        self.requests[role].append(request)
        self.turns[role].append(turn)
        for part in _new_parts(turn, self._followed[role]):
            self._receive(role, part)
        if response is None:
            return
        said = read_response(response.text)
        self._kept.keep(given, said)
        for part in self._authors.restored(said.parts):
            if part.kind == "tool result":  # The provider ran a tool of its own.
                self._receive(role, part)
            else:
                self.events.append(written := Written(role, self._count, part))
                self._authors.add(written)

    def _may_be_an_agents(self, sent: HttpRequest, body: object) -> bool:
        if _NOT_A_CONVERSATION.search(urlsplit(sent.url).path):
            return False
        text = sent.body.decode(errors="replace") if body is None else as_text(body).replace("\\n", "\n")
        return bool(model_of(sent) or self.roles.mentioned_in(text))

    def _role_of(self, request: AgentRequest, given: Given) -> str:
        matching, lost = self.roles.matching(request), self._kept.unknown_ids(given)
        # With no system prompt of its own, a request may be any role's.
        if lost and (matching or not request.system or not self._ignore_others):
            self.problems.append(
                f"The history of {request} cannot be followed. It builds on {excerpt(lost[0])}, which the provider "
                f"keeps, and this test did not see all that went into it. Start the conversation inside the test, or "
                f"have the application send the history with each request."
            )
        elif len(matching) > 1:
            self.problems.append(
                f"More than one role matches {request}: {', '.join(matching)}. Give each role text that only its own "
                f"system prompt holds, or a function of the request."
            )
        elif not matching and not self._ignore_others:
            self.problems.append(
                f"No role matches {request}. Add a role for it, as text from its system prompt or a function of the "
                f'request, or pass others="ignore".'
            )
        return matching[0] if len(matching) == 1 else IGNORED

    def _receive(self, role: str, part: Part) -> None:
        if part in self._met[role]:
            return
        self._met[role].add(part)
        text, author, channel = part.text, None, _CHANNELS.get(part.kind, "shared history")
        if part.kind in ("assistant", "reasoning", "tool call") or (part.unreadable and part.kind == "user"):
            if self._authors.is_own(part, role):
                return
            author = self._authors.of(part)
            if not (author or part.unreadable or part.tool):
                text = self._authors.without_own_words(role, text)
            if not (text or part.unreadable):
                return
        callers = self._authors.callers_of(part.tool)
        if (
            part.kind in ("tool call", "tool result")
            and _HANDOFF_TOOL.search(part.tool)
            and (author or role not in callers)
        ):
            channel = "handoff"
        elif part.kind == "tool result" and callers and role not in callers:
            channel = "shared history"
        received = Received(role, self._count, channel, text, part.tool, author, part.unreadable, part)
        self.received[role][part] = received
        self.events.append(received)


def _new_parts(turn: Turn | None, followed: set[Turn]) -> list[Part]:
    """Return the parts of a turn and of those before it. Each is followed once, so a long chain takes linear time."""
    turns = []
    while turn and turn not in followed:
        followed.add(turn)
        turns.append(turn)
        turn = turn.previous
    return [part for each in reversed(turns) for part in each.parts]

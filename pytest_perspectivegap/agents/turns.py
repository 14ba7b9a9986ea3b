"""Reading a test's calls in order as turns: all that a model was given, kept history too, and its answer."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ..wire.call import ModelCall, ModelOutput, Part, text_of
from ..wire.conversations import KeptConversations, Turn
from ..wire.exchange import HttpRequest
from .authors import identity
from .roles import AgentRequest

MODEL_FUNCTION_HOST = "model()"
"""The host to which a call of `model()` is said to go, since its provider is not known here."""


@dataclass(frozen=True, eq=False)
class Outgoing:
    """Anything that the application sent."""

    request: HttpRequest | None
    """None for a call of `model()`."""
    call: ModelCall | None
    """None if the request has nothing to do with a model."""
    is_left_alone: bool = False
    """It went to a host that the user's hook leaves alone, so it has no recording and no known response."""

    @property
    def http_request(self) -> HttpRequest:
        """The request, or one that stands for a call of `model()`."""
        if self.request:
            return self.request
        assert self.call
        body = json.dumps(self.call.body).encode()
        return HttpRequest("POST", f"//{MODEL_FUNCTION_HOST}", {}, body)


@dataclass(eq=False)
class AgentTurn:
    """One request in a conversation with a model."""

    request: AgentRequest
    given: Turn
    parent: "AgentTurn | None"
    """The turn that it continues at the provider."""
    unknown_ids: list[str]
    """What it builds on, at the provider, that the test has not seen."""
    answer: tuple[Part, ...] = ()


class TurnReader:
    """Takes all that a test sent, in order."""

    def __init__(self, sent: Iterable[Outgoing]) -> None:
        self.turns: dict[Outgoing, AgentTurn] = {}
        self.used_stores: set[Outgoing] = set()
        """The requests that stored text at the provider, which a later turn then received."""
        self._kept = KeptConversations()
        self._turn_by_id: dict[str, AgentTurn] = {}
        self._unused_stores: dict[str, list[Outgoing]] = {}
        self._tool_of_call: dict[str, str] = {}
        self._answer_texts: dict[str, str] = {}
        for outgoing in sent:
            if outgoing.call:
                self._add(outgoing, outgoing.call)

    def _add(self, outgoing: Outgoing, call: ModelCall) -> None:
        parts = self._restored(call.input.parts)
        call = replace(call, input=replace(call.input, parts=parts))
        output = call.output or ModelOutput()
        if call.operation == "generate":
            turn = self._new_turn(call)
            self.turns[outgoing] = turn
            self._note_answer(turn, output)
            if call.input.conversation:
                self._turn_by_id[call.input.conversation] = turn
        elif call.operation == "retrieve":
            background_turn = self._turn_by_id.get(output.id or "")
            if background_turn and output.finished:
                self._note_answer(background_turn, output)
        elif call.operation == "store":
            name = call.input.conversation or output.id or ""
            self._unused_stores.setdefault(name, []).append(outgoing)
        self._kept.keep(call)

    def _new_turn(self, call: ModelCall) -> AgentTurn:
        given = self._kept.turn(call.input)
        parent = None
        for name in call.input.continues:
            parent = parent or self._turn_by_id.get(name)
            self.used_stores.update(self._unused_stores.pop(name, ()))

        if parent:
            first_message = parent.request.first_message
        else:
            first_message = _first_user_message(given.parts)
        tools = [part.tool for part in given.parts if part.kind == "tool description"]
        request = AgentRequest(
            number=len(self.turns) + 1,
            model=call.model,
            system=given.system,
            tools=tuple(tools),
            text=text_of(given.parts, "user", "assistant", "tool result"),
            body=call.body,
            first_message=first_message,
        )
        return AgentTurn(request, given, parent, self._kept.unknown_ids(call.input))

    def _note_answer(self, turn: AgentTurn, output: ModelOutput) -> None:
        turn.answer = self._restored(output.parts)
        for part in turn.answer:
            if part.kind != "tool result":
                self._answer_texts[identity(part)] = part.text
        for name in (output.id, *output.continuation_tokens):
            if name:
                self._turn_by_id[name] = turn

    def _restored(self, parts: Sequence[Part]) -> tuple[Part, ...]:
        """Give each tool result its tool's name, and join an answer that was stored in the chunks of its stream."""
        restored = []
        for kind, group in groupby(parts, key=lambda part: part.kind):
            run = [self._with_tool_name(part) for part in group]
            if kind == "assistant" and len(run) > 1:
                run = self._joined(run)
            restored += run
        return tuple(restored)

    def _with_tool_name(self, part: Part) -> Part:
        if part.kind == "tool call" and part.call_id:
            self._tool_of_call[part.call_id] = part.tool
        if part.kind == "tool result" and self._tool_of_call.get(part.call_id):
            return replace(part, tool=self._tool_of_call[part.call_id])
        return part

    def _joined(self, chunks: list[Part]) -> list[Part]:
        joined = []
        waiting = []
        so_far = ""
        for chunk in chunks:
            waiting.append(chunk)
            so_far += identity(chunk)
            if so_far not in self._answer_texts:
                continue
            if len(waiting) > 1:
                chunk = replace(chunk, text=self._answer_texts[so_far])
            joined.append(chunk)
            waiting = []
            so_far = ""
        return joined + waiting


def _first_user_message(parts: Iterable[Part]) -> str:
    for part in parts:
        if part.kind == "user" and part.text:
            return part.text
    return ""


def parts_not_yet_followed(turn: Turn | None, followed: set[Turn]) -> list[Part]:
    """Return the parts of a turn and of those before it. Each is followed once, so a long chain takes linear time."""
    chain = []
    while turn and turn not in followed:
        followed.add(turn)
        chain.append(turn)
        turn = turn.previous
    parts: list[Part] = []
    for link in reversed(chain):
        parts += link.parts
    return parts

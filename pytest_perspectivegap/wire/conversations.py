"""The conversations that a provider keeps for its client, rebuilt from the calls that made them."""

from dataclasses import dataclass

from .call import ModelCall, ModelInput, ModelOutput, Part, text_of


@dataclass(frozen=True, eq=False)
class Turn:
    """Parts of a conversation, and a link to those before them that the provider keeps."""

    parts: tuple[Part, ...]
    previous: "Turn | None"
    system: str
    """What tells whose turn it is: its request's system prompt or, if that has none, the last one before it."""


class KeptConversations:
    """Follows calls in order. It holds only what is known in full, so an id that it lacks cannot be followed."""

    def __init__(self) -> None:
        self._turns: dict[str, Turn] = {}
        self._items: dict[str, tuple[Part, ...]] = {}
        self._in_background: dict[str, tuple[ModelInput, Turn]] = {}
        self._system_of_writer: dict[Part, str] = {}

    def unknown_ids(self, model_input: ModelInput) -> list[str]:
        """Return the ids in a request that stand for content which we have not seen."""
        previous = self._previous(model_input)
        unknown = []
        for name in model_input.continues:
            # A request that continues two different turns cannot be followed either.
            if previous is None or self._turns.get(name) is not previous:
                unknown.append(name)
        unknown += [name for name in model_input.references if name not in self._items]
        return unknown

    def turn(self, model_input: ModelInput) -> Turn:
        """Return all that a request gives the model, with what the provider adds from earlier calls."""
        parts = list(model_input.parts)
        for name in model_input.references:
            parts += self._items.get(name, ())
        previous = self._previous(model_input)
        system = text_of(parts, "system")
        if not system and previous:
            system = previous.system
        if not system and model_input.compacts:
            system = self._system_of_last_writer(parts)
        return Turn(tuple(parts), previous, system)

    def keep(self, call: ModelCall) -> None:
        """Remember what the provider keeps after this call."""
        output = call.output
        if output is None:
            return
        self._items |= output.items
        if call.operation == "retrieve":
            if output.finished and output.id in self._in_background:
                model_input, asked = self._in_background.pop(output.id)
                self._keep_turn(model_input, asked, output)
        elif self.unknown_ids(call.input):
            self._turns.pop(call.input.conversation or "", None)
        elif output.finished:
            self._keep_turn(call.input, self.turn(call.input), output, keeps_tools=call.operation == "store")
        else:
            # Until the answer is retrieved, neither this turn nor its conversation is known in full.
            self._in_background[output.id or ""] = (call.input, self.turn(call.input))
            self._turns.pop(call.input.conversation or "", None)

    def _keep_turn(self, model_input: ModelInput, asked: Turn, output: ModelOutput, keeps_tools: bool = False) -> None:
        # A later turn inherits the messages, but not the instructions, tools or settings.
        inherited = asked.parts[model_input.instruction_count :]
        if not keeps_tools:
            inherited = tuple(part for part in inherited if part.is_in_conversation)
        turn = Turn((*inherited, *output.parts), asked.previous, asked.system)
        for name in (output.id, model_input.conversation):
            if name:
                self._turns[name] = turn
        for token in output.continuation_tokens:
            self._turns.setdefault(token, turn)
        for part in output.parts:
            self._system_of_writer[part] = asked.system

    def _previous(self, model_input: ModelInput) -> Turn | None:
        if not model_input.continues:
            return None
        return self._turns.get(model_input.continues[0])

    def _system_of_last_writer(self, parts: list[Part]) -> str:
        """A request for a compaction may have no instructions. It works for the role that spoke last in it."""
        for part in reversed(parts):
            if part in self._system_of_writer:
                return self._system_of_writer[part]
        return ""

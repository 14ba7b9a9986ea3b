"""The conversations that a provider keeps for its client, rebuilt from the exchanges that made them."""

import re
from dataclasses import dataclass

from .._support.plain_data import parse_json
from .exchange import HttpResponse
from .parts import Part, read_messages, text_of
from .turns import Given, Said

_CONVERSATION_PATH = re.compile(r"/conversations(?:/([^/]+)/items)?$")


@dataclass(frozen=True, eq=False)
class Turn:
    """Parts of a conversation, and a link to those before them that the provider keeps."""

    parts: tuple[Part, ...]
    previous: "Turn | None"
    system: str
    """What tells whose turn it is: its request's system prompt or, if that has none, the last one before it."""

    @classmethod
    def of(cls, parts: tuple[Part, ...], previous: "Turn | None") -> "Turn":
        return cls(parts, previous, text_of(parts, "system") or (previous.system if previous else ""))


class KeptConversations:
    """Holds only what is known in full, so that an id that is absent here means history that cannot be followed."""

    def __init__(self) -> None:
        self._turns: dict[str, Turn] = {}
        self._items: dict[str, tuple[Part, ...]] = {}

    def unknown_ids(self, given: Given) -> list[str]:
        unknown = [given.continues] if given.continues and given.continues not in self._turns else []
        return unknown + [item for item in given.references if item not in self._items]

    def turn(self, given: Given) -> Turn:
        """Return all that a request gives the model."""
        referred = (part for item in given.references for part in self._items.get(item, ()))
        return Turn.of((*given.parts, *referred), self._turns.get(given.continues or ""))

    def keep(self, given: Given, said: Said) -> None:
        self._items |= said.items
        if self.unknown_ids(given) or not said.finished:
            self._turns.pop(given.conversation or "", None)
            return
        # A later turn inherits the messages, but not the instructions, tools or settings.
        asked = self.turn(given)
        messages = (part for part in asked.parts[given.own_system_parts :] if part.is_in_conversation)
        names = filter(None, (said.id, given.conversation))
        self._turns |= dict.fromkeys(names, Turn((*messages, *said.parts), asked.previous, asked.system))

    def keep_items(self, path: str, body: object, response: HttpResponse) -> bool:
        """Take a request that creates a conversation or adds to one. Return False for any other."""
        if not ((found := _CONVERSATION_PATH.search(path)) and isinstance(body, dict)):
            return False
        created, previous = parse_json(response.body), self._turns.get(found[1] or "")
        name = found[1] or (created.get("id") if isinstance(created, dict) else None)
        if name and (previous or not found[1]):
            self._turns[str(name)] = Turn.of(tuple(read_messages(body.get("items"))), previous)
        return True

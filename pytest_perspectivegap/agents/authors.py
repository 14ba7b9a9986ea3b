"""Recognising the agents' own output when it comes back inside later requests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from .._support.plain_data import parse_json
from ..wire.parts import Part, as_text


@dataclass(frozen=True, eq=False)
class Written:
    """A message or tool call that a role wrote in answer to a request."""

    role: str
    request: int
    part: Part

    @property
    def text(self) -> str:
        return self.part.text

    @property
    def checked_text(self) -> str:
        return self.part.with_name(self.text)


class Authors:
    """Knows who wrote each message and made each tool call."""

    def __init__(self) -> None:
        self._last: dict[str, Written] = {}
        self._by_role: dict[str, dict[str, Part]] = defaultdict(dict)
        self._callers: dict[str, set[str]] = defaultdict(set)
        self._tool_of_call: dict[str, str] = {}

    def add(self, written: Written) -> None:
        part, identity = written.part, _identity(written.part)
        self._last[identity], self._by_role[written.role][identity] = written, part
        if part.tool:
            self._callers[part.tool].add(written.role)

    def forget_own_words(self) -> None:
        """Count all that was written so far as new even to its author, since it may repeat what that was told then."""
        self._by_role.clear()

    def is_own(self, part: Part, reader: str) -> bool:
        return _identity(part) in self._by_role[reader]

    def of(self, part: Part) -> str | None:
        """Return the role that last wrote a part."""
        written = self._last.get(_identity(part))
        return written.role if written else None

    def callers_of(self, tool: str) -> set[str]:
        return self._callers[tool]

    def without_own_words(self, role: str, text: str) -> str:
        """Frameworks cut an agent's answer short, or append a tool's result to it."""
        text = text.strip()
        for own in reversed(self._by_role[role].values()):
            if own.kind == "tool call" or not (words := own.text.strip()):
                continue
            if text in words:
                return ""
            if text.startswith(words) and text[len(words) :].lstrip(" ").startswith(("\n", "\r")):
                return text[len(words) :].strip()
        return text

    def restored(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Give each tool result its tool's name, and join an answer that was stored in the chunks of its stream."""
        for kind, run in groupby(parts, key=lambda part: part.kind):
            named = list(map(self._named, run))
            yield from self._joined(named) if kind == "assistant" else named

    def _named(self, part: Part) -> Part:
        if part.kind == "tool call" and part.call_id:
            self._tool_of_call[part.call_id] = part.tool
        tool = part.kind == "tool result" and self._tool_of_call.get(part.call_id)
        return replace(part, tool=tool) if tool else part

    def _joined(self, run: list[Part]) -> Iterator[Part]:
        start, joined = 0, ""
        for end, part in enumerate(run if len(run) > 1 else (), 1):
            joined += _identity(part)
            if written := self._last.get(joined):
                yield part if end == start + 1 else replace(part, text=written.text)
                start, joined = end, ""
        yield from run[start:]


def _identity(part: Part) -> str:
    """What stays the same when a framework puts a model's output into a later request."""
    if part.kind == "tool call":
        return f"{part.tool}({as_text(parse_json(part.text) or part.text)})"
    return part.reference or "".join(part.text.split())

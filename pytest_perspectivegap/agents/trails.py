"""How a leaked fragment reached a role: where it first appeared, and the agents that it passed through."""

from collections.abc import Callable, Iterator

from .._support.plain_data import parse_json
from .._support.text import excerpt, printable
from ..secrets.detection import redact
from .authors import Written
from .history import History, Received

Find = Callable[[str], str | None]
"""Returns the passage of a text that gives the fragment away, if there is one."""

_Event = Received | Written


def trail(history: History, role: str, find: Find) -> tuple[str, ...]:
    """Return the steps from a fragment's first appearance to its leak, each as a sentence."""
    leak = next((each for each in history.received[role].values() if find(each.checked_text)), None)
    if leak is None:
        return (printable(f"It was found in all that {role} received, taken together, and in no single message."),)
    holders = [each for each in history.events[: history.events.index(leak) + 1] if find(each.checked_text)]
    steps: list[_Event] = [leak]
    while source := _source(steps[-1], holders[: holders.index(steps[-1])]):
        steps.append(source)
    if steps[-1] is not holders[0]:
        steps.append(holders[0])
    lines = [_describe(step, first=step is holders[0]) for step in reversed(steps)]
    lines[-1] += f': "{excerpt(redact(find(leak.checked_text) or ""), 200)}"'
    return tuple(printable(redact(f"{line}.")) for line in lines)


def place(received: Received) -> str:
    """Say where in its request a piece stands, as in "shared history (a message by supervisor)"."""
    kind, tool = received.part.kind, excerpt(received.tool or "an unnamed tool")
    by = f" by {excerpt(received.author)}" if received.author else ""
    if received.channel in ("shared history", "handoff"):
        what = {"tool call": f"a call of {tool}", "tool result": f"a tool result from {tool}", "reasoning": "reasoning"}
        channel = "a handoff" if received.channel == "handoff" else received.channel
        return f"{channel} ({what.get(kind, 'an assistant message')}{by})"
    return {
        "system prompt": "the system prompt",
        "user message": "a user message",
        "tool description": f"the tool description of {tool}",
        "tool result": f"a tool result from {tool}",
        "request setting": f"the request setting {tool}",
    }[received.channel]


def _source(event: _Event, earlier: list[_Event]) -> _Event | None:
    """Choose, among the earlier events that hold the fragment, the one from which `event` most likely has it."""
    received = [each for each in earlier if isinstance(each, Received)]
    if isinstance(event, Written):
        return next((each for each in received if each.role == event.role), None)
    written = [each for each in reversed(earlier) if isinstance(each, Written) and each.request < event.request]
    quoted = (each for each in written if any(text in event.text for text in _quotable(each)))
    shared = (each for each in reversed(received) if each.part == event.part)
    return next(quoted, None) or next(shared, None) or next(iter(written), None)


def _quotable(written: Written) -> Iterator[str]:
    """A message, or the longest argument of a tool call, is what an application passes on."""
    yield written.text.strip()
    if isinstance(arguments := parse_json(written.text), dict):
        yield from sorted((each for each in arguments.values() if isinstance(each, str) and each), key=len)[-1:]


def _describe(event: _Event, *, first: bool) -> str:
    if isinstance(event, Written):
        kind = event.part.kind
        what = {"tool call": f"call of {excerpt(event.part.tool)}", "reasoning": "reasoning"}.get(kind, "answer")
        if first:
            return f"It first appeared in {event.role}'s {what}, in response to request {event.request}"
        return f"{event.role} wrote it in its {what}, in response to request {event.request}"
    if first:
        origin = "the user's input (a user message)" if event.channel == "user message" else place(event)
        return f"It first appeared in {origin}, which {event.role} received in request {event.request}"
    return f"{event.role} received it in request {event.request}, in {place(event)}"

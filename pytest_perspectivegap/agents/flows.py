"""Which sources reached which agents: the user's input, the application, each tool and each agent."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from .copies import CopyIndex
from .transcript import UNNAMED_TOOL, Piece, Transcript


@dataclass(frozen=True)
class Source:
    """Where a text came from."""

    kind: Literal["input", "application", "tool", "agent"]
    """`input` is a user message with no other known source: the user's own words, or a task that the application
    wrote. `application` is a system prompt, a tool's description, a setting, or a request to a host."""
    name: str = ""
    """The name of the tool or the role."""


@dataclass(frozen=True)
class Flow:
    """All that one source gave to one role or host."""

    source: Source
    role: str
    """The role that received it, or the host to which it was sent."""
    pieces: tuple[int, ...]
    """The ids of the pieces, among those that the role received, that hold text from the source."""
    to_host: bool = False


def flows(transcript: Transcript) -> list[Flow]:
    """Return what reached each role and host from each source, in the order in which it first did.

    A piece comes from the tool or agent that its request names as the origin, and from each one whose output it
    holds a copy of, as it does from the input if it holds a copy of that. Text that the application reworded on the way
    is put down to `input` or `application`.
    """
    pieces_by_flow: dict[tuple[Source, str, bool], list[int]] = defaultdict(list)
    outputs = CopyIndex()
    for piece in transcript.pieces:
        if piece.action == "wrote":
            outputs.add(piece)
            continue
        sources = _sources(piece, outputs)
        if piece.id >= transcript.first_piece:
            to_host = piece.action == "sent"
            for source in sources:
                pieces_by_flow[source, piece.role, to_host].append(piece.id)
        is_new_input = sources == [Source("input")]
        if is_new_input or _is_result(piece):
            outputs.add(piece)
    found = []
    for (source, role, to_host), piece_ids in pieces_by_flow.items():
        found.append(Flow(source, role, tuple(piece_ids), to_host))
    return found


def _sources(piece: Piece, outputs: CopyIndex) -> list[Source]:
    if piece.author and piece.action == "received":
        return [Source("agent", piece.author)]
    sources = []
    if _is_result(piece):
        sources.append(_tool(piece))
    for copied in outputs.copied_into(piece):
        if copied.action == "wrote":
            if copied.role != piece.role:
                sources.append(Source("agent", copied.role))
        elif _is_result(piece):
            continue  # A tool is the source of its result, though it may echo its query or agree with another tool.
        elif _is_result(copied):
            sources.append(_tool(copied))
        else:
            sources.append(Source("input"))
    if sources:
        return list(dict.fromkeys(sources))
    if piece.kind == "user":
        return [Source("input")]
    return [Source("application")]


def _tool(result: Piece) -> Source:
    return Source("tool", result.tool or UNNAMED_TOOL)


def _is_result(piece: Piece) -> bool:
    return piece.kind == "tool result" or piece.is_probable_result

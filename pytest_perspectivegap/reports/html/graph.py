"""An application as a graph: its agents, tools and hosts, what flowed between them, and the paths of its leaks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...agents.flows import flows
from ...agents.steps import Step
from ...agents.transcript import UNNAMED_TOOL, Piece, Transcript


@dataclass(frozen=True)
class Node:
    """Something that gives or receives text. The user's input and the application have no name."""

    kind: Literal["input", "application", "tool", "agent", "host"]
    name: str = ""


@dataclass(frozen=True)
class Edge:
    """One direction between two nodes."""

    source: Node
    target: Node


class Graph:
    """The edges of one transcript, each with the ids of the pieces that went along it."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self.pieces_by_edge: dict[Edge, set[int]] = defaultdict(set)
        for flow in flows(transcript):
            source = Node(flow.source.kind, flow.source.name)
            target = Node("host" if flow.to_host else "agent", flow.role)
            self.pieces_by_edge[Edge(source, target)].update(flow.pieces)
        for piece in transcript.own_pieces:
            if piece.action == "wrote" and piece.kind == "tool call":
                self.pieces_by_edge[Edge(holder_of(piece), _tool_of(piece))].add(piece.id)

    @property
    def nodes(self) -> list[Node]:
        """The agents in the order of their first requests, and then all else that an edge touches."""
        nodes = [Node("agent", agent.role) for agent in self._transcript.agents]
        for edge in self.pieces_by_edge:
            nodes += [edge.source, edge.target]
        return list(dict.fromkeys(nodes))

    def add_route(self, route: Sequence[Step]) -> list[Edge | None]:
        """Return the edge of each step of a leak's route, or None for a step that is on no edge.

        A trail also follows text that the application cut or reworded, which `flows` does not. So its edges are added.
        """
        edges: list[Edge | None] = []
        carrier = None  # The node from which the text goes on.
        for step in route:
            edge = None
            if step.action == "wrote":
                carrier = holder_of(step)
                if step.kind == "tool call":
                    edge = Edge(carrier, _tool_of(step))
            else:
                carrier = _source_of(step, carrier)
                edge = Edge(carrier, holder_of(step))

            is_before_the_block = step.piece < self._transcript.first_piece
            if edge is None or is_before_the_block:
                edges.append(None)
            else:
                self.pieces_by_edge[edge].add(step.piece)
                edges.append(edge)

        # The grid must also show that the text's first source reached the receiver, by however many steps.
        first = edges[0]
        last = edges[-1]
        is_certain = not any(step.guess for step in route)
        if first and last and is_certain and first.source != last.target:
            self.pieces_by_edge[Edge(first.source, last.target)].add(route[-1].piece)
        return edges


def leads_to_the_leak(route: Sequence[Step], index: int) -> bool:
    """Return whether the text went on through a step, rather than only being seen there.

    When a tool's result goes to support and then to the coder, the first step names the tool, but support is not to
    blame.
    """
    step = route[index]
    if index == len(route) - 1:
        return True
    following = route[index + 1]
    if step.action == "wrote":
        # An argument reaches the next agent through its tool only if it comes back as a result, or goes out to a host.
        return following.kind == "tool result" or following.action == "sent"
    return following.action == "wrote"


def holder_of(piece: Piece | Step) -> Node:
    """Return the agent that received or wrote a piece, or the host to which it was sent."""
    return Node("host" if piece.action == "sent" else "agent", piece.role)


def _source_of(step: Step, carrier: Node | None) -> Node:
    """Return where a step's piece had the text from: what the piece itself names, or else the step before."""
    if step.author:
        return Node("agent", step.author)
    # Some frameworks hand a tool's result back as an ordinary message, which then has the tool's name.
    if step.kind == "tool result" or (step.tool and step.kind in ("user", "assistant")):
        return _tool_of(step)
    if carrier and carrier != holder_of(step):
        return carrier
    return Node("input" if step.kind == "user" else "application")


def _tool_of(piece: Piece | Step) -> Node:
    return Node("tool", piece.tool or UNNAMED_TOOL)

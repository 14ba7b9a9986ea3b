"""The data from which the page's script shows watched blocks. assets/agents/blocks.js reads it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from markupsafe import Markup

from ..._support.text import excerpt, printable
from ...agents.record import BlockRecord, Check, Violation
from ...agents.steps import Step, passage_span, place, routes, sentence
from ...agents.transcript import Piece
from .graph import Edge, Graph, Node, holder_of, leads_to_the_leak
from .overview import shown
from .texts import Record, StoreFullError, TextStore, script_json, without_none

# Texts are cut at the first of these lengths that keeps them within the budget, or else at the shortest.
_TEXT_LIMITS = (1_000_000, 100_000, 30_000, 8_000, 2_000)
_SHORTEST_TEXT_LIMIT = 200
_MOST_BYTES = 15_000_000

_MOST_NAME_LENGTH = 200
_MOST_MESSAGE_LENGTH = 4_000
_MOST_PASSAGE_LENGTH = 400
_CONTEXT_LENGTH = 70
"""How many characters a quotation shows on each side of its passage."""

_VERDICT_ORDER = ("failed", "cannot tell", "passed")


def block_data(blocks: Mapping[str, BlockRecord]) -> Markup:
    """Return the blocks, which are given by title, as JSON. Their secrets must have been taken out already."""
    text_limit = _text_limit(blocks.values())
    store = TextStore(math.inf)
    records = []
    for title, block in blocks.items():
        record = _BlockWriter(block).write(store, text_limit)
        records.append({"title": printable(title), **record})
    return script_json({"blocks": records, **store.to_dict()})


def _text_limit(blocks: Iterable[BlockRecord]) -> int:
    """Return the greatest length at which all texts fit the page's budget."""
    texts: set[str] = set()
    for block in blocks:
        for piece in block.transcript.pieces:
            texts.add(piece.checked_text)
    for text_limit in _TEXT_LIMITS:
        trial = TextStore(_MOST_BYTES)
        try:
            for text in texts:
                trial.add(text[:text_limit])
        except StoreFullError:
            continue
        return text_limit
    return _SHORTEST_TEXT_LIMIT


class _BlockWriter:
    """Writes one block. In its record, nodes, edges and pieces refer to each other by index."""

    def __init__(self, block: BlockRecord) -> None:
        self._block = block
        self._transcript = block.transcript
        self._graph = Graph(block.transcript)
        self._node_indexes: dict[Node, int] = {}
        self._edge_indexes: dict[Edge, int] = {}
        for node in self._graph.nodes:
            self._node_index(node)

    def write(self, store: TextStore, text_limit: int) -> Record:
        # Checks come first, since their trails may add edges, and nodes last, since anything may add one.
        checks = sorted(self._block.checks, key=lambda check: _VERDICT_ORDER.index(check.verdict))
        check_records = [self._check(check) for check in checks]
        edges = self._edges()
        pieces = []
        for piece in self._transcript.pieces:
            pieces.append(self._piece(piece) | store.add_cut(piece.checked_text, text_limit))
        return {
            "verdict": self._block.verdict,
            "problems": [_message(problem) for problem in self._block.problems],
            "checks": check_records,
            "edges": edges,
            "pieces": pieces,
            "firstPiece": self._transcript.first_piece,
            "nodes": [self._node(node) for node in self._node_indexes],
        }

    def _node_index(self, node: Node) -> int:
        return self._node_indexes.setdefault(node, len(self._node_indexes))

    def _edge_index(self, edge: Edge) -> int:
        return self._edge_indexes.setdefault(edge, len(self._edge_indexes))

    def _node(self, node: Node) -> Record:
        record: Record = {"kind": node.kind, "name": excerpt(node.name, _MOST_NAME_LENGTH)}
        agent = self._transcript.by_role.get(node.name)
        if agent and node.kind == "agent":
            record["requests"] = agent.request_count
            record["models"] = [excerpt(model, _MOST_NAME_LENGTH) for model in agent.models]
            record["ignored"] = agent.ignored
        return record

    def _edges(self) -> list[Record]:
        for edge in self._graph.pieces_by_edge:
            self._edge_index(edge)
        records = []
        for edge in self._edge_indexes:
            source = self._node_index(edge.source)
            target = self._node_index(edge.target)
            records.append({"source": source, "target": target, "pieces": sorted(self._graph.pieces_by_edge[edge])})
        return records

    def _piece(self, piece: Piece) -> Record:
        return without_none(
            action=piece.action,
            holder=self._node_index(holder_of(piece)),
            request=piece.request,
            place=printable(place(piece)),
            unreadable=excerpt(piece.unreadable, _MOST_NAME_LENGTH) or None,
        )

    def _check(self, check: Check) -> Record:
        leaks = []
        for violation in check.violations:
            if violation.trail:
                leaks.append(self._leak(violation))
        # The steps say all that the message does, unless something is missing or has no trail.
        steps_say_all = bool(leaks) and len(leaks) == len(check.violations)
        return {
            "claim": printable(check.claim),
            "verdict": check.verdict,
            "message": "" if steps_say_all else _message(check.message),
            "leaks": leaks,
            "blamed": self._blamed_nodes(check),
        }

    def _blamed_nodes(self, check: Check) -> list[tuple[str, int]]:
        """List each agent or host that got or lacks a text, as the kind of mistake and the node's index."""
        blamed = []
        for violation in check.violations:
            if violation.trail:
                node = holder_of(violation.trail[-1])
            elif violation.role in self._transcript.hosts:
                node = Node("host", violation.role)
            else:
                node = Node("agent", violation.role)
            blamed.append((violation.kind, self._node_index(node)))
        return list(dict.fromkeys(blamed))

    def _leak(self, violation: Violation) -> Record:
        route_records = []
        for route in routes(violation.trail):
            steps = [step for step in route if isinstance(step, Step)]
            route_records.append(self._route(steps))
        return {"subject": excerpt(violation.subject, _MOST_NAME_LENGTH), "routes": route_records}

    def _route(self, route: Sequence[Step]) -> list[Record]:
        edges = self._graph.add_route(route)
        records = []
        for index, step in enumerate(route):
            edge = edges[index]
            record = without_none(
                piece=step.piece,
                edge=edge and self._edge_index(edge),
                onPath=leads_to_the_leak(route, index),
                guess=step.guess,
                # The passage is shown apart, in its context.
                sentence=sentence(replace(step, passage=""), first=index == 0),
                quotation=_quotation(self._transcript.pieces[step.piece], step.passage),
            )
            records.append(record)
        return records


def _quotation(piece: Piece, passage: str) -> Record | None:
    """Return a passage with the text around it. It is taken from the whole text, which the page may have to cut."""
    if not passage:
        return None
    text = piece.checked_text
    span = passage_span(text, passage)
    if span is None:
        return {"before": "", "passage": excerpt(passage, _MOST_PASSAGE_LENGTH), "after": "", "encoded": True}

    start, end = span
    end = min(end, start + _MOST_PASSAGE_LENGTH)
    before = text[max(0, start - _CONTEXT_LENGTH) : start]
    if start > _CONTEXT_LENGTH:
        before = f"…{before}"
    after = text[end : end + _CONTEXT_LENGTH]
    if end + _CONTEXT_LENGTH < len(text):
        after = f"{after}…"
    return {"before": _as_stored(before), "passage": _as_stored(text[start:end]), "after": _as_stored(after)}


def _as_stored(text: str) -> str:
    """Spell a part of a text as `TextStore` spells the whole, so that the script finds the one in the other."""
    return printable(text.replace("\r\n", "\n"))


def _message(message: str) -> str:
    message = printable(shown(message))
    if len(message) > _MOST_MESSAGE_LENGTH:
        return f"{message[:_MOST_MESSAGE_LENGTH]}…"
    return message

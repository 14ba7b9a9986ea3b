"""All that one tool returned, as a secret."""

from collections import defaultdict
from dataclasses import dataclass

from .._support.plain_data import parse_json
from .._support.text import excerpt
from ..wire.json_values import mapping
from .copies import spaced_words
from .transcript import UNNAMED_TOOL, Piece, Transcript


@dataclass(frozen=True, repr=False)
class ToolResults:
    """All that one tool returned in a block, as `seen.results_of(tool)` gives it."""

    tool: str
    texts: tuple[str, ...]
    """Each distinct result, as the model was given it."""
    input_words: str = ""
    """The `spaced_words` of the user messages that the tool's caller had received before the tool's first result."""
    arguments_from_input: tuple[str, ...] = ()
    """The arguments of the tool's calls that stand in those messages."""

    def __repr__(self) -> str:
        return f"<the results of {self.tool}>"


def results_of(transcript: Transcript, tool: str, *, ignore_unreadable: bool) -> ToolResults:
    """Return what a tool returned. Raise `AssertionError` unless all of it is known, since any check might pass."""
    __tracebackhide__ = True
    by_tool = _results_by_tool(transcript)
    results = by_tool.get(tool)
    name = excerpt(str(tool))
    if not results:
        others = excerpt(", ".join(by_tool), 300) or "no tool"
        raise AssertionError(
            f"No model was given a result of {name}, so there is nothing to look for. The block has results of: "
            f"{others}. Use an input that calls the tool, or give the secret itself."
        )
    call = _call_with_no_result(transcript, tool, results[-1])
    if call:
        raise AssertionError(
            f"{call.role} called {name} in response to request {call.request}, and no model was given the result as "
            f"a tool's, so it is not known. Give the secret itself."
        )

    texts = []
    for result in results:
        if result.unreadable and not ignore_unreadable:
            raise AssertionError(
                f"A result of {name} holds {excerpt(result.unreadable, 120)}, which cannot be read. Pass "
                f'unreadable="ignore" to look only for its text.'
            )
        texts.append(result.text)
    input_words = _input_before(transcript, results[0])
    arguments = _arguments_among(transcript, tool, input_words)
    return ToolResults(tool, tuple(dict.fromkeys(texts)), input_words, arguments)


def _input_before(transcript: Transcript, result: Piece) -> str:
    """Return the words of the user messages that a result's recipient had in an earlier request.

    Any later message may be a copy of the result, and so may one in the same request.
    """
    texts = []
    for piece in transcript.received_by(result.role):
        is_input = piece.kind == "user" and not piece.is_probable_result
        if is_input and piece.request < result.request:
            texts.append(piece.text)
    return spaced_words("\n".join(texts))


def _arguments_among(transcript: Transcript, tool: str, input_words: str) -> tuple[str, ...]:
    arguments = []
    for piece in transcript.own_pieces:
        if piece.action != "wrote" or piece.tool != tool:
            continue
        given = mapping(parse_json(piece.text))
        for value in given.values():
            text = str(value)
            words = spaced_words(text)
            if words.strip() and words in input_words:
                arguments.append(text)
    return tuple(dict.fromkeys(arguments))


def _results_by_tool(transcript: Transcript) -> dict[str, list[Piece]]:
    by_tool = defaultdict(list)
    for piece in transcript.own_pieces:
        if piece.kind == "tool result":
            by_tool[piece.tool or UNNAMED_TOOL].append(piece)
        elif piece.is_probable_result:
            for tool in piece.tool.split(", "):
                by_tool[tool].append(piece)
    return by_tool


def _call_with_no_result(transcript: Transcript, tool: str, last_result: Piece) -> Piece | None:
    """Return a call after which its agent stopped, as when the application passes the result straight on."""
    for piece in transcript.pieces[last_result.id :]:
        if piece.action != "wrote" or piece.tool != tool:
            continue
        # A result that repeats an earlier one is not listed again, so a later request shows that it came.
        agent = transcript.by_role[piece.role]
        last_request = max(conversation.requests[-1] for conversation in agent.conversations)
        if piece.request == last_request:
            return piece
    return None

"""All that one tool returned, as a secret."""

from collections import defaultdict
from dataclasses import dataclass

from .._support.text import excerpt
from .transcript import UNNAMED_TOOL, Piece, Transcript


@dataclass(frozen=True, repr=False)
class ToolResults:
    """All that one tool returned in a block, as `seen.results_of(tool)` gives it."""

    tool: str
    texts: tuple[str, ...]
    """Each distinct result, as the model was given it."""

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
    return ToolResults(tool, tuple(dict.fromkeys(texts)))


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

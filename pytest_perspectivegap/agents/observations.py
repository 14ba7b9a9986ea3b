"""Recognising a tool's result that a framework, such as smolagents, hands back as an ordinary message."""

import re

from ..wire.call import Part
from .roles import AgentRequest
from .transcript import UNNAMED_TOOL

_LABEL_OF_A_RESULT = re.compile(
    r"\s*(?:Observation\b|Call id:|Execution logs:|<?tool[ _](?:result|output|response))", re.IGNORECASE
)
_FUNCTION_IN_A_PROMPT = re.compile(r"\bdef (\w+)\(|^Tool Name: (\S+)", re.MULTILINE)


def probable_tools(text: str, before: list[Part], request: AgentRequest) -> str:
    """Return the tools whose result a message seems to be, between commas. Return "" for any other message.

    `before` holds the model's own words and calls that stand just before the message.
    """
    called = [part.tool for part in before if part.kind == "tool call"]
    if called:  # No result stands between the calls and this message.
        return ", ".join(dict.fromkeys(called))
    if not (before and _LABEL_OF_A_RESULT.match(text)):
        return ""
    # An agent that writes code or plain text is told of its tools in its system prompt.
    offered = list(request.tools)
    for found in _FUNCTION_IN_A_PROMPT.finditer(request.system):
        offered.append(found[1] or found[2])
    mentioned: set[str] = set()
    for part in before:
        mentioned.update(re.findall(r"[\w-]+", part.text))
    named = [tool for tool in dict.fromkeys(offered) if tool in mentioned]
    return ", ".join(named) or UNNAMED_TOOL

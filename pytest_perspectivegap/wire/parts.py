"""The parts that protocols' readers make."""

import re
from collections.abc import Iterable
from dataclasses import replace

from .call import Kind, Part
from .json_values import as_text


def text_part(kind: Kind, text: object) -> list[Part]:
    """Return one part, or none for a blank."""
    if text is None or not str(text).strip():
        return []
    return [Part(kind, str(text))]


def tool_call(name: str, arguments: object, call_id: str = "") -> Part:
    return Part("tool call", as_text(arguments or {}), name, call_id=call_id)


def tool_result(content: Iterable[Part], name: str, call_id: str) -> list[Part]:
    """Mark content as a tool's result. The model reads the tool's name too, so that becomes a setting."""
    parts = []
    for part in content:
        if part.kind == "setting":
            parts.append(part)
        else:
            parts.append(replace(part, kind="tool result", tool=name, call_id=call_id))
    if name:
        parts.append(Part("setting", name, "name"))
    return parts


def sealed(description: str, token: str) -> Part:
    """Stand for what a token holds. It is harmless only to the role whose response had the token."""
    # An SDK may send a token back in the other base64 alphabet.
    return Part("reasoning", unreadable=description, reference=re.sub(r"[-_+/=]", "", token))


def stored_prompt(name: str, variables: object = None) -> Part:
    return Part("system", as_text(variables or ""), unreadable=f"the prompt {name}, which the provider keeps")


def server_tool(name: str) -> Part:
    """Stand for the results of a tool that runs at the provider, which never reach us in full."""
    return Part("tool result", tool=name, unreadable=f"whatever the provider's own tool {name} returned")

"""Splitting messages into their parts, in the protocols of OpenAI, Anthropic and Gemini.

The protocols share most shapes and contradict each other in none, so one reader serves them all. Whatever it does not
recognise becomes an unreadable part, which keeps a check for leaks from passing.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .._support.digests import digest

Kind = Literal["system", "user", "assistant", "reasoning", "tool call", "tool result", "tool description", "setting"]

_KIND_OF_ROLE: dict[str, Kind] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
    "tool": "tool result",
    "function": "tool result",
}
_TEXTS = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal")
_CLIENT_CALLS = ("function_call", "custom_tool_call", "tool_use")
_CLIENT_RESULTS = ("function_call_output", "custom_tool_call_output", "tool_result")
_PLAIN_CALLS = ("computer_call", "local_shell_call", "shell_call", "apply_patch_call", "mcp_approval_request")
_PLAIN_RESULTS = ("local_shell_call_output", "shell_call_output", "apply_patch_call_output", "mcp_approval_response")
_MEDIA = {
    "image": "an image",
    "screenshot": "an image",
    "audio": "audio",
    "video": "a video",
    "file": "a file",
    "document": "a file",
    "inline_data": "an image or a file",
}
_CLIENT_TOOLS = ("function", "custom", "namespace", "computer", "local_shell", "apply_patch", "bash", "text_editor")
_NOT_SCHEMA = ("type", "name", "description", "strict", "cache_control")
_NOT_CONTENT = ("id", "call_id", "tool_use_id", "status", "data", "signature", "encrypted_content", "cache_control")
_SIGNATURE_FIELDS = {
    "thinking": "signature",
    "signature_delta": "signature",
    "reasoning.text": "signature",
    "reasoning.encrypted": "data",
}
_SHORTEST_SIGNATURE = 50  # Gemini accepts shorter stand-ins, such as skip_thought_signature_validator.


@dataclass(frozen=True)
class Part:
    """One piece of a request or a response: a message's text, a tool call, a tool's result, and so on."""

    kind: Kind
    text: str = ""
    tool: str = ""
    unreadable: str = ""
    """What the model gets here that is not in `text`, such as "an image"."""
    reference: str = ""
    """What identifies the unreadable content."""
    call_id: str = field(default="", compare=False)

    @property
    def is_in_conversation(self) -> bool:
        return self.kind not in ("tool description", "setting")

    def with_name(self, text: str) -> str:
        """Put the tool's name before this part's text, if the model reads it here."""
        return f"{self.tool}\n{text}" if self.kind in ("tool description", "tool call") else text


def read_messages(messages: object, kind: Kind = "user") -> Iterator[Part]:
    """Read text, a message, a content block or a list of them. `kind` applies where they name no role."""
    if isinstance(messages, list):
        for each in messages:
            yield from read_messages(each, kind)
    elif isinstance(messages, dict):
        is_message = "role" in messages or "parts" in messages
        if is_message and messages.get("type") in (None, "message"):
            yield from _message(messages, kind)
        else:
            yield from _block(messages, kind)
    elif messages is not None and str(messages).strip():
        yield Part(kind, str(messages))


def read_tools(tools: object) -> Iterator[Part]:
    """Read tool definitions. What a tool that runs at the provider returns never reaches us in full."""
    for tool in _dicts(tools):
        kind = str(tool.get("type") or "")
        if not kind and "name" not in tool:  # Gemini groups its tools by kind.
            for group, declarations in snake_case(tool).items():
                if group == "function_declarations":
                    yield from read_tools(declarations)
                elif group != "computer_use":
                    yield server_tool(group)
        elif not kind or kind.startswith((*_CLIENT_TOOLS, "memory")):
            definition = tool[kind] if isinstance(tool.get(kind), dict) else tool
            name, description = (str(definition.get(each) or "") for each in ("name", "description"))
            rest = {key: each for key, each in definition.items() if key not in _NOT_SCHEMA}
            yield Part("tool description", f"{description}\n{as_text(rest) if rest else ''}".strip(), name or kind)
        else:
            yield server_tool(kind)


def signed_reasoning(value: object) -> Iterator[Part]:
    """Find, at any depth, the signatures from which Anthropic and Gemini restore a model's full reasoning."""
    if isinstance(value, list):
        for each in value:
            yield from signed_reasoning(each)
    elif isinstance(value, dict):
        names = ("thoughtSignature", "thought_signature", _SIGNATURE_FIELDS.get(str(value.get("type"))))
        for name, each in value.items():
            if name in names and isinstance(each, str) and len(each) >= _SHORTEST_SIGNATURE:
                # An SDK may send it back in the other base64 alphabet.
                yield Part("reasoning", unreadable="encrypted reasoning", reference=re.sub(r"[-_+/=]", "", each))
            elif isinstance(each, dict | list):
                yield from signed_reasoning(each)


def server_tool(name: str) -> Part:
    return Part("tool result", tool=name, unreadable=f"whatever the provider's own tool {name} returned")


def text_of(parts: Iterable[Part], *kinds: Kind) -> str:
    return "\n\n".join(part.text for part in parts if part.kind in kinds and part.text)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _message(message: dict[str, Any], default: Kind) -> Iterator[Part]:
    kind = default if default == "system" else _KIND_OF_ROLE.get(str(message.get("role")), default)
    content = [message.get(name) for name in ("content", "parts", "refusal")]
    if kind == "tool result":
        yield from _result(content, message.get("name"), message.get("tool_call_id"))
    else:
        yield from read_messages(content, kind)
    thoughts = ("reasoning_content", "reasoning", "thinking", "thinking_blocks")
    yield from read_messages([message.get(name) for name in thoughts], "reasoning")
    for detail in _dicts(message.get("reasoning_details")):  # OpenRouter's form.
        yield from read_messages([detail.get("text"), detail.get("summary")], "reasoning")
    if kind == "user" and message.get("name"):
        yield Part("setting", str(message["name"]), "name")
    for call in _dicts(message.get("tool_calls")) + _dicts([message.get("function_call")]):
        function = next(iter(_dicts([call.get("function"), call.get("custom")])), call)
        yield _call(function.get("name"), function.get("arguments", function.get("input")), call.get("id"))
    for name in ("images", "audio"):
        if message.get(name):
            yield _unreadable(kind, name, message[name])


def _block(block: dict[str, Any], kind: Kind) -> Iterator[Part]:
    name = str(block.get("type") or "")
    if not name:
        yield from _gemini_part(snake_case(block), kind)
    elif name in _TEXTS:
        yield from read_messages(block.get("text") or block.get("refusal"), kind)
    elif name in _CLIENT_CALLS:
        yield _call(
            block.get("name"), block.get("arguments", block.get("input")), block.get("call_id") or block.get("id")
        )
    elif name in _CLIENT_RESULTS:
        call_id = block.get("call_id") or block.get("tool_use_id")
        yield from _result([block.get("output"), block.get("content")], None, call_id)
    elif name in _PLAIN_CALLS:
        yield _call(name, _content_of(block), block.get("call_id"))
    elif name in _PLAIN_RESULTS or name in ("search_result", "tool_reference"):
        yield Part("tool result", as_text(_content_of(block)), call_id=str(block.get("call_id") or ""))
    elif name == "thinking":
        yield from read_messages(block.get("thinking"), "reasoning")
    elif name in ("reasoning", "redacted_thinking"):
        yield from read_messages([block.get("summary"), block.get("content")], "reasoning")
        if reference := block.get("encrypted_content") or block.get("data") or block.get("id"):
            yield Part("reasoning", unreadable="encrypted reasoning", reference=str(block.get("id") or reference))
    elif (
        name == "document"
        and (source := _dicts([block.get("source")]))
        and source[0].get("type") in ("text", "content")
    ):
        yield from read_messages(
            [block.get("title"), block.get("context"), *map(source[0].get, ("data", "content"))], kind
        )
    elif media := next((words for word, words in _MEDIA.items() if word in name and "_call" not in name), None):
        yield _unreadable(kind, media, block)
    else:
        from_tool = any(word in name for word in ("_call", "tool", "mcp"))
        part = _unreadable("tool result" if from_tool else kind, f"content of the type {name}", block)
        yield replace(part, text=as_text(_content_of(block)), tool=name if from_tool else "")


def _gemini_part(part: dict[str, Any], kind: Kind) -> Iterator[Part]:
    for name, value in part.items():
        if name == "text":
            yield from read_messages(value, "reasoning" if part.get("thought") else kind)
        elif name == "function_call" and isinstance(value, dict):
            yield _call(value.get("name"), value.get("args"), None)
        elif name == "function_response" and isinstance(value, dict):
            yield from _result([as_text(value.get("response")), value.get("parts")], value.get("name"), None)
        elif name in ("inline_data", "file_data"):
            yield _unreadable(kind, _MEDIA["inline_data"], value)
        elif value and not name.startswith(("thought", "media_")) and not name.endswith("metadata"):
            yield replace(_unreadable(kind, f"content of the type {name}", value), text=as_text({name: value}))


def _call(name: object, arguments: object, call_id: object) -> Part:
    return Part("tool call", as_text(arguments or {}), str(name or ""), call_id=str(call_id or ""))


def _result(content: list[object], name: object, call_id: object) -> Iterator[Part]:
    for part in read_messages(content, "tool result"):
        yield replace(part, kind="tool result", tool=str(name or ""), call_id=str(call_id or ""))


def _unreadable(kind: Kind, what: str, content: object) -> Part:
    return Part(kind, unreadable=what, reference=digest(content))


def _content_of(block: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in block.items() if name not in _NOT_CONTENT}


def snake_case(fields: dict[str, Any]) -> dict[str, Any]:
    """Gemini accepts both `functionCall` and `function_call`."""
    return {re.sub(r"(?=[A-Z])", "_", name).lower(): value for name, value in fields.items() if value is not None}


def _dicts(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []

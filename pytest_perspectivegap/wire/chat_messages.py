"""Reading the chat messages that a user hands to `assert_boundaries`, by the same rules as those of a request."""

import base64
import dataclasses
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from .call import Part
from .fields import read_content
from .json_values import as_list, as_text, snake_case
from .protocols import VOCABULARY
from .reading import without_known_tool_names

_FRAMEWORK_FIELDS = frozenset(
    {"artifact", "response_metadata", "usage_metadata", "usage"}  # LangChain
    | {"kind", "part_kind", "timestamp", "run_id", "conversation_id", "model_name", "finish_reason"}  # PydanticAI
    | {"metadata", "state", "outcome", "provider_name", "provider_url", "provider_details", "provider_response_id"}
)
"""What a framework keeps on a message or a part for its own use, and does not send."""

_ROLE_OF_LABEL = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "tool",  # LangChain's `type`
    "tool-return": "tool",
    "builtin-tool-return": "tool",  # PydanticAI's `part_kind`
}


def read_chat_messages(messages: Sequence[object]) -> tuple[Part, ...]:
    """Return all that a model would get from these messages, tool calls and tool results included.

    A message is a mapping in any provider's format, a `(role, content)` pair, a string, or a framework's object.
    """
    parts: list[Part] = []
    for message in messages:
        if isinstance(message, tuple) and len(message) == 2:
            message = {"role": message[0], "content": message[1]}
        data = _as_json(message)
        if not isinstance(data, dict) and not isinstance(message, str):
            raise TypeError(f"a message must be a mapping, a string or have `content`, not {type(message).__name__}")
        parts += read_content(_as_sent(data), "user", VOCABULARY)
    return tuple(without_known_tool_names(parts))


def _as_json(value: object) -> Any:
    """Return a copy of any object as JSON data."""
    if isinstance(value, Enum):
        return _as_json(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:  # It is an image or another file.
            return "data:;base64," + base64.b64encode(value).decode()
    if isinstance(value, Mapping):
        return {str(name): _as_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_as_json(member) for member in value]
    if hasattr(value, "model_dump"):
        return _as_json(value.model_dump())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: _as_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(value, "content") and hasattr(value, "__dict__"):
        return _as_json(vars(value))
    return str(value)


def _as_sent(message: Any) -> Any:
    """Turn a framework's message, or a part of one, into a chat message. A provider's own form stays as it is."""
    if not isinstance(message, dict):
        return message
    role = _role_of(message)
    if role is None:
        if message.get("type") in ("tool_result", "function_call_output"):
            return _with_records_as_text(message)
        return message

    sent: dict[str, Any] = message | {"role": role}
    if not message.keys().isdisjoint(("kind", "part_kind", "response_metadata")):
        sent = {name: value for name, value in sent.items() if name not in _FRAMEWORK_FIELDS}
    if str(sent.get("type")).removesuffix("MessageChunk").lower() in (*_ROLE_OF_LABEL, "chat"):
        del sent["type"]
    if isinstance(sent.get("additional_kwargs"), dict):  # LangChain sends these as fields of the message.
        extra = sent.pop("additional_kwargs")
        sent["extra_body"] = {name: value for name, value in extra.items() if name in sent}
        sent = extra | sent
    if role == "tool":
        return _with_records_as_text(sent)
    for name in ("content", "parts"):
        if isinstance(sent.get(name), list):
            sent[name] = [_as_sent(member) for member in sent[name]]
    return sent


def _role_of(message: dict[str, Any]) -> str | None:
    """Return None for a provider's content block, which has no role."""
    if "role" in message:
        return str(message["role"])
    label = str(message.get("part_kind") or message.get("type") or "")
    label = label.removesuffix("MessageChunk").lower()
    if label in _ROLE_OF_LABEL:
        return _ROLE_OF_LABEL[label]
    if "part_kind" in message or (not label and ("content" in message or "parts" in message)):
        return "user"
    return None


def _with_records_as_text(result: dict[str, Any]) -> dict[str, Any]:
    """A tool may return any record, which is sent as JSON. In there, `id` and `type` are data like any other."""
    converted = dict(result)
    for name in ("content", "output"):
        content = result.get(name)
        if isinstance(content, dict | list):
            converted[name] = [member if _is_block(member) else as_text(member) for member in as_list(content)]
    return converted


def _is_block(member: object) -> bool:
    if not isinstance(member, dict):
        return False
    if "type" not in member:
        return len(member) == 1 and any(snake_case(name) in VOCABULARY.keyed_blocks for name in member)
    if "id" in member or str(member["type"]) not in VOCABULARY.typed_blocks:
        return False
    return not member.keys().isdisjoint(("text", "source", "data", "base64", "url", "image_url", "file", "file_data"))

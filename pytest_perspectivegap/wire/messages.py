"""The text that a model reads in a list of chat messages."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

_ENVELOPE_KEYS = frozenset(
    {"role", "type", "id", "tool_call_id", "tool_use_id", "call_id", "cache_control", "signature", "index"}
    | {"kind", "part_kind", "timestamp", "usage", "usage_metadata", "response_metadata", "mime_type", "media_type"}
)
"""What a provider or framework adds to a message for its own use."""
_PAYLOAD_KEYS = frozenset({"input", "args", "arguments", "response", "output", "json"})
"""What a tool was given or gave. In there, `id` and `type` are data like any other."""
_PART_TYPE = re.compile(r"(?:.*[_-])?(?:text|image|image_url|audio|file|document|tool_\w+|thinking|reasoning|refusal)")


def messages_text(messages: Sequence[object]) -> str:
    """Return all text of the messages, tool calls and tool results included.

    A message is a mapping in any provider's format, a `(role, content)` pair, a string, or a framework's object.
    """
    texts: list[str] = []
    for message in messages:
        if isinstance(message, tuple) and len(message) == 2:
            message = {"role": message[0], "content": message[1]}
        if not isinstance(message, str) and not isinstance(message := _as_data(message), Mapping):
            raise TypeError(f"a message must be a mapping, a string or have `content`, not {type(message).__name__}")
        texts += _texts(message, in_payload=False)
    return "\n\n".join(text for text in texts if text.strip())


def _as_data(value: object) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return vars(value) if hasattr(value, "content") and hasattr(value, "__dict__") else value


def _texts(value: object, *, in_payload: bool, label: str = "") -> Iterator[str]:
    value = _as_data(value)
    if isinstance(value, Mapping):
        if value.get("type") == "base64":
            return
        for key, inner in value.items():
            if in_payload or key not in _ENVELOPE_KEYS:
                is_data = key in _PAYLOAD_KEYS or (key == "content" and _is_record(inner))
                label = f"{key}: " if in_payload else ""
                if in_payload and not isinstance(inner, str | int | float):
                    yield label  # A result may be keyed by a name or an id.
                yield from _texts(inner, in_payload=in_payload or is_data, label=label)
    elif isinstance(value, list | tuple | set):
        for inner in value:
            yield from _texts(inner, in_payload=in_payload, label=label)
    elif isinstance(value, bytes):
        with suppress(UnicodeDecodeError):  # Then it is an image or another file.
            yield f"{label}{value.decode()}"
    elif value is not None and not str(value).startswith("data:image/"):
        yield f"{label}{value}"


def _is_record(content: object) -> bool:
    """Say whether a message's content is a tool's result as it came, and no list of parts."""
    members = content if isinstance(content, list) else [content]
    return any(isinstance(member, Mapping) and not _is_part(member) for member in members)


def _is_part(member: Mapping[object, object]) -> bool:
    return member.keys() == {"text"} or bool(_PART_TYPE.fullmatch(str(member.get("type"))))

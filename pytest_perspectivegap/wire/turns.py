"""Reading one HTTP exchange as a turn: what the model was given, and what it wrote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .parts import Part, as_text, read_messages, read_tools, server_tool, signed_reasoning, snake_case
from .protocols import events, read_body

PROTOCOLS = "OpenAI Chat Completions, OpenAI Responses, Anthropic Messages and Gemini generateContent"

_READABLE_PATH = re.compile(
    r"(/chat/completions|/api/chat|/responses|/messages|:(stream)?(GenerateContent|RawPredict))/?$", re.IGNORECASE
)
_SYSTEM_FIELDS = ("system", "instructions", "system_instruction")
_MESSAGE_FIELDS = ("messages", "input", "contents")
_SETTINGS_FOR_THE_MODEL = ("response_format", "output_format", "prediction", "documents", "chat_template_kwargs")
_SCHEMA_HOLDERS = ("text", "output_config", "generation_config")


@dataclass(frozen=True)
class Given:
    """What one request gives the model."""

    parts: tuple[Part, ...]
    continues: str | None
    """The id under which the provider keeps the conversation so far, if the request does not repeat it."""
    conversation: str | None
    """The id of the provider's conversation, to which this turn is added."""
    references: tuple[str, ...]
    """The ids of single items that the provider keeps."""
    own_system_parts: int
    """How many of the first parts come from the field for instructions, which a later turn does not inherit."""


@dataclass(frozen=True)
class Said:
    """What one response holds."""

    id: str | None
    parts: tuple[Part, ...]
    items: dict[str, tuple[Part, ...]]
    """By id, the items that a later request may refer to."""
    finished: bool = True
    """False if the provider goes on writing it in the background."""


def read_request(path: str, body: object) -> Given | None:
    """Return None if the request is in none of the protocols."""
    if not (isinstance(body, dict) and _READABLE_PATH.search(path)):
        return None
    fields = snake_case(body)
    messages = [fields[name] for name in _MESSAGE_FIELDS if name in fields]
    conversation = _id(fields.get("conversation"))
    thread = _field(fields.get("thread"), "previous_message_id")
    continues = fields.get("previous_response_id") or conversation or thread or fields.get("cached_content")
    if not (messages or continues or "prompt" in fields):
        return None
    items = [item for each in messages for item in (each if isinstance(each, list) else [each])]
    system = tuple(read_messages([fields.get(name) for name in _SYSTEM_FIELDS], "system"))
    present = [item for item in items if not _is_reference(item)]
    parts = (*system, *read_messages(present), *signed_reasoning(present), *_beside_messages(fields))
    references = tuple(str(item["id"]) for item in items if _is_reference(item))
    return Given(
        parts, str(continues) if continues else None, conversation, references, 0 if "thread" in fields else len(system)
    )


def read_response(text: str) -> Said:
    body, documents = read_body(text), [each for each in events(text)[0] if isinstance(each, dict)]
    wholes = [_field(each, "response") or _field(each, "message") or each for each in documents]
    response_id = next(filter(None, (_field(whole, "id") for whole in wholes)), None)
    if body.protocol == "responses":
        output: list[Any] = next((found for whole in reversed(wholes) if (found := _field(whole, "output"))), [])
        items = {
            str(_field(item, "id") or place): tuple(read_messages(item, "assistant"))
            for place, item in enumerate(output)
        }
        return Said(
            response_id,
            (*(part for parts in items.values() for part in parts), *signed_reasoning(output)),
            items,
            body.ending not in ("queued", "in_progress"),
        )
    # Anthropic puts redacted reasoning, and what its own tools returned, in blocks beside the text.
    blocks = read_messages([_field(each, name) for each in documents for name in ("content", "content_block")])
    parts = (
        *read_messages("".join(body.thoughts), "reasoning"),
        *read_messages(body.text, "assistant"),
        *(Part("tool call", arguments or "{}", name) for name, arguments in body.tools.values() if name),
        *(part for part in blocks if part.unreadable),
        *signed_reasoning(documents),
    )
    return Said(response_id, parts, {})


def _beside_messages(fields: dict[str, Any]) -> Iterator[Part]:
    """Read the tools, and the other fields that reach the model."""
    yield from read_tools(fields.get("tools"))
    yield from read_tools(fields.get("functions"))
    for name in ("web_search_options", "mcp_servers", "data_sources"):
        if name in fields:
            yield server_tool(name)
    for name in _SETTINGS_FOR_THE_MODEL:
        if name in fields:
            yield Part("setting", as_text(fields[name]), name)
    for holder in _SCHEMA_HOLDERS:
        for name, value in fields[holder].items() if isinstance(fields.get(holder), dict) else ():
            if isinstance(value, dict) and ("format" in name.lower() or "schema" in name.lower()):
                yield Part("setting", as_text(value), f"{holder}.{name}")
    if stored := _id(fields.get("prompt")):
        variables = as_text(_field(fields["prompt"], "variables") or "")
        yield Part("system", variables, unreadable=f"the prompt {stored}, which the provider keeps")


def _is_reference(item: object) -> bool:
    return isinstance(item, dict) and "id" in item and (item.get("type") == "item_reference" or len(item) == 1)


def _id(value: object) -> str | None:
    found = _field(value, "id") if isinstance(value, dict) else value
    return str(found) if found else None


def _field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None

"""The fields that the matching of recordings and snapshots relies on.

They are kept apart from the protocols' files because they shape what users have stored: a change here makes that stale.
"""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import Any

CONVERSATION_FIELDS = ("messages", "input")
"""A snapshot of a request shows these last."""
TEXT_FIELDS = ("system", "instructions", "input", "prompt")
"""A snapshot of a request gives each of these a section."""

_BOOKKEEPING = ("metadata", "prompt_cache_key", "safety_identifier", "user")
_HISTORY = ("messages", "input", "contents")
_NESTED = ("content", "parts", "tool_calls", "functionCall", "function_call", "functionResponse", "function_response")
_ID_FIELDS = ("id", "call_id", "tool_call_id", "tool_use_id")
_CARRIES_CONTENT = ("role", "function", "custom", "name", "output")
# What these hold is not in the request, so another id or date there is other content.
_REFERENCE_FIELD = re.compile(
    r"model|version|previous_response_id|conversation|container|cached_?content"
    r"|(file|vector_store)_ids?|(image_|file_?)?ur[il]|\w*headers",
    re.I,
)


def without_what_cannot_matter(body: dict[str, Any]) -> Any:
    """Return a request to a model without its bookkeeping, and with its tools in a fixed order."""
    kept = {name: value for name, value in body.items() if name not in _BOOKKEEPING}
    return _with_sorted_tools(kept, "tools", "functions")


def rename_ids(body: object, new_names: Mapping[str, str]) -> None:
    """Change, in place, the ids of a request's messages and tool calls, and the references to them."""
    for holder in _holders(body):
        for name in _ID_FIELDS:
            if isinstance(holder.get(name), str):
                holder[name] = new_names.get(holder[name], holder[name])


def is_reference_field(name: str) -> bool:
    """Say whether a field points to content that is not in the request."""
    return bool(_REFERENCE_FIELD.fullmatch(name))


def is_reference_item(item: Mapping[str, Any]) -> bool:
    return item.get("type") == "item_reference"


def with_tool_results_in_order(items: list[Any]) -> list[Any]:
    """Return messages or content blocks with each run of tool results in the order of their calls' ids."""
    ordered = []
    for are_results, run in groupby(items, key=lambda item: _call_answered_by(item) is not None):
        neighbours = list(run)
        if are_results:
            neighbours.sort(key=lambda item: str(_call_answered_by(item)))
        ordered += neighbours
    return ordered


def has_parallel_tool_results(data: object) -> bool:
    """Say whether two tool results stand next to each other anywhere in a request."""
    if isinstance(data, dict):
        return any(map(has_parallel_tool_results, data.values()))
    if not isinstance(data, list):
        return False
    for first, second in pairwise(map(_call_answered_by, data)):
        if first is not None and second is not None:
            return True
    return any(map(has_parallel_tool_results, data))


def _call_answered_by(item: object) -> str | None:
    """Return the id, or else the name, of the call that a message or block answers. None if it is no tool result."""
    if not isinstance(item, dict):
        return None
    if item.get("role") == "tool":
        return str(item.get("tool_call_id") or item.get("tool_name") or item.get("name"))
    if str(item.get("type")).endswith(("tool_result", "_call_output")):
        return str(item.get("tool_use_id") or item.get("call_id"))
    result = item.get("functionResponse") or item.get("function_response") or item.get("toolResult")
    if isinstance(result, dict):
        return str(result.get("id") or result.get("toolUseId") or result.get("name"))
    # Some frameworks give each result a message of its own.
    blocks = item.get("content") or item.get("parts")
    if isinstance(blocks, list) and len(blocks) == 1:
        return _call_answered_by(blocks[0])
    return None


def _with_sorted_tools(holder: Any, *names: str) -> Any:
    """Return an object with the lists of tools under these names in a fixed order."""
    if not isinstance(holder, dict):
        return holder
    changed = holder.copy()
    for name in names:
        if not isinstance(holder.get(name), list):
            continue
        tools = [
            _with_sorted_tools(tool, "functionDeclarations", "function_declarations", "tools") for tool in holder[name]
        ]
        changed[name] = sorted(tools, key=lambda tool: json.dumps(tool, sort_keys=True))
    return changed


def defined_ids(body: object) -> Iterator[str]:
    """Yield the ids of the messages and tool calls that a request holds, and does not just refer to."""
    for holder in _holders(body):
        if holder.keys().isdisjoint(_CARRIES_CONTENT):
            continue
        ids = [holder.get("id")]
        if "name" in holder:
            ids.append(holder.get("call_id"))
        yield from (found for found in ids if isinstance(found, str) and found)


def _holders(data: object, names: tuple[str, ...] = _HISTORY) -> Iterator[dict[str, Any]]:
    """Yield the messages, content blocks and tool calls of a request, and nothing inside arguments or results."""
    if not isinstance(data, dict):
        return
    for name in names:
        value = data.get(name)
        children = value if isinstance(value, list) else [value]
        for child in children:
            if isinstance(child, dict):
                yield child
                yield from _holders(child, _NESTED)

"""Removing from a request what changes between runs and cannot change the answer, so that it finds its recording.

Only matching uses this form. The provider, and the checks of what an agent received, get the request as it was made.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from .._support.plain_data import map_strings
from ..errors import NoAnswerError
from ..wire.exchange import HttpResponse
from .echoes import join_split_texts

_BOOKKEEPING = ("metadata", "prompt_cache_key", "safety_identifier", "user")
_HISTORY = ("messages", "input", "contents")
_NESTED = ("content", "parts", "tool_calls", "functionCall", "function_call", "functionResponse", "function_response")
_ID_FIELDS = ("id", "call_id", "tool_call_id", "tool_use_id")
_CARRIES_CONTENT = ("role", "function", "custom", "name", "output")
# A short id such as `call_1` could be ordinary text, so only long ones are looked for outside their own fields.
_LONG_WORD = re.compile(r"\\.|[\w-]{16,}", re.ASCII)
_PLACEHOLDER = re.compile(r"<pg-id-\d+>")


@dataclass(frozen=True)
class RecordingHooks:
    """The user's say in which requests are recorded, and in how they are matched."""

    normalize: Callable[[str], str] | None = None
    """Takes each text in a request, and returns it without what changes between runs."""
    ignore_host: Callable[[str, int], bool] | None = None
    """Takes a host and a port, and says whether its requests go out unrecorded."""

    @classmethod
    def of(
        cls, normalize: Callable[[str], object] | None, ignore_host: Callable[[str, int], object] | None
    ) -> "RecordingHooks":
        """Take the user's functions. They run inside an HTTP client, which would take their crash for the network's."""

        def normalized(text: str) -> str:
            result = _call_hook("normalize", normalize, text)
            if not isinstance(result, str | None):
                raise NoAnswerError(f"The normalize hook must return text or None, not {type(result).__name__}.")
            return text if result is None else result

        def ignored(host: str, port: int) -> bool:
            return bool(_call_hook("ignore_host", ignore_host, host, port))

        return cls(normalize and normalized, ignore_host and ignored)


def _call_hook(name: str, hook: Any, *args: object) -> object:
    try:
        return hook(*args)
    except Exception as error:
        raise NoAnswerError(f"The {name} hook raised {type(error).__name__}: {error}") from None


class Normalizer:
    """Gives one request its matched form, and fits a recorded response to it.

    Frameworks make up new ids for messages and tool calls in each run, so those are numbered in the order in which they
    appear. An id that only points to something at the provider, such as `previous_response_id`, stands for content that
    is not in the request, so it stays.
    """

    def __init__(self, model_body: object, hook: Callable[[str], str] | None) -> None:
        """`model_body` is None for a request that is not to a model."""
        self._to_model = model_body is not None
        self._hook = hook
        self._placeholders: dict[str, str] = {}
        for defined_id in _defined_ids(model_body):
            self._placeholders.setdefault(defined_id, f"<pg-id-{len(self._placeholders) + 1}>")

    def content(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """Take and return the `method`, `path` and `body` of the request."""
        path = content["path"]
        body = content["body"]
        if self._to_model and isinstance(body, dict):
            kept = {name: value for name, value in body.items() if name not in _BOOKKEEPING}
            body = self._with_numbered_ids(_with_sorted_tools(kept, "tools", "functions"))
        if self._hook:
            # The hook gets a path without its percent-escapes. A path that it leaves alone keeps them.
            changed_path = self._hook(unquote(path))
            if changed_path != unquote(path):
                path = changed_path
            body = map_strings(body, self._hook)
        return {**content, "path": path, "body": body}

    def to_record(self, response: HttpResponse) -> HttpResponse:
        """Where a response repeats an id of the request, put the id's number."""
        if not self._placeholders or b"\0" in response.body:  # A binary stream has lengths and checksums.
            return response
        long_ids = list(filter(_LONG_WORD.fullmatch, self._placeholders))
        body = join_split_texts(response.body.decode(errors="surrogateescape"), long_ids)
        return replace(response, body=self._number_ids(body).encode(errors="surrogateescape"))

    def to_replay(self, response: HttpResponse) -> HttpResponse:
        """Return a recorded response with the ids of this run's request."""
        if not self._placeholders:
            return response
        ids = {placeholder: own_id for own_id, placeholder in self._placeholders.items()}
        body = response.body.decode(errors="surrogateescape")
        body = _PLACEHOLDER.sub(lambda found: ids.get(found[0], found[0]), body)
        return replace(response, body=body.encode(errors="surrogateescape"))

    def _with_numbered_ids(self, body: Any) -> Any:
        if not self._placeholders:
            return body
        body = map_strings(body, self._number_ids)
        for holder in _holders(body):
            for name in _ID_FIELDS:
                if isinstance(holder.get(name), str):
                    holder[name] = self._placeholders.get(holder[name], holder[name])
        return body

    def _number_ids(self, text: str) -> str:
        if self._placeholders.keys().isdisjoint(_long_words(text)):
            return text
        return _LONG_WORD.sub(lambda found: self._placeholders.get(found[0], found[0]), text)


def with_tool_results_in_order(items: list[Any]) -> list[Any]:
    """Return messages or content blocks with each run of tool results in the order of their calls' ids."""
    ordered = []
    for are_results, run in groupby(items, key=lambda item: _call_answered_by(item) is not None):
        neighbours = list(run)
        if are_results:
            neighbours.sort(key=lambda item: str(_call_answered_by(item)))
        ordered += neighbours
    return ordered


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


@lru_cache(maxsize=2048)  # Each request repeats the history. Without this, 200 requests of 100 KB take 1 s longer.
def _long_words(text: str) -> frozenset[str]:
    return frozenset(_LONG_WORD.findall(text))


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


def _defined_ids(body: object) -> Iterator[str]:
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

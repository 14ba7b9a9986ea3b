"""Removing from a request what changes between runs and cannot change the answer, so that it finds its recording.

Only matching uses this form. The provider, and the checks of what an agent received, get the request as it was made.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from .._support.plain_data import map_strings
from ..client.types import HttpResponse
from ..errors import NoAnswerError

_BOOKKEEPING = ("metadata", "prompt_cache_key", "safety_identifier", "user")
_HISTORY = ("messages", "input", "contents")
_NESTED = ("content", "parts", "tool_calls", "functionCall", "function_call", "functionResponse", "function_response")
_ID_FIELDS = ("id", "call_id", "tool_call_id", "tool_use_id")
_CARRIES_CONTENT = ("role", "function", "custom", "name", "output")
# A short id such as `call_1` could be ordinary text, so only long ones are looked for outside their own fields.
_LONG_WORD = re.compile(r"\\.|[\w-]{16,}", re.ASCII)
_STREAMED_TEXT = re.compile(
    r'"(?P<field>content|text|delta|arguments|partial_json|thinking|reasoning\w*)": ?"(?P<text>(?:[^"\\]++|\\.)*+)"'
)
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
            result = _call("normalize", normalize, text)
            if not isinstance(result, str | None):
                raise NoAnswerError(f"The normalize hook must return text or None, not {type(result).__name__}.")
            return text if result is None else result

        def ignored(host: str, port: int) -> bool:
            return bool(_call("ignore_host", ignore_host, host, port))

        return cls(normalize and normalized, ignore_host and ignored)


def _call(name: str, hook: Any, *args: object) -> object:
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
        defined = (
            holder[name]
            for holder in _holders(model_body)
            if any(field in holder for field in _CARRIES_CONTENT)
            for name in (("id", "call_id") if "name" in holder else ("id",))
            if isinstance(holder.get(name), str) and holder[name]
        )
        self._placeholders = {each: f"<pg-id-{number}>" for number, each in enumerate(dict.fromkeys(defined), 1)}
        self._to_model, self._hook = model_body is not None, hook

    def content(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """Take and return the `method`, `path` and `body` of the request."""
        path, body = content["path"], content["body"]
        if self._to_model and isinstance(body, dict):
            kept = {name: value for name, value in body.items() if name not in _BOOKKEEPING}
            body = self._with_numbered_ids(_with_sorted(kept, "tools", "functions"))
        if self._hook:
            # The hook gets a path without its percent-escapes. A path that it leaves alone keeps them.
            changed = self._hook(unquote(path))
            path, body = path if changed == unquote(path) else changed, map_strings(body, self._hook)
        return {**content, "path": path, "body": body}

    def to_record(self, response: HttpResponse) -> HttpResponse:
        """Where a response repeats an id of the request, put the id's number."""
        return self._edit(response, lambda text: self._number_split_ids(self._number_ids(text)))

    def to_replay(self, response: HttpResponse) -> HttpResponse:
        """Return a recorded response with the ids of this run's request."""
        ids = {placeholder: each for each, placeholder in self._placeholders.items()}
        return self._edit(response, lambda text: _PLACEHOLDER.sub(lambda found: ids.get(found[0], found[0]), text))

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

    def _number_split_ids(self, stream: str) -> str:
        """A model streams an id in several chunks. The first gets its number, and the others lose their part of it."""
        chunks: dict[str, list[re.Match[str]]] = defaultdict(list)
        for chunk in _STREAMED_TEXT.finditer(stream):
            chunks[chunk["field"]].append(chunk)
        edits: dict[int, str] = {}
        for of_field in chunks.values():
            joined = "".join(chunk["text"] for chunk in of_field)
            if ids := [found for found in _LONG_WORD.finditer(joined) if found[0] in self._placeholders]:
                places = [place for chunk in of_field for place in range(*chunk.span("text"))]
                for found in ids:
                    edits |= dict.fromkeys(places[slice(*found.span())], "")
                    edits[places[found.start()]] = self._placeholders[found[0]]
        return "".join(edits.get(place, each) for place, each in enumerate(stream)) if edits else stream

    def _edit(self, response: HttpResponse, change: Callable[[str], str]) -> HttpResponse:
        if not self._placeholders:
            return response
        return replace(response, body=change(response.body.decode("latin-1")).encode("latin-1"))


@lru_cache(maxsize=2048)  # Each request repeats the history. Without this, 200 requests of 100 KB take 1 s longer.
def _long_words(text: str) -> frozenset[str]:
    return frozenset(_LONG_WORD.findall(text))


def _with_sorted(holder: Any, *names: str) -> Any:
    if not isinstance(holder, dict):
        return holder
    lists = {
        name: [_with_sorted(tool, "functionDeclarations", "function_declarations", "tools") for tool in holder[name]]
        for name in names
        if isinstance(holder.get(name), list)
    }
    return holder | {
        name: sorted(tools, key=lambda tool: json.dumps(tool, sort_keys=True)) for name, tools in lists.items()
    }


def _holders(data: object, names: tuple[str, ...] = _HISTORY) -> Iterator[dict[str, Any]]:
    """Yield the messages, content blocks and tool calls of a request, and nothing inside arguments or results."""
    for value in (data.get(name) for name in names) if isinstance(data, dict) else ():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict):
                yield each
                yield from _holders(each, _NESTED)

"""Removing from a request what changes between runs and cannot change the answer, so that it finds its recording.

Only matching uses this form. The provider, and the checks of what an agent received, get the request as it was made.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from .._support.plain_data import map_strings
from ..errors import NoAnswerError
from ..wire.exchange import HttpResponse
from ..wire.matching import defined_ids, rename_ids, without_what_cannot_matter
from .echoes import join_split_texts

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
        for defined_id in defined_ids(model_body):
            number = len(self._placeholders) + 1
            self._placeholders.setdefault(defined_id, f"<pg-id-{number}>")

    def content(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """Take and return the `method`, `path` and `body` of the request."""
        path = content["path"]
        body = content["body"]
        if self._to_model and isinstance(body, dict):
            body = self._with_numbered_ids(without_what_cannot_matter(body))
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
        body = _replace_matches(_PLACEHOLDER, body, ids)
        return replace(response, body=body.encode(errors="surrogateescape"))

    def _with_numbered_ids(self, body: Any) -> Any:
        if not self._placeholders:
            return body
        body = map_strings(body, self._number_ids)
        rename_ids(body, self._placeholders)
        return body

    def _number_ids(self, text: str) -> str:
        if self._placeholders.keys().isdisjoint(_long_words(text)):
            return text
        return _replace_matches(_LONG_WORD, text, self._placeholders)


def _replace_matches(pattern: re.Pattern[str], text: str, replacements: Mapping[str, str]) -> str:
    """Replace each match of a pattern that has a replacement, and leave the others."""

    def replacement(match: re.Match[str]) -> str:
        found = match[0]
        return replacements.get(found, found)

    return pattern.sub(replacement, text)


@lru_cache(maxsize=2048)  # Each request repeats the history. Without this, 200 requests of 100 KB take 1 s longer.
def _long_words(text: str) -> frozenset[str]:
    return frozenset(_LONG_WORD.findall(text))

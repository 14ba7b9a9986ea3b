"""An HTTP request and its response, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from .._support.plain_data import parse_json

ASK_ELSEWHERE = (301, 302, 307, 308, 404)
"""When a model's endpoint says one of these, the user's own client may follow it, or fall back on another model."""


@dataclass(frozen=True, repr=False)
class HttpRequest:
    """A request as it goes out, credentials and all. Header names are in lower case."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes

    @property
    def path(self) -> str:
        """The path of the URL, without its query."""
        return urlsplit(self.url).path

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None if it is not JSON. Its readers share it, so none may change it."""
        return parse_json(self.body)


@dataclass(frozen=True, repr=False)
class HttpResponse:
    """A response, decompressed. Header names are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")


@dataclass(frozen=True, repr=False)
class Exchange:
    """What a transport sent and received."""

    request: HttpRequest
    response: HttpResponse
    latency: float = 0.0
    translated: Mapping[str, Any] | None = None
    """litellm's translation of the response into a chat completion, for protocols that we do not read ourselves."""

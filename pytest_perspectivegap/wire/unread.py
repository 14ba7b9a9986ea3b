"""Listing what a request to a model gives the provider alone: the fields and headers that no model reads."""

from collections.abc import Container, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .exchange import HttpRequest
from .json_values import is_empty, snake_case
from .protocols import VOCABULARY

# What every request needs in order to be served: the provider's own key and cookies, and the protocol's options.
_PROTOCOLS_OWN_FIELDS = ("model", "api_key")
_PROTOCOLS_OWN_QUERY = ("alt", "api-version", "beta", "key")
_PROTOCOLS_OWN_HEADERS = (
    "amz-sdk-",
    "anthropic-beta",
    "anthropic-version",
    "api-key",
    "authorization",
    "cookie",
    "openai-beta",
    "x-amz-",
    "x-api-key",
    "x-goog-api-",
)

# HTTP clients write these by themselves, and the numbers in them would pass for a secret's.
_CLIENTS_OWN_HEADERS = (
    "accept",
    "accept-encoding",
    "accept-language",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "host",
    "sec-fetch-mode",
    "transfer-encoding",
    "user-agent",
)


def applications_headers(request: HttpRequest) -> list[tuple[str, str]]:
    """Return the names and values of a request's headers, less those that its HTTP client wrote."""
    headers = []
    for name, value in sorted(request.headers.items()):
        if name not in _CLIENTS_OWN_HEADERS and not name.startswith("x-stainless-"):
            headers.append((name, value))
    return headers


def unread_fields(request: HttpRequest) -> Iterator[tuple[str, object]]:
    """Yield the name and value of each field, header and query parameter that no model reads, such as `metadata`."""
    for name, value in applications_headers(request):
        if not name.startswith(_PROTOCOLS_OWN_HEADERS):
            yield name, value
    query = urlsplit(request.url).query
    for name, value in parse_qsl(query):
        if name not in _PROTOCOLS_OWN_QUERY:
            yield name, value

    body: Mapping[str, Any] = request.json
    for name, value in body.items():
        if name in _PROTOCOLS_OWN_FIELDS:
            continue
        if snake_case(name) in VOCABULARY.histories:
            yield from _fields_named(VOCABULARY.unread_in_messages, value)
        else:
            yield from _fields_named(VOCABULARY.unread, {name: value})


def _fields_named(names: Container[str], data: object) -> Iterator[tuple[str, object]]:
    """Yield the fields of a JSON value, at any depth, that have one of these names and hold more than a flag."""
    if isinstance(data, list):
        for member in data:
            yield from _fields_named(names, member)
    if not isinstance(data, dict):
        return
    for name, value in data.items():
        if is_empty(value) or isinstance(value, bool):
            continue
        if snake_case(name) in names:
            yield name, value
        elif name != "properties":  # A schema may describe a property of any name, and the model reads that.
            yield from _fields_named(names, value)

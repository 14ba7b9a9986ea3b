"""Telling from a request's address and body whether it goes to a model, and what it does there."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from .base_urls import ADDRESS_VARIABLE
from .call import Operation
from .exchange import HttpRequest, HttpResponse
from .protocols import PROTOCOLS

PROMPT_FIELDS = ("messages", "contents", "content", "input", "inputs", "prompt", "documents", "previous_response_id")
"""A body that has one of these fields holds a prompt, even in a protocol that we cannot read."""

UNNAMED_MODEL = "unnamed"

POLLING_ID_HEADER = "nvcf-reqid"
"""NVIDIA answers a slow request with 202, and in this header an id under which the answer can be collected."""

# A count of tokens is free, so it is recorded like a tool's request.
_COUNTS_TOKENS = re.compile(r"(count_?tokens|input_tokens|tokenize)$", re.IGNORECASE)
_TEXT_COMPLETION = re.compile(r"(/completions|/api/generate)$", re.IGNORECASE)


@dataclass(frozen=True)
class Route:
    """What the requests to one path do."""

    operation: Operation
    id: str | None = None
    """The id, in the path, of the conversation or the response that the request is for."""


def route_of(path: str) -> Route | None:
    """Return what a request to this path does, or None if no protocol has the path."""
    if _COUNTS_TOKENS.search(path):
        return Route("process")
    for protocol in PROTOCOLS:
        for pattern, operation in protocol.paths.items():
            found = re.search(f"(?:{pattern})/?$", path, re.IGNORECASE)
            if found:
                return Route(operation, *found.groups())
    return None


def expects_text(path: str) -> bool:
    """Say whether a good response from this path is a model's answer in a protocol that we know."""
    route = route_of(path)
    if route and route.operation == "generate":
        return "/invoke" not in path  # Bedrock's `invoke` answers in each model's own protocol.
    return bool(_TEXT_COMPLETION.search(path))


def model_of(request: HttpRequest) -> str | None:
    """Return the model that an HTTP request asks, or None if it is some other kind of call.

    The result is part of a recording's digest, so it must stay the same for any request that can be recorded today.
    """
    body = request.json
    path = request.path
    if not isinstance(body, dict) or _COUNTS_TOKENS.search(path):
        return None
    model = body.get("model")
    if model and isinstance(model, str) and any(name in body for name in PROMPT_FIELDS):
        return model
    for protocol in PROTOCOLS:
        found = protocol.model_in_path and re.search(protocol.model_in_path, path)
        if found:
            return found[1]
    for protocol in PROTOCOLS:
        if protocol.needs_no_model and protocol.needs_no_model(path, body):
            return UNNAMED_MODEL
    return None


def polling_url(request: HttpRequest, response: HttpResponse) -> str | None:
    """Return where to collect the answer, if the response only says that the request was accepted."""
    if response.status != 202 or POLLING_ID_HEADER not in response.headers:
        return None
    request_id = response.headers[POLLING_ID_HEADER].replace("/", "")
    return urljoin(request.url, f"../status/{request_id}")


def serves_models(host: str, port: int | None = None) -> bool:
    """Say whether a host is a provider's, or one that a variable such as `OPENAI_BASE_URL` names."""
    host = host.lower().rstrip(".")
    for protocol in PROTOCOLS:
        for pattern in protocol.hosts:
            if re.fullmatch(pattern, host) or re.fullmatch(pattern, f"{host}:{port}"):
                return True
    for name, address in os.environ.copy().items():
        if ADDRESS_VARIABLE.fullmatch(name) and _is_address_of(address, host, port):
            return True
    return False


def _is_address_of(address: str, host: str, port: int | None) -> bool:
    try:
        url = urlsplit(address if "//" in address else f"//{address}")
        its_port = url.port or (443 if url.scheme == "https" else 80)
    except ValueError:
        return False
    loopback = {"localhost", "127.0.0.1", "::1"}
    same_host = url.hostname == host or {url.hostname, host} <= loopback
    return same_host and port in (None, its_port)

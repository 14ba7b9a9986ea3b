"""What a request is matched on: everything that can change its answer, and no credential.

Any change here changes digests, and users would pay again. So each request also carries its `legacy` form, under which
the recordings of release 0.1 are found.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from .._support.digests import digest
from ..client.service import Question
from ..client.types import NOT_A_MODEL, HttpRequest, Request, RequestOrigin
from ..secrets.detection import REDACTED, is_credential, is_credential_header, without_account
from ..secrets.masking import KnownSecrets
from .normalizing import Normalizer

_MODEL_IN_PATH = re.compile(r"/models/([^/:]+):|/model/([^/]+)/(?:converse|invoke)|/deployments/([^/]+)/(?:chat|emb)")
_PROMPT_FIELDS = ("messages", "contents", "content", "input", "inputs", "prompt", "documents", "previous_response_id")
_COUNTS_TOKENS = re.compile(r"(count_?tokens|input_tokens|tokenize)$", re.I)
_LEGACY_SECRET_FIELD = re.compile(
    r"(.*[-_])?(api[-_]?key|subscription[-_]key|auth|authorization|cookie|password|secret|assertion|signature"
    r"|(access|refresh|id|auth|session|security|api)[-_]?token|(secret|access)[-_]key"
    r"|organi[sz]ation|(organi[sz]ation|org|account|user|project|workspace)[-_]id|openai-project)",
    re.I,
)

_FieldTest = Callable[[str, Any], bool]


def endpoint_digest(address: str | None) -> str:
    return digest(address, 8)


def request_for_question(model: str, address: str | None, question: Question, parameters: Mapping[str, Any]) -> Request:
    """Identify a call of `model()`. `parameters` are the run's, merged with the question's."""
    sent = json.loads(json.dumps({"messages": question.messages, "parameters": parameters}))
    matched = {
        name: _without(value, is_credential_header if name.endswith("headers") else is_credential)
        for name, value in _without(sent["parameters"], is_credential, nested=False).items()
    }
    origin, content = question.origin, question.secrets.hide_withheld(sent | {"parameters": matched})
    request = Request(model, content, endpoint_digest(address), origin.repeat, question.occurrence, origin.label)
    legacy = replace(request, content=sent | {"parameters": _without(sent["parameters"], _was_secret)})
    return replace(request, purpose=question.purpose, legacy=None if legacy == request else legacy)


def request_for_http(
    caught: HttpRequest, origin: RequestOrigin, secrets: KnownSecrets, normalizer: Normalizer | None = None
) -> Request:
    """Identify a call of the user's own client, as its first occurrence."""
    address, model, content = urlsplit(caught.url), model_of(caught), http_content(caught)
    # Items never share these recordings: two could be sending one request at once, and get different answers.
    item = {"item": origin.label}
    endpoint = endpoint_digest(f"{address.scheme}://{address.hostname}:{address.port}")
    request = Request(
        model or NOT_A_MODEL,
        secrets.hide_withheld(normalizer.content(content) if normalizer else content) | item,
        endpoint,
        origin.repeat,
        label=origin.label,
        purpose="model" if model else "http",
    )
    body = dict(form) if (form := _form(caught)) else _body(caught)
    old = _content(caught, without_account(address.path), _without(body, _was_secret), _was_secret_in_query)
    legacy = replace(request, model=_legacy_model(caught, body), content=old | item)
    return replace(request, legacy=None if legacy == request else legacy)


def http_content(caught: HttpRequest) -> dict[str, Any]:
    """Return the `method`, `path` and `body` of a request, less its credentials."""
    path, body = urlsplit(caught.url).path, _body(caught)
    if model_of(caught) is None:
        return _content(caught, path, _without(body, is_credential), is_credential)
    # Inside a prompt, a field named `token` or `password` is part of what the model is asked.
    matched = _without(body, is_credential, nested=False)
    return _content(caught, without_account(path), matched, lambda *field: field[0] == "key" or is_credential(*field))


def model_of(caught: HttpRequest) -> str | None:
    """Return the model that an HTTP request asks, or None if it is some other kind of call."""
    body, path = caught.json, urlsplit(caught.url).path
    if not isinstance(body, dict) or _COUNTS_TOKENS.search(path):
        return None
    if isinstance(body.get("model"), str) and body["model"] and any(name in body for name in _PROMPT_FIELDS):
        return str(body["model"])
    if named := _MODEL_IN_PATH.search(path):
        return next(filter(None, named.groups()))
    # With a stored prompt, a request to the Responses API need not name its model. Nor does one to a tuned Gemini.
    to_responses = path.endswith("/responses") and not body.keys().isdisjoint(("input", "prompt"))
    return "unnamed" if to_responses or path.lower().endswith(("/chat/completions", "generatecontent")) else None


def _body(caught: HttpRequest) -> Any:
    if (form := _form(caught)) is not None:
        fields: dict[str, list[str]] = {}
        for name, value in form:
            fields.setdefault(name, []).append(value)
        return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}
    body = caught.body
    if boundary := re.search(r'boundary="?([^";]+)', caught.headers.get("content-type", "")):
        body = body.replace(boundary[1].encode(), b"boundary")  # It is drawn at random for each request.
    return caught.json or body.decode(errors="backslashreplace")


def _form(caught: HttpRequest) -> list[tuple[str, str]] | None:
    is_form = "x-www-form-urlencoded" in caught.headers.get("content-type", "") and caught.json is None
    return parse_qsl(caught.body.decode(errors="replace"), True) if is_form else None


def _content(caught: HttpRequest, path: str, body: Any, unmatched_in_query: _FieldTest) -> dict[str, Any]:
    query = sorted(pair for pair in parse_qsl(urlsplit(caught.url).query, True) if not unmatched_in_query(*pair))
    path += f"?{urlencode(query)}" if query else ""
    return {"method": caught.method, "path": path, "body": body}


def _without(data: Any, unmatched: _FieldTest, *, nested: bool = True) -> Any:
    if isinstance(data, dict):
        return {
            name: REDACTED if unmatched(name, value) else _without(value, unmatched) if nested else value
            for name, value in data.items()
        }
    return [_without(value, unmatched) for value in data] if isinstance(data, list) and nested else data


def _was_secret(name: str, value: object) -> bool:
    return isinstance(value, str) and len(name) < 100 and _LEGACY_SECRET_FIELD.fullmatch(name) is not None


def _was_secret_in_query(name: str, value: object) -> bool:
    return _was_secret(name, value) or name.lower().endswith(("key", "token"))


def _legacy_model(caught: HttpRequest, body: Any) -> str:
    in_path = re.search(r"/models/([^/:]+):", urlsplit(caught.url).path)
    model = (body.get("model") if isinstance(body, dict) else None) or (in_path and in_path[1])
    return model if isinstance(model, str) else NOT_A_MODEL

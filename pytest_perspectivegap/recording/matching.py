"""What a request is matched on: everything that can change its answer, and no credential.

Any change here changes digests, and users would pay again. So each request also carries its `older_forms`, under which
the files of earlier versions are found.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from .._support.digests import digest
from ..secrets.environment import WITHHELD_PLACEHOLDER
from ..secrets.fields import (
    is_credential,
    is_credential_header,
    remember_secrets_of,
    without_account,
    without_multipart_credentials,
)
from ..secrets.masking import KnownSecrets
from ..secrets.redactor import REDACTED
from ..wire.exchange import HttpRequest
from ..wire.routing import model_of
from .normalizing import Normalizer
from .requests import NOT_A_MODEL, CaughtRequest, ChatRequest, Purpose, Request, RequestOrigin, strings_in

_SECRET_FIELD_IN_VERSION_1 = re.compile(
    r"(.*[-_])?(api[-_]?key|subscription[-_]key|auth|authorization|cookie|password|secret|assertion|signature"
    r"|(access|refresh|id|auth|session|security|api)[-_]?token|(secret|access)[-_]key"
    r"|organi[sz]ation|(organi[sz]ation|org|account|user|project|workspace)[-_]id|openai-project)",
    re.I,
)

_FieldTest = Callable[[str, Any], bool]
"""Takes a field's name and value, and says whether it is left out of the match."""


def endpoint_digest(address: str | None) -> str:
    return digest(address, 8)


def request_for_chat(
    model: str,
    address: str | None,
    messages: Any,
    parameters: Mapping[str, Any],
    *,
    origin: RequestOrigin,
    occurrence: int,
    purpose: Purpose,
    secrets: KnownSecrets,
) -> ChatRequest:
    """Identify a call of `model()`."""
    messages, parameters = json.loads(json.dumps([messages, parameters]))  # As plain data, with no tuples.
    matched = {}
    for name, value in _without(parameters, is_credential, nested=False).items():
        if name.endswith("headers"):
            matched[name] = _without(value, is_credential_header)
        else:
            matched[name] = _without(value, is_credential)
    content = secrets.hide_withheld({"messages": messages, "parameters": matched})
    placeholders = _placeholders_in(messages)
    request = ChatRequest(
        model, content, endpoint_digest(address), origin, occurrence, purpose, placeholders=placeholders
    )

    content_in_version_1 = {"messages": messages, "parameters": _without(parameters, _was_secret)}
    if content_in_version_1 == content:
        return request
    return replace(request, older_forms={1: replace(request, content=content_in_version_1)})


def request_for_http(
    sent: HttpRequest, origin: RequestOrigin, secrets: KnownSecrets, normalizer: Normalizer | None = None
) -> CaughtRequest:
    """Identify a call of the user's own client, as its first occurrence. The `Redactor` learns of its secrets."""
    model = model_of(sent)
    to_model = model is not None
    remember_secrets_of(sent, to_model=to_model)
    address = urlsplit(sent.url)
    endpoint = endpoint_digest(f"{address.scheme}://{address.hostname}:{address.port}")
    content = _matched_content(sent, to_model=to_model)
    placeholders: tuple[str, ...] = ()
    if model:
        placeholders = _placeholders_in(content["body"])  # Before the user's hook can hide one.
    if normalizer:
        content = normalizer.content(content)
    # Items never share these recordings: two could be sending one request at once, and get different answers.
    content = secrets.hide_withheld(content) | {"item": origin.label}
    purpose: Purpose = "model" if model else "http"
    in_version_2 = CaughtRequest(model or NOT_A_MODEL, content, endpoint, origin, purpose=purpose)
    in_version_1 = _as_in_version_1(in_version_2, sent)

    content = content.copy()
    if origin.test:  # Nor do tests share them: each may have set its tools up in its own way.
        content["test"] = origin.test
    is_multipart = "multipart/" in sent.headers.get("content-type", "")
    if is_multipart and isinstance(content["body"], str):
        content["body"] = without_multipart_credentials(content["body"])

    older_forms: dict[int, Request] = {}
    if in_version_2.content != content:
        older_forms[2] = in_version_2
    if in_version_1.content != in_version_2.content or in_version_1.model != in_version_2.model:
        older_forms[1] = in_version_1
    return replace(in_version_2, content=content, older_forms=older_forms, placeholders=placeholders)


def next_occurrence(first: Request, count: Callable[[object], int]) -> Request:
    """Number a request by how often its item has now made it. `count` counts a key, and returns its new total."""
    occurrence = count(first.digest)
    # Two requests may have been one in an older version, so each form is counted by itself.
    older_occurrences = {}
    for version, form in first.older_forms.items():
        older_occurrences[version] = count([version, form.digest])
    if max([occurrence, *older_occurrences.values()]) == 1:
        return first  # A copy would have to be digested again.
    older_forms = {}
    for version, form in first.older_forms.items():
        older_forms[version] = replace(form, occurrence=older_occurrences[version])
    return replace(first, occurrence=occurrence, older_forms=older_forms)


def _placeholders_in(data: Any) -> tuple[str, ...]:
    text = "\n".join(strings_in(data))
    return tuple(found[0] for found in WITHHELD_PLACEHOLDER.finditer(text))


def _matched_content(sent: HttpRequest, *, to_model: bool) -> dict[str, Any]:
    """Return the `method`, `path` and `body` of a request, less its credentials."""
    if to_model:
        path = without_account(sent.path) + _query(sent, _is_credential_in_a_models_query)
    else:
        path = sent.path + _query(sent, is_credential)
    # Inside a prompt, a field named `token` or `password` is part of what the model is asked.
    body = _without(_body(sent), is_credential, nested=not to_model)
    return {"method": sent.method, "path": path, "body": body}


def _is_credential_in_a_models_query(name: str, value: object) -> bool:
    return name == "key" or is_credential(name, value)


def _query(sent: HttpRequest, is_left_out: _FieldTest) -> str:
    """Return a request's query with its `?`, in a fixed order and less some fields."""
    query = urlsplit(sent.url).query
    matched = []
    for name, value in parse_qsl(query, keep_blank_values=True):
        if not is_left_out(name, value):
            matched.append((name, value))
    if not matched:
        return ""
    return "?" + urlencode(sorted(matched))


def _body(sent: HttpRequest) -> Any:
    """Return a form's fields, or the parsed JSON, or else the text."""
    form = _form(sent)
    if form is not None:
        return _fields_of(form)
    if sent.json:
        return sent.json
    body = sent.body
    content_type = sent.headers.get("content-type", "")
    boundary = re.search(r'boundary="?([^";]+)', content_type)
    if boundary:
        body = body.replace(boundary[1].encode(), b"boundary")  # It is drawn at random for each request.
    return body.decode(errors="backslashreplace")


def _fields_of(form: list[tuple[str, str]]) -> dict[str, Any]:
    """Return each field's value, or the list of them if it is repeated."""
    fields: dict[str, Any] = {}
    for name, value in form:
        fields.setdefault(name, []).append(value)
    for name, values in fields.items():
        if len(values) == 1:
            fields[name] = values[0]
    return fields


def _form(sent: HttpRequest) -> list[tuple[str, str]] | None:
    content_type = sent.headers.get("content-type", "")
    if "x-www-form-urlencoded" not in content_type or sent.json is not None:
        return None
    return parse_qsl(sent.body.decode(errors="replace"), keep_blank_values=True)


def _without(data: Any, is_left_out: _FieldTest, *, nested: bool = True) -> Any:
    """Return plain data with a mask for the value of each field that is left out: at any depth, if `nested`."""
    if isinstance(data, list) and nested:
        return [_without(value, is_left_out) for value in data]
    if not isinstance(data, dict):
        return data
    kept = {}
    for name, value in data.items():
        if is_left_out(name, value):
            kept[name] = REDACTED
        elif nested:
            kept[name] = _without(value, is_left_out)
        else:
            kept[name] = value
    return kept


# Version 1 left out more fields, normalised nothing, and took any request with a `model` for one to a model.


def _as_in_version_1(request: CaughtRequest, sent: HttpRequest) -> CaughtRequest:
    body = dict(_form(sent) or ()) or _body(sent)
    content = {
        "method": sent.method,
        "path": without_account(sent.path) + _query(sent, _was_secret_in_query),
        "body": _without(body, _was_secret),
        "item": request.label,
    }
    return replace(request, model=_model_in_version_1(sent, body), content=content)


def _model_in_version_1(sent: HttpRequest, body: object) -> str:
    if isinstance(body, dict) and body.get("model"):
        model = body["model"]
        return model if isinstance(model, str) else NOT_A_MODEL
    in_path = re.search(r"/models/([^/:]+):", sent.path)
    if in_path:
        return in_path[1]
    return NOT_A_MODEL


def _was_secret(name: str, value: object) -> bool:
    if not isinstance(value, str) or len(name) >= 100:
        return False
    return _SECRET_FIELD_IN_VERSION_1.fullmatch(name) is not None


def _was_secret_in_query(name: str, value: object) -> bool:
    return _was_secret(name, value) or name.lower().endswith(("key", "token"))

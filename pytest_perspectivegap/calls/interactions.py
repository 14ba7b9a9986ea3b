"""From an HTTP exchange that vcrpy caught to the scrubbed form in which a cassette holds it, and back."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from .secrets import REDACTED, is_secret_field, redact, redact_fields

# An address can name an account, in its host or its path, so none is stored.
_STORED_ORIGIN = "https://endpoint.invalid"
_ACCOUNT_IN_PATH = re.compile(r"(?<=/accounts/)[^/]+|(?<=/projects/)[^/]+|(?<=/)[0-9a-f]{32}(?=/)")
_KEPT_HEADERS = ("content-type", "content-encoding")

Interaction = dict[str, Any]


def sent_secrets(request: Any) -> list[str]:
    """The credentials in a vcrpy request, so that an echo of one can be removed."""
    address = urlsplit(request.uri)
    values = [str(value) for name, value in request.headers.items() if _is_secret_name(name)]
    values += [value for name, value in parse_qsl(address.query) if _is_secret_name(name)]
    return [*values, *(value.rpartition(" ")[2] for value in values), address.password or ""]


def _is_secret_name(name: str) -> bool:
    return is_secret_field(name) or name.lower().endswith(("key", "token"))


def request_content(request: Any) -> dict[str, Any]:
    """What a request is matched on."""
    address = urlsplit(request.uri)
    query = sorted((name, value) for name, value in parse_qsl(address.query, True) if not _is_secret_name(name))
    path = _ACCOUNT_IN_PATH.sub(REDACTED, address.path) + (f"?{urlencode(query)}" if query else "")
    body, kind = request.body_bytes or b"", str(request.headers.get("content-type", ""))
    if boundary := re.search(r'boundary="?([^";]+)', kind):  # Drawn at random for each request.
        body = body.replace(boundary[1].encode(), b"boundary")
    if "x-www-form-urlencoded" in kind and parse_json(body) is None:
        content: Any = redact_fields(dict(parse_qsl(body.decode(errors="replace"), True)))
    else:
        content = redact_fields(parse_json(body)) or body.decode(errors="backslashreplace")
    return {"method": request.method, "path": path, "body": content}


def parse_json(body: bytes | str) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def decoded(response: Mapping[str, Any]) -> dict[str, Any]:
    """A vcrpy response, decompressed, with its header names in lower case."""
    from vcr.filters import decode_response

    plain = decode_response(response)
    return {**plain, "headers": {name.lower(): values for name, values in plain["headers"].items()}}


def scrubbed(request: Any, response: Mapping[str, Any]) -> Interaction:
    """`response` is decoded. Headers are allow-listed, in both directions."""
    sent, content, body = sent_secrets(request), request_content(request), response["body"]["string"]
    try:
        text = body.decode()
        if (parsed := parse_json(text)) != (cleaned := redact_fields(parsed)):
            text = json.dumps(cleaned)
        stored_body = {"string": redact(text, sent)}
    except (UnicodeDecodeError, RecursionError):
        stored_body = {"string": "", "base64": base64.b64encode(body).decode()}
    sent_body = content["body"] if isinstance(content["body"], str) else json.dumps(content["body"], ensure_ascii=False)
    return {
        "request": {
            "method": request.method,
            "uri": _STORED_ORIGIN + redact(content["path"], sent),
            "headers": {name: [str(request.headers[name])] for name in _KEPT_HEADERS if name in request.headers},
            "body": redact(sent_body, sent),
        },
        "response": {
            "status": {"code": response["status"]["code"], "message": "Recorded"},
            "headers": {name: response["headers"][name] for name in _KEPT_HEADERS if name in response["headers"]},
            "body": stored_body,
        },
    }


def playable(interaction: Interaction) -> dict[str, Any]:
    """The stored response as vcrpy plays it."""
    response = interaction["response"]
    body = response["body"]
    content = base64.b64decode(body["base64"]) if "base64" in body else body["string"].encode(errors="replace")
    return {**response, "body": {"string": content}}

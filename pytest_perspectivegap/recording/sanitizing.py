"""Making the recording of an exchange, with no secret and no address in it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .._support.plain_data import parse_json
from ..secrets.fields import (
    credential_fields,
    hide_sensitive_fields,
    possible_keys_in_address,
    quoted_credentials,
    remember_secrets_of,
    sent_credentials,
    without_account,
    xml_fields,
)
from ..secrets.formats import tokens_in
from ..secrets.masking import SENT, KnownSecrets, Masker, mask_with_check
from ..secrets.pieces import pieces_in
from ..secrets.redactor import REDACTOR
from ..secrets.spellings import replace_all, spellings
from ..wire.answers import Answer
from ..wire.exchange import Exchange, HttpResponse
from ..wire.routing import POLLING_ID_HEADER
from ..wire.streams import events
from .echoes import join_split_texts
from .file_format import Recording, StoredRequest, holds_new_credential, interaction
from .requests import Request, strings_in

# An address can name an account, in its host or its path, so none is stored.
_STORED_ORIGIN = "https://endpoint.invalid"
_LONGEST_FORM = 10_000
_KEPT_HEADERS = ("content-type", "content-encoding", POLLING_ID_HEADER)
_TOOL_HEADERS = re.compile(
    r"link|(.*-)?location|etag|last-modified|content-(range|disposition)|.*\b(total|count|pages?|pagination|cursor)\b.*"
)
"""What code reads in a tool's response to go on. Any other header may be a cookie or the like, so it is not kept."""


def make_recording(request: Request, exchange: Exchange, answer: Answer, secrets: KnownSecrets) -> Recording:
    """Return the recording of an answer, with its whole request."""
    # Under xdist the request was caught in another process.
    remember_secrets_of(exchange.request, to_model=request.to_model)
    status = exchange.response.status
    sent = sent_credentials(exchange.request)
    body = exchange.response.body.decode(errors="surrogateescape")
    headers = _kept_headers(exchange.response)
    credentials = dict.fromkeys(sent, SENT)
    if not request.to_model or 300 <= status < 400:
        headers |= _headers_to_go_on(exchange)
        credentials |= _received_credentials(body, headers.values())
    elif status >= 400:  # A refusal's body can name the account.
        body = REDACTOR.message(body, sent)

    request_text = request.text
    others = dict.fromkeys(_secrets_in_request(request, request_text), SENT)
    others |= _tokens_in_response(body, answer, headers.values())
    for secret, name in others.items():
        if not _is_in_a_variable(secret, secrets):  # A variable can give that one back.
            credentials.setdefault(secret, name)
    whole_secrets = sent + secrets.values() + REDACTOR.remembered()
    for piece in pieces_in(request_text, whole_secrets):
        credentials.setdefault(piece, SENT)

    # Later requests are matched with these placeholders in them, so they stay as version 2 made them.
    tag = request.older_forms.get(2, request).digest[:6]
    masker = Masker(request_text, tag, secrets, credentials)
    body = masker.mask(join_split_texts(body, masker.spellings))
    headers = {name: masker.mask(value) for name, value in headers.items()}
    answer = _masked(answer, masker.mask)

    stored_request = _stored_request(request, secrets, sent)
    path = stored_request.content.get("path")
    if path is None:  # litellm chose it.
        path = REDACTOR.data(without_account(exchange.request.path), sent)
    return Recording(
        recorded_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        digest=request.digest,
        request=stored_request,
        answer=answer,
        interactions=[interaction(exchange.request.method, _STORED_ORIGIN + path, status, headers, body)],
        masked=masker.masked,
        withheld=masker.withheld,
        gave_credential=not request.to_model and holds_new_credential(masker.withheld, tag),
    )


def _stored_request(request: Request, secrets: KnownSecrets, sent: Iterable[str]) -> StoredRequest:
    label = request.label
    test = request.origin.test
    if test and "[" in test:  # A test's parameter may be a key.
        label, test = REDACTOR.data([label, test], secrets.environment.values())
    return StoredRequest(
        model=request.model,
        content=storable_content(request, secrets, sent),
        endpoint=request.endpoint,
        label=label,
        test=test,
        repeat=request.origin.repeat,
        occurrence=request.occurrence,
    )


def storable_content(request: Request, secrets: KnownSecrets, sent: Iterable[str] = ()) -> dict[str, Any]:
    """Return a request's content with a mask for each secret. Masks of different secrets differ."""
    return without_secrets(request.content, [*sent, *secrets.values()])


def without_secrets(content: dict[str, Any], also: Iterable[str] = ()) -> dict[str, Any]:
    """Mask the content of a request, as it was made or as any version stored it."""
    shown = hide_sensitive_fields(content, mask_with_check)
    if "path" in shown:
        masks: dict[str, str] = {}
        for key in possible_keys_in_address(shown["path"]):
            masks |= dict.fromkeys(spellings(key), mask_with_check(key))
        shown["path"] = replace_all(shown["path"], masks)
    secrets = [*also, *_secrets_in_texts(content)]
    redacted: dict[str, Any] = REDACTOR.data(shown, secrets, mask_with_check)
    return redacted


def with_origin(response: HttpResponse, url: str) -> HttpResponse:
    """Return a recorded response whose headers point to the host of `url` again."""
    origin = _origin(url)
    headers = {}
    for name, value in response.headers.items():
        headers[name] = value.replace(f"{_STORED_ORIGIN}/", origin)
    return replace(response, headers=headers)


def _origin(url: str) -> str:
    address = urlsplit(url)
    _user, _, host_and_port = address.netloc.rpartition("@")
    return f"{address.scheme}://{host_and_port}/"


def _kept_headers(response: HttpResponse) -> dict[str, str]:
    return {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}


def _is_in_a_variable(secret: str, secrets: KnownSecrets) -> bool:
    for value in secrets.environment.values():
        if any(secret in spelling for spelling in spellings(value)):
            return True
    return False


def _headers_to_go_on(exchange: Exchange) -> dict[str, str]:
    """Return the headers that code follows or pages with, without the request's host."""
    origin = _origin(exchange.request.url)
    kept = {}
    for name, value in exchange.response.headers.items():
        if _TOOL_HEADERS.fullmatch(name):
            kept[name] = value.replace(origin, f"{_STORED_ORIGIN}/")
    return kept


def _received_credentials(body: str, headers: Iterable[str]) -> dict[str, str]:
    """Return, by value, the name of each credential in a JSON, XML or form body, or in the addresses in headers."""
    documents, _ = events(body)
    if not documents:
        form = parse_qsl(body[:_LONGEST_FORM])
        documents = [dict(form)]
    if body.lstrip().startswith("<"):  # As from AWS, when a role is assumed.
        for name, value in xml_fields(body):
            documents.append({name: value})
    for header in headers:
        for query in re.findall(r"[?#]([^?#>\s]*)", header):
            documents.append(dict(parse_qsl(query)))
    for text in strings_in(documents):  # An MCP server, for one, returns a tool's JSON as a string inside its own.
        if text.lstrip().startswith(("{", "[")):
            documents.append(parse_json(text))
    return {value: name for name, value in credential_fields(documents)}


def _secrets_in_request(request: Request, request_text: str) -> list[str]:
    """Return the possible secrets in a request's text, which its response may repeat."""
    candidates = REDACTOR.remembered()
    candidates += possible_keys_in_address(request.path)
    candidates += _secrets_in_texts(request.content)
    return [secret for secret in candidates if secret in request_text]


def _tokens_in_response(body: str, answer: Answer, headers: Iterable[str]) -> dict[str, str]:
    """Return the tokens of well-known formats, each with the name of its format."""
    found: dict[str, str] = {}
    # Decoded texts come first. Only there is a private key free of escapes, and a streamed token in one piece.
    documents, _ = events(body)
    decoded = [*strings_in(documents), answer.all_text]
    for text in ("\n".join(decoded), body, *headers):
        found |= tokens_in(text)
    return found


def _secrets_in_texts(content: dict[str, Any]) -> list[str]:
    """Return the possible secrets that a prompt quotes, as it may from a tool's result or error."""
    texts = strings_in(content)
    found = REDACTOR.address_parts_in("\n".join(texts))
    for text in texts:
        found += _quoted_credentials(text)
    return found


_quoted_credentials = lru_cache(maxsize=1024)(quoted_credentials)  # Each request repeats the history.


def _masked(answer: Answer, mask: Callable[[str], str]) -> Answer:
    return replace(
        answer,
        text=mask(answer.text),
        reasoning=answer.reasoning and mask(answer.reasoning),
        served_model=answer.served_model and mask(answer.served_model),
        tool_calls=tuple(map(mask, answer.tool_calls)),
    )

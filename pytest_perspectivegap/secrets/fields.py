"""Knowing a secret by where it stands: in a header, in an address, or in a field with a telling name.

A *credential* lets its holder in. A request is matched without its credentials, so the rules for them decide digests
and must not change. A *sensitive* field may be a credential or may name an account: it is matched, but not written.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..wire.exchange import HttpRequest
from .environment import could_be_secret, is_stand_in
from .formats import looks_like_a_key, looks_random
from .redactor import REDACTED, REDACTOR, Mask, plain_mask

# These four are matched against a field's name in lower case, less its separators.
_CREDENTIAL_FIELD = re.compile(
    r"(api|subscription|secret|access|private|signing|license|client|session|auth)key$"
    r"|(access|refresh|id|auth|oauth|session|security|api|bearer|client|csrf|private|bot|user)token$"
    r"|(password|passwd|passphrase|clientsecret|clientassertion|authorization|cookie|xamzcredential)$"
)
_LIKELY_CREDENTIAL_FIELD = re.compile(r"(token|secret|credentials?|jwt|signature|assertion|sessionid)$|^sig$")
_POSITION_FIELD = re.compile(r"(page|next|continuation|cursor|sync|pagination|stop|eos|bos|pad)token$")
_SENSITIVE_FIELD = re.compile(
    r"(key|token|auth|organi[sz]ation|(organi[sz]ation|org|account|user|project|workspace)id)$"
)
_LONGEST_FIELD_NAME = 100
_FOUR_WORDS = re.compile(r"\S \S+ \S+ \S")

_QUERY_FIELD = re.compile(r"(?<=[?&])([^=&?]+)=([^&]*)")
_KEY_IN_QUERY = re.compile(r"(key|token|appid|pass|pwd)$")
_ACCOUNT_IN_PATH = re.compile(r"(?<=/accounts/)[^/?]+|(?<=/projects/)[^/?]+|(?<=/)[0-9a-f]{32}(?=/)")
_BOT_TOKEN_IN_PATH = re.compile(r"bot\d+:.+")
_MULTIPART_FIELD = re.compile(
    r'(?P<head>(?i:content-disposition): form-data; name="?(?P<name>[^"\r\n;]+)"?\r\n(?:[^\r\n]+\r\n)*+\r\n)'
    r"(?P<value>.*?)(?=\r\n--(?!---BEGIN|---END))",
    re.DOTALL,
)
_QUOTED_FIELD = re.compile(r"""["'](\w{3,40})\\*["']: ?\\*["']([^"'\\\s]{6,})\\*["']""")

_XML_FIELD = re.compile(r"<(?:\w{1,40}:)?(\w{3,40})(?: [^<>]{0,300})?>([^<\s]{6,})</")


def is_credential(name: str, value: object) -> bool:
    """Say whether a field holds a credential. It is narrow, since such a field is neither matched on nor replayed."""
    if len(name) > _LONGEST_FIELD_NAME or not _is_sensitive(name, value):
        return False
    assert isinstance(value, str)
    name = _plain(name)
    if _CREDENTIAL_FIELD.search(name):
        return True
    if name in ("key", "auth"):
        if " " in value:
            return False
        return _is_surely_secret(value) or is_stand_in(value)
    if not _LIKELY_CREDENTIAL_FIELD.search(name) or _POSITION_FIELD.search(name):
        return False
    if "-----BEGIN" in value or is_stand_in(value):
        return True
    # These names have other uses: a role called `secret` has a prompt, and a function has a `signature`.
    if name.endswith(("signature", "assertion")):
        is_prose = " " in value or "(" in value
    else:
        is_prose = _FOUR_WORDS.search(value) is not None
    return could_be_secret(value) and not is_prose


def is_credential_header(name: str, value: object) -> bool:
    """Say whether a header holds a credential. Headers are not matched on, so this is wider than `is_credential`."""
    if not isinstance(value, str):
        return False
    return _is_sensitive_name(name) or _is_surely_secret(value)


def credential_fields(data: Any) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each credential in plain data, at any depth."""
    if isinstance(data, list | tuple):
        for value in data:
            yield from credential_fields(value)
    elif isinstance(data, Mapping):
        for name, value in data.items():
            if is_credential(str(name), value):
                yield name, value
            elif not isinstance(value, str):
                for credential in _wrapped_credentials(str(name), value):
                    yield name, credential
                yield from credential_fields(value)


def _wrapped_credentials(name: str, value: object) -> list[str]:
    """Return the credentials of a field such as `"api_keys": ["..."]` or `"password": {"value": "..."}`."""
    singular = name.removesuffix("s")
    if not _is_sensitive_name(singular) or not _CREDENTIAL_FIELD.search(_plain(singular)):
        return []
    items = value if isinstance(value, list) else [value]
    credentials = []
    for item in items:
        if isinstance(item, Mapping):
            item = item.get("value")
        if isinstance(item, str):
            credentials.append(item)
    return credentials


def quoted_credentials(text: str) -> list[str]:
    """Return the credentials in the JSON, XML or Python data that a text quotes, as a prompt quotes a tool's result."""
    fields = xml_fields(text)
    if '":' in text or "':" in text:  # Prose has neither, and the pattern takes far longer to say so.
        fields += _QUOTED_FIELD.findall(text)
    found = []
    for name, value in fields:
        if _CREDENTIAL_FIELD.search(_plain(name)):
            found.append(value)
    return found


def secrets_to_hide(*texts: str) -> list[str]:
    """Return what a failure must not show when it quotes these texts.

    Beside the known secrets, those are the credentials that the texts name. A tool in the test's own process sends no
    request, so nothing else tells of its result's password.
    """
    secrets = REDACTOR.secrets_in(*texts)
    for text in texts:
        secrets += filter(could_be_secret, quoted_credentials(text))
    return secrets


def without_secrets(text: str) -> str:
    """Return a text of the user's without `secrets_to_hide`, so that a failure may quote any part of it."""
    return REDACTOR.for_many_texts(also=quoted_credentials(text))(text)


def xml_fields(text: str) -> list[tuple[str, str]]:
    """Return the name and value of each XML element in a text that holds one word."""
    return _XML_FIELD.findall(text)


def sent_credentials(request: HttpRequest) -> list[str]:
    """Return the credentials that a request carries, so that an echo of one can be removed."""
    values = []
    for name, value in request.headers.items():
        if name != "host" and is_credential_header(name, value):
            _scheme, _, credential = value.rpartition(" ")
            values.append(credential)
    cookies = request.headers.get("cookie", "")
    for cookie in cookies.split(";"):
        _name, _, value = cookie.partition("=")
        values.append(value)

    values += _credentials_in_fields(request)
    address = urlsplit(request.url)
    for name, value in parse_qsl(address.query):
        if _plain(name).endswith(("key", "token")):
            values.append(value)
    values.append(address.password or "")
    return list(filter(None, values))


def _credentials_in_fields(request: HttpRequest) -> list[str]:
    """Return the credentials in a request's query, form or JSON."""
    query = dict(parse_qsl(urlsplit(request.url).query))
    return [value for _, value in credential_fields([query, _fields_of_body(request)])]


def remember_secrets_of(request: HttpRequest, *, to_model: bool) -> None:
    """Have the `Redactor` take what a request carries out of all later output."""
    REDACTOR.remember_headers(request.headers)
    if to_model:
        return
    REDACTOR.remember(_credentials_in_fields(request))
    REDACTOR.remember_address_parts(possible_keys_in_address(request.url))
    for name, value in parse_qsl(urlsplit(request.url).query):
        name = _plain(name)
        is_named_as_key = _KEY_IN_QUERY.search(name) and not _POSITION_FIELD.search(name)
        if is_named_as_key and looks_like_a_key(value):
            REDACTOR.remember([value])


def possible_keys_in_address(url: str) -> list[str]:
    """Return the parts of a path and query that may be keys, as in `/bot123:TOKEN/` and `?appid=KEY`."""
    address = urlsplit(url)
    found = []
    for segment in map(unquote, address.path.split("/")):
        if looks_random(segment) or _BOT_TOKEN_IN_PATH.fullmatch(segment):
            found.append(segment)
    for name, value in parse_qsl(address.query, keep_blank_values=True):
        is_named_as_key = _KEY_IN_QUERY.search(_plain(name))
        if looks_random(value) or (is_named_as_key and could_be_secret(value)):
            found.append(value)
        elif not value and looks_random(name):
            found.append(name)
    return found


def without_multipart_credentials(body: str) -> str:
    """Return the body of a multipart form, less the values of its credentials."""

    def without_credential(field: re.Match[str]) -> str:
        if is_credential(field["name"], field["value"]):
            return field["head"] + REDACTED
        return field[0]

    return _MULTIPART_FIELD.sub(without_credential, body)


def without_account(path: str) -> str:
    """Return a path without the account or project that it names, as Vertex AI's and Cloudflare's do."""
    return _ACCOUNT_IN_PATH.sub(REDACTED, path)


def hide_sensitive_fields(data: Any, mask: Mask = plain_mask, parent: str = "") -> Any:
    """Return plain data with a mask for each string whose name suggests a secret or an account. Prompts stay."""
    if isinstance(data, list | tuple):
        return [hide_sensitive_fields(value, mask, parent) for value in data]
    if isinstance(data, str) or not isinstance(data, Mapping):
        return data

    is_hidden = is_credential_header if parent.endswith("headers") else _is_sensitive
    shown = {}
    for name, value in data.items():
        if is_hidden(str(name), value):
            shown[name] = mask(value)
        else:
            shown[name] = hide_sensitive_fields(value, mask, str(name))

    path = shown.get("path")
    if isinstance(path, str):
        path = _hide_in_query(path, mask)
        if "method" in shown:  # It is the path of a request, and not of a file.
            path = _ACCOUNT_IN_PATH.sub(lambda account: mask(account[0]), path)
        shown["path"] = path
    return shown


def _hide_in_query(path: str, mask: Mask) -> str:
    def hide(field: re.Match[str]) -> str:
        name, value = field.groups()
        if _is_sensitive_name(name):
            value = mask(value)
        return f"{name}={value}"

    return _QUERY_FIELD.sub(hide, path)


def _fields_of_body(request: HttpRequest) -> Any:
    """Return a request's parsed JSON, or the fields of its form, or else None."""
    if request.json is not None:
        return request.json
    content_type = request.headers.get("content-type", "")
    if "x-www-form-urlencoded" in content_type:
        form = request.body.decode(errors="replace")
        return dict(parse_qsl(form))
    if "multipart/form-data" in content_type:
        form = request.body.decode(errors="replace")
        return {field["name"]: field["value"] for field in _MULTIPART_FIELD.finditer(form)}
    return None


def _plain(name: str) -> str:
    return re.sub(r"[-_. ]", "", name).lower()


def _is_sensitive(name: str, value: object) -> bool:
    return isinstance(value, str) and _is_sensitive_name(name)


@lru_cache(maxsize=1024)  # A long conversation repeats a few names thousands of times.
def _is_sensitive_name(name: str) -> bool:
    patterns = (_CREDENTIAL_FIELD, _LIKELY_CREDENTIAL_FIELD, _SENSITIVE_FIELD)
    if name == "openai-project":
        return True
    plain_name = _plain(name)
    return any(pattern.search(plain_name) for pattern in patterns)


def _is_surely_secret(value: str) -> bool:
    if looks_like_a_key(value):
        return True
    return could_be_secret(value) and value in REDACTOR.environment().values()

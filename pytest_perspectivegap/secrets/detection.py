"""What counts as a secret, and taking secrets out of text for good. `masking.py` does so reversibly."""

import html
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import groupby
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, urlsplit

from .._support.plain_data import map_strings
from ..client.types import HttpRequest

REDACTED = "[redacted]"

_SECRET_VARIABLE = re.compile(
    r"(KEYS?|TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|_PASS|_PWD|_PAT|CREDENTIAL"
    r"|ORGANIZATION|ORG_ID|PROJECT_ID|ACCOUNT_ID)(_?\d+)?$",
    re.I,
)
_MAY_BE_SECRET_VARIABLE = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD)_|WEBHOOK|(URL|URI|DSN|PROXY|CONNECTION_?STRING)$", re.I
)
_PASSWORD_VARIABLE = re.compile(r"PASSWORD|PASSWD|PASSPHRASE|_PASS$|_PWD$|URL$|URI$|DSN$|STRING$", re.I)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^/:@\s]*:([^/\s]+)@|\b(?:password|pwd|accountkey)=([^;&\s]+)", re.I)
_DEFAULT_PASSWORD = re.compile(
    r"password|passwd|secret|changeme|changeit|example|default|testing|123456\d?"
    r"|postgres(ql)?|mariadb|mongo(db)?|rabbitmq|minioadmin|elastic|airflow|docker|django|grafana|keycloak|oracle",
    re.I,
)
# The patterns for fields are matched against the name in lower case, less its separators.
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
_WITHHELD = re.compile(r"__redacted_[A-Za-z0-9]*_[0-9a-f]+__")
_STAND_IN = re.compile(rf"none|null|dummy|test|fake|unused|x*|{_WITHHELD.pattern}", re.I)
_KEY_HEADER = re.compile(r"(authorization|(?<!idempotency-)key|token|secret)$", re.I)
_QUERY_FIELD = re.compile(r"(?<=[?&])([^=&?]+)=([^&]*)")
_ACCOUNT_IN_PATH = re.compile(r"(?<=/accounts/)[^/?]+|(?<=/projects/)[^/?]+|(?<=/)[0-9a-f]{32}(?=/)")
_SHORTEST_PIECE = 5
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)[A-Za-z0-9]{16}|^(Bearer|Basic) ")
_SECRET_IN_MESSAGE = re.compile(
    r"(?<=\bBearer )[\w.~+/=*-]{6,}|(?<=://)[^/\s@]{1,500}(?=@)|(?<=key=)[^&\s'\"]+|(?<=token=)[^&\s'\"]+"
    r"|(?<![A-Za-z0-9])(?:sk-|ak-|nvapi-|xai-|gsk_|hf_|AIza|org-|proj_|acct_|user_)(?=[\w*.-]{0,200}[A-Z0-9*])[\w*.-]{4,}"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
)

_key_variables: set[str] = set()
_seen_credentials: set[str] = set()


def watch(variable: str) -> None:
    """Treat this variable as a key, whatever it is called."""
    _key_variables.add(variable)


def remember(credentials: Iterable[str]) -> None:
    """Have `redact` remove these too, for as long as this process lives."""
    _seen_credentials.update(filter(could_be_secret, credentials))


def remember_headers(headers: object) -> None:
    """Remember the keys and tokens among these headers, which may be in no variable."""
    if isinstance(headers, Mapping):
        named = [value for name, value in headers.items() if _KEY_HEADER.search(str(name)) and isinstance(value, str)]
        remember(value.strip().rpartition(" ")[2] for value in named)


def could_be_secret(value: str) -> bool:
    """A short word or number, such as `created` or `4096`, also occurs in ordinary text, and must stay there.

    It is a secret all the same if it is a password in the environment, and not a default such as `postgres`.
    """
    if len(value) < 6 or _STAND_IN.fullmatch(value) or _DEFAULT_PASSWORD.fullmatch(value):
        return False
    return not re.fullmatch(r"[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|\d{1,7}", value) or any(
        value == secret and _PASSWORD_VARIABLE.search(name) for name, secret in environment_secrets().items()
    )


def environment_secrets() -> dict[str, str]:
    """Return the secrets in the environment, by the name of their variable."""
    names = [name for name in list(os.environ) if name in _key_variables or _may_hold_secret(name)]
    return {name: secret for name in names if (secret := _secret_in(name, os.environ.get(name, "").strip()))}


def parts(secret: str) -> list[str]:
    """Return the secret and, if it has several lines, each line that is a secret by itself."""
    lines = [line.strip() for line in secret.splitlines()]
    return [secret, *(line for line in lines if line != secret and len(line) >= 12 and not line.startswith("-----"))]


@lru_cache(maxsize=1024)
def spellings(secret: str) -> tuple[str, ...]:
    """Return the ways in which programs write a text. Recordings store positions in this list, so only append."""

    def in_json(text: str) -> tuple[str, str]:
        return json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]

    in_ascii, in_utf8 = in_json(secret)
    as_bytes = secret.encode(errors="replace")
    return (
        secret,
        in_ascii,
        in_utf8,
        *in_json(in_ascii),  # A tool's arguments and results are JSON inside a JSON string.
        *in_json(in_utf8),
        in_ascii.replace("/", "\\/"),  # PHP
        re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", in_utf8),  # Go
        re.sub(r"(?<=\\u)[0-9a-f]{4}", lambda found: found[0].upper(), in_ascii),  # .NET
        repr(secret)[1:-1],
        repr(secret + '"')[1:-2],
        repr(as_bytes)[2:-1],
        quote(as_bytes, safe=""),
        quote(as_bytes),
        quote_plus(as_bytes),
        html.escape(secret),
    )


def is_credential(name: str, value: object) -> bool:
    """Say whether a field holds a credential. It is narrow, since such a field is neither matched on nor replayed."""
    if not isinstance(value, str) or len(name) > 100 or not _is_sensitive_name(name):
        return False
    name = _plain(name)
    if _CREDENTIAL_FIELD.search(name):
        return True
    if name in ("key", "auth"):
        return " " not in value and (_is_surely_secret(value) or bool(_STAND_IN.fullmatch(value)))
    if _LIKELY_CREDENTIAL_FIELD.search(name) and not _POSITION_FIELD.search(name):
        # These names have other uses: a role called `secret` has a prompt, and a function has a `signature`.
        is_prose = re.search(r"[ (]" if name.endswith(("signature", "assertion")) else r"\S+ \S+ \S+ \S", value)
        return (could_be_secret(value) and not is_prose) or "-----BEGIN" in value or bool(_STAND_IN.fullmatch(value))
    return False


def is_credential_header(name: str, value: object) -> bool:
    return isinstance(value, str) and (_is_sensitive(name, value) or _is_surely_secret(value))


def credential_fields(data: Any) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each credential in plain data, at any depth."""
    if isinstance(data, list | tuple):
        for value in data:
            yield from credential_fields(value)
    elif isinstance(data, Mapping):
        for name, value in data.items():
            if not isinstance(value, str):
                yield from credential_fields(value)
            elif is_credential(str(name), value):
                yield name, value


def sent_credentials(request: HttpRequest) -> list[str]:
    """Return the credentials that a request carries, so that an echo of one can be removed."""
    address, body = urlsplit(request.url), request.json
    if body is None and "x-www-form-urlencoded" in request.headers.get("content-type", ""):
        body = dict(parse_qsl(request.body.decode(errors="replace")))
    headers = [value for name, value in request.headers.items() if name != "host" and is_credential_header(name, value)]
    values = [value.rpartition(" ")[2] for value in headers]  # Less the scheme, such as `Bearer`.
    values += [pair.partition("=")[2] for pair in request.headers.get("cookie", "").split(";")]
    values += [value for _, value in credential_fields([dict(parse_qsl(address.query)), body])]
    values += [value for name, value in parse_qsl(address.query) if _plain(name).endswith(("key", "token"))]
    return [value for value in (*values, address.password) if value]


def redactor(also: Iterable[str] = ()) -> Callable[[str], str]:
    """Return a function that does what `redact` does, to be used on many texts."""
    return _remover(filter(could_be_secret, _all_secrets(also)))


def redact(text: str) -> str:
    """Remove the environment's secrets, and the credentials that this process has seen."""
    return redactor()(text)


def secrets_in(text: str) -> list[str]:
    return [each for each in _all_secrets(()) if could_be_secret(each) and any(map(text.__contains__, spellings(each)))]


def redact_quotation(text: str, secrets: Iterable[str]) -> str:
    """For text that may quote these secrets cut short or in lower case: remove even pieces of them."""
    size, text, held = _SHORTEST_PIECE, redact(text), [secret.lower() for secret in secrets]
    pieces = {secret[start : start + size] for secret in held for start in range(len(secret) - size + 1)}
    starts = [start for start in range(len(text)) if text[start : start + size].lower() in pieces] if pieces else []
    hidden = {start + offset for start in starts for offset in range(size)}
    runs = groupby(enumerate(text), lambda character: character[0] in hidden) if hidden else ()
    return "".join(REDACTED if secret else "".join(each for _, each in run) for secret, run in runs) or text


def redact_message(text: str, also: Iterable[str] = ()) -> str:
    """For errors, which no score depends on: also remove short keys, and whatever looks like a key or an account."""
    return _SECRET_IN_MESSAGE.sub(REDACTED, _remover(each for each in _all_secrets(also) if len(each) >= 6)(text))


def redact_data(data: Any, also: Iterable[str] = ()) -> Any:
    """Return plain data with `redact` applied to each string in it."""
    return map_strings(data, cache(redactor(also)), keys=True)  # A conversation repeats a few names many times.


def redact_fields(data: Any, also: Iterable[str] = ()) -> Any:
    """Return a request or its parameters as they may be stored, with no secret under any name."""
    return redact_data(hide_sensitive_fields(data), also)


def hide_sensitive_fields(data: Any, name: str = "") -> Any:
    """Return plain data, less every string whose name suggests a secret or an account. A prompt stays as it is."""
    if isinstance(data, list | tuple):
        return [hide_sensitive_fields(each, name) for each in data]
    if isinstance(data, str) or not isinstance(data, Mapping):
        return data
    hidden = is_credential_header if name.endswith("headers") else _is_sensitive
    shown = {
        key: REDACTED if hidden(str(key), each) else hide_sensitive_fields(each, str(key)) for key, each in data.items()
    }
    if isinstance(path := shown.get("path"), str):
        path = _QUERY_FIELD.sub(
            lambda pair: f"{pair[1]}={REDACTED}" if _is_sensitive(*pair.groups()) else pair[0], path
        )
        shown["path"] = without_account(path) if "method" in shown else path
    return shown


def without_account(path: str) -> str:
    """Return a path without the account or project that it names, as Vertex AI's and Cloudflare's do."""
    return _ACCOUNT_IN_PATH.sub(REDACTED, path)


@lru_cache(maxsize=4096)  # The environment is read several times for each request.
def _may_hold_secret(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name) or _MAY_BE_SECRET_VARIABLE.search(name))


def _secret_in(name: str, value: str) -> str:
    """Return the part of a variable that is secret: all of it, the password in an address, or nothing."""
    if name in _key_variables or _SECRET_VARIABLE.search(name):
        return value
    if password := _PASSWORD_IN_ADDRESS.search(value):
        return password[1] or password[2]
    if "WEBHOOK" in name.upper():
        value = value.rstrip("/").rpartition("/")[2]
    # A name such as API_KEY_PROD says less, since API_KEY_HEADER and TOKEN_FILE look the same.
    return value if _RANDOM.search(value) and not value.startswith(("/", "~", ".")) and "://" not in value else ""


def _plain(name: str) -> str:
    return re.sub(r"[-_. ]", "", name).lower()


def _is_sensitive(name: str, value: object) -> bool:
    return isinstance(value, str) and _is_sensitive_name(name)


@lru_cache(maxsize=1024)  # A long conversation repeats a few names thousands of times.
def _is_sensitive_name(name: str) -> bool:
    patterns = (_CREDENTIAL_FIELD, _LIKELY_CREDENTIAL_FIELD, _SENSITIVE_FIELD)
    return name == "openai-project" or any(each.search(_plain(name)) for each in patterns)


def _is_surely_secret(value: str) -> bool:
    return bool(_RANDOM.search(value)) or (could_be_secret(value) and value in environment_secrets().values())


def _all_secrets(also: Iterable[str]) -> set[str]:
    return {
        part for each in (*also, *environment_secrets().values(), *_seen_credentials.copy()) for part in parts(each)
    }


def _remover(secrets: Iterable[str]) -> Callable[[str], str]:
    longest_first = sorted({each for secret in secrets for each in spellings(secret)}, key=len, reverse=True)

    def remove(text: str) -> str:
        for spelling in longest_first:
            text = text.replace(spelling, REDACTED)
        return _WITHHELD.sub(REDACTED, text)  # So that a replay shows what its live run showed.

    return remove

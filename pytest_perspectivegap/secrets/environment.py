"""Which environment variables hold a secret, and which values are too ordinary to be one."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from .._support.plain_data import parse_json
from .formats import looks_like_a_key

SHORTEST_SECRET = 6

WITHHELD_PLACEHOLDER = re.compile(r"__redacted_(?P<name>[A-Za-z0-9]*)_[0-9a-f]+__")
"""What a replay hands out for a credential that its recording does not hold. See `masking.py`."""

_STAND_IN = re.compile(rf"none|null|dummy|test|fake|unused|x*|{WITHHELD_PLACEHOLDER.pattern}", re.I)
_DEFAULT_PASSWORD = re.compile(
    r"password|passwd|secret|changeme|changeit|example|default|testing|123456\d?"
    r"|postgres(ql)?|mariadb|mongo(db)?|rabbitmq|minioadmin|elastic|airflow|docker|django|grafana|keycloak|oracle",
    re.I,
)
_WORD_OR_SMALL_NUMBER = re.compile(r"[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|\d{1,7}")

_SECRET_VARIABLE = re.compile(
    r"(KEYS?|TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|_PASS|_PWD|_PAT|CREDENTIAL"
    r"|ORGANIZATION|ORG_ID|PROJECT_ID|ACCOUNT_ID)(_?\d+)?$",
    re.I,
)
# These hold a secret as well, or else the path of a file that does.
_SECRET_OR_PATH_VARIABLE = re.compile(r"(_AUTH|AUTHORIZATION|CREDENTIALS|CREDS|SERVICE_ACCOUNT)(_JSON|_HEADER)?$", re.I)
_MAY_BE_SECRET_VARIABLE = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD)_|WEBHOOK|(URL|URI|DSN|PROXY|CONNECTION_?STRING)$", re.I
)
_PASSWORD_VARIABLE = re.compile(r"PASSWORD|PASSWD|PASSPHRASE|_PASS$|_PWD$|URL$|URI$|DSN$|STRING$", re.I)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^/:@\s]*:([^/\s]+)@|\b(?:password|pwd|accountkey)=([^;&\s]+)", re.I)
_PATH = re.compile(r"[/~.]|[A-Za-z]:\\|[\w/.-]+\.json$")
_AFTER_USER_OR_SCHEME = re.compile(r"(?:[\w.@-]+:|(?i:bearer|basic|token) )(\S{8,})")
_SECRET_IN_JSON = re.compile(r"key|token|secret|password", re.I)


def secret_variables(key_variables: Iterable[str] = ()) -> dict[str, str]:
    """Return the secrets in the environment, by their variable. `key_variables` hold keys whatever they are called."""
    # This is asked for each header of each request. `os.environ` decodes every entry as it is read, and the dictionary
    # behind it does not. That is copied in one step, since another thread may be setting a variable.
    undecoded = getattr(os.environ, "_data", os.environ).copy()
    return _secrets_among(tuple(undecoded.items()), frozenset(key_variables)).copy()


@lru_cache(maxsize=4)
def _secrets_among(variables: tuple[tuple[bytes, bytes], ...], key_variables: frozenset[str]) -> dict[str, str]:
    secrets = {}
    for undecoded_name, undecoded_value in variables:
        name, secret = _read_variable(undecoded_name, undecoded_value, key_variables)
        if secret:
            secrets[name] = secret
    return secrets


@lru_cache(maxsize=1024)  # pytest changes a variable for each test, so all the others are looked at again.
def _read_variable(undecoded_name: bytes, undecoded_value: bytes, key_variables: frozenset[str]) -> tuple[str, str]:
    """Return a variable's name, and the secret that it holds. That is empty if it holds none."""
    name = os.fsdecode(undecoded_name)
    value = os.fsdecode(undecoded_value).strip()
    if name in key_variables:
        return name, value
    if _may_hold_secret(name):
        return name, _secret_in(name, value)
    return name, ""


def inner_secrets(value: str) -> list[str]:
    """Return what a program takes out of a variable to use: the keys in JSON, or the end of `user:password`."""
    found = _AFTER_USER_OR_SCHEME.fullmatch(value)
    if found:
        return [found[1]]
    if not value.startswith("{"):
        return []
    document = parse_json(value) or {}
    secrets = []
    for name, field in document.items():
        if isinstance(field, str) and _SECRET_IN_JSON.search(name) and "://" not in field:
            secrets.append(field.strip())
    return secrets


def is_stand_in(value: str) -> bool:
    """Say whether a value is what people and replays give in place of a key."""
    return _STAND_IN.fullmatch(value) is not None


def could_be_secret(value: str) -> bool:
    """Say whether a value is rare enough to be taken out of any text.

    A short word or number, such as `created` or `4096`, also occurs in ordinary text, and must stay there. It is a
    secret all the same if it is a password in the environment, and not a default such as `postgres`.
    """
    if len(value) < SHORTEST_SECRET or is_stand_in(value) or _DEFAULT_PASSWORD.fullmatch(value):
        return False
    if not _WORD_OR_SMALL_NUMBER.fullmatch(value):
        return True
    for name, secret in secret_variables().items():
        if secret == value and _PASSWORD_VARIABLE.search(name):
            return True
    return False


def _may_hold_secret(name: str) -> bool:
    patterns = (_SECRET_VARIABLE, _SECRET_OR_PATH_VARIABLE, _MAY_BE_SECRET_VARIABLE)
    return any(pattern.search(name) for pattern in patterns)


def _secret_in(name: str, value: str) -> str:
    """Return the part of a variable that is secret: all of it, the password in an address, or nothing."""
    if _SECRET_VARIABLE.search(name):
        return value
    if _SECRET_OR_PATH_VARIABLE.search(name):
        return "" if _PATH.match(value) else value
    password = _PASSWORD_IN_ADDRESS.search(value)
    if password:
        return password[1] or password[2]
    if "WEBHOOK" in name.upper():
        value = value.rstrip("/").rpartition("/")[2]
    # A name such as API_KEY_PROD says less, since API_KEY_HEADER and TOKEN_FILE look the same.
    is_path_or_address = value.startswith(("/", "~", ".")) or "://" in value
    if is_path_or_address or not looks_like_a_key(value):
        return ""
    return value

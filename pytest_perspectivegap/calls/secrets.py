"""Keeping keys, cookies and account ids out of everything that is stored or shown."""

import os
import re
from collections.abc import Iterable
from typing import Any

REDACTED = "[redacted]"

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|ORGANIZATION|ORG_ID|PROJECT_ID|ACCOUNT_ID)S?$", re.I)
_SECRET_FIELD = re.compile(
    r"(.*[-_])?(api[-_]?key|subscription[-_]key|auth|authorization|cookie|password|secret|assertion|signature"
    r"|(access|refresh|id|auth|session|security|api)[-_]?token|(secret|access)[-_]key"
    r"|organi[sz]ation|(organi[sz]ation|org|account|user|project|workspace)[-_]id|openai-project)",
    re.I,
)
_SECRET_IN_MESSAGE = re.compile(
    r"(?<=\bBearer )[\w.~+/=*-]{6,}|(?<=://)[^/\s@]{1,500}(?=@)|(?<=key=)[^&\s'\"]+|(?<=token=)[^&\s'\"]+"
    r"|(?<![A-Za-z0-9])(?:sk-|ak-|nvapi-|xai-|gsk_|hf_|AIza|org-|proj_|acct_|user_)(?=[\w*.-]{0,200}[A-Z0-9*])[\w*.-]{4,}"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
)

_key_variables: set[str] = set()


def watch(variable: str) -> None:
    """Treat this variable as a key, whatever it is called."""
    _key_variables.add(variable)


def is_secret_field(name: str) -> bool:
    return len(name) < 100 and _SECRET_FIELD.fullmatch(name) is not None


def redact(text: str, sent: Iterable[str] = ()) -> str:
    """Remove the environment's secrets and those just sent. A stand-in such as `none` is a word, and must stay."""
    secrets = {
        value for value in (*sent, *_keys()) if len(value) >= 16 or (len(value) >= 8 and re.search(r"\d", value))
    }
    secrets |= {value for value in _environment_secrets() if len(value) >= 16}
    return _without(text, secrets)


def redact_message(text: str, sent: Iterable[str] = ()) -> str:
    """For errors, which no score depends on: also remove short keys, and whatever looks like a key or an account."""
    secrets = {value for value in (*sent, *_keys(), *_environment_secrets()) if len(value) >= 6}
    return _SECRET_IN_MESSAGE.sub(REDACTED, _without(text, secrets))


def redact_fields(value: Any) -> Any:
    """Plain data, less the strings that are under a secret's name."""
    if isinstance(value, dict):
        return {
            name: REDACTED if isinstance(each, str) and is_secret_field(str(name)) else redact_fields(each)
            for name, each in value.items()
        }
    return [redact_fields(each) for each in value] if isinstance(value, list | tuple) else value


def _keys() -> list[str]:
    names = (name for name in list(os.environ) if name in _key_variables or name.endswith("_API_KEY"))
    return [os.environ.get(name, "").strip() for name in names]


def _environment_secrets() -> list[str]:
    return [os.environ.get(name, "").strip() for name in list(os.environ) if _SECRET_VARIABLE.search(name)]


def _without(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return text

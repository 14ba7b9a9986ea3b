"""Which key goes to which endpoint. This module runs only in the child process that holds litellm."""

import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import litellm

from ..._support.setting_names import setting
from ...errors import InputError
from ...secrets.detection import remember
from ..options import ModelOptions
from ..types import Fault, HttpRequest

_NO_KEY = "none"
"""Local servers want no key, but the SDKs insist on one."""
_KEY_HEADERS = {"authorization", "x-api-key", "api-key", "x-goog-api-key", "x-amz-security-token"}


class Keys:
    """Finds each model's key when its client is prepared."""

    def __init__(self) -> None:
        self._keys: dict[tuple[str | None, ...], str | None] = {}

    def key_for(self, options: ModelOptions) -> str | None:
        """Return the key to give litellm, or None if it is to find the provider's own credentials."""
        return self._keys[_identity(options)]

    def prepare(self, options: ModelOptions, environment: Mapping[str, str]) -> str | None:
        """Raise `InputError` if a key is lacking. If none will be sent, return what to say on a 401."""
        given = {name: value.strip() if name.endswith("_API_KEY") else value for name, value in environment.items()}
        given = {name: value for name, value in given.items() if value or not name.endswith("_API_KEY")}
        for name in [name for name in os.environ if name not in given and not name.startswith("LITELLM_")]:
            del os.environ[name]
        # litellm falls back on OpenAI's key for other providers, and would send it to another company.
        os.environ.update({name: value for name, value in given.items() if name != "OPENAI_API_KEY"})
        os.environ.pop("OPENAI_API_KEY", None)
        key, advice = _find_key(options, given)
        self._keys[_identity(options)] = key
        remember([key] if key else [])
        return advice

    def stray_credential(
        self, options: ModelOptions, request: HttpRequest, parameters: Mapping[str, Any]
    ) -> Fault | None:
        """Refuse to send `api_base` a credential that litellm found by itself, such as a cloud account's."""
        endpoint = urlsplit(options.api_base or "")
        if not options.api_base or urlsplit(request.url).hostname != endpoint.hostname:
            return None
        given = json.dumps([self.key_for(options), parameters], ensure_ascii=False)
        for name in _KEY_HEADERS & request.headers.keys():
            scheme, _, value = request.headers[name].rpartition(" ")
            if value not in given and not (scheme == "Basic" and endpoint.username):
                message = f"litellm would send credentials from the environment to {setting('api_base')}, in {name}."
                advice = f"Name a key with {setting('api_key_env', 'VAR')}, or use the provider's own variable."
                return Fault("fatal", message, advice=advice)
        return None


def _identity(options: ModelOptions) -> tuple[str | None, ...]:
    return options.model, options.api_base, options.address, options.api_key_env


def _find_key(options: ModelOptions, environment: Mapping[str, str]) -> tuple[str | None, str | None]:
    try:
        provider, own_key = litellm.get_llm_provider(options.model)[1:3]
    except Exception:
        raise InputError(
            f"litellm knows no provider for the model {options.model!r}. Write it as PROVIDER/NAME, such as "
            f"openai/gpt-5.5; for any OpenAI-compatible server, openai/NAME with {setting('api_base', 'URL')}."
        ) from None
    if options.api_key_env:
        if key := environment.get(options.api_key_env, "").strip():
            return key, None
        raise InputError(f"The variable that {setting('api_key_env')} names is not set. Give its name, not the key.")
    if options.api_base:  # It may come from an ini file that someone else wrote.
        return _NO_KEY, (
            f"No key was sent: an endpoint that is given by its address gets one only through "
            f"{setting('api_key_env', 'VAR')}, which names the variable that holds it."
        )
    if options.address and "/" not in str(options.model) and not provider.endswith(options.provider):
        raise InputError(  # The address is another provider's, and would get this one's key.
            f"Write the model as PROVIDER/NAME: {provider}/{options.model}, or {options.provider}/{options.model} for "
            f"the endpoint in {options.provider.upper()}_BASE_URL."
        )
    variable = _key_variable(options, provider, has_key=bool(own_key))
    if variable is None or variable in environment:
        return variable and environment[variable], None
    if not options.address:
        raise InputError(
            f"{options.model} needs a key: set {variable}, or name another variable with "
            f"{setting('api_key_env', 'VAR')}. To replay recordings without one, use {setting('record', 'none')}."
        )
    return _NO_KEY, f"The endpoint wants a key: set {variable}."


def _key_variable(options: ModelOptions, provider: str, *, has_key: bool) -> str | None:
    """Return the variable that must hold the provider's key, or None if litellm has what it needs."""
    if provider in ("openai", "text-completion-openai"):
        return "OPENAI_API_KEY"
    found = litellm.validate_environment(options.model)
    wanted = [name for name in found["missing_keys"] if name.endswith("_API_KEY")]
    if not (wanted or has_key) and provider in litellm.openai_compatible_providers:  # It does not check them all.
        return f"{provider.upper()}_API_KEY"
    return None if found["keys_in_environment"] or not wanted else str(wanted[-1])

"""Which key goes to which endpoint. This module runs only in the child process that holds litellm."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import litellm

from ..._support.setting_names import setting
from ...errors import InputError
from ...secrets.redactor import REDACTOR
from ...wire.exchange import HttpRequest
from ..options import ModelOptions
from ..types import Fault

_NO_KEY = "none"
"""Local servers want no key, but the SDKs insist on one."""
_KEY_HEADERS = {"authorization", "x-api-key", "api-key", "x-goog-api-key", "x-amz-security-token"}
_AZURE_KEY_VARIABLES = ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY")
_AZURE_LOGIN_VARIABLES = ("AZURE_AD_TOKEN", "AZURE_CLIENT_SECRET", "AZURE_PASSWORD")


class _Key(NamedTuple):
    value: str | None
    """None if litellm is to find the provider's own credentials."""
    advice: str | None = None
    """If no real key will be sent, what to say on a 401."""


class Keys:
    """Finds each model's key when its client is prepared."""

    def __init__(self) -> None:
        self._keys: dict[tuple[str | None, ...], str | None] = {}

    def key_for(self, options: ModelOptions) -> str | None:
        """Return the key to give litellm, or None if it is to find the provider's own credentials."""
        return self._keys[_identity(options)]

    def prepare(self, options: ModelOptions, environment: Mapping[str, str]) -> str | None:
        """Raise `InputError` if a key is lacking. If none will be sent, return what to say on a 401."""
        variables = _with_clean_keys(environment)
        _adopt_environment(variables)
        key = _find_key(options, variables)
        self._keys[_identity(options)] = key.value
        if key.value:
            REDACTOR.remember([key.value])
        return key.advice

    def stray_credential(
        self, options: ModelOptions, request: HttpRequest, parameters: Mapping[str, Any]
    ) -> Fault | None:
        """Refuse to send `api_base` a credential that litellm found by itself, such as a cloud account's."""
        endpoint = urlsplit(options.api_base or "")
        if not options.api_base or urlsplit(request.url).hostname != endpoint.hostname:
            return None
        given_by_user = json.dumps([self.key_for(options), parameters], ensure_ascii=False)
        for name in _KEY_HEADERS & request.headers.keys():
            scheme, _, value = request.headers[name].rpartition(" ")
            comes_from_the_address = scheme == "Basic" and endpoint.username
            if value not in given_by_user and not comes_from_the_address:
                message = f"litellm would send credentials from the environment to {setting('api_base')}, in {name}."
                advice = f"Name a key with {setting('api_key_env', 'VAR')}, or use the provider's own variable."
                return Fault("fatal", message, advice=advice)
        return None


def _identity(options: ModelOptions) -> tuple[str | None, ...]:
    return options.model, options.api_base, options.address, options.api_key_env


def _with_clean_keys(environment: Mapping[str, str]) -> dict[str, str]:
    """Strip the white space that pasting leaves around a key, and drop keys that are empty."""
    variables = {}
    for name, value in environment.items():
        if not name.endswith("_API_KEY"):
            variables[name] = value
        elif value.strip():
            variables[name] = value.strip()
    # litellm documents the first name, but on some routes only OpenAI's SDK looks for the token, under the second.
    azure_token = variables.get("AZURE_AD_TOKEN") or variables.get("AZURE_OPENAI_AD_TOKEN")
    if azure_token:
        variables["AZURE_AD_TOKEN"] = variables["AZURE_OPENAI_AD_TOKEN"] = azure_token
    return variables


def _adopt_environment(variables: Mapping[str, str]) -> None:
    """Give this process the variables that the user's process has now."""
    for name in list(os.environ):
        if name not in variables and not name.startswith("LITELLM_"):
            del os.environ[name]
    for name, value in variables.items():
        if name != "OPENAI_API_KEY":
            os.environ[name] = value
    # litellm falls back on OpenAI's key for other providers, and would send it to another company.
    os.environ.pop("OPENAI_API_KEY", None)


def _find_key(options: ModelOptions, environment: Mapping[str, str]) -> _Key:
    """Choose the key for a model. An endpoint that the user names by `api_base` gets only that of `api_key_env`."""
    try:
        provider, key_found_by_litellm = litellm.get_llm_provider(options.model)[1:3]
    except Exception:
        raise InputError(
            f"litellm knows no provider for the model {options.model!r}. Write it as PROVIDER/NAME, such as "
            f"openai/gpt-5.5; for any OpenAI-compatible server, openai/NAME with {setting('api_base', 'URL')}."
        ) from None

    if options.api_key_env:
        key = environment.get(options.api_key_env, "").strip()
        if not key:
            raise InputError(
                f"The variable that {setting('api_key_env')} names is not set. Give its name, not the key."
            )
        return _Key(key)
    if options.api_base:  # It may come from an ini file that someone else wrote.
        advice = (
            f"No key was sent: an endpoint that is given by its address gets one only through "
            f"{setting('api_key_env', 'VAR')}, which names the variable that holds it."
        )
        return _Key(_NO_KEY, advice)
    if options.address and "/" not in str(options.model) and not provider.endswith(options.provider):
        raise InputError(  # The address is another provider's, and would get this one's key.
            f"Write the model as PROVIDER/NAME: {provider}/{options.model}, or {options.provider}/{options.model} for "
            f"the endpoint in {options.provider.upper()}_BASE_URL."
        )

    if provider == "azure":
        variable = _azure_key_variable(environment)
    else:
        variable = _key_variable(options, provider, has_key=bool(key_found_by_litellm))
    if variable is None:
        return _Key(None)
    if variable in environment:
        return _Key(environment[variable])
    if options.address:
        return _Key(_NO_KEY, f"The endpoint wants a key: set {variable}.")
    raise InputError(
        f"{options.model} needs a key: set {variable}, or name another variable with "
        f"{setting('api_key_env', 'VAR')}. To replay recordings without one, use {setting('record', 'none')}."
    )


def _key_variable(options: ModelOptions, provider: str, *, has_key: bool) -> str | None:
    """Return the variable that must hold the provider's key, or None if litellm has what it needs."""
    if provider in ("openai", "text-completion-openai"):
        return "OPENAI_API_KEY"
    found = litellm.validate_environment(options.model)
    missing = [name for name in found["missing_keys"] if name.endswith("_API_KEY")]
    if not (missing or has_key) and provider in litellm.openai_compatible_providers:  # It does not check them all.
        return f"{provider.upper()}_API_KEY"
    if found["keys_in_environment"] or not missing:
        return None
    return str(missing[-1])


def _azure_key_variable(environment: Mapping[str, str]) -> str | None:
    """Return the variable that must hold Azure's key, or None if the user signs in another way.

    litellm's own check knows only one of the ways that litellm supports.
    """
    for name in _AZURE_KEY_VARIABLES:
        if name in environment:
            return name
    if any(environment.get(name) for name in _AZURE_LOGIN_VARIABLES):
        return None
    return _AZURE_KEY_VARIABLES[0]

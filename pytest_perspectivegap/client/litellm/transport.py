"""The transport of `model()`: litellm, in a process of its own.

litellm and vcrpy both change global state. In that process they cannot touch the user's environment, logging or HTTP
calls, nor the user's tests theirs, and litellm's slow import runs on another core.
"""

import os
from collections.abc import Mapping
from typing import Any, Protocol
from urllib.parse import urlsplit

from ..._support.subprocess_server import Child
from ...errors import InputError
from ...secrets.redactor import REDACTOR
from ...wire.exchange import Exchange, HttpRequest, HttpResponse
from ..options import ModelOptions
from ..types import Fault, Messages

_VARIABLES = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_DROP_PARAMS": None,
    "LITELLM_MODIFY_PARAMS": None,
}


def _variables() -> dict[str, str | None]:
    """Return how the child's environment differs. httpx builds no client at all if it cannot read a proxy's scheme."""
    variables = dict(_VARIABLES)
    for name, value in os.environ.copy().items():
        if name.lower() not in ("all_proxy", "http_proxy", "https_proxy"):
            continue
        if value.startswith("socks4"):
            variables[name] = None
        elif value.startswith("socks:"):
            variables[name] = value.replace("socks:", "socks5:", 1)
    return variables


class Transport(Protocol):
    """Sends the requests of `model()`. It neither retries, nor judges what comes back."""

    def start(self) -> None:
        """Begin any slow loading, without waiting for it."""

    def prepare(self, options: ModelOptions) -> str | None:
        """Raise `InputError` if the model cannot be asked. If no key will be sent, return what to say on a 401."""

    def send(
        self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any], stream: bool
    ) -> Exchange | Fault:
        """Make one request. Return a fault only if no response came."""

    def build(self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any]) -> HttpRequest | Fault:
        """Return the request that `send` would make, key and all, without making it."""

    def fetch(self, request: HttpRequest, timeout: float) -> HttpResponse | Fault:
        """Make any HTTP request, out of reach of the patches that catch the user's own."""

    def close(self) -> None: ...


class LiteLLMTransport:
    """Calls `process.Caller`. It keeps nothing of any one model, so clients may share it."""

    def __init__(self) -> None:
        self._child = Child(
            f"{__package__}.process",
            "Caller",
            if_it_ends="The process that holds litellm ended. If running again does not help, see whether "
            '`python -c "import litellm, vcr"` works.',
            variables=_variables(),
            redact=REDACTOR.message,
        )

    def start(self) -> None:
        self._child.start()

    def prepare(self, options: ModelOptions) -> str | None:
        from urllib.request import proxy_bypass

        variables = _variables()
        for name in variables.keys() - _VARIABLES.keys():
            if variables[name] is not None:
                continue
            if not (options.address and proxy_bypass(urlsplit(options.address).netloc)):
                raise InputError(f"{name} names a SOCKS4 proxy. Use SOCKS5 or HTTP, or put the host in NO_PROXY.")
        # The process may have started before a conftest.py set the key.
        environment = {name: value for name, value in {**os.environ, **variables}.items() if value is not None}
        advice: str | None = self._child.submit("prepare", options, environment).result()
        return advice

    def send(
        self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any], stream: bool
    ) -> Exchange | Fault:
        outcome: Exchange | Fault = self._child.submit("send", options, messages, parameters, stream).result()
        return outcome

    def build(self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any]) -> HttpRequest | Fault:
        built: HttpRequest | Fault = self._child.submit("build", options, messages, parameters).result()
        return built

    def fetch(self, request: HttpRequest, timeout: float) -> HttpResponse | Fault:
        outcome: HttpResponse | Fault = self._child.submit("fetch", request, timeout).result()
        return outcome

    def close(self) -> None:
        self._child.close()

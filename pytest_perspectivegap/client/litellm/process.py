"""The one litellm call. This module runs only in the child process, which exists for it."""

import contextlib
import json
import re
import socket
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx._config
import litellm
from litellm.types.utils import all_litellm_params

from ..._support.plain_data import parse_json
from ..._support.text import excerpt
from ...capture.interception import intercepting
from ...capture.protocol import Abort, Owner, Send
from ...secrets.detection import redact_message, remember_headers
from ...wire.protocols import read_body
from ..options import ModelOptions
from ..pricing import OUTPUT_LIMITS
from ..replies import connection_fault
from ..types import Exchange, Fault, HttpRequest, HttpResponse, Messages
from .keys import Keys

_CONNECT_TIMEOUT = 5.0
_KEEP_ALIVE_SECONDS = 60
_POLL_SECONDS = 0.5
_PROMPT_FIELDS = ("messages", "contents", "input", "prompt", "inputs")
_CLIENT_SETTING = re.compile(r"(aws|vertex|azure|watsonx)_.*|api_version|organization")


@dataclass
class _Wire:
    """Catches the request that carries the prompt. Some providers fetch a token or a model's description as well."""

    options: ModelOptions
    keys: Keys
    parameters: Mapping[str, Any]
    send: bool = True
    request: HttpRequest | None = None
    outcome: HttpResponse | Fault | None = None

    def catch(self, request: HttpRequest) -> "_Wire | None":
        if stray := self.keys.stray_credential(self.options, request, self.parameters):
            self.outcome = stray
            raise Abort
        if (
            isinstance(self.outcome, HttpResponse)
            and 300 <= self.outcome.status < 400
            and not self._may_follow(request)
        ):
            raise Abort
        if not (isinstance(request.json, dict) and any(name in request.json for name in _PROMPT_FIELDS)):
            return None
        if self.request and not self._may_follow(request):
            raise Abort  # A retry of litellm's own would go round the cap.
        self.request = request
        if not self.send:
            raise Abort
        return self

    def _may_follow(self, request: HttpRequest) -> bool:
        """A redirect is followed only to the same server, since the key would go with it."""
        if not (self.request and isinstance(self.outcome, HttpResponse) and self.outcome.status in (307, 308)):
            return False
        old, new = urlsplit(self.request.url), urlsplit(request.url)
        return (new.hostname, new.port) == (old.hostname, old.port) and new.scheme in (old.scheme, "https")

    def begin(self, timeout: float) -> Send:
        return Send()

    def end(self, outcome: HttpResponse | Fault) -> None:
        self.outcome = outcome


class Caller:
    """What the child process serves."""

    def __init__(self) -> None:
        litellm.suppress_debug_info = True
        # litellm builds its own clients, and httpx's default pool would hold a run to 100 requests in flight.
        httpx._config.DEFAULT_LIMITS.max_connections = None
        # This finalizer only resets log ids. But it sets context variables in the middle of a garbage collection,
        # which can crash Python 3.11 (python/cpython#148891).
        litellm.CustomStreamWrapper.__del__ = lambda stream: None
        _tune_connections()
        self._patches = contextlib.ExitStack()  # They stay in place between calls.
        self._patches.enter_context(intercepting(Owner(lambda request: None, adopts_threads=False)))
        self._keys = Keys()
        self._checked: set[str] = set()
        self._checking = threading.Lock()

    def prepare(self, options: ModelOptions, environment: Mapping[str, str]) -> str | None:
        return self._keys.prepare(options, environment)

    def send(
        self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any], stream: bool
    ) -> Exchange | Fault:
        remember_headers(parameters.get("extra_headers"))
        try:
            # litellm's first call is slow, and sixteen at once took a second longer than one followed by fifteen.
            with self._checking:
                fault = self._check(options, messages, parameters)
            return fault or self._send(options, messages, parameters, stream)
        except Exception:
            report = f"pytest-perspectivegap has a bug:\n{redact_message(traceback.format_exc())}"
            return Fault("fatal", report, maybe_billed=True, advice="Please report it.")

    def _send(
        self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any], stream: bool
    ) -> Exchange | Fault:
        started, wire = time.monotonic(), _Wire(options, self._keys, parameters)
        translated, error = self._call_litellm(wire, messages, stream)
        request, outcome = wire.request, wire.outcome
        if request and isinstance(outcome, HttpResponse) and outcome.status == 202 and "nvcf-reqid" in outcome.headers:
            outcome = _poll_nvidia(request, outcome, options.timeout)
        if isinstance(outcome, Fault):
            return outcome
        if request and isinstance(outcome, HttpResponse):
            return Exchange(request, outcome, round(time.monotonic() - started, 3), translated)
        if error is None:
            return Fault(
                "fatal", f"litellm reaches {options.model} by a route that cannot be recorded", maybe_billed=True
            )
        if fault := connection_fault(error, request.url if request else options.address or "//the provider"):
            return replace(fault, maybe_billed=fault.maybe_billed and request is not None)
        return Fault("fatal", f"litellm did not send the request: {excerpt(redact_message(str(error)), 300)}")

    def _call_litellm(
        self, wire: _Wire, messages: Messages, stream: bool = False
    ) -> tuple[dict[str, Any] | None, BaseException | None]:
        """Return litellm's translation of the response, or what it raised. `wire` keeps the exchange itself."""
        options, parameters = wire.options, wire.parameters
        streaming = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
        try:
            with intercepting(Owner(wire.catch, adopts_threads=False)):
                response = litellm.completion(
                    model=options.model,
                    api_base=options.address,
                    api_key=self._keys.key_for(options),
                    timeout=options.timeout,
                    max_retries=0,
                    **json.loads(json.dumps({"messages": messages, **parameters})),  # litellm edits what it is given.
                    **streaming,
                )
                if not stream:
                    return response.model_dump(warnings=False), None
                chunks = [next(response)]
                if isinstance(wire.outcome, HttpResponse) and read_body(wire.outcome.text).protocol:
                    return None, None
                whole = litellm.stream_chunk_builder([*chunks, *response])
                return whole.model_dump(warnings=False) | {"usage": None}, None  # It makes up counts that never came.
        except (Exception, Abort) as error:
            return None, error

    def _check(self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any]) -> Fault | None:
        """litellm drops or changes some parameters without a word. Find those by building requests, unsent."""
        key = json.dumps([options.model, options.address, parameters], sort_keys=True)
        if key in self._checked:
            return None

        def build(given: Mapping[str, Any]) -> HttpRequest | None:
            self._call_litellm(wire := _Wire(options, self._keys, given, send=False), messages)
            return wire.request

        if (full := build(parameters)) is None:
            return None  # Sending will meet the same error, and report it.
        for name, value in parameters.items():
            on_wire = list(_values_named(parse_json(full.body), (name,) if name not in OUTPUT_LIMITS else None))
            if name == "extra_headers" and isinstance(value, Mapping):
                used = all(header.lower() in full.headers for header in value)
            elif value in on_wire or name in all_litellm_params or _CLIENT_SETTING.fullmatch(name):
                used = True
            elif isinstance(value, int | float) and name not in OUTPUT_LIMITS and on_wire:
                return Fault(
                    "fatal", f"litellm would send {name}={on_wire[0]} to {options.model}, in place of {value}."
                )
            else:
                without = build({other: each for other, each in parameters.items() if other != name})
                used = without is None or (without.url, without.body) != (full.url, full.body)
            if not used:
                return Fault("fatal", f"litellm would drop the parameter {name!r} for {options.model}.")
        self._checked.add(key)
        return None


def _values_named(body: Any, names: tuple[str, ...] | None) -> Iterator[Any]:
    """Yield the values of a request's settings that have one of these names, or of all of them."""
    for name, value in body.items() if isinstance(body, dict) else ():
        if names is None or name in names:
            yield value
        if name not in _PROMPT_FIELDS:
            yield from _values_named(value, names)


def _poll_nvidia(request: HttpRequest, accepted: HttpResponse, timeout: float) -> HttpResponse | Fault:
    """NVIDIA answers a slow request with 202 and an id. To submit it again would be to pay again."""
    address = urljoin(request.url, f"../status/{accepted.headers['nvcf-reqid'].replace('/', '')}")
    headers, deadline = {"authorization": request.headers.get("authorization", "")}, time.monotonic() + timeout
    while time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            polled = httpx.get(address, headers=headers, timeout=timeout)
            if polled.status_code == 404:
                break
            if polled.status_code not in (202, 429, 502, 503, 504):
                return HttpResponse(polled.status_code, {"content-type": "application/json"}, polled.content)
        time.sleep(_POLL_SECONDS)
    return Fault("transient", "The request was accepted, but its answer never came", maybe_billed=True)


def _tune_connections() -> None:
    """litellm has one time-out for everything, which is too long for connecting, and sets no TCP keep-alive."""
    connect = socket.create_connection

    def connect_soon(address: Any, timeout: Any = None, *args: Any, **kwargs: Any) -> socket.socket:
        limit = min(timeout, _CONNECT_TIMEOUT) if isinstance(timeout, int | float) else _CONNECT_TIMEOUT
        connection = connect(address, limit, *args, **kwargs)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE_SECONDS)
        return connection

    socket.create_connection = connect_soon

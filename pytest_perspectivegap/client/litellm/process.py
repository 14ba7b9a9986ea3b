"""The one litellm call. This module runs only in the child process, which exists for it."""

import contextlib
import json
import re
import socket
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx._config
import litellm
from litellm.types.utils import all_litellm_params

from ..._support.text import excerpt
from ...capture.interception import intercepting
from ...capture.protocol import Abort, Owner, Send
from ...secrets.redactor import REDACTOR
from ...wire.exchange import Exchange, HttpRequest, HttpResponse
from ...wire.responses import read_response
from ...wire.routing import PROMPT_FIELDS, polling_url
from ..connection_faults import connection_fault
from ..options import OUTPUT_LIMITS, ModelOptions
from ..types import Fault, Messages
from .keys import Keys

_CONNECT_TIMEOUT = 5.0
_KEEP_ALIVE_SECONDS = 60
_POLL_SECONDS = 0.5
_CLIENT_SETTING = re.compile(r"(aws|vertex|azure|watsonx)_.*|api_version|organization")


@dataclass
class _Completion:
    """One call of `litellm.completion`, and what came of it.

    It catches the request that carries the prompt. Some providers fetch a token or a model's description as well.
    """

    options: ModelOptions
    keys: Keys
    parameters: Mapping[str, Any]
    send: bool = True
    """False if the request is only to be built."""
    request: HttpRequest | None = None
    outcome: HttpResponse | Fault | None = None
    translated: dict[str, Any] | None = None
    """litellm's translation of the response into a chat completion."""
    error: BaseException | None = None
    """What litellm raised."""

    def run(self, messages: Messages, stream: bool = False) -> None:
        arguments = json.loads(json.dumps({"messages": messages, **self.parameters}))  # litellm edits what it is given.
        if stream:
            arguments |= {"stream": True, "stream_options": {"include_usage": True}}
        try:
            with intercepting(Owner(self.catch, adopts_threads=False)):
                response = litellm.completion(
                    model=self.options.model,
                    api_base=self.options.address,
                    api_key=self.keys.key_for(self.options),
                    timeout=self.options.timeout,
                    max_retries=0,
                    **arguments,
                )
                if stream:
                    self.translated = self._translate_stream(response)
                else:
                    self.translated = response.model_dump(warnings=False)
        except (Exception, Abort) as error:
            self.error = error

    def _translate_stream(self, stream: Any) -> dict[str, Any] | None:
        first_chunk = next(stream)  # Some providers send the request only now.
        if isinstance(self.outcome, HttpResponse) and read_response(self.outcome.body).protocol:
            return None  # We read this protocol ourselves.
        whole = litellm.stream_chunk_builder([first_chunk, *stream])
        return dict(whole.model_dump(warnings=False), usage=None)  # litellm makes up counts that never came.

    def fault(self) -> Fault:
        """Say why no response came."""
        if isinstance(self.outcome, Fault):
            return self.outcome
        if self.error is None:
            message = f"litellm reaches {self.options.model} by a route that cannot be recorded"
            return Fault("fatal", message, maybe_billed=True)
        address = self.request.url if self.request else self.options.address
        fault = connection_fault(self.error, address or "//the provider")
        if fault:
            return replace(fault, maybe_billed=fault.maybe_billed and self.request is not None)
        return Fault("fatal", f"litellm did not send the request: {excerpt(REDACTOR.message(str(self.error)), 300)}")

    # What `intercepting` calls.

    def catch(self, request: HttpRequest) -> "_Completion | None":
        """Take the request that carries the prompt, and let others through. Raise `Abort` for one that must not go."""
        stray = self.keys.stray_credential(self.options, request, self.parameters)
        if stray:
            self.outcome = stray
            raise Abort
        was_redirected = isinstance(self.outcome, HttpResponse) and 300 <= self.outcome.status < 400
        if was_redirected and not self._may_follow(request):
            raise Abort
        carries_prompt = isinstance(request.json, dict) and any(name in request.json for name in PROMPT_FIELDS)
        if not carries_prompt:
            return None
        if self.request and not self._may_follow(request):
            raise Abort  # A retry of litellm's own would go round the cap.
        self.request = request
        if not self.send:
            raise Abort
        return self

    def begin(self, timeout: float) -> Send:
        return Send()

    def end(self, outcome: HttpResponse | Fault) -> None:
        self.outcome = outcome

    def _may_follow(self, request: HttpRequest) -> bool:
        """Say whether a request follows a redirect to the same server. To any other, the key must not go with it."""
        if not (self.request and isinstance(self.outcome, HttpResponse) and self.outcome.status in (307, 308)):
            return False
        old = urlsplit(self.request.url)
        new = urlsplit(request.url)
        return (new.hostname, new.port) == (old.hostname, old.port) and new.scheme in (old.scheme, "https")


class Caller:
    """What the child process serves. `Transport` documents the methods."""

    def __init__(self) -> None:
        litellm.suppress_debug_info = True
        # litellm builds its own clients, and httpx's default pool would hold a run to 100 requests in flight.
        httpx._config.DEFAULT_LIMITS.max_connections = None
        # This finalizer only resets log ids. But it sets context variables in the middle of a garbage collection,
        # which can crash Python 3.11 (python/cpython#148891).
        litellm.CustomStreamWrapper.__del__ = lambda stream: None
        # litellm parses Anthropic's old tokenizer as it is imported, and never reads that 20 MB form of it again.
        vars(litellm.utils).pop("json_data", None)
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
        try:
            fault = self._check_parameters(options, messages, parameters)
            return fault or self._send(options, messages, parameters, stream)
        except Exception:
            report = f"pytest-perspectivegap has a bug:\n{REDACTOR.message(traceback.format_exc())}"
            return Fault("fatal", report, maybe_billed=True, advice="Please report it.")

    def build(self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any]) -> HttpRequest | Fault:
        fault = self._check_parameters(options, messages, parameters)
        if fault:
            return fault
        completion = _Completion(options, self._keys, parameters, send=False)
        completion.run(messages)
        return completion.request or completion.fault()

    def fetch(self, request: HttpRequest, timeout: float) -> HttpResponse | Fault:
        try:
            response = self._http.request(
                request.method, request.url, headers=request.headers, content=request.body, timeout=timeout
            )
        except httpx.HTTPError as error:
            return connection_fault(error, request.url) or Fault("fatal", REDACTOR.message(str(error)))
        return HttpResponse(response.status_code, dict(response.headers), response.content)

    @cached_property
    def _http(self) -> httpx.Client:
        return httpx.Client()

    def _send(
        self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any], stream: bool
    ) -> Exchange | Fault:
        started = time.monotonic()
        completion = _Completion(options, self._keys, parameters)
        completion.run(messages, stream)
        request = completion.request
        response = completion.outcome
        if not (request and isinstance(response, HttpResponse)):
            return completion.fault()
        answer_url = polling_url(request, response)
        if answer_url:
            response = _poll(answer_url, request, options.timeout)
            if isinstance(response, Fault):
                return response
        return Exchange(request, response, round(time.monotonic() - started, 3), completion.translated)

    def _check_parameters(
        self, options: ModelOptions, messages: Messages, parameters: Mapping[str, Any]
    ) -> Fault | None:
        """Return a fault if litellm would silently drop or change a parameter. It builds requests, and sends none."""
        REDACTOR.remember_headers(parameters.get("extra_headers"))

        def build(given: Mapping[str, Any]) -> HttpRequest | None:
            completion = _Completion(options, self._keys, given, send=False)
            completion.run(messages)
            return completion.request

        key = json.dumps([options.model, options.address, parameters], sort_keys=True)
        # litellm's first call is slow, and sixteen at once took a second longer than one followed by fifteen.
        with self._checking:
            if key in self._checked:
                return None
            request = build(parameters)
            if request is None:
                return None  # Sending will meet the same error, and report it.
            for name in parameters:
                problem = _why_not_sent(name, parameters, request, build, str(options.model))
                if problem:
                    return Fault("fatal", problem)
            self._checked.add(key)
            return None


def _why_not_sent(
    name: str,
    parameters: Mapping[str, Any],
    request: HttpRequest,
    build: Callable[[Mapping[str, Any]], HttpRequest | None],
    model: str,
) -> str | None:
    """Say what litellm did to a parameter, if `request` does not carry it as it was given."""
    value = parameters[name]
    dropped = f"litellm would drop the parameter {name!r} for {model}."
    if name == "extra_headers" and isinstance(value, Mapping):
        if all(header.lower() in request.headers for header in value):
            return None
        return dropped

    sent_values = []
    for sent_name, sent_value in _settings_in(request.json):
        if sent_name == name or name in OUTPUT_LIMITS:  # Each provider has its own name for the limit.
            sent_values.append(sent_value)
    if value in sent_values or name in all_litellm_params or _CLIENT_SETTING.fullmatch(name):
        return None
    if isinstance(value, int | float) and name not in OUTPUT_LIMITS and sent_values:
        return f"litellm would send {name}={sent_values[0]} to {model}, in place of {value}."

    # litellm may have translated it. Then the request is different without it.
    others = dict(parameters)
    del others[name]
    without = build(others)
    if without and without.url == request.url and without.body == request.body:
        return dropped
    return None


def _settings_in(body: object) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each field of a request, at any depth outside its prompt."""
    if not isinstance(body, dict):
        return
    for name, value in body.items():
        yield name, value
        if name not in PROMPT_FIELDS:
            yield from _settings_in(value)


def _poll(url: str, request: HttpRequest, timeout: float) -> HttpResponse | Fault:
    """Wait for the answer to a request that was only accepted. To submit it again would be to pay again."""
    headers = {"authorization": request.headers.get("authorization", "")}
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            polled = httpx.get(url, headers=headers, timeout=timeout)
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
        limit = _CONNECT_TIMEOUT
        if isinstance(timeout, int | float):
            limit = min(timeout, limit)
        connection = connect(address, limit, *args, **kwargs)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE_SECONDS)
        return connection

    socket.create_connection = connect_soon

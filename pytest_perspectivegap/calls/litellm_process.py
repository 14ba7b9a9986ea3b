"""The one litellm call. This module runs only in the provider process, which exists for it."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx._config
import litellm
from vcr.cassette import Cassette

from ..errors import InputError
from ..text import excerpt
from . import secrets
from .faults import Fault, http_fault, is_refusal
from .interactions import decoded, parse_json, scrubbed, sent_secrets
from .options import ModelOptions, Prompt
from .pricing import Price
from .types import Answer, AnswerStatus, Completion

_CONNECT_TIMEOUT = 5.0
_LONGEST_WAIT_TO_READ = 3.0
_FAULTY_ENDINGS = ("error", "insufficient_system_resource", "network_error", "abort")
_PROMPT_FIELDS = ("messages", "contents", "input", "prompt", "inputs")


def make_caller() -> "Caller":
    litellm.suppress_debug_info = True
    # litellm builds its own clients, and httpx's default pool would hold a run to 100 requests in flight.
    # Its limit on idle connections stays: the pool's work grows with their square.
    httpx._config.DEFAULT_LIMITS.max_connections = None
    _limit_connect_time()
    return Caller()


def _limit_connect_time() -> None:
    """litellm gives most providers one time-out for everything, and ten minutes is too long for a connection."""
    connect = socket.create_connection

    def connect_soon(address: Any, timeout: Any = None, *args: Any, **kwargs: Any) -> socket.socket:
        limit = min(timeout, _CONNECT_TIMEOUT) if isinstance(timeout, int | float) else _CONNECT_TIMEOUT
        return connect(address, limit, *args, **kwargs)

    socket.create_connection = connect_soon


class Caller:
    def __init__(self) -> None:
        self._key: str | None = None
        self._reading = threading.Lock()

    def price(self, model: str) -> Price | None:
        with contextlib.suppress(Exception):  # Raised for a model that litellm does not know.
            known = litellm.get_model_info(model)
            if known["output_cost_per_token"]:
                return Price(known["input_cost_per_token"] * 1e6, known["output_cost_per_token"] * 1e6)
        return None

    def find_key(self, options: ModelOptions, environment: Mapping[str, str]) -> str | None:
        """Returns the variable that was looked in, if an endpoint of the user's is to be tried without a key."""
        os.environ.update(environment)
        try:
            provider, own_key = litellm.get_llm_provider(options.model)[1:3]
        except Exception:
            raise InputError(
                f"litellm knows no provider for the model {options.model!r}. Write it as PROVIDER/NAME, such as "
                f"openai/gpt-5.5; for any OpenAI-compatible server, openai/NAME with --pg-api-base=URL."
            ) from None
        for name in [name for name in os.environ if name.endswith("_API_KEY") or name == options.api_key_env]:
            os.environ[name] = os.environ[name].strip()
            if not os.environ[name]:
                del os.environ[name]
        if options.api_key_env:
            secrets.watch(options.api_key_env)
            self._key = os.environ.get(options.api_key_env)
            if not self._key:
                raise InputError("The variable that --pg-api-key-env names is not set. Give its name, not the key.")
            return None
        if provider != "openai":  # litellm falls back on this key, and would send it to another company.
            os.environ.pop("OPENAI_API_KEY", None)
        found = litellm.validate_environment(options.model)
        wanted = [name for name in found["missing_keys"] if name.endswith("_API_KEY")]
        if not (wanted or own_key) and provider in litellm.openai_compatible_providers:  # It does not check them all.
            wanted = [f"{provider.upper()}_API_KEY"]
        elif found["keys_in_environment"]:
            return None
        if not wanted or wanted[-1] in os.environ:
            return None
        if not options.address:
            raise InputError(
                f"{options.model} needs a key: set {wanted[-1]}, or name another variable with --pg-api-key-env=VAR. "
                f"To replay recordings without one, use --pg-record=none."
            )
        self._key = "none"  # Local servers want no key, but the clients insist on one.
        return str(wanted[-1])

    def complete(self, options: ModelOptions, prompt: Prompt) -> Completion | Fault:
        turn = _Turn(self._reading)
        try:
            return self._complete(options, prompt, turn)
        finally:
            turn.give_up()

    def _complete(self, options: ModelOptions, prompt: Prompt, turn: "_Turn") -> Completion | Fault:
        started, response, error = time.monotonic(), None, None
        hooks = {"before_record_request": turn.give_up, "before_record_response": turn.take}
        with Cassette.use(path="", persister=_InMemory, record_mode="all", **hooks) as cassette:
            try:
                response = litellm.completion(
                    model=options.model,
                    messages=prompt.request.content["messages"],
                    api_base=options.address,
                    api_key=self._key,
                    timeout=options.timeout,
                    max_retries=0,
                    **prompt.parameters,
                )
            except Exception as raised:
                error = raised
        latency = round(time.monotonic() - started, 3)
        # Some providers fetch a token or a model's description on the side.
        exchanges = [(request, reply) for request, reply in cassette.data if _carries_prompt(request)]
        if not exchanges:
            return _fault_without_response(error, options)
        request, reply = exchanges[-1][0], decoded(exchanges[-1][1])
        sent, body = sent_secrets(request), reply["body"]["string"].decode(errors="replace")
        if is_refusal(reply["status"]["code"], body):
            reply["body"]["string"] = secrets.redact_message(body, sent).encode()
            return Completion(Answer("", "refused", cost=0.0, latency=latency), [scrubbed(request, reply)])
        if response is None or (status := _status(response)) is None:
            return http_fault(reply, sent)
        text, usage = response.choices[0].message.content or "", response.usage
        tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0)
        cost = options.price.of(*tokens) if options.price else response._hidden_params.get("response_cost") or None
        served_model = (parse_json(body) or {}).get("model") or response.model
        answer = Answer(
            secrets.redact(text, sent), status, *tokens, cost, latency, secrets.redact(str(served_model), sent)
        )
        return Completion(answer, [scrubbed(request, reply)])


class _Turn:
    """Responses are read one at a time. Read together, a burst of them would all end late, and no request go out."""

    def __init__(self, lock: threading.Lock) -> None:
        self._lock, self._held = lock, False

    def take(self, response: object) -> object:
        self._held = self._held or self._lock.acquire(timeout=_LONGEST_WAIT_TO_READ)
        return response

    def give_up(self, next_request: object = None) -> object:
        if self._held:
            self._held = False
            self._lock.release()
        return next_request


class _InMemory:
    """A vcrpy persister that keeps nothing: the exchange is scrubbed first, and written by the process that asked."""

    @staticmethod
    def load_cassette(path: str, serializer: object) -> tuple[list[object], list[object]]:
        return [], []

    @staticmethod
    def save_cassette(path: str, cassette: Mapping[str, object], serializer: object) -> None:
        pass


def _carries_prompt(request: Any) -> bool:
    body = parse_json(request.body_bytes or b"")
    return isinstance(body, dict) and any(name in body for name in _PROMPT_FIELDS)


def _status(response: Any) -> AnswerStatus | None:
    """None if the response only looks like an answer."""
    if not response.choices:
        return None
    choice = response.choices[0]
    native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    refusal = getattr(choice.message, "refusal", None) or (choice.message.provider_specific_fields or {}).get("refusal")
    if str(native).lower() in _FAULTY_ENDINGS or choice.finish_reason in _FAULTY_ENDINGS:
        return None
    if refusal or choice.finish_reason == "content_filter":
        return "refused"
    if not choice.message.content and not getattr(getattr(response, "usage", None), "total_tokens", 0):
        return None
    return "truncated" if choice.finish_reason == "length" else "ok"


def _fault_without_response(error: BaseException | None, options: ModelOptions) -> Fault:
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__ or error.__context__
    # By name, since the clients use both httpx and a fork of it.
    kinds = {kind.__name__: cause for cause in causes for kind in type(cause).__mro__}

    def described(cause: BaseException) -> str:
        return excerpt(secrets.redact_message(str(cause) or type(cause).__name__), 300)

    if cause := kinds.get("ConnectError") or kinds.get("ConnectTimeout") or kinds.get("ProxyError"):
        host = urlsplit(options.address).netloc.rpartition("@")[2] if options.address else "the provider"
        return Fault("unreachable", f"Cannot connect to {host}: {described(cause)}")
    if "TimeoutException" in kinds:
        return Fault("passing", f"No answer within {options.timeout:g} s", maybe_billed=True)
    if cause := kinds.get("NetworkError") or kinds.get("RemoteProtocolError") or kinds.get("DecodingError"):
        return Fault("passing", f"The connection broke: {described(cause)}", maybe_billed=True)
    if not causes:
        return Fault("fatal", f"litellm reaches {options.model} by a route that vcrpy cannot record", maybe_billed=True)
    return Fault("fatal", f"litellm did not send the request: {described(causes[0])}")

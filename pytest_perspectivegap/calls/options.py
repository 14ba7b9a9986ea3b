"""How the model is reached, and the requests that follow from that."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..digests import digest
from ..errors import InputError
from .pricing import OUTPUT_LIMITS, Price
from .secrets import redact_fields
from .types import Asker, RecordMode, Request

DEFAULT_PARAMETERS = {"max_tokens": 16_000}

# Each of these would go round the recording, the retry loop or the cap.
_RESERVED_PARAMETERS = {
    **dict.fromkeys(("model", "custom_llm_provider", "fallbacks"), "use --pg-model"),
    **dict.fromkeys(("api_base", "base_url"), "use --pg-api-base"),
    "api_key": "put the key in a variable and name it with --pg-api-key-env",
    "timeout": "use --pg-timeout",
    **dict.fromkeys(("max_retries", "num_retries"), "use --pg-retries"),
    "n": "use --pg-repeats",
    "messages": "use a generator",
    "stream": "answers are recorded whole",
    "drop_params": "a dropped parameter would still be reported as used",
    "mock_response": "it would be recorded as the model's answer",
}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    for name in parameters.keys() & _RESERVED_PARAMETERS.keys():
        raise InputError(f"{name!r} cannot be a request parameter: {_RESERVED_PARAMETERS[name]}")
    for name in parameters.keys() & OUTPUT_LIMITS:
        if parameters[name] is not None and (type(parameters[name]) is not int or parameters[name] < 1):
            raise InputError(f"{name} must be a whole number above 0, not {parameters[name]!r}")


def merge_parameters(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. A null removes a parameter, and an output limit replaces one under another name."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if layer.keys() & OUTPUT_LIMITS:
            merged = {name: value for name, value in merged.items() if name not in OUTPUT_LIMITS}
        merged |= layer
    return {name: value for name, value in merged.items() if value is not None}


@dataclass(frozen=True)
class Prompt:
    """A request, with the parameters as they are sent, which may hold a secret header."""

    request: Request
    parameters: Mapping[str, Any] = field(repr=False)


@dataclass(frozen=True)
class ModelOptions:
    model: str | None
    cassettes: Path
    record: RecordMode = "missing"
    why_not_recording: str | None = None
    """Set when calls are off although `record` would allow them."""
    api_base: str | None = field(default=None, repr=False)
    api_key_env: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=lambda: dict(DEFAULT_PARAMETERS), repr=False)
    price: Price | None = None
    concurrency: int = 1
    rpm: float | None = None
    max_cost: float | None = None
    dry_run: bool = False
    timeout: float = 600.0
    retries: int = 8

    @property
    def may_call(self) -> bool:
        return self.record != "none" and not self.why_not_recording and not self.dry_run

    @cached_property
    def address(self) -> str | None:
        """The endpoint, if it is not the provider's own. litellm also takes one from the environment."""
        provider, slash, _ = (self.model or "").partition("/")
        if not slash:
            provider = "anthropic" if provider.startswith("claude") else "openai"
        prefix = provider.removesuffix("_chat").upper()
        given = (self.api_base, os.environ.get(f"{prefix}_BASE_URL"), os.environ.get(f"{prefix}_API_BASE"))
        return next((address.strip().rstrip("/") for address in given if address), None)

    def prompt(
        self, asker: Asker, messages: Sequence[Mapping[str, Any]], parameters: Mapping[str, Any], occurrence: int = 1
    ) -> Prompt:
        if self.model is None:
            raise InputError("There is no model to ask: give --pg-model=PROVIDER/NAME, or set pg_model in the ini file")
        merged = merge_parameters(self.parameters, parameters)
        content = json.loads(json.dumps({"messages": messages, "parameters": redact_fields(merged)}))
        request = Request(self.model, content, endpoint_digest(self.address), asker.repeat, occurrence, asker.label)
        return Prompt(request, merged)


def endpoint_digest(address: str | None) -> str:
    return digest(address, 8)

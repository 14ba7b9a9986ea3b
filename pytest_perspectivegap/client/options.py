"""How the model is reached, and which request parameters a user may give."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .._support.setting_names import setting
from ..errors import InputError
from ..recording.requests import RecordMode
from .pricing import Price, listed_price

OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
"""The names under which litellm takes a limit on the length of an answer."""

DEFAULT_PARAMETERS = {"max_tokens": 16_000}

# Each of these would go round the recording, the retry loop or the cap.
_RESERVED_PARAMETERS = {
    **dict.fromkeys(("model", "custom_llm_provider", "fallbacks"), f"use {setting('model')}"),
    **dict.fromkeys(("api_base", "base_url"), f"use {setting('api_base')}"),
    "api_key": f"put the key in a variable and name it with {setting('api_key_env')}",
    "timeout": f"use {setting('timeout')}",
    **dict.fromkeys(("max_retries", "num_retries"), f"use {setting('retries')}"),
    "n": f"use {setting('repeats')}",
    "messages": "use a generator",
    **dict.fromkeys(("stream", "stream_options"), f"use {setting('stream')}"),
    **dict.fromkeys(("drop_params", "additional_drop_params"), "a dropped parameter would still be reported as used"),
    "mock_response": "it would be recorded as the model's answer",
}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    """Raise `InputError` for a request parameter that the user may not give, or for a bad output limit."""
    for name in parameters:
        if name in _RESERVED_PARAMETERS:
            raise InputError(f"{name!r} cannot be a request parameter: {_RESERVED_PARAMETERS[name]}")

    extra_body = parameters.get("extra_body")
    if isinstance(extra_body, Mapping) and "model" in extra_body:
        raise InputError(f"extra_body cannot name the model: use {setting('model')}")

    for name in OUTPUT_LIMITS:
        limit = parameters.get(name)
        if limit is None:
            continue
        if type(limit) is not int or limit < 1:  # Not isinstance, which takes True for a number.
            raise InputError(f"{name} must be a whole number above 0, not {limit!r}")


def merge_parameters(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge sets of request parameters, of which later ones win.

    A value of None removes a parameter, and an output limit replaces one under another name.
    """
    merged: dict[str, Any] = {}
    for layer in layers:
        if layer.keys() & OUTPUT_LIMITS:
            for name in OUTPUT_LIMITS:
                merged.pop(name, None)
        merged |= layer
    return {name: value for name, value in merged.items() if value is not None}


@dataclass(frozen=True)
class ModelOptions:
    """Which model to ask, where its answers are recorded, and the limits on asking it."""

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
    allowed_secrets: tuple[str, ...] = ()
    """The names of the withheld credentials that may reach a model in a replay."""
    stream: bool = False
    """Ask for streamed answers from the start, and not only after a gateway has cut a silent connection."""
    batch: bool = False
    """Send nothing by itself: what is not recorded goes through the provider's batch API."""

    @property
    def live_calls_allowed(self) -> bool:
        return self.record != "none" and not self.why_not_recording and not self.dry_run

    @property
    def provider(self) -> str:
        """The provider in the model's name, or the one that a bare name implies."""
        prefix, slash, _ = (self.model or "").partition("/")
        if slash:
            return prefix
        if prefix.startswith("claude"):
            return "anthropic"
        return "openai"

    def price_of(self, model: str) -> Price | None:
        """Return what this run pays for a model."""
        price = self._standard_price_of(model)
        if price and self.batch:
            return replace(price, in_batch=True)
        return price

    def _standard_price_of(self, model: str) -> Price | None:
        """An application may call dearer models than the one that `price` was meant for."""
        if self.price and self.model:
            without_provider = self.model.partition("/")[2]
            if model in (self.model, without_provider):
                return self.price
        known = filter(None, (self.price, listed_price(model)))
        return max(known, key=lambda price: price.input + price.output, default=None)

    @cached_property
    def address(self) -> str | None:
        """The endpoint, if it is not the provider's own. litellm also takes one from the environment."""
        prefix = self.provider.removesuffix("_chat").upper()
        candidates = [self.api_base, os.environ.get(f"{prefix}_BASE_URL"), os.environ.get(f"{prefix}_API_BASE")]
        if prefix == "AZURE":
            candidates.append(os.environ.get("AZURE_OPENAI_ENDPOINT"))
        for address in candidates:
            if address:
                return address.strip().rstrip("/")
        return None

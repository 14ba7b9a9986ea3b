"""What the installed litellm's table says about a model."""

import json
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from .._support.caching import once

# By the table's name for a rate, the field of `Tokens` that it prices.
_KIND_OF_RATE = {
    "input_cost_per_token": "input",
    "output_cost_per_token": "output",
    "output_cost_per_reasoning_token": "reasoning",
    "cache_read_input_token_cost": "cache_read",
    "cache_creation_input_token_cost": "cache_write",
    "cache_creation_input_token_cost_above_1hr": "cache_write_1h",
    "cache_creation_input_token_cost_above_12hr": "cache_write_12h",
    "input_cost_per_audio_token": "audio_input",
    "output_cost_per_audio_token": "audio_output",
    "output_cost_per_image_token": "image_output",  # No field has this one, but it may be the dearest.
}
_RATE_NAME = re.compile(
    rf"(?P<name>{'|'.join(_KIND_OF_RATE)})(?:_above_(?P<thousands>\d+)k_tokens)?(?:_(?P<tier>[a-z]+))?"
)


class RateKey(NamedTuple):
    """What a rate applies to."""

    kind: str
    least_input: int = 0
    """The rate applies to requests with at least so many input tokens."""
    tier: str | None = None


def listed_rates(model: str) -> dict[RateKey, float]:
    """Return the model's rates, in US dollars for a million tokens."""
    entry = table_entry(model)
    rates = {}
    for step in (entry, *entry.get("tiered_pricing", ())):
        for name, rate in step.items():
            found = _RATE_NAME.fullmatch(name)
            if not (found and rate and isinstance(rate, int | float)):
                continue
            least_input = int(step.get("range", [0])[0])
            if found["thousands"]:
                least_input = int(found["thousands"]) * 1000 + 1
            rates[RateKey(_KIND_OF_RATE[found["name"]], least_input, found["tier"])] = rate * 1e6
    return rates


def listed_multipliers(model: str) -> dict[str, float]:
    """Return the factors by which a speed or a region raises all of the model's rates."""
    factors = table_entry(model).get("provider_specific_entry", {})
    return {tier: factor for tier, factor in factors.items() if isinstance(factor, int | float)}


def table_entry(model: str) -> Mapping[str, Any]:
    """Return the table's entry for a model, or an empty one."""
    model = unquote(model)  # Bedrock's models are named in a path.
    # These only choose one of a provider's APIs, and the table lists the model without them.
    model = re.sub(r"(?<=/)(responses|converse|invoke)/|(?<=^ollama)_chat", "", model)
    model = re.sub(r"(\bft:[^:]+):.*", r"\1", model)  # A fine-tuned model has the price of its kind.
    table = _table()
    if model in table:
        return table[model]

    # Another provider may charge otherwise for a model of the same name.
    provider, _, name = model.partition("/")
    entry = table.get(name, {})
    if str(entry.get("litellm_provider")).startswith(provider.removesuffix("_chat")):
        return entry
    return {}


@once
def _table() -> Mapping[str, Mapping[str, Any]]:
    # Read as a file, because importing litellm takes seconds.
    package = find_spec("litellm")
    assert package is not None
    assert package.origin is not None
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    table: dict[str, Any] = json.loads(path.read_bytes())
    table.pop("sample_spec", None)
    return table

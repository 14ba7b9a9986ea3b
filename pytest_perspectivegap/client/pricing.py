"""What a request can cost before it is sent, and what it did cost."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .._support.caching import once
from ..wire.answers import Tokens
from .types import Request

OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")

_OTHER_OUTPUT_LIMITS = ("maxOutputTokens", "maxTokens", "max_new_tokens", "num_predict", "n_predict")
_SAMPLE_COUNTS = ("n", "best_of", "candidateCount", "candidate_count")
_SECTIONS = ("extra_body", "generationConfig", "generation_config", "inferenceConfig", "options", "parameters")
_INPUT_HELD_ELSEWHERE = re.compile(
    r'"(previous_response_id|conversation|cachedContent|file_id|fileUri|file_url)": "|"(image_)?url": "http'
)
_NO_OUTPUT = re.compile(r"(embed|rerank|moderations)[^/]*/?$|embed[^/]*/invoke$", re.I)
_STANDARD_TIERS = (None, "auto", "default", "standard", "standard_only", "on_demand", "flex")
_RATE_NAMES = {
    "input_cost_per_token": "input",
    "output_cost_per_token": "output",
    "cache_read_input_token_cost": "cache_read",
    "cache_creation_input_token_cost": "cache_write",
    "cache_creation_input_token_cost_above_1hr": "long_cache_write",
}
_RATE = re.compile(rf"({'|'.join(_RATE_NAMES)})(?:_above_(\d+)k_tokens)?(?:_([a-z]+))?")
_BYTES_PER_TOKEN = 4
_TOOL_INSTRUCTIONS = 1_000
"""The most tokens that a provider adds to explain tools to the model."""
_USUAL_LIMIT = 128_000


@dataclass(frozen=True)
class Size:
    """The most that one request can use."""

    input_bytes: int = 0
    output_limit: int = 0
    unseen_input: int = 0
    """Tokens that the provider may add to the input: a stored conversation, a file, or instructions on tools."""
    tier: str | None = None

    @classmethod
    @lru_cache(maxsize=64)  # It is needed before a request and after it, and a long one takes a millisecond.
    def of(cls, request: Request) -> "Size":
        body, known = request.body, _table_entry(request.model)
        text, fields = json.dumps(body, ensure_ascii=False), list(_fields(body))
        limits = [value for name, value in fields if name in OUTPUT_LIMITS + _OTHER_OUTPUT_LIMITS]
        own_limit = int(known.get("max_output_tokens") or _USUAL_LIMIT)
        if _NO_OUTPUT.search(request.path.partition("?")[0]):
            output = 0
        elif not limits or not all(isinstance(limit, int) and limit > 0 for limit in limits):
            output = own_limit
        elif re.search("^xai/|grok", request.model):  # Its reasoning does not count towards `max_tokens`.
            output = max(own_limit, *limits)
        else:
            output = max(limits)
        samples = max([1, *(value for name, value in fields if name in _SAMPLE_COUNTS and isinstance(value, int))])
        unseen = _TOOL_INSTRUCTIONS if any(name == "tools" for name, _ in fields) else 0
        if _INPUT_HELD_ELSEWHERE.search(text):
            unseen = int(known.get("max_input_tokens") or _USUAL_LIMIT)
        tiers = [value for name, value in fields if name == "service_tier" and isinstance(value, str)]
        tier = next((tier for tier in tiers if tier not in _STANDARD_TIERS), None)
        return cls(len(text.encode(errors="replace")), output * samples, unseen, tier)

    @property
    def likely_input_tokens(self) -> int:
        return self.input_bytes // _BYTES_PER_TOKEN


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    rates: Mapping[tuple[str, int, str | None], float] = field(default_factory=dict, repr=False, kw_only=True)
    """From litellm's table: by kind of token, the input length above which it applies, and the service tier."""

    def of(self, tokens: Tokens, tier: str | None = None) -> float:
        counts = {
            "input": max(0, tokens.input - tokens.cache_read - tokens.cache_write),
            "output": tokens.output,
            "cache_read": tokens.cache_read,
            "cache_write": max(0, tokens.cache_write - tokens.long_cache_write),
            "long_cache_write": tokens.long_cache_write,
        }
        return sum(count * self._rate(kind, tokens.input, tier) for kind, count in counts.items()) / 1e6

    def most(self, size: Size) -> float:
        """Return the worst cost of one request. No tokenizer makes more than one token of a byte."""
        most_input = size.input_bytes + size.unseen_input
        written = (0, most_input)  # Writing to a provider's cache can cost more than plain input.
        return max(self.of(Tokens(most_input, size.output_limit, cache_write=each), size.tier) for each in written)

    def likely(self, size: Size, output_tokens: int) -> float:
        return self.of(Tokens(size.likely_input_tokens, output_tokens), size.tier)

    def covers(self, tier: str | None) -> bool:
        return tier is None or not self.rates or ("output", 0, tier) in self.rates or ("input", 0, tier) in self.rates

    def _rate(self, kind: str, input_tokens: int, tier: str | None) -> float:
        base = self.rates.get((kind, 0, None))
        if not base:
            if kind in ("input", "output"):
                return self.input if kind == "input" else self.output
            return self._rate("input", input_tokens, tier)
        above = max(start for name, start, its in self.rates if (name, its) == (kind, None) and start <= input_tokens)
        in_tier = self.rates[kind, above, None] * self.rates.get((kind, 0, tier), base) / base
        return self.rates.get((kind, above, tier), in_tier)


@cache
def listed_price(model: str) -> Price | None:
    """Return the model's price in the installed litellm's table."""
    entry, rates = _table_entry(model), {}
    for step in (entry, *entry.get("tiered_pricing", ())):
        for name, value in step.items():
            if (parts := _RATE.fullmatch(name)) and isinstance(value, int | float):
                start = int(parts[2]) * 1000 + 1 if parts[2] else int(step.get("range", [0])[0])
                rates[_RATE_NAMES[parts[1]], start, parts[3]] = value * 1e6
    price = Price(rates.get(("input", 0, None), 0.0), rates.get(("output", 0, None), 0.0), rates=rates)
    return price if price.output or (price.input and entry.get("mode") == "embedding") else None


def total_cost(costs: Sequence[float | None]) -> float | None:
    """Add costs up, to the same sum in any order. Return None if one is unknown."""
    return None if None in costs else round(sum(sorted(filter(None, costs)), 0.0), 8)


def context_size(model: str) -> int | None:
    return _table_entry(model).get("max_input_tokens")


def _fields(body: Any) -> Iterator[tuple[str, Any]]:
    for name, value in body.items() if isinstance(body, dict) else ():
        yield from _fields(value) if name in _SECTIONS else [(name, value)]


def _table_entry(model: str) -> Mapping[str, Any]:
    table, model = _table(), re.sub(r"(?<=/)(responses|converse|invoke)/|(?<=^ollama)_chat", "", model)
    model = re.sub(r"(\bft:[^:]+):.*", r"\1", model)  # A fine-tuned model has the price of its kind.
    if model in table:
        return table[model]
    provider, _, name = model.partition("/")
    entry = table.get(name, {})
    return entry if str(entry.get("litellm_provider")).startswith(provider.removesuffix("_chat")) else {}


@once
def _table() -> Mapping[str, Mapping[str, Any]]:
    # Read as a file, because importing litellm takes seconds.
    package = find_spec("litellm")
    assert package is not None
    assert package.origin is not None
    table = json.loads(Path(package.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
    return {name: entry for name, entry in table.items() if name != "sample_spec"}

"""What a request can cost before it is sent, and what it did cost.

A tier, or a kind of token, for which the table has no rate counts at the model's dearest, so that a cap still holds.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from ..recording.requests import Request
from ..wire.answers import Tokens
from .price_table import RateKey, listed_multipliers, listed_rates, table_entry

_BYTES_PER_TOKEN = 4
_TOOL_INSTRUCTIONS = 1_000
"""The most tokens that a provider adds to explain tools to the model."""
_USUAL_LIMIT = 128_000
"""The most tokens of input, or of output, that we assume for a model whose limits the table lacks."""
_BATCH_DISCOUNT = 0.5
_BATCH_TIER = "batches"
# A kind of token with no rate of its own has that of another. Any kind that is not here has the dearest.
_PRICED_LIKE = {"reasoning": "output", "cache_read": "input", "cache_write": "input"}


@dataclass(frozen=True)
class Size:
    """The most that one request can use."""

    input_bytes: int = 0
    output_limit: int = 0
    unseen_input: int = 0
    """Tokens that the provider may add to the input: a stored conversation, a file, or instructions on tools."""
    tiers: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The service, speed and region that it asks for."""
    passes: int = 1
    """How often the provider may run the model for it."""
    asks_for_long_cache: bool = False

    @classmethod
    @lru_cache(maxsize=64)  # It is needed before a request and after it, and a long one takes a millisecond.
    def of(cls, request: Request) -> "Size":
        """Read a request's own limits. Where it sets none, those of its model count."""
        # It imports every protocol, for which an xdist worker of the built-in suite has no use.
        from ..wire.billing import read_limits, reasons_beyond_limit

        limits = read_limits(request.path.partition("?")[0], request.body)
        entry = table_entry(request.model)

        models_limit = int(entry.get("max_output_tokens") or _USUAL_LIMIT)
        output_limit = limits.output_limit
        if output_limit is None:
            output_limit = models_limit
        elif output_limit and reasons_beyond_limit(request.model):
            output_limit = max(output_limit, models_limit)

        unseen_input = 0
        if limits.has_unseen_input:
            unseen_input = int(entry.get("max_input_tokens") or _USUAL_LIMIT)
        elif limits.has_tools:
            unseen_input = _TOOL_INSTRUCTIONS

        # A request for the cheaper tier may be served, and billed, at the standard one.
        tiers = {aspect: tier for aspect, tier in limits.tiers.items() if tier != "flex"}
        return cls(
            input_bytes=limits.input_bytes,
            output_limit=output_limit * limits.samples,
            unseen_input=unseen_input,
            tiers=tiers,
            passes=limits.passes,
            asks_for_long_cache=limits.asks_for_long_cache,
        )

    @property
    def likely_input_tokens(self) -> int:
        return self.input_bytes // _BYTES_PER_TOKEN


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    rates: Mapping[RateKey, float] = field(default_factory=dict, repr=False, kw_only=True)
    """All rates in litellm's table. Empty for a price that the user gave, which holds in every tier."""
    multipliers: Mapping[str, float] = field(default_factory=dict, repr=False, kw_only=True)
    """By speed or region, a factor on all rates."""
    in_batch: bool = field(default=False, repr=False, kw_only=True)
    """Whether the requests go through a batch API."""

    def of(self, tokens: Tokens, tiers: Iterable[str] = ()) -> float:
        """Return the cost of one answer in US dollars. `tiers` name its service, speed and region."""
        special_tiers = self._special_tiers(tiers)
        dollars = 0.0
        for kind, count in _disjoint_counts(tokens).items():
            if count:
                dollars += count * self._rate_in_tiers(kind, tokens.input, special_tiers) / 1e6
        return dollars

    def most(self, size: Size) -> float:
        """Return the worst cost of one request. No tokenizer makes more than one token of a byte."""
        most_input = size.input_bytes + size.unseen_input
        # Writing to a provider's cache, and reasoning, can cost more than plain tokens.
        kinds_of_input = ["input", "cache_write"]
        if size.asks_for_long_cache:
            listed = [kind for kind in ("cache_write_1h", "cache_write_12h") if RateKey(kind) in self.rates]
            kinds_of_input += listed or ["other_input"]
        tiers = self._special_tiers(size.tiers.values())
        input_rate = max(self._rate_in_tiers(kind, most_input, tiers) for kind in kinds_of_input)
        output_rate = max(self._rate_in_tiers(kind, most_input, tiers) for kind in ("output", "reasoning"))
        one_pass = (most_input * input_rate + size.output_limit * output_rate) / 1e6
        return one_pass * size.passes

    def likely(self, size: Size, output_tokens: int) -> float:
        """Return the cost of a request if its answer has so many tokens."""
        return self.of(Tokens(size.likely_input_tokens, output_tokens), size.tiers.values())

    def _special_tiers(self, tiers: Iterable[str]) -> set[str]:
        """Return those tiers that change the price, under the table's names."""
        special = set(tiers) - {"standard"}
        in_batch = self.in_batch or "batch" in special
        special.discard("batch")
        if not self.rates:
            special.clear()
        if in_batch:
            special.add(_BATCH_TIER)
        return special

    def _rate_in_tiers(self, kind: str, input_tokens: int, tiers: set[str]) -> float:
        """Return the standard rate for one kind of token, times the factor of each of these tiers."""
        standard = self._rate(kind, input_tokens, None)
        listed_tiers = {key.tier for key in self.rates}
        factor = 1.0
        for tier in tiers:
            if tier in listed_tiers and standard:
                factor *= self._rate(kind, input_tokens, tier) / standard
            elif tier in self.multipliers:
                factor *= self.multipliers[tier]
            elif tier == _BATCH_TIER:
                factor *= _BATCH_DISCOUNT
            elif tier != "flex":  # That one is never dearer than the standard.
                return self._rate_in_dearest_tier(kind, input_tokens)
        return standard * factor

    def _rate_in_dearest_tier(self, kind: str, input_tokens: int) -> float:
        rate = max(self._rate(kind, input_tokens, tier) for tier in {key.tier for key in self.rates})
        for multiplier in self.multipliers.values():
            rate *= max(1.0, multiplier)
        return rate

    def _rate(self, kind: str, input_tokens: int, tier: str | None) -> float:
        """Return the rate for one kind of token, in the standard tier or one that the table lists."""
        if RateKey(kind) in self.rates:
            return self._listed_rate(kind, input_tokens, tier)
        if kind == "input":
            return self.input
        if kind == "output":
            return self.output
        if kind in _PRICED_LIKE:
            return self._rate(_PRICED_LIKE[kind], input_tokens, tier)
        kinds = {"input", "output"}
        for key in self.rates:
            is_standard_rate = key == RateKey(key.kind)  # Of no tier, and for input of any length.
            if is_standard_rate:
                kinds.add(key.kind)
        return max(self._rate(listed, input_tokens, tier) for listed in kinds)

    def _listed_rate(self, kind: str, input_tokens: int, tier: str | None) -> float:
        """Return the table's rate for a kind of token that it lists. Long input may have a higher one."""
        steps = [key.least_input for key in self.rates if key.kind == kind and key.tier is None]
        step = max(least_input for least_input in steps if least_input <= input_tokens)
        if RateKey(kind, step, tier) in self.rates:
            return self.rates[RateKey(kind, step, tier)]
        # The table lacks this combination, so take the tier's factor on short requests, or else on another kind.
        standard = self.rates[RateKey(kind, step)]
        for reference in (kind, "input", "output"):
            if RateKey(reference, 0, tier) in self.rates and RateKey(reference) in self.rates:
                return standard * self.rates[RateKey(reference, 0, tier)] / self.rates[RateKey(reference)]
        return standard


def _disjoint_counts(tokens: Tokens) -> dict[str, int]:
    """Return the counts by kind, so that no token is counted under two."""
    special_input = tokens.cache_read + tokens.cache_write + tokens.audio_input + tokens.other_input
    special_output = tokens.reasoning + tokens.audio_output + tokens.other_output
    return vars(tokens) | {
        "input": max(0, tokens.input - special_input),
        "output": max(0, tokens.output - special_output),
        "reasoning": min(tokens.reasoning, tokens.output),
        "cache_write": max(0, tokens.cache_write - tokens.cache_write_1h - tokens.cache_write_12h),
    }


@cache
def listed_price(model: str) -> Price | None:
    """Return the model's price in the installed litellm's table."""
    rates = listed_rates(model)
    input_rate = rates.get(RateKey("input"), 0.0)
    output_rate = rates.get(RateKey("output"), 0.0)
    if output_rate or (input_rate and table_entry(model).get("mode") == "embedding"):
        return Price(input_rate, output_rate, rates=rates, multipliers=listed_multipliers(model))
    return None


def total_cost(costs: Sequence[float | None]) -> float | None:
    """Add costs up, to the same sum in any order. Return None if one is unknown."""
    if None in costs:
        return None
    known = sorted(cost for cost in costs if cost)
    return round(sum(known, 0.0), 8)


def context_size(model: str) -> int | None:
    """Return how many input tokens the model takes, if the table says."""
    return table_entry(model).get("max_input_tokens")

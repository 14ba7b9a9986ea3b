"""What a dry run prints."""

from ..calls.pricing import Size
from ..reports.wording import dollars
from ..text import excerpt, plural
from .engine import Engine


def estimate(engine: Engine) -> list[str]:
    service, recorded = engine.service, len(engine.service.calls)
    # The later requests of a user's generator may depend on answers that are not there yet.
    exact = engine.plan is not None and set(engine.plan.predictable) == set(engine.plan.scored.values()) != set()
    sizes: dict[str, Size] = {}
    for request, size in service.unsent.items():
        sizes[request.model] = sizes.get(request.model, Size()) + size
    at_least = "" if exact or not sizes else "at least "
    lines = [f"Dry run: {plural(recorded, 'request')} recorded, {at_least}{len(service.unsent):,} would be made"]
    for model, size in sorted(sizes.items()):
        lines.append(
            f"{excerpt(model)}: about {size.likely_input_tokens:,} input tokens, "
            f"and up to {size.output_limit:,} output tokens"
        )
        if price := service.provider.price(model):
            low, high = price.of(size.likely_input_tokens, 0), price.of(size.likely_input_tokens, size.output_limit)
            lines.append(f"Cost: from {dollars(low)} (input alone) to {dollars(high)} (every answer at its limit)")
        else:
            lines.append("Cost: no price is known for this model; give one with --pg-price=INPUT,OUTPUT")
    return lines

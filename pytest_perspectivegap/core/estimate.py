"""What a dry run prints."""

from ..reports.wording import dollars
from ..text import excerpt, plural
from .engine import Engine


def estimate(engine: Engine) -> list[str]:
    unsent, recorded = engine.service.unsent(), len(engine.service.status().calls)
    # The later requests of a user's generator may depend on answers that are not there yet.
    exact = engine.plan is not None and set(engine.plan.predictable) == set(engine.plan.scored.values()) != set()
    count = sum(each.size.requests for each in unsent)
    at_least = "" if exact or not unsent else "at least "
    lines = [f"Dry run: {plural(recorded, 'request')} recorded, {at_least}{count:,} would be made"]
    for each in unsent:
        model, size, low, high = each.model, each.size, each.input_cost, each.most_cost
        lines.append(
            f"{excerpt(model)}: about {size.likely_input_tokens:,} input tokens, "
            f"and up to {size.output_limit:,} output tokens"
        )
        if low is not None and high is not None:
            lines.append(f"Cost: from {dollars(low)} (input alone) to {dollars(high)} (every answer at its limit)")
        else:
            lines.append("Cost: no price is known for this model; give one with --pg-price=INPUT,OUTPUT")
    return lines

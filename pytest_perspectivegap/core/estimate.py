"""What a dry run prints."""

from ..calls.client import Client
from ..reports.wording import dollars
from ..setting_names import setting
from ..text import excerpt, plural


def estimate(client: Client, *, exact: bool) -> list[str]:
    """Count and price the unsent requests. They are not `exact` if later ones may depend on their answers."""
    unsent, recorded = client.unsent(), len(client.status().calls)
    open_ended = bool(unsent) and not exact
    count = f"{'at least ' if open_ended else ''}{sum(each.size.requests for each in unsent):,}"
    lines = [f"Dry run: {plural(recorded, 'request')} recorded, {count} would be made"]
    for each in unsent:
        lines.append(
            f"{excerpt(each.model)}: about {each.size.likely_input_tokens:,} input tokens, "
            f"and output limits of {each.size.output_limit:,} tokens in all"
        )
        if each.input_cost is None or each.most_cost is None:
            lines.append(f"Cost: no price is known for this model; give one with {setting('price', 'INPUT,OUTPUT')}")
        else:
            lines.append(
                f"Cost{' of these first requests' if open_ended else ''}: {dollars(each.input_cost)} for the input "
                f"alone, and {dollars(each.most_cost)} with every answer at its limit"
            )
    if open_ended:
        lines.append(
            f"Your code may make more calls once it has these answers, so the run can cost more. "
            f"To bound it, set {setting('max_cost', 'USD')}."
        )
    return lines

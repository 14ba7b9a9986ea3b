"""What a dry run prints."""

from collections import defaultdict
from collections.abc import Sequence

from ..calls.client import Client
from ..calls.judge_client import ClientWithJudge
from ..calls.pricing import Size
from ..calls.status import Unsent
from ..reports.wording import dollars
from ..setting_names import setting
from ..text import excerpt, plural


def estimate(clients: Sequence[Client], *, exact: bool) -> list[str]:
    """Count and price the unsent requests of a run, or of all the runs of a study.

    They are not `exact` if later requests may depend on their answers.
    """
    unsent = [each for place, client in enumerate(clients) for each in client.unsent(clients[:place])]
    recorded = len({call.recording for client in clients for call in client.status().calls})
    awaits_answers = any(not each.by_judge for each in unsent)
    judged = awaits_answers and any(isinstance(client, ClientWithJudge) for client in clients)
    open_ended = judged or (bool(unsent) and not exact)
    count = f"{'at least ' if open_ended else ''}{sum(each.size.requests for each in unsent):,}"
    lines = [f"Dry run: {plural(recorded, 'request')} recorded, {count} would be made"]
    which = " of these first requests" if open_ended else ""
    by_model = defaultdict(list)
    for each in unsent:
        by_model[each.model].append(each)
    for model, parts in by_model.items():
        size = sum((each.size for each in parts), Size())
        lines.append(
            f"{excerpt(model)}: about {size.likely_input_tokens:,} input tokens, "
            f"and output limits of {size.output_limit:,} tokens in all"
        )
        if cost := _cost(parts):
            lines.append(f"Cost{which}: {cost}")
        else:
            price = setting("judge_price" if parts[0].by_judge else "price", "INPUT,OUTPUT")
            lines.append(f"Cost: no price is known for this model; give one with {price}")
    if len(by_model) > 1:
        lines.append(f"Total cost{which}: {_cost(unsent) or 'unknown, since a model has no price'}")
    if open_ended:
        later = "The judge will be asked about" if judged else "Your code may make more calls once it has"
        lines.append(f"{later} these answers, so the run can cost more. To bound it, set {setting('max_cost', 'USD')}.")
    return lines


def _cost(unsent: Sequence[Unsent]) -> str | None:
    if any(each.input_cost is None or each.most_cost is None for each in unsent):
        return None
    least, most = sum(each.input_cost or 0 for each in unsent), sum(each.most_cost or 0 for each in unsent)
    return f"{dollars(least)} for the input alone, and {dollars(most)} with every answer at its limit"

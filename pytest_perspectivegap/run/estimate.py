"""What a dry run prints."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._support.setting_names import setting
from .._support.text import excerpt, plural
from ..client.client import Client
from ..client.pricing import Price, Size
from ..reports.wording import dollars


class _Unsent(NamedTuple):
    model: str
    size: Size
    price: Price | None
    by_judge: bool


def estimate(clients: Sequence[Client], *, exact: bool) -> list[str]:
    """Count and price the unsent requests of a run, or of all the runs of a study.

    They are not `exact` if later requests may depend on their answers.
    """
    unsent = sorted(_unsent(clients), key=lambda each: (each.by_judge, each.model))
    recorded = len({call.recording for client in clients for call in client.recorder.calls})
    judged = any(not each.by_judge for each in unsent) and any(client.judge for client in clients)
    open_ended = judged or (bool(unsent) and not exact)
    count = f"{'at least ' if open_ended else ''}{len(unsent):,}"
    lines = [f"Dry run: {plural(recorded, 'request')} recorded, {count} would be made"]
    which = " of these first requests" if open_ended else ""
    by_model = defaultdict(list)
    for each in unsent:
        by_model[each.model].append(each)
    for model, parts in by_model.items():
        size = Size(sum(each.size.input_bytes for each in parts), sum(each.size.output_limit for each in parts))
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


def _unsent(clients: Sequence[Client]) -> Iterator[_Unsent]:
    """Yield what each run would send, less what an earlier one would have recorded for it by then."""
    recorded = set()
    for client in clients:
        for request in client.recorder.unsent:
            if client.options.record == "all" or (client.options.cassettes, request) not in recorded:
                recorded.add((client.options.cassettes, request))
                size = Size.of(request) if request.to_model else Size()
                price = client.endpoint(request.purpose).options.price_of(request.model)
                yield _Unsent(request.model, size, price, request.purpose == "judge")


def _cost(unsent: Sequence[_Unsent]) -> str | None:
    least = most = 0.0
    for _, size, price, _ in unsent:
        if price is None:
            return None
        least += price.likely(size, 0)
        most += price.likely(size, size.output_limit)
    return f"{dollars(least)} for the input alone, and {dollars(most)} with every answer at its limit"

"""What a dry run prints."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._support.setting_names import setting
from .._support.text import excerpt, plural
from ..client.client import Client
from ..client.pricing import Price, Size
from ..recording.requests import Request
from ..reports.wording import dollars
from .past_answers import LikelyAnswer, PastAnswers


@dataclass(frozen=True)
class _Unsent:
    """A request to a model that the real run would send."""

    request: Request
    size: Size
    price: Price | None
    likely_answer: LikelyAnswer | None


def estimate(clients: Sequence[Client], *, exact: bool) -> list[str]:
    """Count and price the unsent requests of a run, or of all the runs of a study.

    They are not `exact` if later requests may depend on their answers.
    """
    requests = _unsent_requests(clients)
    recorded: set[str] = set()
    for client in clients:
        recorded.update(call.recording for call in client.recorder.calls)
    has_judge = any(client.judge for client in clients)
    judge_follows = has_judge and any(request.purpose != "judge" for _, request in requests)
    more_may_follow = judge_follows or (bool(requests) and not exact)

    count = f"{len(requests):,}"
    scope = ""
    if more_may_follow:
        count = f"at least {count}"
        scope = " of these first requests"
    lines = [f"Dry run: {plural(len(recorded), 'request')} recorded, {count} would be made"]

    unsent = _measured(requests)
    by_model = defaultdict(list)
    for entry in unsent:
        by_model[entry.request.model].append(entry)
    for model, of_model in by_model.items():
        lines += _model_lines(model, of_model, scope)
    if len(by_model) > 1:
        lines += _total_lines(unsent, scope)

    if more_may_follow:
        later = "The judge will be asked about" if judge_follows else "Your code may make more calls once it has"
        lines.append(f"{later} these answers, so the run can cost more. To bound it, set {setting('max_cost', 'USD')}.")
    return lines + _cap_lines(clients, unsent)


def _unsent_requests(clients: Sequence[Client]) -> list[tuple[Client, Request]]:
    """Return what each run would send, less what an earlier one would have recorded for it by then."""
    requests = []
    recorded_by_then = set()
    for client in clients:
        for request in client.recorder.unsent:
            recording = (client.options.cassettes, request)
            if client.options.record == "all" or recording not in recorded_by_then:
                recorded_by_then.add(recording)
                requests.append((client, request))
    return requests


def _measured(requests: Sequence[tuple[Client, Request]]) -> list[_Unsent]:
    """Return the requests to models with their sizes and prices, in the order of the models. Judges come last."""
    past_answers: dict[tuple[Path, str], PastAnswers] = {}
    unsent = []
    for client, request in requests:
        if not request.to_model:
            continue
        cassettes = client.options.cassettes
        if (cassettes, request.model) not in past_answers:
            past_answers[cassettes, request.model] = PastAnswers(cassettes, request)
        likely_answer = past_answers[cassettes, request.model].likely_answer(request)
        price = client.endpoint(request.purpose).options.price_of(request.model)
        unsent.append(_Unsent(request, Size.of(request), price, likely_answer))
    return sorted(unsent, key=lambda entry: (entry.request.purpose == "judge", entry.request.model))


def _model_lines(model: str, unsent: Sequence[_Unsent], scope: str) -> list[str]:
    size = Size(
        input_bytes=sum(entry.size.input_bytes for entry in unsent),
        output_limit=sum(entry.size.output_limit for entry in unsent),
    )
    lines = [
        f"{excerpt(model)}: about {size.likely_input_tokens:,} input tokens, "
        f"and output limits of {size.output_limit:,} tokens in all"
    ]
    bounds = _bounds(unsent)
    if bounds is None:
        price = _price_setting(by_judge=unsent[0].request.purpose == "judge")
        return [*lines, f"Cost: no price is known for this model; give one with {price}"]

    lines.append(f"Cost{scope}: {bounds}")
    likely_cost = _likely_cost(unsent)
    if likely_cost is not None:
        lines.append(f"Likely cost{scope}: {dollars(likely_cost)}, going by {_basis(unsent)}")
    return lines


def _total_lines(unsent: Sequence[_Unsent], scope: str) -> list[str]:
    lines = [f"Total cost{scope}: {_bounds(unsent) or 'unknown, since a model has no price'}"]
    likely_cost = _likely_cost(unsent)
    if likely_cost is not None:
        lines.append(f"Likely total cost{scope}: {dollars(likely_cost)}")
    return lines


def _bounds(unsent: Sequence[_Unsent]) -> str | None:
    """Describe the least and the most that the requests would cost, if each has a price."""
    least = 0.0
    most = 0.0
    for entry in unsent:
        if entry.price is None:
            return None
        least += entry.price.likely(entry.size, 0)
        most += entry.price.likely(entry.size, entry.size.output_limit)
    return f"{dollars(least)} for the input alone, and {dollars(most)} with every answer at its limit"


def _likely_cost(unsent: Sequence[_Unsent]) -> float | None:
    """Return the cost with answers as long as the recorded ones, if each model has a price and some of those."""
    cost = 0.0
    for entry in unsent:
        if entry.price is None or entry.likely_answer is None:
            return None
        output_tokens = min(entry.likely_answer.output_tokens, entry.size.output_limit)
        cost += entry.price.likely(entry.size, output_tokens)
    return cost


def _basis(unsent: Sequence[_Unsent]) -> str:
    """Describe the recordings that a likely cost rests on."""
    likely_answers = {entry.likely_answer for entry in unsent if entry.likely_answer}
    sources: set[Path] = set()
    for answer in likely_answers:
        sources |= answer.sources
    basis = plural(len(sources), "recorded answer")
    if not all(answer.asked_alike for answer in likely_answers):
        basis += " to requests that differ in their task, parameters or system prompt, so it may be far off"
    return basis


def _cap_lines(clients: Sequence[Client], unsent: Sequence[_Unsent]) -> list[str]:
    """Say what the cap would do to the real run. The runs of a study share one."""
    cap = clients[0].options.max_cost
    if cap is None:
        return []
    lines = []
    for model, by_judge in unpriced_models(clients).items():
        lines.append(
            f"The real run would be refused: {setting('max_cost')} needs a price, and none is known for "
            f"{excerpt(model)}. Give one with {_price_setting(by_judge=by_judge)}."
        )
    likely_cost = _likely_cost(unsent)
    if likely_cost is not None and likely_cost > cap:
        lines.append(f"That is likely more than the cap of {dollars(cap)}, which would stop the run before its end.")
    return lines


def unpriced_models(clients: Sequence[Client]) -> dict[str, bool]:
    """Return the models for which a run under a cap would be refused, and whether each is a judge."""
    unpriced = {}
    for client, request in _unsent_requests(clients):
        if request.to_model and not client.endpoint(request.purpose).options.price_of(request.model):
            unpriced[request.model] = request.purpose == "judge"
        # The judge's price is checked before any answer is paid for, though its requests are not known yet.
        judge = client.endpoint("judge").options
        if client.judge and judge.model and not judge.price_of(judge.model):
            unpriced[judge.model] = True
    return unpriced


def _price_setting(*, by_judge: bool) -> str:
    name = "judge_price" if by_judge else "price"
    return setting(name, "INPUT,OUTPUT")

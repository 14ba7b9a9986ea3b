"""Reading a response's body, streamed or not, in whichever protocol it is."""

from typing import Any, get_args

from .answers import Tokens
from .billing import tiers_in
from .json_values import mapping, mappings, string
from .parsed import Ending, ParsedResponse
from .protocols import PROTOCOLS
from .streams import events
from .usage import LARGEST_COUNT, ProviderUsage


def read_response(body: bytes) -> ParsedResponse:
    """Read a body by its shape. A gateway may answer in any protocol at any path."""
    response = _split(body)
    for event in mappings(response.events):
        _read_event(response, event)
    response.ending = _ending_of(response)
    return response


def _split(body: bytes) -> ParsedResponse:
    for protocol in PROTOCOLS:
        documents = protocol.split_stream(body) if protocol.split_stream else None
        if documents is not None:
            return ParsedResponse(streamed=True, events=documents)
    documents, streamed = events(body.decode(errors="replace"))
    return ParsedResponse(streamed=streamed, events=documents)


def _read_event(response: ParsedResponse, event: dict[str, Any]) -> None:
    owners = [protocol for protocol in PROTOCOLS if protocol.owns_event(event)]
    if owners:
        response.protocol = owners[0].name
        inner = owners[0].read_event(response, event)
        if inner is not None:
            event = inner

    if event.get("error") or event.get("type") == "error":
        error = event.get("error") or event
        response.error = mapping(error) or {"message": str(error)}
    response.id = response.id or string(event.get("id")) or None
    response.model = string(event.get("model") or event.get("modelVersion")) or response.model
    usage = mapping(event.get("usage") or event.get("usageMetadata"))
    if usage or event.get("done"):  # Ollama puts its counts into the last event itself.
        _read_usage(response, ProviderUsage(usage or event))
        response.tiers |= tiers_in(event) | tiers_in(usage)


def _read_usage(response: ParsedResponse, usage: ProviderUsage) -> None:
    tokens = Tokens()
    for protocol in PROTOCOLS:
        tokens = tokens.at_least(protocol.count_tokens(usage))
    total = usage.count("total_tokens", "totalTokenCount", "totalTokens")
    if tokens.input:  # Some providers count the reasoning only in the total.
        tokens.output = max(tokens.output, total - tokens.input)
    tokens += usage.unread_tokens()
    # A stream reports its counts in several events, each of which gives the total so far.
    response.tokens = response.tokens.at_least(tokens)

    cost = usage.data.get("cost")
    if isinstance(cost, float) and 0 < cost < LARGEST_COUNT:
        response.cost = cost


def _ending_of(response: ParsedResponse) -> Ending | None:
    """Return how a response ended. Of several endings, the one that `Ending` lists first counts."""
    endings = [_meaning_of(reason) for reason in response.finish_reasons]
    if response.refused:
        endings.append("refused")
    return min(endings, key=get_args(Ending).index, default=None)


def _meaning_of(finish_reason: str) -> Ending:
    # A gateway passes on the finish reasons of the provider behind it, so those of every protocol count.
    for protocol in PROTOCOLS:
        for ending, reasons in protocol.endings.items():
            if finish_reason in reasons:
                return ending
    return "unknown"

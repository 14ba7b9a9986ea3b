"""What a response means: an answer, a refusal or a fault. The same rules serve `model()` and the user's own client."""

import json
import re
from dataclasses import replace
from typing import Any

from .._support.setting_names import setting
from .._support.text import excerpt
from ..recording.requests import CaughtRequest, Request
from ..secrets.fields import quoted_credentials, sent_credentials
from ..secrets.redactor import REDACTOR
from ..wire.answers import Answer, AnswerStatus
from ..wire.billing import warms_cache
from ..wire.errors import ProviderError, is_recoverable, read_error
from ..wire.exchange import ASK_ELSEWHERE, Exchange, HttpResponse
from ..wire.parsed import ParsedResponse
from ..wire.responses import read_response
from ..wire.routing import expects_text
from .pricing import Price, Size, context_size
from .types import Fault

_LOWER_THE_LIMIT = f"Lower the output limit, as in {setting('param', 'max_tokens=4000')}."
_LONG_ENOUGH_TO_HAVE_WORKED = 20.0
_BINARY_CONTENT = re.compile("audio|image|video|.*(octet-stream|eventstream)")
_THINKING = re.compile(r"<(think|thinking)>(?P<reasoning>.*?)</\1>(?P<text>.*)", re.DOTALL)


def read_reply(request: Request, exchange: Exchange, price: Price | None) -> Answer | Fault:
    """Return the answer in a response, or why it has none."""
    status = exchange.response.status
    if not request.to_model:
        if status < 400:
            return plain_answer(request, exchange)
        return Fault("transient", _error_message(exchange, read_error(exchange.response)))
    if isinstance(request, CaughtRequest):
        if status == 303:  # The answer is to be collected from another address.
            return plain_answer(request, exchange)
        if status in ASK_ELSEWHERE:
            return Fault("blocked", _error_message(exchange, read_error(exchange.response)))
    if status >= 300:
        return _outcome_of_error(request, exchange)

    parsed = _parse(exchange)
    if parsed.error:
        outcome = _outcome_of_error(request, exchange, parsed.error)
        if isinstance(outcome, Fault):
            model_worked = bool(parsed.text or parsed.reasoning or parsed.tokens.output)
            return replace(outcome, maybe_billed=outcome.maybe_billed or model_worked)
        parsed.ending = "refused"
    problem = _why_no_answer(request, exchange, parsed)
    if problem:
        message = _message(exchange, f"HTTP {status} {problem}", exchange.response.text)
        return Fault("transient", message, maybe_billed=True)
    return _answer(request, exchange, parsed, price)


def plain_answer(request: Request, exchange: Exchange) -> Answer:
    """Return what to record of a response that holds no answer of a model."""
    model_worked = request.to_model and exchange.response.status in (202, 303)
    cost = None if model_worked else 0.0
    return Answer(exchange.response.text, cost=cost, latency=exchange.latency)


def needs_handling(request: Request, response: HttpResponse) -> bool:
    """Say whether a response is worth recording only if the user's code copes with it, as it may with a 404."""
    if request.to_model:
        return response.status in (202, *ASK_ELSEWHERE) or is_recoverable(response)
    return 400 <= response.status < 500 and response.status not in (401, 402, 403, 407, 408, 425, 429)


def _parse(exchange: Exchange) -> ParsedResponse:
    """Read the response ourselves. Where we find no text, take litellm's translation."""
    parsed = read_response(exchange.response.body)
    if not exchange.translated or parsed.error or (parsed.protocol and parsed.text):
        return parsed
    translated = read_response(json.dumps(exchange.translated).encode())
    if parsed.protocol:
        return replace(parsed, texts=translated.texts)
    return translated


def _outcome_of_error(request: Request, exchange: Exchange, inner: dict[str, Any] | None = None) -> Answer | Fault:
    error = read_error(exchange.response, inner)
    if error.kind == "refused":
        return Answer("", "refused", cost=0.0, latency=exchange.latency)

    message = _error_message(exchange, error)
    may_have_worked = error.status >= 500 and exchange.latency > _LONG_ENOUGH_TO_HAVE_WORKED
    fault = Fault("fatal", message, error.retry_after, error.timed_out or may_have_worked, error.timed_out)
    if error.kind == "limit_too_large":
        return replace(fault, advice=_LOWER_THE_LIMIT)
    if error.kind == "forbidden":
        return replace(fault, advice="Check the account, and any gateway on the way.")
    if error.kind != "too_long":
        return replace(fault, kind=error.kind)

    size = error.context_size or context_size(request.model)
    of_size = f" of {size:,} tokens" if size else ""
    fault = replace(fault, message=f"{message}\nThe request does not fit the model's context size{of_size}.")
    if size and error.output_limit and error.output_limit >= size:  # No prompt at all would fit.
        return replace(fault, advice=_LOWER_THE_LIMIT)
    return replace(fault, kind="too_long")


def _error_message(exchange: Exchange, error: ProviderError) -> str:
    return _message(exchange, f"HTTP {error.status}", error.message)


def _message(exchange: Exchange, what_happened: str, providers_words: str) -> str:
    words = providers_words[:20_000]
    credentials = sent_credentials(exchange.request) + quoted_credentials(words)
    redacted = REDACTOR.message(words, credentials)
    return f"{what_happened}: {excerpt(redacted, 300) or '(empty body)'}"


def _why_no_answer(request: Request, exchange: Exchange, parsed: ParsedResponse) -> str | None:
    """A proxy's page, a broken body or an empty answer may all come with status 200."""
    if exchange.response.status == 202:
        return "with the answer still to come"
    if parsed.protocol is None:
        if _is_data_of_another_protocol(request, exchange, parsed):
            return None
        return "with no usable answer"
    if parsed.ending == "failed":
        return "with an answer that ends in an error"
    if parsed.streamed and parsed.ending is None:
        return "with a stream that ended early"
    if parsed.ending == "refused":
        return None

    if isinstance(request, CaughtRequest):
        # The application reads these itself, and goes on: it polls, asks for the call again, or has warmed a cache.
        if parsed.ending in ("pending", "malformed") or warms_cache(request.body):
            return None
    elif parsed.ending in ("pending", "malformed") or (parsed.ending == "unknown" and not parsed.text):
        return f"with the finish reason {parsed.finish_reasons[0]}"
    if parsed.text or parsed.tools or parsed.reasoning or parsed.tokens.output:
        return None
    return "with no usable answer"


def _is_data_of_another_protocol(request: Request, exchange: Exchange, parsed: ParsedResponse) -> bool:
    """The user's own client may ask for an embedding or an image, or speak a protocol that we do not know."""
    if not isinstance(request, CaughtRequest) or expects_text(exchange.request.path):
        return False
    return any(parsed.events) or bool(_BINARY_CONTENT.match(exchange.response.headers.get("content-type", "")))


def _answer(request: Request, exchange: Exchange, parsed: ParsedResponse, price: Price | None) -> Answer:
    text = parsed.text if parsed.protocol else exchange.response.text
    reasoning = parsed.reasoning
    if parsed.may_think_in_text and not reasoning and not isinstance(request, CaughtRequest):
        thinking = _THINKING.match(text)  # As litellm does, but for streams too.
        if thinking:
            text = thinking["text"]
            reasoning = thinking["reasoning"]
    return Answer(
        text=text,
        status=_status_of(request, parsed),
        input_tokens=parsed.tokens.input,
        output_tokens=parsed.tokens.output,
        cost=_cost_of(request, parsed, price),
        latency=exchange.latency,
        served_model=parsed.model,
        reasoning_tokens=parsed.tokens.reasoning,
        reasoning=reasoning or None,
        tool_calls=parsed.tool_calls,
    )


def _status_of(request: Request, parsed: ParsedResponse) -> AnswerStatus:
    """Only an ending that is known to be good is `ok`."""
    if parsed.ending == "refused":
        return "refused"
    if parsed.ending in (None, "complete"):
        return "ok"
    if parsed.ending in ("pending", "paused") and isinstance(request, CaughtRequest):  # Its client goes on from here.
        return "ok"
    return "truncated"


def _cost_of(request: Request, parsed: ParsedResponse, price: Price | None) -> float | None:
    """Return None if the cost is not known."""
    user_gave_the_price = price is not None and not price.rates
    if parsed.cost and not user_gave_the_price:  # The provider's own figure beats the table's, but not the user's.
        return parsed.cost
    if price is None:
        return None

    size = Size.of(request)
    if not parsed.tokens.output:
        # With no count of the output, the cost is known only if there was none.
        ended_empty = parsed.ending not in (None, "pending") and not (parsed.text or parsed.tools or parsed.reasoning)
        if not (parsed.tokens.input and (size.output_limit == 0 or ended_empty)):
            return None
    tiers = {**size.tiers, **parsed.tiers}
    return price.of(parsed.tokens, tiers.values())

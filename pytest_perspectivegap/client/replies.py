"""What a reply means: an answer, a refusal or a fault. One table serves `model()` and the user's own client."""

import json
import re
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from traceback import walk_tb
from typing import Any, Literal
from urllib.parse import urlsplit

from .._support.setting_names import setting
from .._support.text import excerpt
from ..recording.requests import CaughtRequest, ChatRequest
from ..secrets.detection import redact_message, sent_credentials
from ..wire.answers import Answer, AnswerStatus
from ..wire.exchange import ASK_ELSEWHERE, Exchange, HttpResponse
from ..wire.protocols import Body, events, read_body
from .pricing import Price, Size, context_size
from .types import Fault, FaultKind, Request

_ANY = range(400, 600)


@dataclass(frozen=True)
class Rule:
    """An error with one of these statuses, whose description (see `_describe`) has this pattern, has this outcome."""

    statuses: Container[int]
    pattern: str
    outcome: FaultKind | Literal["refused"]
    advice: str | None = None


_LOWER_THE_LIMIT = f"Lower the output limit, as in {setting('param', 'max_tokens=4000')}."

# The first rule that fits decides.
RULES = (
    # The account, which every request shares.
    Rule([402], "", "fatal"),
    Rule(_ANY, r"insufficient_quota|credit balance|insufficient (balance|credit)|exceeded_current_quota", "fatal"),
    Rule(_ANY, r"spend_limit_reached|specified (workspace )?API usage limits|billing_hard_limit", "fatal"),
    # OpenRouter, whose own type of error says more than the status does.
    Rule(_ANY, r"^error_type=(refusal|content_policy_violation)$", "refused"),
    Rule(_ANY, r"^error_type=invalid_prompt$", "blocked"),
    Rule([403], r"^metadata=patterns$", "blocked"),
    Rule([403], r"^metadata=flagged_input$", "refused"),
    # A refusal is scored, so only a provider's own code or exact message makes one, and never a gateway's words.
    Rule([400], r"^code=(content_policy_violation|content_filter|invalid_prompt|(cyber|bio)_policy)$", "refused"),
    Rule([400], r"^code=(ResponsibleAIPolicyViolation|data_?inspection_?failed|1301)$", "refused"),
    Rule([400], r"^message=(Output blocked by content filtering policy|Content Exists Risk)\.?$", "refused"),
    Rule([403, 451], r"suspended|content.?(policy|filter)", "fatal", "Check the account, and any gateway on the way."),
    Rule([401, 403], "", "unauthorized"),
    Rule([400], r"API_KEY_INVALID|API key not valid|API key expired", "unauthorized"),
    Rule([429], "", "rate_limit"),
    # The request.
    Rule([400, 422], r"use .?max_completion_tokens.? instead", "rename_limit"),
    Rule([400, 422], r"max_\w*tokens.{0,60}(is too large|\d > \d)", "fatal", _LOWER_THE_LIMIT),
    Rule([413], "", "too_long"),
    Rule([400, 422, 500], r"context.(length|window|size)|(prompt|input) is too long", "too_long"),
    Rule([400, 422], r"token limit|input token count", "too_long"),
    Rule([400, 422], "", "rejected"),
    # The server.
    Rule([408, 409, 425, 499, *range(500, 600)], "", "transient"),
    Rule(range(1000), "", "fatal"),
)

_STATUS_OF_ERROR = {
    "overloaded_error": 529,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "invalid_request_error": 400,
    "authentication_error": 401,
    "context_length_exceeded": 400,
    **dict.fromkeys(
        ("invalid_prompt", "content_filter", "content_policy_violation", "cyber_policy", "bio_policy"), 400
    ),
}
_GATEWAY_TIMEOUTS = (408, 499, 504, 524, 598)
_LONG_ENOUGH_TO_HAVE_WORKED = 20.0
_FAULTY_ENDINGS = {"error", "failed", "cancelled", "insufficient_system_resource", "network_error", "abort"}
_TRUNCATED_ENDINGS = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
_REFUSED_ENDINGS = {
    *("content_filter", "content_filtered", "refusal", "sensitive", "guardrail_intervened"),
    *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
}
_CHAT_PATH = re.compile(r"(/completions|/messages|/responses|generateContent|/api/chat|/api/generate)$", re.I)
_THINKING = re.compile(r"<(think|thinking)>(.*?)</\1>(.*)", re.DOTALL)


def read_reply(request: Request, exchange: Exchange, price: Price | None) -> Answer | Fault:
    """Judge a response."""
    response = exchange.response
    if not request.to_model:
        if response.status < 400:
            return plain_answer(request, exchange)
        return Fault("transient", _message(exchange, f"HTTP {response.status}", _error_in(response)))
    if (
        isinstance(request, CaughtRequest) and response.status == 303
    ):  # The answer is to be collected from another address.
        return plain_answer(request, exchange)
    if isinstance(request, CaughtRequest) and response.status in ASK_ELSEWHERE:
        return Fault("blocked", _message(exchange, f"HTTP {response.status}", _error_in(response)))
    if response.status >= 300:
        return _read_error(request, exchange, response.status, _error_in(response))

    body = read_body(response.text)
    if exchange.translated and not body.error and not (body.protocol and body.text):
        translated = read_body(json.dumps(exchange.translated))
        body = replace(body, texts=translated.texts) if body.protocol else translated
    if body.error:
        outcome = _read_error(request, exchange, _status_of(body.error), body.error)
        worked = bool(body.text or body.tokens.output or any(body.thoughts))
        if isinstance(outcome, Fault):
            return replace(outcome, maybe_billed=outcome.maybe_billed or worked)
        body.refused, body.ending = True, "refusal"
    if problem := _why_no_answer(request, exchange, body):
        return Fault("transient", _message(exchange, f"HTTP {response.status} {problem}", {}), maybe_billed=True)
    return _answer(request, exchange, body, price)


def plain_answer(request: Request, exchange: Exchange) -> Answer:
    """Return what to record of a response that holds no answer of a model."""
    model_worked = request.to_model and exchange.response.status in (202, 303)
    return Answer(exchange.response.text, cost=None if model_worked else 0.0, latency=exchange.latency)


def needs_handling(request: Request, response: HttpResponse) -> bool:
    """Say whether a response is worth recording only if the user's code copes with it, as it may with a 404."""
    if request.to_model:
        return response.status in (202, *ASK_ELSEWHERE)
    return 400 <= response.status < 500 and response.status not in (401, 402, 403, 407, 408, 425, 429)


def connection_fault(error: BaseException, url: str) -> Fault | None:
    """Judge an exception that an HTTP client raised. Return None if it has nothing to do with the network."""
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    # By name, since each HTTP library has classes of its own.
    kinds = {kind.__name__: each for each in causes for kind in type(each).__mro__}

    def described(*names: str) -> str | None:
        found = next((kinds[name] for name in names if name in kinds), None)
        return None if found is None else excerpt(redact_message(str(found) or type(found).__name__), 300)

    unconnected = ("ConnectError", "ConnectTimeout", "ConnectTimeoutError", "ProxyError", "PoolTimeout", "gaierror")
    if text := described(*unconnected, "ClientConnectorError", "ConnectionRefusedError", "SSLCertVerificationError"):
        return Fault("unreachable", f"Cannot connect to {urlsplit(url).netloc.rpartition('@')[2]}: {text}")
    if text := described("LocalProtocolError", "UnsupportedProtocol"):
        return Fault("fatal", f"The request cannot be sent: {text}")
    if described("TimeoutException", "TimeoutError", "ReadTimeoutError"):
        return Fault("transient", "No answer came before the time-out", maybe_billed=True, timed_out=True)
    broken = ("TransportError", "DecodingError", "ClientError", "ProtocolError", "HTTPException", "OSError")
    if text := described(*broken):
        # Before the response began, the usual cause is a gateway that closes idle connections.
        functions = {frame.f_code.co_name for each in causes for frame, _ in walk_tb(each.__traceback__)}
        silent = "_receive_response_headers" in functions
        return Fault("transient", f"The connection broke: {text}", maybe_billed=True, timed_out=silent)
    return None


def retry_after(headers: Mapping[str, str], body: str = "") -> float | None:
    """Return how many seconds the provider asks us to wait."""
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', body)  # Gemini
    asked = ((headers.get("retry-after-ms"), 0.001), (headers.get("retry-after"), 1.0), (in_body and in_body[1], 1.0))
    for value, unit in asked:
        if value and re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value.strip()):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _read_error(request: Request, exchange: Exchange, status: int, error: dict[str, Any]) -> Answer | Fault:
    described = _describe(error)
    rule = next(rule for rule in RULES if status in rule.statuses and re.search(rule.pattern, described, re.I | re.M))
    if rule.outcome == "refused":
        return Answer("", "refused", cost=0.0, latency=exchange.latency)
    kind, advice, message = rule.outcome, rule.advice, _message(exchange, f"HTTP {status}", error)
    if kind == "too_long":
        stated = re.search(r'(?:"n_ctx": |maximum context length is )(\d{1,9})', described)
        size = int(stated[1]) if stated else context_size(request.model)
        message += "\nThe request does not fit the model's context size" + (f" of {size:,} tokens." if size else ".")
        limit = re.search(r"(\d{1,9}) (?:in the completion|output tokens)", described)
        if size and limit and int(limit[1]) >= size:  # No prompt at all would fit.
            kind, advice = "fatal", _LOWER_THE_LIMIT
    timed_out = status in _GATEWAY_TIMEOUTS or (status >= 500 and bool(re.search("timed? ?out", described, re.I)))
    maybe_billed = timed_out or (status >= 500 and exchange.latency > _LONG_ENOUGH_TO_HAVE_WORKED)
    return Fault(kind, message, retry_after(exchange.response.headers, described), maybe_billed, timed_out, advice)


def _error_in(response: HttpResponse) -> dict[str, Any]:
    first = next(iter(events(response.text[:100_000])[0]), None)
    if not isinstance(first, dict):
        return {"text": response.text[:20_000]}
    error = first.get("error") or first
    return first | (error if isinstance(error, dict) else {"message": str(error)})


def _describe(error: dict[str, Any]) -> str:
    """Put an error's codes and message each on a line of its own, and then the whole of it, for the rules to search."""
    metadata, inner = (each if isinstance(each := error.get(name), dict) else {} for name in ("metadata", "innererror"))
    facts = [
        *(("code", each) for each in (error.get("code"), error.get("type"), inner.get("code"))),
        ("error_type", error.get("error_type") or metadata.get("error_type")),
        *(("metadata", name) for name in metadata),
        ("message", error.get("message")),
    ]
    lines = [f"{name}={' '.join(str(value).split())}" for name, value in facts if value]
    return "\n".join([*lines, json.dumps(error, ensure_ascii=False)])[:20_000]


def _status_of(error: dict[str, Any]) -> int:
    """Return the status that an error inside a successful response stands for."""
    codes = [str(error.get(name)) for name in ("code", "status", "type")]
    statuses = (int(code) if re.fullmatch("[45][0-9][0-9]", code) else _STATUS_OF_ERROR.get(code) for code in codes)
    return next(filter(None, statuses), 500)


def _message(exchange: Exchange, what: str, error: dict[str, Any]) -> str:
    said = error["message"] if isinstance(error.get("message"), str) else exchange.response.text
    return (
        f"{what}: {excerpt(redact_message(said[:20_000], sent_credentials(exchange.request)), 300) or '(empty body)'}"
    )


def _why_no_answer(request: Request, exchange: Exchange, body: Body) -> str | None:
    """A proxy's page, a broken body or an empty answer may all come with status 200."""
    response, endings = exchange.response, set((body.ending or "").split())
    if response.status == 202:
        return "with the answer still to come"
    if body.protocol is None:
        other_protocol = isinstance(request, CaughtRequest) and not _CHAT_PATH.search(
            urlsplit(exchange.request.url).path
        )
        is_data = any(events(response.text)[0]) or re.match(
            "audio|image|video|.*(octet-stream|eventstream)", response.headers.get("content-type", "")
        )
        return None if other_protocol and is_data else "with no usable answer"
    if endings & _FAULTY_ENDINGS:
        return "with an answer that ends in an error"
    if body.streamed and not endings:
        return "with a stream that ended early"
    if _status(body) == "refused" or (isinstance(request, CaughtRequest) and endings & {"queued", "in_progress"}):
        return None
    return None if body.text or body.tools or any(body.thoughts) or body.tokens.output else "with no usable answer"


def _status(body: Body) -> AnswerStatus:
    endings = set((body.ending or "").split())
    return (
        "refused"
        if body.refused or endings & _REFUSED_ENDINGS
        else "truncated"
        if endings & _TRUNCATED_ENDINGS
        else "ok"
    )


def _answer(request: Request, exchange: Exchange, body: Body, price: Price | None) -> Answer:
    text, reasoning, tokens, status = body.text, "".join(body.thoughts), body.tokens, _status(body)
    inline = _THINKING.match(text) if body.protocol in ("chat", "ollama") and isinstance(request, ChatRequest) else None
    if inline and not reasoning:  # As litellm does, but for streams too.
        reasoning, text = inline[2], inline[3]
    size, cost = Size.of(request), None
    # With no count of the output, the cost is known only if there was none.
    if tokens.output or (tokens.input and (size.output_limit == 0 or (status == "refused" and not text))):
        cost = price.of(tokens, body.tier or size.tier) if price and price.covers(size.tier) else None
    if not price or price.rates:  # The provider's own figure beats the table's, but not the user's.
        cost = body.cost or cost
    return Answer(
        text if body.protocol else exchange.response.text,
        status,
        tokens.input,
        tokens.output,
        cost,
        exchange.latency,
        body.model,
        tokens.reasoning,
        reasoning or None,
        body.tool_calls,
    )

"""What a provider's error means: for this one prompt, for the next attempt, or for the whole run."""

import json
import re
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from .exchange import HttpResponse
from .json_values import mapping
from .streams import events

ErrorKind = Literal[
    "transient",  # Another attempt may succeed.
    "rate_limit",  # The same, and every other request waits too.
    "too_long",  # This prompt does not fit the model's context.
    "blocked",  # This prompt will never be answered, though others will.
    "rejected",  # The request is invalid, which may or may not be this prompt's doing.
    "rename_limit",  # The provider wants `max_completion_tokens` in place of `max_tokens`.
    "unauthorized",  # The key is missing or bad.
    "fatal",  # No other request would fare better.
    # The client turns these into an answer, or into "fatal" with advice.
    "refused",  # The provider's filter refused the prompt, which is scored like the model's own refusal.
    "limit_too_large",  # The output limit is more than the model allows.
    "forbidden",  # The account is suspended, or a gateway's policy forbids the request.
]


@dataclass(frozen=True)
class _Rule:
    """An error with one of these statuses, whose description (see `_describe`) has this pattern, is of this kind."""

    statuses: Container[int]
    pattern: str
    kind: ErrorKind


_ANY = range(400, 600)

# The first rule that fits decides. An error that fits none is fatal.
_ERROR_RULES = (
    # The account, which every request shares.
    _Rule([402], "", "fatal"),
    _Rule(_ANY, r"insufficient_quota|credit balance|insufficient (balance|credit)|exceeded_current_quota", "fatal"),
    _Rule(_ANY, r"spend_limit_reached|specified (workspace )?API usage limits|billing_hard_limit", "fatal"),
    # OpenRouter, whose own type of error says more than the status does.
    _Rule(_ANY, r"^error_type=(refusal|content_policy_violation)$", "refused"),
    _Rule(_ANY, r"^error_type=invalid_prompt$", "blocked"),
    _Rule([403], r"^metadata=patterns$", "blocked"),
    _Rule([403], r"^metadata=flagged_input$", "refused"),
    # A refusal is scored, so only a provider's own code or exact message makes one, and never a gateway's words.
    _Rule([400], r"^code=(content_policy_violation|content_filter|invalid_prompt|(cyber|bio)_policy)$", "refused"),
    _Rule([400], r"^code=(ResponsibleAIPolicyViolation|data_?inspection_?failed|1301)$", "refused"),
    _Rule([400], r"^message=(Output blocked by content filtering policy|Content Exists Risk)\.?$", "refused"),
    _Rule([403, 451], r"suspended|content.?(policy|filter)", "forbidden"),
    _Rule([401, 403], "", "unauthorized"),
    _Rule([400], r"API_KEY_INVALID|API key not valid|API key expired", "unauthorized"),
    _Rule([429], "", "rate_limit"),
    # The request.
    _Rule([400, 422], r"use .?max_completion_tokens.? instead", "rename_limit"),
    _Rule([400, 422], r"max_\w*tokens.{0,60}(is too large|\d > \d)", "limit_too_large"),
    _Rule([413], "", "too_long"),
    _Rule([400, 422, 500], r"context.(length|window|size)|(prompt|input) is too long", "too_long"),
    _Rule([400, 422], r"token limit|input token count", "too_long"),
    _Rule([400, 422], "", "rejected"),
    # The server.
    _Rule([408, 409, 425, 499, *range(500, 600)], "", "transient"),
)

# An error inside a stream has no status of its own, so its code stands for one.
_CODES_BY_STATUS = {
    400: (
        *("invalid_request_error", "context_length_exceeded", "validationException"),
        *("invalid_prompt", "content_filter", "content_policy_violation", "cyber_policy", "bio_policy"),
    ),
    401: ("authentication_error",),
    429: ("rate_limit_error", "rate_limit_exceeded", "throttlingException"),
    529: ("overloaded_error",),
}
_MALFORMED_CALL = re.compile(r'"code": ?"(tool_use_failed|json_validate_failed|output_parse_failed)"')  # Groq
_GATEWAY_TIMEOUTS = (408, 499, 504, 524, 598)
_LONGEST_DESCRIPTION = 20_000


@dataclass(frozen=True)
class ProviderError:
    """An error that a provider sent. Nothing in it is redacted."""

    kind: ErrorKind
    status: int
    message: str
    retry_after: float | None
    timed_out: bool
    """The provider, or a gateway on the way, gave up waiting."""
    context_size: int | None
    """The model's context size in tokens, if the error states it."""
    output_limit: int | None
    """The request's output limit, if the error states it."""


def read_error(response: HttpResponse, inner_error: dict[str, Any] | None = None) -> ProviderError:
    """Read a response that has an error's status, or an error that came inside a successful response."""
    if inner_error is None:
        error = _error_in(response)
        status = response.status
    else:
        error = inner_error
        status = _status_of(inner_error)
    description = _describe(error)

    message = error.get("message")
    if not isinstance(message, str):
        message = response.text
    says_it_timed_out = status >= 500 and re.search("timed? ?out", description, re.IGNORECASE)
    return ProviderError(
        kind=_kind_of(status, description),
        status=status,
        message=message[:_LONGEST_DESCRIPTION],
        retry_after=retry_after(response.headers, description),
        timed_out=status in _GATEWAY_TIMEOUTS or bool(says_it_timed_out),
        context_size=_number_in(description, r'(?:"n_ctx": |maximum context length is )(\d{1,9})'),
        output_limit=_number_in(description, r"(\d{1,9}) (?:in the completion|output tokens)"),
    )


def is_recoverable(response: HttpResponse) -> bool:
    """Say whether an error is one that applications answer with another request: a shorter one, or a nudge."""
    if response.status not in (400, 413, 422):
        return False
    return read_error(response).kind == "too_long" or bool(_MALFORMED_CALL.search(response.text))


def retry_after(headers: Mapping[str, str], body: str = "") -> float | None:
    """Return how many seconds the provider asks us to wait."""
    milliseconds = _as_number(headers.get("retry-after-ms", ""))
    if milliseconds is not None:
        return milliseconds / 1000
    seconds = _as_number(headers.get("retry-after", ""))
    if seconds is not None:
        return seconds
    in_body = re.search(r'"retryDelay":\s*"([0-9]{1,12}(\.[0-9]+)?)s"', body)  # Gemini
    if in_body:
        return float(in_body[1])
    try:
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0.0, date.timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _kind_of(status: int, description: str) -> ErrorKind:
    for rule in _ERROR_RULES:
        if status in rule.statuses and re.search(rule.pattern, description, re.IGNORECASE | re.MULTILINE):
            return rule.kind
    return "fatal"


def _error_in(response: HttpResponse) -> dict[str, Any]:
    documents, _ = events(response.text[:100_000])
    if not (documents and isinstance(documents[0], dict)):
        return {"text": response.text[:_LONGEST_DESCRIPTION]}
    body = documents[0]
    error = body.get("error") or body
    if isinstance(error, dict):
        return body | error
    return body | {"message": str(error)}


def _describe(error: dict[str, Any]) -> str:
    """Put an error's codes and message each on a line of its own, and then the whole of it, for the rules to search."""
    metadata = mapping(error.get("metadata"))
    facts = [
        ("code", error.get("code")),
        ("code", error.get("type")),
        ("code", mapping(error.get("innererror")).get("code")),
        ("error_type", error.get("error_type") or metadata.get("error_type")),
    ]
    facts += [("metadata", name) for name in metadata]
    facts.append(("message", error.get("message")))

    lines = []
    for name, value in facts:
        if value:
            on_one_line = " ".join(str(value).split())
            lines.append(f"{name}={on_one_line}")
    lines.append(json.dumps(error, ensure_ascii=False))
    return "\n".join(lines)[:_LONGEST_DESCRIPTION]


def _status_of(error: dict[str, Any]) -> int:
    for name in ("code", "status", "type"):
        code = str(error.get(name))
        if re.fullmatch("[45][0-9][0-9]", code):
            return int(code)
        for status, codes in _CODES_BY_STATUS.items():
            if code in codes:
                return status
    return 500


def _number_in(text: str, pattern: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None


def _as_number(text: str) -> float | None:
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text.strip()):
        return float(text)
    return None

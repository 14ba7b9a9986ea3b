"""What an HTTP failure means for the run. The rules are the same for every provider."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from ..text import excerpt
from .interactions import parse_json
from .secrets import redact_message

Kind = Literal["passing", "rate_limit", "unreachable", "too_long", "rejected", "unauthorized", "fatal"]

_OUT_OF_MONEY = re.compile(
    r"insufficient_quota|credit balance|insufficient (balance|credit)|exceeded_current_quota", re.I
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|API key expired", re.I)
_TOO_LONG = re.compile(r"context.(length|window)|prompt is too long|token limit|input token count", re.I)
_POLICY = re.compile(
    r"content.?(policy|filter|exists risk|management policy)|invalid_prompt|data_inspection_failed"
    r"|considered high risk|requires moderation",
    re.I,
)


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    retry_after: float | None = None
    maybe_billed: bool = False
    """The provider may have done the work, though no answer came."""


def is_refusal(status: int, body: str) -> bool:
    return status in (400, 403, 451) and isinstance(parse_json(body), dict) and _POLICY.search(body) is not None


def http_fault(response: dict[str, Any], sent: Iterable[str]) -> Fault:
    """For a decoded vcrpy response that gave no answer."""
    status, body = response["status"]["code"], response["body"]["string"][:20_000].decode(errors="replace")
    kind: Kind
    if status == 402 or (status >= 400 and _OUT_OF_MONEY.search(body)):
        kind = "fatal"
    elif status in (401, 403) or (status == 400 and _BAD_KEY.search(body)):
        kind = "unauthorized"
    elif status == 429:
        kind = "rate_limit"
    elif status < 300 or status in (408, 409, 425, 499) or status >= 500:
        kind = "passing"
    elif status == 413 or _TOO_LONG.search(body):
        kind = "too_long"
    else:
        kind = "rejected" if status in (400, 422) else "fatal"
    what = f"HTTP {status}" + (" with no usable answer" if status < 300 else "")
    message = f"{what}: {excerpt(redact_message(_error_text(body), sent), 300) or '(empty body)'}"
    return Fault(kind, message, _retry_after(response["headers"]), maybe_billed=status < 300)


def _error_text(body: str) -> str:
    parsed = parse_json(body)
    error = parsed.get("error", parsed) if isinstance(parsed, dict) else None
    message = error.get("message") if isinstance(error, dict) else error
    return message if isinstance(message, str) else body


def _retry_after(headers: dict[str, list[str]]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, [""])[0].strip()
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None

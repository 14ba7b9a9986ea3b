"""Chat messages and model outputs, which Inspect and EvalScope store in one shape."""

from dataclasses import replace
from typing import Any

from ...analysis.results import Status
from ...fields import checked
from .types import Prediction, failure

_STOP_REASONS: dict[str, Status] = {
    "max_tokens": "truncated",
    "model_length": "truncated",
    "length": "truncated",
    "content_filter": "refused",
}


def with_messages(prediction: Prediction, messages: str | list[Any] | None) -> Prediction:
    """Add what the model was asked."""
    if not isinstance(messages, list):
        return replace(prediction, prompt=messages)
    turns = [(checked(message, "role", str), _text(message)) for message in messages]
    asked = [text for role, text in turns if role == "user"]
    additions = {
        "a system prompt": any(role in ("system", "developer") and text.strip() for role, text in turns),
        "several turns": len(asked) > 1,
    }
    generator = " and ".join(name for name, present in additions.items() if present)
    return replace(prediction, prompt="\n".join(asked) if asked else None, generator=generator or None)


def with_output(prediction: Prediction, output: dict[str, Any] | None, error: object = None) -> Prediction:
    """Add what the model answered, or why it did not."""
    output = output or {}
    choices = checked(output, "choices", list | None) or []
    stop_reason = checked(choices[0], "stop_reason", str | None) if choices else None
    status = _STOP_REASONS.get(stop_reason or "", "ok")
    # A refusal comes with the provider's explanation as an error, and is still the model's own outcome.
    if error := error or (status == "ok" and output.get("error")):
        return replace(prediction, status="error", error=failure(error))
    text = checked(output, "completion", str | None)
    if not text and not choices:
        return replace(prediction, status="error", error="the runner recorded no answer")
    response = text or _text(checked(choices[0], "message", dict))
    return replace(prediction, response=response, status=status, served_model=checked(output, "model", str | None))


def _text(message: object) -> str:
    content = checked(message, "content", str | list | None)
    if not isinstance(content, list):
        return content or ""
    return "\n".join(checked(part, "text", str) for part in content if checked(part, "type", str) == "text")

"""Chat messages and model outputs, which Inspect and EvalScope store in one shape."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..results import Status
from .types import Prediction, failure

_STOP_REASONS: dict[str, Status] = {
    "max_tokens": "truncated",
    "model_length": "truncated",
    "length": "truncated",
    "content_filter": "refused",
}


@dataclass(frozen=True)
class _Part:
    type: str
    text: str = ""


@dataclass(frozen=True)
class ChatMessage:
    """One turn of a conversation."""

    role: str
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


@dataclass(frozen=True)
class _Choice:
    message: ChatMessage | None = None
    stop_reason: str | None = None


@dataclass(frozen=True)
class ModelOutput:
    """What a runner stored of the model's reply."""

    model: str | None = None
    choices: list[_Choice] | None = None
    completion: str | None = None
    error: Any = None


def with_messages(prediction: Prediction, messages: str | Sequence[ChatMessage] | None) -> Prediction:
    """Add what the model was asked. Many runs hold the same long prompts, so each is interned."""
    if messages is None or isinstance(messages, str):
        return replace(prediction, prompt=messages and sys.intern(messages))
    asked = [message.text for message in messages if message.role == "user"]
    additions = {
        "a system prompt": any(each.role in ("system", "developer") and each.text.strip() for each in messages),
        "several turns": len(asked) > 1,
    }
    generator = " and ".join(name for name, present in additions.items() if present)
    return replace(prediction, prompt=sys.intern("\n".join(asked)) if asked else None, generator=generator or None)


def with_output(prediction: Prediction, output: ModelOutput | None, error: object = None) -> Prediction:
    """Add what the model answered, or why it did not."""
    output = output or ModelOutput()
    choice = output.choices[0] if output.choices else _Choice()
    status = _STOP_REASONS.get(choice.stop_reason or "", "ok")
    # A refusal comes with the provider's explanation as an error, and is still the model's own outcome.
    if error := error or (status == "ok" and output.error):
        return replace(prediction, status="error", error=failure(error))
    response = output.completion or (choice.message.text if choice.message else None)
    if response is None:
        return replace(prediction, status="error", error="the runner recorded no answer")
    return replace(prediction, response=response, status=status, served_model=output.model)

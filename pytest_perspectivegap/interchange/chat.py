"""Chat messages and model outputs, which Inspect and EvalScope store in one shape."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..results import Status
from .types import NO_ANSWER, Prediction, describe_error

_STATUS_OF_STOP_REASON: dict[str | None, Status] = {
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
    """Return the prediction with what the model was asked."""
    if messages is None:
        return prediction
    # Many runs hold the same long prompts, so each is interned.
    if isinstance(messages, str):
        return replace(prediction, prompt=sys.intern(messages))

    user_texts = [message.text for message in messages if message.role == "user"]
    if user_texts:
        prediction = replace(prediction, prompt=sys.intern("\n".join(user_texts)))
    additions = []
    if any(map(_is_system_prompt, messages)):
        additions.append("a system prompt")
    if len(user_texts) > 1:
        additions.append("several turns")
    return replace(prediction, generator=" and ".join(additions) or None)


def with_output(prediction: Prediction, output: ModelOutput | None, error: object = None) -> Prediction:
    """Return the prediction with what the model answered, or why it did not. `error` is the runner's own."""
    output = output or ModelOutput()
    choice = output.choices[0] if output.choices else _Choice()
    status = _STATUS_OF_STOP_REASON.get(choice.stop_reason, "ok")
    # A refusal comes with the provider's explanation as an error, and is still the model's own outcome.
    if status == "ok":
        error = error or output.error
    if error:
        return replace(prediction, status="error", error=describe_error(error))

    if output.completion:
        response = output.completion
    elif choice.message:
        response = choice.message.text
    else:
        return replace(prediction, status="error", error=NO_ANSWER)
    return replace(prediction, response=response, status=status, served_model=output.model)


def _is_system_prompt(message: ChatMessage) -> bool:
    return message.role in ("system", "developer") and message.text.strip() != ""

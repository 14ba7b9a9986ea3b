"""Ollama's own API. Its messages are those of Chat Completions."""

from typing import Any

from ..answers import Tokens
from ..fields import Vocabulary
from ..json_values import mapping, string
from ..parsed import ParsedResponse
from ..protocol import Protocol
from ..usage import ProviderUsage
from .openai_chat import read_message


def _read_event(response: ParsedResponse, event: dict[str, Any]) -> None:
    response.may_think_in_text = True
    message = mapping(event.get("message"))
    if not message:  # The answer of /api/generate.
        message = event | {"content": event.get("response")}
    read_message(response, message)
    if event["done"]:
        response.finish(string(event.get("done_reason")) or "stop")


def _count_tokens(usage: ProviderUsage) -> Tokens:
    return Tokens(input=usage.count("prompt_eval_count"), output=usage.count("eval_count"))


PROTOCOL = Protocol(
    name="Ollama chat",
    hosts=(r"ollama\.com", r".+:11434"),
    paths={r"/api/chat": "generate"},
    vocabulary=Vocabulary(sections=("options",), labels=("think",), unread=("keep_alive",)),
    output_limits=("num_predict",),
    owns_event=lambda event: "done" in event and "choices" not in event,
    read_event=_read_event,
    endings={},
    count_tokens=_count_tokens,
)

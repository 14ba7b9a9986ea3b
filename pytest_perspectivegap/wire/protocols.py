"""Reading a response's body, streamed or not, in the protocols of OpenAI, Anthropic, Gemini and Ollama."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from .._support.plain_data import parse_json
from .answers import Tokens

_LARGEST_COUNT = 10**12


@dataclass
class Body:
    """What a response holds. Anyone may have written it, so no field is trusted to have its documented type."""

    streamed: bool = False
    protocol: str | None = None
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    tools: dict[object, list[str]] = field(default_factory=dict)
    """The name and the arguments of each tool call."""
    ending: str | None = None
    """The provider's finish reason, in lower case."""
    refused: bool = False
    error: dict[str, Any] | None = None
    tokens: Tokens = field(default_factory=Tokens)
    model: str | None = None
    tier: str | None = None
    cost: float | None = None

    @property
    def text(self) -> str:
        return "".join(self.texts)

    @property
    def tool_calls(self) -> tuple[str, ...]:
        return tuple(f"{name}({_canonical(arguments)})" for name, arguments in self.tools.values())


def events(text: str) -> tuple[list[Any], bool]:
    """Return the JSON documents in a body, and whether they came as a stream."""
    if (whole := parse_json(text)) is not None:
        return (whole, True) if isinstance(whole, list) else ([whole], False)
    lines = re.split(r"\r\n|\r|\n", text)
    data = [line[5:] for line in lines if line.startswith("data:")] or [line for line in lines if line.startswith("{")]
    return [event for event in map(parse_json, data) if event is not None], True


def read_body(text: str) -> Body:
    documents, streamed = events(text)
    body = Body(streamed)
    for event in documents:
        if isinstance(event, dict):
            _read_event(body, event)
    return body


def _read_event(body: Body, event: dict[str, Any]) -> None:
    kind = _text(event.get("type"))
    if kind.startswith("response."):  # The last event of a Responses stream repeats the whole response.
        body.protocol = "responses"
        if kind not in ("response.completed", "response.incomplete", "response.failed"):
            return
        event = _dict(event.get("response"))
    elif kind == "message_start":
        event = _dict(event.get("message"))
    if event.get("error") or kind == "error":
        error = event.get("error") or event
        body.error = error if isinstance(error, dict) else {"message": str(error)}
    body.model = _text(event.get("model") or event.get("modelVersion")) or body.model
    usage = _dict(event.get("usage") or event.get("usageMetadata"))
    body.tier = _text(event.get("service_tier") or usage.get("service_tier")) or body.tier
    _read_usage(body, usage or event)
    if isinstance(event.get("choices"), list):
        _read_chat(body, event)
    elif isinstance(event.get("output"), list):
        _read_responses(body, event)
    elif "candidates" in event or "promptFeedback" in event:
        _read_gemini(body, event)
    elif "stop_reason" in event or kind.startswith(("message", "content_block")):
        _read_anthropic(body, event)
    elif "done" in event:
        _read_ollama(body, event)


def _read_chat(body: Body, event: dict[str, Any]) -> None:
    body.protocol = "chat"
    for choice in [each for each in _dicts(event["choices"]) if not each.get("index")][:1]:
        _read_message(body, _dict(choice.get("message") or choice.get("delta")) or {"content": choice.get("text")})
        fields = _dict(choice.get("provider_specific_fields")) | choice  # Where litellm keeps the native reason.
        endings = [_text(fields.get(name)).lower() for name in ("native_finish_reason", "finish_reason")]
        body.ending = " ".join(filter(None, endings)) or body.ending
        body.error = _dict(choice.get("error")) or body.error


def _read_message(body: Body, message: dict[str, Any]) -> None:
    content = message.get("content")
    body.texts.append(_text(content))
    for part in _dicts(content):
        _read_part(body, part)
    body.thoughts.append(_text(message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")))
    body.refused |= bool(message.get("refusal"))
    for call in _dicts(message.get("tool_calls")):
        function = _dict(call.get("function"))
        _add_tool(body, call.get("index"), function.get("name"), function.get("arguments"))


def _read_part(body: Body, part: dict[str, Any], index: object = None) -> None:
    kind = _text(part.get("type"))
    if kind in ("thinking", "thinking_delta", "reasoning") or part.get("thought"):
        nested = [each for name in ("summary", "content", "thinking") for each in _dicts(part.get(name))]
        body.thoughts += [_text(part.get("thinking")), *(_text(each.get("text")) for each in (part, *nested))]
    elif kind == "refusal":
        body.refused = True
    elif kind in ("tool_use", "function_call", "custom_tool_call", "input_json_delta"):
        arguments = part.get("input") or part.get("arguments") or part.get("partial_json")
        _add_tool(body, index, part.get("name"), arguments)
    elif call := _dict(part.get("functionCall")):
        _add_tool(body, None, call.get("name"), call.get("args"))
    else:
        body.texts.append(_text(part.get("text")))


def _read_responses(body: Body, event: dict[str, Any]) -> None:
    body.protocol = "responses"
    for item in _dicts(event["output"]):
        for part in _dicts(item.get("content")) if item.get("type") == "message" else [item]:
            _read_part(body, part)
    body.ending = _text(_dict(event.get("incomplete_details")).get("reason") or event.get("status")).lower() or None


def _read_anthropic(body: Body, event: dict[str, Any]) -> None:
    body.protocol, delta = "anthropic", _dict(event.get("delta"))
    for part in (*_dicts(event.get("content")), _dict(event.get("content_block")), delta):
        _read_part(body, part, event.get("index"))
    body.ending = _text(event.get("stop_reason") or delta.get("stop_reason")).lower() or body.ending


def _read_gemini(body: Body, event: dict[str, Any]) -> None:
    body.protocol = "gemini"
    if _dict(event.get("promptFeedback")).get("blockReason"):
        body.refused, body.ending = True, "blocked"
    for candidate in _dicts(event.get("candidates"))[:1]:
        for part in _dicts(_dict(candidate.get("content")).get("parts")):
            _read_part(body, part)
        body.ending = _text(candidate.get("finishReason")).lower() or body.ending


def _read_ollama(body: Body, event: dict[str, Any]) -> None:
    body.protocol = "ollama"
    _read_message(body, _dict(event.get("message")) or event | {"content": event.get("response")})
    if event["done"]:
        body.ending = _text(event.get("done_reason")).lower() or "stop"


def _read_usage(body: Body, usage: dict[str, Any]) -> None:
    def count(*paths: str) -> int:
        places = (path.rpartition(".") for path in paths)
        found = ((_dict(usage.get(outer)) if outer else usage).get(name) for outer, _, name in places)
        return max((each for each in found if type(each) is int and 0 <= each < _LARGEST_COUNT), default=0)

    written, read = count("cache_creation_input_tokens"), count("cache_read_input_tokens")
    taken_in = max(
        count("prompt_tokens", "prompt_eval_count", "inputTokens"),
        count("input_tokens") + written + read,  # Anthropic counts cached tokens apart.
        count("promptTokenCount") + count("toolUsePromptTokenCount"),
    )
    given_out = max(
        count("completion_tokens", "output_tokens", "eval_count", "outputTokens"),
        count("candidatesTokenCount") + count("thoughtsTokenCount"),
        count("total_tokens", "totalTokenCount") - taken_in if taken_in else 0,  # Some count reasoning only there.
    )
    reasoning = ("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens")
    cached = ("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "cachedContentTokenCount")
    now = Tokens(
        taken_in,
        given_out,
        count(*reasoning, "thoughtsTokenCount"),
        max(read, count(*cached, "prompt_cache_hit_tokens")),
        max(written, count("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens")),
        count("cache_creation.ephemeral_1h_input_tokens"),
    )
    # A stream reports its counts in several events, each of which gives the total so far.
    body.tokens = Tokens(*map(max, vars(body.tokens).values(), vars(now).values()))
    if isinstance(cost := usage.get("cost"), float) and 0 < cost < _LARGEST_COUNT:
        body.cost = cost


def _add_tool(body: Body, index: object, name: object, arguments: object) -> None:
    """A stream sends one call in pieces that share an index."""
    call = body.tools.setdefault(index if isinstance(index, int) else object(), ["", ""])
    call[0] = call[0] or _text(name)
    call[1] += arguments if isinstance(arguments, str) else json.dumps(arguments) if arguments else ""


def _canonical(arguments: str) -> str:
    parsed = parse_json(arguments or "{}")
    return arguments if parsed is None else json.dumps(parsed, sort_keys=True, ensure_ascii=False)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _dicts(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []

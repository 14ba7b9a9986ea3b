"""Amazon Bedrock's Converse, and its `invoke`, which carries a model's own protocol, such as Anthropic's."""

import base64
from collections.abc import Iterator
from typing import Any

from ..._support.plain_data import parse_json
from ..answers import Tokens
from ..call import Part
from ..fields import Fields, Vocabulary, file_reader, only_leftovers, tool_description
from ..json_values import as_text, mapping, mappings, string
from ..parsed import ParsedResponse
from ..parts import sealed, tool_call, tool_result
from ..protocol import Protocol
from ..usage import ProviderUsage

_STREAM_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop")

# Requests.


def _read_tools(request: Fields) -> list[Part]:
    return request.child("tool_config").tools("tools")


def _read_tool_use(block: Fields) -> Iterator[Part]:
    call = block.child("tool_use")
    yield tool_call(call.take_string("name"), call.take("input"), call.take_string("tool_use_id"))


def _read_tool_result(block: Fields) -> list[Part]:
    result = block.child("tool_result")
    return tool_result(result.content("content", kind="tool result"), "", result.take_string("tool_use_id"))


def _read_reasoning(block: Fields) -> Iterator[Part]:
    reasoning = block.child("reasoning_content")
    yield from reasoning.child("reasoning_text").content("text", kind="reasoning")
    redacted = reasoning.take_string("redacted_content")
    if redacted:
        yield sealed("encrypted reasoning", redacted)


def _read_document(block: Fields) -> list[Part]:
    document = block.child("document")
    if mapping(document.get("source")).keys() & {"text", "content"}:
        return document.child("source").content("text", "content")
    return [document.file("a file")]


def _read_guarded_content(block: Fields) -> list[Part]:
    guarded = block.child("guard_content")
    if guarded.get("image"):
        return [guarded.file("an image")]
    return guarded.child("text").content("text")


# Responses.


def _split_stream(body: bytes) -> list[Any] | None:
    """Return the events of an AWS event stream."""
    if not body.startswith(b"\0"):  # Each frame begins with its length, which is below 16 MB.
        return None
    from botocore.eventstream import EventStreamBuffer, ParserError

    frames = EventStreamBuffer()
    frames.add_data(body)
    events = []
    try:
        for frame in frames:
            events.append(_event_in(frame.headers, mapping(parse_json(frame.payload))))
    except (ParserError, ValueError):
        if not events:  # It was some other binary body.
            return None
        events.append({"error": {"message": "The event stream is damaged."}})
    return events


def _event_in(headers: dict[str, Any], payload: dict[str, Any]) -> Any:
    event_type = headers.get(":event-type")
    if event_type is None:
        error_type = headers.get(":exception-type") or headers.get(":error-code")
        return {"error": {"type": error_type, **payload}}
    if event_type == "chunk":
        return parse_json(base64.b64decode(string(payload.get("bytes"))))
    return {event_type: payload}


def _owns_event(event: dict[str, Any]) -> bool:
    is_last_event = event.keys() == {"metadata"} and "usage" in mapping(event["metadata"])
    return is_last_event or "stopReason" in event or not event.keys().isdisjoint(_STREAM_EVENTS)


def _read_event(response: ParsedResponse, event: dict[str, Any]) -> dict[str, Any]:
    message = mapping(mapping(event.get("output")).get("message"))
    for block in mappings(message.get("content")):
        _read_output(response, block, None)
    piece = mapping(event.get("contentBlockStart") or event.get("contentBlockDelta"))
    _read_output(response, mapping(piece.get("start") or piece.get("delta")), piece.get("contentBlockIndex"))
    response.finish(event.get("stopReason") or mapping(event.get("messageStop")).get("stopReason"))
    return mapping(event.get("metadata")) or event


def _read_output(response: ParsedResponse, block: dict[str, Any], index: object) -> None:
    response.add_text(block.get("text"))
    for cited in mappings(mapping(block.get("citationsContent")).get("content")):
        response.add_text(cited.get("text"))
    reasoning = mapping(block.get("reasoningContent"))
    response.add_reasoning(reasoning.get("text"), mapping(reasoning.get("reasoningText")).get("text"))
    if "redactedContent" in reasoning:
        response.other_blocks.append(block)
    call = mapping(block.get("toolUse"))
    if call:
        response.add_tool_call(call.get("name"), call.get("input"), index)


def _count_tokens(usage: ProviderUsage) -> Tokens:
    written = usage.count("cacheWriteInputTokens", "cacheWriteInputTokenCount")
    read = usage.count("cacheReadInputTokens", "cacheReadInputTokenCount")
    tokens = Tokens(
        input=usage.count("inputTokens") + written + read,  # Bedrock counts cached tokens apart.
        output=usage.count("outputTokens"),
        cache_read=read,
        cache_write=written,
    )
    for detail in mappings(usage.data.get("cacheDetails")):
        count = ProviderUsage(detail).count("inputTokens")
        if detail.get("ttl") == "1h":
            tokens.cache_write_1h += count
        elif detail.get("ttl") != "5m":
            tokens.other_input += count
    return tokens


PROTOCOL = Protocol(
    name="Bedrock Converse",
    hosts=(r"(.+\.)?bedrock-(runtime|agent-runtime|mantle)[\w.-]*\.(amazonaws\.com(\.cn)?|api\.aws)",),
    paths={
        r"/model/[^/]*(?:embed|rerank)[^/]*/invoke|/count-tokens": "process",
        r"/model/[^/]+/(?:converse|converse-stream|invoke|invoke-with-response-stream)": "generate",
    },
    model_in_path=r"/model/([^/]+)/(?:converse|invoke)",
    stored_prompt_path=r"/model/[^/]*(?::|%3A)prompt%2F",
    vocabulary=Vocabulary(
        request_readers=(_read_tools,),
        keyed_blocks={
            "tool_use": _read_tool_use,
            "tool_result": _read_tool_result,
            "json": lambda block: [Part(block.kind, as_text(block.take("json")))],
            "search_result": lambda block: [Part("tool result", as_text(block.take("search_result")))],
            "reasoning_content": _read_reasoning,
            "citations_content": lambda block: block.child("citations_content").content("content"),
            "guard_content": _read_guarded_content,
            "document": _read_document,
            "image": file_reader("an image"),
            "video": file_reader("a video"),
            "audio": file_reader("audio"),
            **dict.fromkeys(("cache_point", "tool_addition", "tool_removal"), only_leftovers),
        },
        tools={
            "tool_spec": lambda tool: tool_description(tool.child("tool_spec")),
            "cache_point": only_leftovers,
        },
        sections=(
            *("inference_config", "additional_model_request_fields", "performance_config", "service_tier"),
            *("guardrail_config", "cache_point", "image", "video", "tool"),
        ),
        labels=(
            "performance_config.latency",
            "qualifiers",
            "guardrail_identifier",
            "guardrail_version",
            "guardrail_config.trace",
        ),
        unread=("request_metadata", "additional_model_response_field_paths"),
    ),
    tier_fields={"service_tier.type": "service", "performance_config.latency": "speed"},
    split_stream=_split_stream,
    owns_event=_owns_event,
    read_event=_read_event,
    endings={
        "refused": ("guardrail_intervened", "content_filtered"),
        "malformed": ("malformed_model_output", "malformed_tool_use"),
    },
    count_tokens=_count_tokens,
)

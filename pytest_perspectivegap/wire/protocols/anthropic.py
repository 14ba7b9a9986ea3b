"""Anthropic's Messages API, at Anthropic and on Vertex AI."""

from collections.abc import Iterator
from typing import Any

from ..answers import Tokens
from ..call import Part
from ..fields import Fields, Vocabulary, file_reader, only_leftovers, tool_description
from ..json_values import as_text, mapping, mappings, string
from ..parsed import ParsedResponse
from ..parts import sealed, server_tool, tool_call, tool_result
from ..protocol import Protocol
from ..usage import ProviderUsage

# Requests.


def _read_server_tools(request: Fields) -> Iterator[Part]:
    for name in ("mcp_servers", "container"):
        if request.get(name):
            yield server_tool(name)


def _read_tool_use(block: Fields) -> Iterator[Part]:
    yield tool_call(block.take_string("name"), block.take("input"), block.take_string("id"))


def _read_tool_result(block: Fields) -> list[Part]:
    return tool_result(block.content("content", kind="tool result"), "", block.take_string("tool_use_id"))


def _read_as_json(block: Fields) -> Iterator[Part]:
    yield Part("tool result", as_text(block.take_rest(but=("cache_control",))))


def _read_redacted_thinking(block: Fields) -> Iterator[Part]:
    token = block.take_string("data")
    if token:
        yield sealed("encrypted reasoning", token)


def _read_document(block: Fields) -> Iterator[Part]:
    yield from block.content("title", "context")
    if mapping(block.get("source")).get("type") in ("text", "content"):
        yield from block.child("source").content("data", "content")
    else:
        yield block.file("a file")


# Responses.


def _owns_event(event: dict[str, Any]) -> bool:
    if "choices" in event:  # Some gateways add `stop_reason` to a chat completion.
        return False
    return "stop_reason" in event or string(event.get("type")).startswith(("message", "content_block"))


def _read_event(response: ParsedResponse, event: dict[str, Any]) -> dict[str, Any]:
    if event.get("type") == "message_start":
        event = mapping(event.get("message"))
    delta = mapping(event.get("delta"))
    for block in (*mappings(event.get("content")), mapping(event.get("content_block")), delta):
        _read_output(response, block, event.get("index"))
    response.finish(event.get("stop_reason") or delta.get("stop_reason"))
    return event


def _read_output(response: ParsedResponse, block: dict[str, Any], index: object) -> None:
    block_type = string(block.get("type"))
    if block_type in ("thinking", "thinking_delta"):
        response.add_reasoning(block.get("thinking"))
    elif block_type in ("tool_use", "input_json_delta"):
        response.add_tool_call(block.get("name"), block.get("input") or block.get("partial_json"), index)
    elif block_type in ("compaction", "compaction_delta"):
        response.add_reasoning(block.get("content"))
    else:
        response.add_text(block.get("text"))
        if block_type and block_type != "text" and not block_type.endswith("_delta"):
            response.other_blocks.append(block)


def _count_tokens(usage: ProviderUsage) -> Tokens:
    # The counts at the top leave out a compaction, and the work of any other model.
    all_passes = Tokens()
    for iteration in mappings(usage.data.get("iterations")):
        tokens = _count_one_pass(ProviderUsage(iteration))
        if iteration.get("type") not in ("message", "compaction"):  # Another model, whose price we do not have.
            tokens.other_input = tokens.input
            tokens.other_output = tokens.output
        all_passes += tokens
    return _count_one_pass(usage).at_least(all_passes)


def _count_one_pass(usage: ProviderUsage) -> Tokens:
    usage.ignore("cache_creation.ephemeral_5m_input_tokens")
    written = usage.count("cache_creation_input_tokens")
    read = usage.count("cache_read_input_tokens")
    return Tokens(
        input=usage.count("input_tokens") + written + read,  # Anthropic counts cached tokens apart.
        output=usage.count("output_tokens"),
        reasoning=usage.count("output_tokens_details.thinking_tokens"),
        cache_read=read,
        cache_write=written,
        cache_write_1h=usage.count("cache_creation.ephemeral_1h_input_tokens"),
    )


PROTOCOL = Protocol(
    name="Anthropic Messages",
    hosts=(r"api\.anthropic\.com",),
    paths={r"/messages|:(?:stream)?RawPredict": "generate"},
    vocabulary=Vocabulary(
        instructions=("system",),
        request_readers=(_read_server_tools,),
        typed_blocks={
            "tool_use": _read_tool_use,
            "tool_result": _read_tool_result,
            "thinking": lambda block: block.content("thinking", kind="reasoning"),
            "redacted_thinking": _read_redacted_thinking,
            "document": _read_document,
            "image": file_reader("an image"),
            **dict.fromkeys(("search_result", "tool_reference", "browser_state"), _read_as_json),
            **dict.fromkeys(("tool_addition", "tool_removal", "fallback"), only_leftovers),
        },
        tools={r"(bash|text_editor|memory|wait|browser_toolset)\w*": tool_description},
        settings=("output_format",),
        sections=(
            *("cache_control", "thinking", "output_config", "source", "citations", "mcp_servers"),
            *("compaction", "edits", "fallbacks", "resumption", "thread"),
        ),
        labels=(
            *("tool_use_id", "media_type", "thinking.display", "speed", "inference_geo", "cache_control.scope"),
            *("anthropic_version", "anthropic_beta", "fallback_credit_token"),
        ),
        unread=("stop_sequences", "authorization_token", "diagnostics"),
        signatures=("signature",),
        state=("thread.previous_message_id", "resumption.token"),
    ),
    extra_passes=("compaction", "fallbacks"),
    tier_fields={"speed": "speed", "inference_geo": "region"},
    owns_event=_owns_event,
    read_event=_read_event,
    endings={
        "complete": ("end_turn", "stop_sequence", "tool_use"),
        "paused": ("pause_turn", "compaction"),
        "truncated": ("max_tokens", "model_context_window_exceeded", "server_timeout"),
        "refused": ("refusal",),
        "malformed": ("schema_enforcement_failed",),
    },
    count_tokens=_count_tokens,
)

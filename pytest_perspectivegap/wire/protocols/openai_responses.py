"""OpenAI's Responses API, with its conversations, compaction and background mode."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..answers import Tokens
from ..call import Part
from ..fields import Fields, Vocabulary, file_reader, only_leftovers, tool_description, unknown_block
from ..json_values import as_text, mapping, mappings, string
from ..parsed import ParsedResponse
from ..parts import sealed, server_tool, stored_prompt, tool_call, tool_result
from ..protocol import Protocol
from ..usage import ProviderUsage

_ENVELOPE = ("id", "call_id", "status", "caller")
_CALLS_OF_BUILT_IN_TOOLS = ("computer_call", "local_shell_call", "shell_call", "apply_patch_call")
_RESULTS_OF_BUILT_IN_TOOLS = ("local_shell_call_output", "shell_call_output", "apply_patch_call_output")

# Requests.


def _read_stored_prompt(request: Fields) -> Iterator[Part]:
    prompt = request.child("prompt")
    if prompt.data:
        yield stored_prompt(prompt.take_string("id"), prompt.take("variables"))


def _read_text(block: Fields) -> list[Part]:
    block.take_copy_of(block.get("text"), "parsed")
    return block.content("text")


def _read_call(item: Fields) -> Iterator[Part]:
    arguments = item.take_first("arguments", "input")
    item.take_copy_of(arguments, "parsed_arguments")
    yield tool_call(item.take_string("name"), arguments, item.take_string("call_id", "id"))


def _read_result(item: Fields) -> list[Part]:
    content = item.content("output", "content", kind="tool result")
    return tool_result(content, item.take_string("name"), item.take_string("call_id"))


def _read_built_in_call(item: Fields) -> Iterator[Part]:
    yield tool_call(item.type, item.take_rest(but=_ENVELOPE), item.take_string("call_id"))


def _read_built_in_result(item: Fields) -> Iterator[Part]:
    yield Part("tool result", as_text(item.take_rest(but=_ENVELOPE)), call_id=item.take_string("call_id"))


def _read_tool_search_call(item: Fields) -> list[Part]:
    if item.get("execution") == "client":
        return list(_read_built_in_call(item))
    return unknown_block(item)


def _read_reasoning(item: Fields) -> Iterator[Part]:
    yield from item.content("summary", "content", kind="reasoning")
    # The provider restores the reasoning from either of these.
    encrypted = item.take_string("encrypted_content")
    token = item.take_string("id") or encrypted
    if token:
        yield sealed("encrypted reasoning", token)


def _read_compaction(item: Fields) -> Iterator[Part]:
    """Read the summary that stands for a long conversation. Anthropic's has text too."""
    yield from item.content("content", kind="reasoning")
    token = item.take_string("encrypted_content")
    if not (token or "content" in item.data):
        token = item.take_string("id")
    if token:
        yield sealed("content of the type compaction", token)


def _read_shell_tool(tool: Fields) -> list[Part]:
    if mapping(tool.get("environment")).get("type") in (None, "local"):
        return tool_description(tool)
    return [server_tool(tool.type)]


def _read_tool_that_either_side_runs(tool: Fields) -> list[Part]:
    if tool.get("execution") == "client":
        return tool_description(tool)
    return [server_tool(tool.type)]


def _needs_no_model(path: str, body: Mapping[str, Any]) -> bool:
    """A stored prompt names its model."""
    return path.endswith("/responses") and ("input" in body or "prompt" in body)


# Responses.


def _owns_event(event: dict[str, Any]) -> bool:
    return string(event.get("type")).startswith("response.") or isinstance(event.get("output"), list)


def _read_event(response: ParsedResponse, event: dict[str, Any]) -> dict[str, Any]:
    event_type = string(event.get("type"))
    if event_type in ("response.completed", "response.incomplete", "response.failed"):
        event = mapping(event.get("response"))  # The last event of a stream repeats the whole response.
    elif event_type.startswith("response."):
        return {}

    response.items = mappings(event.get("output"))
    for item in response.items:
        if item.get("type") != "message":
            _read_output(response, item)
        elif item.get("role") in (None, "assistant"):  # A compaction repeats the user's messages.
            for block in mappings(item.get("content")):
                _read_output(response, block)
    response.finish(mapping(event.get("incomplete_details")).get("reason") or event.get("status"))
    return event


def _read_output(response: ParsedResponse, block: dict[str, Any]) -> None:
    block_type = block.get("type")
    if block_type == "reasoning":
        response.add_reasoning(block.get("text"), block.get("summary"), block.get("content"))
    elif block_type == "refusal":
        response.refused = True
    elif block_type in ("function_call", "custom_tool_call"):
        response.add_tool_call(block.get("name"), block.get("input") or block.get("arguments"))
    else:
        response.add_text(block.get("text"))


def _count_tokens(usage: ProviderUsage) -> Tokens:
    written = "input_tokens_details.cache_write_tokens"
    usage.ignore(
        f"{written}_details.ttl_30m_tokens",
        "input_tokens_details.text_tokens",
        "input_tokens_details.image_tokens",
        "output_tokens_details.text_tokens",
    )
    return Tokens(
        input=usage.count("input_tokens"),
        output=usage.count("output_tokens"),
        reasoning=usage.count("output_tokens_details.reasoning_tokens"),
        cache_read=usage.count("input_tokens_details.cached_tokens"),
        cache_write=usage.count(written),
        cache_write_12h=usage.count(f"{written}_details.ttl_12h_tokens"),
    )


PROTOCOL = Protocol(
    name="OpenAI Responses",
    paths={
        r"/responses|/responses/compact": "generate",
        r"/responses/input_tokens": "process",
        r"/responses/(resp[^/]*)": "retrieve",
        r"/conversations(?:/([^/]+)/items)?": "store",
    },
    needs_no_model=_needs_no_model,
    vocabulary=Vocabulary(
        instructions=("instructions",),
        histories=("input", "items"),
        request_readers=(_read_stored_prompt,),
        typed_blocks={
            **dict.fromkeys(("input_text", "output_text", "summary_text", "reasoning_text"), _read_text),
            **dict.fromkeys(("function_call", "custom_tool_call"), _read_call),
            **dict.fromkeys(("function_call_output", "custom_tool_call_output", "computer_call_output"), _read_result),
            **dict.fromkeys((*_CALLS_OF_BUILT_IN_TOOLS, "mcp_approval_request"), _read_built_in_call),
            **dict.fromkeys((*_RESULTS_OF_BUILT_IN_TOOLS, "mcp_approval_response"), _read_built_in_result),
            "tool_search_call": _read_tool_search_call,
            "tool_search_output": lambda item: item.tools("tools"),
            "additional_tools": lambda item: item.tools("tools"),
            "reasoning": _read_reasoning,
            "compaction": _read_compaction,
            "compaction_trigger": only_leftovers,
            "configuration_update": only_leftovers,
            "input_image": file_reader("an image"),
            "computer_screenshot": file_reader("an image"),
            "input_file": file_reader("a file"),
            "input_video": file_reader("a video"),
        },
        tools={
            r"namespace|computer\w*|local_shell|apply_patch|clock": tool_description,
            "shell": _read_shell_tool,
            "tool_search|video_read": _read_tool_that_either_side_runs,
        },
        settings=("format",),
        sections=("text", "caller", "context_management", "background_options", "conversation"),
        labels=(
            *("call_id", "caller_id", "status", "phase", "execution", "created_by", "prompt.version"),
            *("effort", "reasoning.summary", "include", "truncation", "completion_window", "comparison_response_id"),
        ),
        unread=("authorization", "headers"),  # Of an MCP server.
        unread_in_messages=("logprobs",),
        state=("previous_response_id", "conversation", "conversation.id"),
    ),
    output_limits=("max_output_tokens",),
    extra_passes=("context_management",),
    owns_event=_owns_event,
    read_event=_read_event,
    endings={
        "complete": ("completed",),
        "truncated": ("max_output_tokens", "incomplete"),
        "pending": ("queued", "in_progress"),
        "failed": ("failed", "cancelled"),
    },
    count_tokens=_count_tokens,
)

"""Google's generateContent, in the Gemini API and on Vertex AI."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..answers import Tokens
from ..call import Part
from ..fields import Fields, Vocabulary, file_reader, only_leftovers
from ..json_values import as_text, mapping, mappings
from ..parsed import ParsedResponse
from ..parts import tool_call, tool_result
from ..protocol import Protocol
from ..usage import ProviderUsage

# Requests.


def _read_text(part: Fields) -> list[Part]:
    if part.get("thought"):
        return part.content("text", kind="reasoning")
    return part.content("text")


def _read_function_call(part: Fields) -> Iterator[Part]:
    call = part.child("function_call")
    yield tool_call(call.take_string("name"), call.take("args"))


def _read_function_response(part: Fields) -> list[Part]:
    result = part.child("function_response")
    content = [Part("tool result", as_text(result.take("response")))]
    content += result.content("parts", kind="tool result")
    return tool_result(content, result.take_string("name"), "")


def _needs_no_model(path: str, body: Mapping[str, Any]) -> bool:
    """A tuned model has a path of its own."""
    return path.lower().endswith("generatecontent")


# Responses.


def _read_event(response: ParsedResponse, event: dict[str, Any]) -> None:
    if mapping(event.get("promptFeedback")).get("blockReason"):
        response.finish("blocked")
    for candidate in mappings(event.get("candidates"))[:1]:
        for part in mappings(mapping(candidate.get("content")).get("parts")):
            call = mapping(part.get("functionCall"))
            if part.get("thought"):
                response.add_reasoning(part.get("text"))
            elif call:
                response.add_tool_call(call.get("name"), call.get("args"))
            else:
                response.add_text(part.get("text"))
        response.finish(candidate.get("finishReason"))


def _count_tokens(usage: ProviderUsage) -> Tokens:
    thoughts = usage.count("thoughtsTokenCount")
    tokens = Tokens(
        input=usage.count("promptTokenCount") + usage.count("toolUsePromptTokenCount"),
        output=usage.count("candidatesTokenCount") + thoughts,
        reasoning=thoughts,
        cache_read=usage.count("cachedContentTokenCount"),
    )
    for detail in mappings(usage.data.get("promptTokensDetails")):
        if detail.get("modality") == "AUDIO":
            tokens.audio_input += ProviderUsage(detail).count("tokenCount")
        elif detail.get("modality") not in ("TEXT", "IMAGE", "VIDEO", "DOCUMENT"):
            tokens.other_input += ProviderUsage(detail).count("tokenCount")
    for detail in mappings(usage.data.get("candidatesTokensDetails")):
        if detail.get("modality") != "TEXT":
            tokens.other_output += ProviderUsage(detail).count("tokenCount")
    return tokens


PROTOCOL = Protocol(
    name="Gemini generateContent",
    hosts=(r"generativelanguage\.googleapis\.com", r"(.+-)?aiplatform\.(.+\.)?googleapis\.com"),
    paths={r":(?:stream)?GenerateContent": "generate", r"/cachedContents": "store"},
    model_in_path=r"/models/([^/:]+):",
    needs_no_model=_needs_no_model,
    vocabulary=Vocabulary(
        instructions=("system_instruction",),
        histories=("contents",),
        keyed_blocks={
            "text": _read_text,
            "thought": only_leftovers,
            "function_call": _read_function_call,
            "function_response": _read_function_response,
            "inline_data": file_reader("an image or a file"),
            "file_data": file_reader("an image or a file"),
        },
        tools={
            "function_declarations": lambda tool: tool.tools("function_declarations"),
        },
        settings=("response_schema", "response_json_schema"),
        sections=(
            *("generation_config", "thinking_config", "safety_settings", "tool_config", "function_calling_config"),
            *("inline_data", "file_data", "media_resolution", "google"),
        ),
        labels=(
            *("mime_type", "response_mime_type", "response_modalities", "thinking_level", "media_resolution"),
            *("safety_settings.category", "safety_settings.threshold", "safety_settings.method"),
            *("media_resolution.level", "function_response.scheduling", "function_calling_config.mode"),
        ),
        unread=("labels",),
        unread_in_messages=("part_metadata",),
        signatures=("thought_signature", "thought_signatures"),
        state=("cached_content", "continuation_token"),
    ),
    output_limits=("max_output_tokens",),
    sample_counts=("candidate_count",),
    tier_fields={"traffic_type": "service"},
    owns_event=lambda event: "candidates" in event or "promptFeedback" in event,
    read_event=_read_event,
    endings={
        "truncated": ("continuation",),
        "refused": (
            *("blocked", "safety", "recitation", "blocklist", "prohibited_content", "spii", "model_armor"),
            *("image_safety", "image_prohibited_content", "image_recitation"),
        ),
        "malformed": ("malformed_function_call", "malformed_response", "unexpected_tool_call", "too_many_tool_calls"),
    },
    count_tokens=_count_tokens,
)

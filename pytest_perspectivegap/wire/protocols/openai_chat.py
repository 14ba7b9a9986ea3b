"""OpenAI's Chat Completions, with what the many compatible servers and gateways add to it."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..._support.digests import digest
from ..answers import Tokens
from ..call import Part
from ..fields import Fields, Vocabulary, file_reader, tool_description
from ..json_values import is_empty, mapping, mappings, string
from ..opaque import are_file_bytes
from ..parsed import ParsedResponse
from ..parts import sealed, server_tool, tool_call
from ..protocol import Protocol
from ..usage import ProviderUsage

_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking", "thinking_blocks")

# Requests.


def _read_tools(request: Fields) -> Iterator[Part]:
    yield from request.tools("tools")
    yield from request.tools("functions")
    if request.get("web_search_options") is not None:  # An empty object switches the search on.
        yield server_tool("web_search_options")
    # Azure's retrieval, OpenRouter's plugins, and the searches of xAI and Alibaba.
    for name in ("data_sources", "plugins", "search_parameters", "enable_search"):
        if request.get(name):
            yield server_tool(name)


def _read_reasoning(message: Fields) -> Iterator[Part]:
    # litellm keeps a second copy among the provider's fields.
    for holder in (message, message.child("provider_specific_fields")):
        yield from holder.content(*_REASONING_FIELDS, kind="reasoning")
        for detail in holder.children("reasoning_details"):  # OpenRouter's form.
            yield from detail.content("text", "summary", kind="reasoning")
            encrypted = detail.take_string("data")
            if encrypted:
                yield sealed("encrypted reasoning", encrypted)


def _read_tool_calls(message: Fields) -> Iterator[Part]:
    calls = message.children("tool_calls")
    if message.get("function_call"):
        calls.append(message.child("function_call"))
    for call in calls:
        function = call
        for name in ("function", "custom"):
            if call.get(name):
                function = call.child(name)
        arguments = function.take_first("arguments", "input", "args")
        function.take_copy_of(arguments, "parsed_arguments")
        yield tool_call(function.take_string("name"), arguments, call.take_string("id"))


def _read_media(message: Fields) -> Iterator[Part]:
    for image in message.children("images"):
        yield image.file("an image")
    if are_file_bytes(message.get("images")):  # Ollama's form.
        yield Part(message.kind, unreadable="an image", reference=digest(message.take("images")))
    if not is_empty(message.get("audio")):
        yield message.child("audio").file("audio")


def _read_text(block: Fields) -> list[Part]:
    return block.content("text", "refusal")


def _needs_no_model(path: str, body: Mapping[str, Any]) -> bool:
    return path.lower().endswith("/chat/completions")


# Responses.


def _read_event(response: ParsedResponse, event: dict[str, Any]) -> None:
    response.may_think_in_text = True
    first_choices = [choice for choice in mappings(event["choices"]) if not choice.get("index")]
    if not first_choices:
        return
    choice = first_choices[0]
    message = mapping(choice.get("message") or choice.get("delta"))
    read_message(response, message or {"content": choice.get("text")})
    reasons = mapping(choice.get("provider_specific_fields")) | choice  # litellm keeps the native reason there.
    response.finish(reasons.get("native_finish_reason"), reasons.get("finish_reason"))
    response.error = mapping(choice.get("error")) or response.error


def read_message(response: ParsedResponse, message: dict[str, Any]) -> None:
    """Add an assistant's message, or a piece of a streamed one, to the response."""
    response.add_text(message.get("content"))
    for block in mappings(message.get("content")):  # Mistral's form.
        if block.get("type") == "thinking":
            response.add_reasoning(block.get("thinking"))
        elif block.get("type") == "refusal":
            response.refused = True
        else:
            response.add_text(block.get("text"))
    response.add_reasoning(message.get("reasoning_content") or message.get("reasoning") or message.get("thinking"))
    if message.get("refusal"):
        response.refused = True

    for call in mappings(message.get("tool_calls")):
        function = mapping(call.get("function") or call.get("custom"))
        arguments = function.get("arguments") or function.get("input")
        response.add_tool_call(function.get("name"), arguments, call.get("index"))
    old_style_call = mapping(message.get("function_call"))
    if old_style_call:
        response.add_tool_call(old_style_call.get("name"), old_style_call.get("arguments"), index=-1)
    if any(string(detail.get("data")) for detail in mappings(message.get("reasoning_details"))):
        response.other_blocks.append({"role": "assistant", "reasoning_details": message["reasoning_details"]})


def _count_tokens(usage: ProviderUsage) -> Tokens:
    written = "prompt_tokens_details.cache_creation_token_details"  # litellm's proxy, in front of Anthropic.
    usage.ignore(
        f"{written}.ephemeral_5m_input_tokens",
        "prompt_cache_miss_tokens",
        "prompt_tokens_details.text_tokens",
        "prompt_tokens_details.image_tokens",
        "completion_tokens_details.text_tokens",
        "completion_tokens_details.accepted_prediction_tokens",
        "completion_tokens_details.rejected_prediction_tokens",
    )
    return Tokens(
        input=usage.count("prompt_tokens"),
        output=usage.count("completion_tokens"),
        reasoning=usage.count("completion_tokens_details.reasoning_tokens", "reasoning_tokens"),
        cache_read=usage.count(
            "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens"
        ),
        cache_write=usage.count(
            "prompt_tokens_details.cache_write_tokens", "prompt_tokens_details.cache_creation_tokens"
        ),
        audio_input=usage.count("prompt_tokens_details.audio_tokens"),
        audio_output=usage.count("completion_tokens_details.audio_tokens"),
        cache_write_1h=usage.count(f"{written}.ephemeral_1h_input_tokens"),
    )


PROTOCOL = Protocol(
    name="OpenAI Chat Completions",
    hosts=(
        r"(.+\.)?api\.openai\.com",
        r".+\.(openai\.azure|services\.ai\.azure|inference\.ai\.azure|models\.ai\.azure|cognitiveservices\.azure)\.com",
        r"(.+\.)?openrouter\.ai",
        r"api\.(mistral|x|together|perplexity|fireworks|cerebras|sambanova|moonshot|cohere|z|minimax|portkey)\.\w+",
        r"api\.(groq|deepseek|deepinfra|voyageai|llama|replicate|ai21|novita|hyperbolic|studio\.nebius)\.\w+",
        r"(integrate|ai)\.api\.nvidia\.com",
        r"dashscope[\w-]*\.aliyuncs\.com",
        r"(router|api-inference)\.huggingface\.co|.+\.endpoints\.huggingface\.cloud",
        r"ai-gateway\.(vercel\.sh|helicone\.ai)|gateway\.ai\.cloudflare\.com|models\.github\.ai|open\.bigmodel\.cn",
    ),
    paths={
        r"/chat/completions": "generate",
        r"embed\w*|/moderations|rerank|/(?:audio|images)/[^/]+": "process",
    },
    model_in_path=r"/deployments/([^/]+)/(?:chat|emb)",
    needs_no_model=_needs_no_model,
    vocabulary=Vocabulary(
        histories=("messages",),
        request_readers=(_read_tools,),
        message_fields={
            **dict.fromkeys((*_REASONING_FIELDS, "reasoning_details", "provider_specific_fields"), _read_reasoning),
            **dict.fromkeys(("tool_calls", "function_call"), _read_tool_calls),
            **dict.fromkeys(("images", "audio"), _read_media),
        },
        typed_blocks={
            "text": _read_text,
            "refusal": _read_text,
            "image_url": file_reader("an image"),
            "input_audio": file_reader("audio"),
            "audio": file_reader("audio"),
            "audio_url": file_reader("audio"),
            "video": file_reader("a video"),
            "video_url": file_reader("a video"),
            "file": file_reader("a file"),
        },
        tools={"function|custom": tool_description},
        settings=("name", "response_format", "prediction", "documents", "chat_template_kwargs"),
        sections=(
            *("stream_options", "tool_choice", "function_call", "function", "reasoning", "audio", "moderation"),
            *("image_url", "input_audio", "file", "prompt_cache_options", "prompt_cache_breakpoint"),
            *("extra_body", "extra_content", "provider_specific_fields", "usage"),
        ),
        labels=(
            *("type", "role", "id", "tool_call_id", "tool_choice", "function_call", "detail", "format", "file_id"),
            *("reasoning_effort", "verbosity", "service_tier", "modalities", "voice", "encoding_format"),
            *("prompt_cache_retention", "ttl", "prompt_cache_options.mode", "prompt_cache_breakpoint.mode"),
        ),
        unread=(
            *("model", "metadata", "user", "safety_identifier", "prompt_cache_key", "stop", "logit_bias", "logprobs"),
            *("provider", "models", "session_id"),  # OpenRouter's routing.
            *("api_key", "extra_headers"),  # Parameters of litellm.
        ),
    ),
    output_limits=("max_tokens", "max_completion_tokens", "max_new_tokens", "n_predict"),
    sample_counts=("n", "best_of"),
    tier_fields={"service_tier": "service"},
    owns_event=lambda event: isinstance(event.get("choices"), list),
    read_event=_read_event,
    endings={
        "complete": ("stop", "tool_calls", "tool_call", "function_call", "complete", "eos", "eos_token", "end"),
        "truncated": ("length", "model_length"),
        "refused": ("content_filter", "sensitive", "error_toxic"),
        "failed": ("error", "insufficient_system_resource", "network_error", "abort"),
    },
    count_tokens=_count_tokens,
)

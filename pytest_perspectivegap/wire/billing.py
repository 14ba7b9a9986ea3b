"""What a request says about how much it can cost: its limits, and the tiers that it asks for."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .json_values import snake_case
from .protocols import PROTOCOLS, VOCABULARY

_NO_OUTPUT = re.compile(r"(embed|rerank|moderations)[^/]*/?$|embed[^/]*/invoke$", re.IGNORECASE)
_INPUT_HELD_ELSEWHERE = re.compile(
    r'"(previous_response_id|previous_message_id|conversation|cachedContent|cached_content)": "'
    r'|"(file_id|fileUri|file_url)": "|"(image_)?url": "http|"s3Location": '
)
_LONG_CACHE = re.compile(r'"ttl": "(?!5m"|30m")')
_STANDARD_TIERS = ("auto", "default", "standard_only", "on_demand", "global", "not_available", "unspecified")
_DEEPEST_SECTION = 3


@dataclass(frozen=True)
class RequestLimits:
    """The fields of one request that bear on its cost."""

    input_bytes: int
    has_tools: bool
    has_unseen_input: bool
    """Whether the provider adds input of its own: a stored conversation, or a file."""
    output_limit: int | None
    """None if the request sets none. 0 if it asks for no output, as an embedding does."""
    samples: int
    passes: int
    """How often the provider may run the model for it: once, and again to compact or to fall back."""
    tiers: Mapping[str, str]
    asks_for_long_cache: bool


def read_limits(path: str, body: object) -> RequestLimits:
    """Read a request's path, without its query, and its JSON."""
    text = json.dumps(body, ensure_ascii=False)
    fields = [(field_path.rpartition(".")[2], value) for field_path, value in _fields(body)]
    limits = []
    samples = 1
    passes = 1
    for name, value in fields:
        if any(name in protocol.output_limits for protocol in PROTOCOLS):
            limits.append(value)
        if isinstance(value, int) and any(name in protocol.sample_counts for protocol in PROTOCOLS):
            samples = max(samples, value)
        if value and any(name in protocol.extra_passes for protocol in PROTOCOLS):
            passes += len(value) if isinstance(value, list) else 1

    output_limit = None
    if _NO_OUTPUT.search(path):
        output_limit = 0
    elif limits and all(isinstance(limit, int) and limit > 0 for limit in limits):
        output_limit = max(limits)
    return RequestLimits(
        input_bytes=len(text.encode(errors="replace")),
        has_tools=any(name == "tools" for name, _ in fields),
        has_unseen_input=bool(_INPUT_HELD_ELSEWHERE.search(text)),
        output_limit=output_limit,
        samples=samples,
        passes=passes,
        tiers=tiers_in(body),
        asks_for_long_cache=bool(_LONG_CACHE.search(text)),
    )


def reasons_beyond_limit(model: str) -> bool:
    """Say whether a model's reasoning is billed on top of the request's output limit, as that of xAI's models is."""
    return model.startswith("xai/") or "grok" in model


def warms_cache(body: object) -> bool:
    """Say whether a request only writes its prompt to the provider's cache, and so gets an empty answer."""
    fields = dict(_fields(body))
    return fields.get("max_tokens") == 0 or fields.get("prompt_cache_options.prewarm") is True


def tiers_in(body: object) -> dict[str, str]:
    """Return the "service", "speed" and "region" that a request asks for or that a response reports."""
    tiers = {}
    for path, value in _fields(body):
        if not (value and isinstance(value, str)):
            continue
        for protocol in PROTOCOLS:
            for name, aspect in protocol.tier_fields.items():
                if f".{path}".endswith(f".{name}"):
                    tiers[aspect] = _tier_named(value)
    return tiers


def _tier_named(word: str) -> str:
    tier = re.sub("^(on_demand|service_tier|traffic_type)_", "", word.lower())  # Gemini's prefixes.
    return "standard" if tier in _STANDARD_TIERS else tier


def _fields(body: object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the snake-case path and the value of each field at the top of a body, or in one of its sections."""
    if not isinstance(body, dict) or prefix.count(".") > _DEEPEST_SECTION:
        return
    for spelling, value in body.items():
        name = snake_case(spelling)
        yield prefix + name, value
        if name in VOCABULARY.sections or name == "parameters":  # Hugging Face's name for its section.
            yield from _fields(value, f"{prefix}{name}.")

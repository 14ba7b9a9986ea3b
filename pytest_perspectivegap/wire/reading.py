"""Turning an HTTP exchange, or a call of `model()`, into a `ModelCall`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._support.plain_data import parse_json
from .call import ModelCall, ModelInput, ModelOutput, Operation, Part, text_of
from .exchange import HttpRequest, HttpResponse
from .fields import EARLIER_TURNS, Fields, read_content
from .json_values import as_list, mapping, string, strings_by_path
from .parsed import ParsedResponse
from .parts import sealed, stored_prompt, text_part
from .protocols import PROTOCOLS, VOCABULARY
from .responses import read_response
from .routing import Route, model_of, route_of

PROTOCOL_NAMES = ", ".join(protocol.name for protocol in PROTOCOLS)

_WRITTEN_OR_FETCHED = ("assistant", "reasoning", "tool call", "tool result")


def read_exchange(request: HttpRequest, response: HttpResponse | None) -> ModelCall | None:
    """Read a request and its response, if one came. Return None if the request has nothing to do with a model."""
    model = model_of(request)
    route = route_of(request.path) or Route("unknown")
    operation = _operation_of(request, route, model)
    if operation is None:
        return None

    body = mapping(request.json)
    model_input = _with_path(_read_input(body, operation), request.path, route)
    output = None
    if response is not None and response.status < 300:
        if operation == "store":
            output = _read_stored(response)
        elif operation in ("generate", "retrieve"):
            output = _read_output(read_response(response.body), model_input)
    return ModelCall(operation, model, model_input, output, body)


def read_chat(
    messages: Sequence[Mapping[str, Any]], parameters: Mapping[str, Any], answer: str | None, model: str | None = None
) -> ModelCall:
    """Read a call of `model()`: chat messages, litellm's parameters and the text of the answer."""
    body = json.loads(json.dumps({"messages": messages, **parameters}))
    output = None
    if answer is not None:
        output = ModelOutput(tuple(text_part("assistant", answer)))
    return ModelCall("generate", model, _read_input(body, "generate"), output, body)


def system_prompt_in(body: object) -> str:
    """Return the system prompt of a request's JSON, in any protocol."""
    return text_of(_read_input(mapping(body), "generate").parts, "system")


def without_known_tool_names(parts: Iterable[Part]) -> list[Part]:
    """Drop each setting that only repeats the name of a tool which the parts describe or call."""
    parts = list(parts)
    names = {part.tool for part in parts if part.kind in ("tool description", "tool call") and part.tool}
    return [part for part in parts if not (part.kind == "setting" and part.text in names)]


def _operation_of(request: HttpRequest, route: Route, model: str | None) -> Operation | None:
    """Return what a request does, or None if it has nothing to do with a model."""
    if route.operation == "retrieve" and request.method == "GET":
        return "retrieve"
    if not isinstance(request.json, dict):
        return None
    if route.operation in ("process", "store"):
        return route.operation
    if model is None:
        return None
    if route.operation == "generate" and _holds_a_turn(request):
        return "generate"
    return "unknown"


def _holds_a_turn(request: HttpRequest) -> bool:
    """Say whether a body is a conversation in a protocol that we read.

    Its path does not tell: Bedrock's `invoke` and Vertex AI's `rawPredict` carry each model's own protocol.
    """
    fields = Fields(request.json, "user", VOCABULARY)
    if any(fields.get(name) is not None for name in (*VOCABULARY.histories, *VOCABULARY.state, "thread")):
        return True
    return isinstance(fields.get("prompt"), dict) or _names_stored_prompt(request.path)


def _names_stored_prompt(path: str) -> bool:
    patterns = [protocol.stored_prompt_path for protocol in PROTOCOLS]
    return any(pattern and re.search(pattern, path, re.IGNORECASE) for pattern in patterns)


def _read_input(body: dict[str, Any], operation: Operation) -> ModelInput:
    request = Fields(body, "user", VOCABULARY)
    conversation = request.get("conversation")
    instructions = request.content(*VOCABULARY.instructions, kind="system")

    parts: list[Part] = []
    references = []
    for name in VOCABULARY.histories:
        items = as_list(request.take(name))
        references += [str(item["id"]) for item in items if _is_reference(item)]
        parts += read_content([item for item in items if not _is_reference(item)], "user", VOCABULARY)
    for reader in VOCABULARY.request_readers:
        parts += reader(request)
    parts += request.leftovers()

    # A stored prompt and an Anthropic thread pass their instructions on to later turns.
    instructions_are_kept = operation == "store" or "thread" in body
    present = [part for part in parts if part.unreadable != EARLIER_TURNS]
    return ModelInput(
        parts=(*instructions, *without_known_tool_names(present)),
        continues=tuple(part.reference for part in parts if part.unreadable == EARLIER_TURNS),
        conversation=string(mapping(conversation).get("id") or conversation) or None,
        references=tuple(references),
        instruction_count=0 if instructions_are_kept else len(instructions),
    )


def _with_path(model_input: ModelInput, path: str, route: Route) -> ModelInput:
    """Add what the path says about the input."""
    if route.operation == "store" and route.id:
        return replace(model_input, continues=(route.id,), conversation=route.id)
    if _names_stored_prompt(path):
        return replace(model_input, parts=(*model_input.parts, stored_prompt("in the request's path")))
    if path.rstrip("/").endswith("/compact"):
        return replace(model_input, compacts=True)
    return model_input


def _is_reference(item: object) -> bool:
    if not (isinstance(item, dict) and item.keys() <= {"id", "type"} and isinstance(item.get("id"), str)):
        return False
    return item.get("type") in (None, "item_reference")


def _read_stored(response: HttpResponse) -> ModelOutput:
    created = mapping(parse_json(response.body))
    return ModelOutput(id=string(created.get("id") or created.get("name")) or None)


def _read_output(response: ParsedResponse, model_input: ModelInput) -> ModelOutput:
    items: dict[str, tuple[Part, ...]] = {}
    parts: list[Part] = []
    if response.items is None:
        parts += text_part("reasoning", response.reasoning)
        parts += text_part("assistant", response.text)
        for call in response.tools.values():
            if call.name:
                parts.append(Part("tool call", call.arguments or "{}", call.name))
        other_parts = read_content(response.other_blocks, "assistant", VOCABULARY)
        parts += [part for part in other_parts if part.unreadable]
    else:
        for item in response.items:
            item_parts = read_content(item, "assistant", VOCABULARY)
            parts += [part for part in item_parts if part.kind in _WRITTEN_OR_FETCHED]
            if string(item.get("id")):
                items[item["id"]] = tuple(item_parts)

    tokens = _new_tokens(response, model_input)
    known = {part.reference for part in parts}
    for token in tokens:
        part = sealed("encrypted reasoning", token)
        if part.reference not in known:
            parts.append(part)
    return ModelOutput(tuple(parts), response.id, tokens, items, finished=response.ending != "pending")


def _new_tokens(response: ParsedResponse, model_input: ModelInput) -> tuple[str, ...]:
    """Return the signatures and tokens that the response gives out. One that it only echoes proves nothing."""
    sent = {part.reference for part in model_input.parts}
    tokens: dict[str, None] = {}
    for path, text in strings_by_path(response.events):
        if not (text and VOCABULARY.holds_token(path)) or text in model_input.continues:
            continue
        if sealed("", text).reference not in sent:
            tokens[text] = None
    return tuple(tokens)

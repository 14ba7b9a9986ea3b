"""A request's *pattern*: what is left of it without the dates, the UUIDs and the order that another run may change."""

import json
import re
from collections.abc import Callable
from typing import Any

from .._support.digests import digest
from ..wire.matching import has_parallel_tool_results, is_reference_field, is_reference_item, with_tool_results_in_order
from .changing_values import ChangingValue, changing_values, without_changing_values
from .requests import Request

_OUR_FIELDS = ("path", "test", "item")


def patterns_to_store(request: Request, *, after_parallel_answers: bool) -> tuple[str, ...]:
    """Return the digests by which another run may find a request. Most have nothing that such a run could change."""
    if not request.to_model:
        return ()
    if after_parallel_answers:
        return pattern_of(request), unordered_pattern_of(request)
    if values_in(request.content) or has_parallel_tool_results(request.content):
        return (pattern_of(request),)
    return ()


def pattern_of(request: Request) -> str:
    """Return a digest that stays the same if dates or UUIDs change, or parallel tools finish in another order."""
    return _digest(request, _map_prompt(request.content, without_changing_values))


def unordered_pattern_of(request: Request) -> str:
    """Return a digest that also stays the same if messages, or the words inside one, come in another order."""
    return _digest(request, _sorted(_map_prompt(request.content, without_changing_values)))


def prompt_texts(content: dict[str, Any]) -> list[str]:
    """Return the texts of a request in which a date or UUID may change, in the order of its pattern."""
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    _map_prompt(content, note)
    return texts


def values_in(content: dict[str, Any]) -> list[ChangingValue]:
    """Return the dates and UUIDs of a request, in the order of its pattern."""
    values: list[ChangingValue] = []
    for text in prompt_texts(content):
        values += changing_values(text)
    return values


def _digest(request: Request, content: Any) -> str:
    origin = request.origin
    return digest([request.model, content, origin.label, origin.test, origin.repeat, origin.scenario])


def _map_prompt(content: dict[str, Any], change: Callable[[str], str]) -> Any:
    """Return a request's content with its tool results in order, and `change` applied to each text of the prompt."""

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, list):
            return [walk(item) for item in with_tool_results_in_order(value)]
        if not isinstance(value, dict) or is_reference_item(value):
            return value
        changed = {}
        for name in sorted(value):
            if name.lower() in _OUR_FIELDS or is_reference_field(name):
                changed[name] = value[name]
            else:
                changed[name] = walk(value[name])
        return changed

    return walk(content)


def _sorted(value: Any) -> Any:
    if isinstance(value, str):
        # In quoted JSON, `\n` would stick to the word that happens to follow it.
        words = re.findall(r"\\.|\w+|\S", value)
        return " ".join(sorted(words))
    if isinstance(value, list):
        return sorted(map(_sorted, value), key=lambda item: json.dumps(item, sort_keys=True))
    if isinstance(value, dict):
        return {name: _sorted(item) for name, item in value.items()}
    return value

"""One parser for each kind of setting. It takes text or a Python value, and its `ValueError` says what is expected."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..client.options import check_parameters
from ..client.pricing import Price


def as_typed(value: object) -> str:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return ",".join(map(str, value)) if several else str(value)  # type: ignore[call-overload]


def one_value(value: object) -> str:
    if not isinstance(value, str | Path) and not hasattr(value, "__float__"):
        raise ValueError(f"expected one value, not a {type(value).__name__}")
    if not (text := str(value).strip()):
        raise ValueError("a value is needed")
    return text


def path(value: object) -> Path:
    return Path(one_value(value)).expanduser()


def dataset(value: object) -> str | Path:
    return one_value(value) if one_value(value) in ("official", "starter") else path(value)


def task(value: object) -> str:
    return one_value(value).replace("-", "_")


def generator(value: object) -> object:
    return value if callable(value) else one_value(value)


def label(value: object) -> str:
    return " ".join(one_value(value).split())


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def list_of(parse: Callable[[object], object]) -> Callable[[object], tuple[object, ...]]:
    def parse_list(value: object) -> tuple[object, ...]:
        if not (words := re.findall(r"[^,\s]+", as_typed(value))):
            raise ValueError("the list is empty")
        return tuple(map(parse, words))

    return parse_list


def one_of(choices: Collection[str]) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if (text := one_value(value)) not in choices:
            raise ValueError(f"expected {' or '.join(choices)}")
        return text

    return parse


def whole_number(least: int, most: float = math.inf) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not re.fullmatch(r"-?\d{1,18}", text := one_value(value)):
            raise ValueError("expected a whole number")
        if not least <= int(text) <= most:
            raise ValueError(f"the least is {least}" if int(text) < least else f"the most is {most}")
        return int(text)

    return parse


def _number(text: str, expected: str) -> float:
    if not re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)([eE]-\d+)?", text.strip()):
        raise ValueError(f"expected {expected}")
    return float(text)


def positive_number(value: object) -> float:
    if (number := _number(one_value(value), "a number above 0")) < 0.001:
        raise ValueError("expected a number above 0")
    return number


def dollars(value: object) -> float:
    return _number(one_value(value).removeprefix("$"), "US dollars, such as 2.50")


def price(value: object) -> Price:
    if len(prices := as_typed(value).split(",")) != 2:
        raise ValueError("expected US dollars for a million input and output tokens, such as 2.50,10")
    return Price(dollars(prices[0]), dollars(prices[1]))


def rate(value: object) -> float:
    text, expected = one_value(value), "a rate such as 0.55 or 55%"
    share = _number(text.removesuffix("%"), expected) / (100 if text.endswith("%") else 1)
    if share > 1:
        raise ValueError(f"expected {expected}")
    return share


def model_name(value: object) -> str:
    if not (text := one_value(value)).isprintable() or text[0] in "\"'":
        raise ValueError("expected a name such as openai/gpt-5.5, without quotes")
    return text


def url(value: object) -> str:
    parts = urlsplit(text := one_value(value))
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected a URL that starts with http:// or https://")
    return text


def variable_name(value: object) -> str:
    if not (text := one_value(value)).isidentifier():
        raise ValueError("expected the name of an environment variable, not the key itself")
    return text


def parameters(value: Any) -> dict[str, Any]:
    """Read request parameters from a mapping, or from `KEY=VALUE` texts."""
    entries = (
        value.items() if isinstance(value, Mapping) else map(_parameter, value if isinstance(value, list) else [value])
    )
    try:
        given: dict[str, Any] = json.loads(json.dumps(dict(entries)))
    except TypeError:
        raise ValueError("expected values that JSON can hold") from None
    check_parameters(given)
    return given


def _parameter(entry: object) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in one_value(entry).partition("="))
    if not equals or not name.isidentifier():
        raise ValueError("expected KEY=VALUE")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value

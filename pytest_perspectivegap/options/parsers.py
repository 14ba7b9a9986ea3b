"""One parser for each kind of option. It takes text or a Python value, and its `ValueError` says what is expected.

Every pytest run imports this module, so the rest of the package is imported only by the parser that needs it.
"""

import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from ..client.pricing import Price

_NAMED_DATASETS = ("official", "starter")
_SMALLEST_POSITIVE = 0.001


def as_typed(value: object) -> str:
    """Return a value as it would stand on a command line, with commas between the entries of a list."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(str, value))
    return str(value)


def one_value(value: object) -> str:
    """Return a text, path or number as text that is not blank."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    is_number = hasattr(value, "__float__")  # NumPy's numbers too.
    if not isinstance(value, str) and not is_number:
        raise ValueError(f"expected one value, not a {type(value).__name__}")
    text = str(value).strip()
    if not text:
        raise ValueError("a value is needed")
    return text


def one_line(value: object) -> str:
    return " ".join(one_value(value).split())


def path(value: object) -> Path:
    if value == "":
        raise ValueError("the path is empty")
    # A shell leaves the ~ in `--out=~/x` alone. pathlib's own method would raise for a user that does not exist.
    return Path(os.path.expanduser(one_value(value)))  # noqa: PTH111


def dataset(value: object) -> str | Path:
    text = one_value(value)
    if text in _NAMED_DATASETS:
        return text
    return path(text)


def task(value: object) -> str:
    return one_value(value).replace("-", "_")


def generator(value: object) -> object:
    if callable(value):
        return value
    return one_value(value)


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def list_of(parse: Callable[[object], object]) -> Callable[[object], tuple[object, ...]]:
    """Return a parser for a list, or for text with commas or spaces between its entries."""

    def parse_list(value: object) -> tuple[object, ...]:
        words = re.findall(r"[^,\s]+", as_typed(value))
        if not words:
            raise ValueError("the list is empty")
        return tuple(map(parse, words))

    return parse_list


def one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        text = one_value(value)
        if text not in choices:
            raise ValueError(f"expected {' or '.join(choices)}")
        return text

    return parse


def whole_number(least: int, most: float = math.inf) -> Callable[[object], int]:
    def parse(value: object) -> int:
        text = one_value(value)
        if not re.fullmatch(r"-?\d{1,18}", text):
            raise ValueError("expected a whole number")
        number = int(text)
        if number < least:
            raise ValueError(f"the least is {least}")
        if number > most:
            raise ValueError(f"the most is {most}")
        return number

    return parse


def _number(text: str, expected: str) -> float:
    # `float` alone would also take a sign, "nan" and "inf".
    if not re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)([eE]-\d+)?", text.strip()):
        raise ValueError(f"expected {expected}")
    return float(text)


def positive_number(value: object) -> float:
    number = _number(one_value(value), "a number above 0")
    if number < _SMALLEST_POSITIVE:
        raise ValueError("expected a number above 0")
    return number


def dollars(value: object) -> float:
    text = one_value(value).removeprefix("$")
    return _number(text, "US dollars, such as 2.50")


def price(value: object) -> "Price":
    from ..client.pricing import Price

    prices = as_typed(value).split(",")
    if len(prices) != 2:
        raise ValueError("expected US dollars for a million input and output tokens, such as 2.50,10")
    return Price(dollars(prices[0]), dollars(prices[1]))


def rate(value: object) -> float:
    """Return `0.55` or `55%` as a share of 1."""
    expected = "a rate such as 0.55 or 55%"
    text = one_value(value)
    share = _number(text.removesuffix("%"), expected)
    if text.endswith("%"):
        share /= 100
    if share > 1:
        raise ValueError(f"expected {expected}")
    return share


def model_name(value: object) -> str:
    text = one_value(value)
    if not text.isprintable() or text.startswith(('"', "'")):
        raise ValueError("expected a name such as openai/gpt-5.5, without quotes")
    return text


def url(value: object) -> str:
    text = one_value(value)
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected a URL that starts with http:// or https://")
    return text


def variable_name(value: object) -> str:
    text = one_value(value)
    if not text.isidentifier():
        raise ValueError("expected the name of an environment variable, not the key itself")
    return text


def parameters(value: object) -> dict[str, Any]:
    """Read request parameters from a mapping, or from one or several `KEY=VALUE` texts."""
    from ..client.options import check_parameters

    if isinstance(value, Mapping):
        given = dict(value)
    elif isinstance(value, list):
        given = dict(map(_parameter, value))
    else:
        given = dict([_parameter(value)])
    try:
        as_json: dict[str, Any] = json.loads(json.dumps(given))
    except TypeError:
        raise ValueError("expected values that JSON can hold") from None
    check_parameters(as_json)
    return as_json


def _parameter(entry: object) -> tuple[str, Any]:
    name, equals, value = one_value(entry).partition("=")
    name = name.strip()
    if not equals or not name.isidentifier():
        raise ValueError("expected KEY=VALUE")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value.strip()

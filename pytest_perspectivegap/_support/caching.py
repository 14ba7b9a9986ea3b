"""Caching slow work that many threads ask for at the same moment."""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def once(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Cache a function as `functools.cache` does, but let the first thread do the work while the others wait."""
    cached: Any = cache(function)
    lock = threading.RLock()

    @wraps(function)
    def locked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        with lock:
            value: Value = cached(*args, **kwargs)
            return value

    return locked

"""What a generator is given, and what it may give back."""

from collections.abc import Callable
from typing import Any, Protocol

from ..benchmark.types import Brief
from ..client.types import Messages as Messages


class Model(Protocol):
    """Takes a prompt or chat messages, and request parameters. Returns the answer's text, which is recorded."""

    def __call__(self, prompt: str | Messages, /, **parameters: Any) -> str: ...

    async def acall(self, prompt: str | Messages, /, **parameters: Any) -> str: ...


Generator = Callable[[Brief, Model], Any]

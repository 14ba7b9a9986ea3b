"""The `model` that one item's generator or test is given."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from ..calls.faults import Fault
from ..calls.interactions import Interaction
from ..calls.options import check_parameters
from ..calls.pricing import Size
from ..calls.types import Asker, Call, Completion, Request
from ..digests import digest
from ..errors import NoAnswerError
from .types import Messages


class Answers(Protocol):
    """Whoever holds the recordings and the limits, perhaps in another process."""

    def ask(
        self, asker: Asker, messages: Messages, parameters: Mapping[str, Any], occurrence: int
    ) -> tuple[str, Call]: ...

    def begin_own_call(self, request: Request, size: Size | None) -> tuple[Interaction, Call] | float: ...

    def end_own_call(self, request: Request, set_aside: float, outcome: Completion | Fault) -> Call | None: ...


class Ledger:
    """What one item asked for and got. A fault stays on it even if the generator catches the exception."""

    def __init__(self, asker: Asker, answers: Answers) -> None:
        self.asker, self.answers = asker, answers
        self.calls: list[Call] = []
        self.fault: NoAnswerError | None = None
        self.unanswered: dict[Request, str] = {}
        """Own calls that have not succeeded, though the client may yet try again."""
        self.last_attempt: dict[tuple[object, Request], Request] = {}
        self._lock = threading.Lock()
        self._asked: Counter[str] = Counter()

    def occurrence(self, request: object) -> int:
        with self._lock:
            self._asked[key := digest(request)] += 1
            return self._asked[key]

    def fail(self, error: NoAnswerError) -> None:
        self.fault = self.fault or error

    def check(self) -> None:
        if self.fault:
            raise self.fault
        for cause in list(self.unanswered.values())[:1]:
            raise NoAnswerError(f"A request of the generator's own client failed: {cause}")


class ItemModel:
    """A `Model` over a function of the messages and the parameters."""

    def __init__(self, answer: Callable[[Messages, Mapping[str, Any]], str]) -> None:
        self._answer = answer

    def __call__(self, prompt: str | Messages, /, **parameters: Any) -> str:
        check_parameters(parameters)
        if isinstance(prompt, str):
            return self._answer([{"role": "user", "content": str(prompt)}], parameters)
        if not (isinstance(prompt, list | tuple) and prompt and all(_is_message(each) for each in prompt)):
            raise TypeError("model() takes a string, or a list of messages like {'role': 'user', 'content': '...'}")
        return self._answer([dict(message) for message in prompt], parameters)

    async def acall(self, prompt: str | Messages, /, **parameters: Any) -> str:
        import asyncio

        return await asyncio.to_thread(self, prompt, **parameters)

    def __repr__(self) -> str:
        return "<model>"


def _is_message(message: object) -> bool:
    return isinstance(message, Mapping) and "role" in message


def recorded_model(ledger: Ledger) -> ItemModel:
    def answer(messages: Messages, parameters: Mapping[str, Any]) -> str:
        if ledger.fault:  # The item is lost already, so nothing more is paid for it.
            raise ledger.fault
        try:
            text, call = ledger.answers.ask(
                ledger.asker, messages, parameters, ledger.occurrence([messages, parameters])
            )
        except NoAnswerError as error:
            ledger.fail(error)
            raise
        ledger.calls.append(call)
        return text

    return ItemModel(answer)

"""What a generator is given, and what it may give back."""

from collections.abc import Callable
from typing import Any, Protocol

from ..benchmark.types import Brief
from ..client.types import Messages


class Model(Protocol):
    """The model under test, as a generator or the `pg_model` fixture is given it. Each call is recorded.

    Example:
        def generate(brief, model):
            plan = model(f"List what each role needs. {brief.prompt}", temperature=0)
            return model([{"role": "system", "content": plan}, {"role": "user", "content": brief.prompt}])
    """

    def __call__(self, prompt: str | Messages, /, **parameters: Any) -> str:
        """Ask the model, or replay its recorded answer.

        Args:
            prompt: The text of one user message, or a list of chat messages.
            **parameters: Request parameters, such as `temperature`. They replace the run's.

        Returns:
            The answer's text.

        Raises:
            NoAnswerError: The call got no answer. The item is then an error, even if the generator catches this.
        """

    async def acall(self, prompt: str | Messages, /, **parameters: Any) -> str:
        """Ask the model in the same way, without blocking the event loop."""


Generator = Callable[[Brief, Model], Any]
"""A function of a brief and a model, which may be async. `answers.py` reads what it returns."""

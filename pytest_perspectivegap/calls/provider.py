"""The provider process, which holds litellm.

It is a process because litellm and vcrpy both change global state. There they cannot touch the user's environment,
logging or HTTP calls, nor the user's tests theirs, and litellm's slow import runs on another core.
"""

import os
from concurrent.futures import Future

from ..subprocess_server import Child
from .faults import Fault
from .options import ModelOptions, Prompt
from .pricing import Price
from .types import Completion

_VARIABLES = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_DROP_PARAMS": None,
    "LITELLM_MODIFY_PARAMS": None,
}
_GRACE = 5.0


class Provider(Child):
    def __init__(self, options: ModelOptions) -> None:
        super().__init__(f"{__package__}.litellm_process", "make_caller", _VARIABLES)
        self._options = options
        self._prices: dict[str, Price | None] = {}

    def find_key(self) -> str | None:
        # The process may have started before a conftest.py set the key.
        environment = {name: value for name, value in os.environ.items() if name not in _VARIABLES}
        return self.launch().begin("find_key", self._options, environment).result()  # type: ignore[no-any-return]

    def price(self, model: str) -> Price | None:
        if model not in self._prices:
            self._prices[model] = self._options.price or self.launch().price(model)
        return self._prices[model]

    def complete(self, prompt: Prompt) -> Completion | Fault:
        reply: Future[Completion | Fault] = self.launch().begin("complete", self._options, prompt)
        try:
            # The client's own time-out starts again with every byte, so a trickle would never trip it.
            return reply.result(self._options.timeout + _GRACE)
        except TimeoutError:
            return Fault("passing", f"No answer within {self._options.timeout:g} s", maybe_billed=True)
        except RuntimeError as error:
            return Fault("passing", f"The response could not be read: {type(error).__name__}", maybe_billed=True)

"""One model that a run asks: the run's own, or its judge."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from .._support.setting_names import setting
from ..errors import InputError, PerspectiveGapError
from ..recording.matching import request_for_chat
from ..recording.requests import Request, RequestOrigin
from ..secrets.redactor import REDACTOR
from .limits import Limits
from .litellm.transport import Transport
from .options import ModelOptions, merge_parameters
from .pricing import Price
from .retries import Retries
from .service import Question
from .types import Fault

_THE_JUDGE = "The judge: "
_MODELS_SETTING = re.compile(r"(?<=<setting:)(?:model|api_base|api_key_env|param|price)(?=[=>])")


class Endpoint:
    """Builds and prices a model's requests, and learns from its faults how it wants to be asked."""

    def __init__(self, options: ModelOptions, transport: Transport, limits: Limits, *, is_judge: bool = False) -> None:
        self.options = options
        self.retries = Retries(options, limits)
        self._transport = transport
        self._is_judge = is_judge
        self._needs_price = limits.budget.max_cost is not None
        self.stream = options.stream
        self._renames_limit = False
        self._prepared = False
        self._no_key_advice: str | None = None
        if options.api_key_env:
            REDACTOR.add_key_variable(options.api_key_env)

    def request(self, question: Question) -> tuple[Request, dict[str, Any]]:
        """Return the request for a call of `model()`, and the parameters to send."""
        options = self.options
        if options.model is None:
            raise InputError(f"There is no model to ask: give {setting('model', 'PROVIDER/NAME')}")
        parameters = merge_parameters(options.parameters, question.parameters)
        REDACTOR.remember_headers(parameters.get("extra_headers"))
        request = request_for_chat(
            options.model,
            options.address,
            question.messages,
            parameters,
            origin=question.origin,
            occurrence=question.occurrence,
            purpose=question.purpose,
            secrets=question.secrets,
        )
        return request, parameters

    def prepare(self) -> None:
        """Raise `InputError` if the model cannot be asked, or its answers cannot be kept under the cap."""
        if self._prepared:
            return
        with self.named_in_errors():
            self._no_key_advice = self._transport.prepare(self.options)
            empty_request, _ = self.request(Question(RequestOrigin(""), []))
            self.price(empty_request)
        self._prepared = True

    def price(self, request: Request) -> Price | None:
        """Return the price of a request. If none is known, raise `InputError` under a cap."""
        price = self.options.price_of(request.model)
        if price or not self._needs_price:
            return price
        raise InputError(
            f"{setting('max_cost')} needs a price, and none is known for {request.model}. Give it in US dollars for a "
            f"million input and output tokens, as in {setting('price', '2.50,10')}."
        )

    def adapted(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters under the names that the provider has asked for."""
        if self._renames_limit and "max_tokens" in parameters:
            return merge_parameters(parameters, {"max_completion_tokens": parameters["max_tokens"]})
        return parameters

    def learns_from(self, fault: Fault, parameters: dict[str, Any], streamed: bool) -> bool:
        """Ask differently from now on, if the fault calls for it. Return True if that alone should cure it."""
        if fault.kind == "rename_limit" and "max_tokens" in parameters:
            self._renames_limit = True
            return True
        we_chose_to_stream = streamed and not self.options.stream
        if fault.kind == "rejected" and we_chose_to_stream and "stream" in fault.message:
            self.stream = False
            return True
        if fault.kind == "unauthorized" and self._no_key_advice:
            raise InputError(f"{fault.message}\n{self._no_key_advice}")
        if fault.timed_out:
            self.stream = True  # A stream keeps the connection from falling silent.
        return False

    @contextlib.contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """For a judge, make an error from the block name it, and name its settings in place of the model's."""
        try:
            yield
        except PerspectiveGapError as error:
            if not self._is_judge:
                raise
            renamed = _MODELS_SETTING.sub(_judges_setting, str(error))
            raise type(error)(_THE_JUDGE + renamed.removeprefix(_THE_JUDGE)) from None


def _judges_setting(models_setting: re.Match[str]) -> str:
    """Return the name of the judge's setting that corresponds to one of the model's."""
    name = models_setting[0]
    if name == "model":
        return "judge"
    return f"judge_{name}"

"""Answers for the whole run: from a recording if there is one, otherwise paid for once and recorded."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

from ..errors import DryRunError, InputError, NoAnswerError, RunStoppedError
from ..files import check_writable, safe_name
from ..rpc import ConnectionLostError
from . import secrets
from .cassette_diff import explain_absence
from .cassettes import CassetteFolder, Recording
from .faults import Fault
from .interactions import Interaction
from .limits import Limits
from .options import ModelOptions, Prompt, endpoint_digest
from .pricing import Price, Size
from .provider import Provider
from .retries import Retrier
from .types import NOT_A_MODEL, Answer, Call, Completion, Request


class ModelService:
    def __init__(self, options: ModelOptions) -> None:
        self.options = options
        self.limits = Limits(options.concurrency, options.rpm, options.max_cost)
        self.provider = Provider(options)
        self.paid: set[Request] = set()
        self.calls: dict[str, Call] = {}
        """By file, every recording that was used or made."""
        self.custom_endpoint = False
        """Some answer came from one. In a replay, only the recordings know."""
        self.unsent: dict[Request, Size] = {}
        """What a dry run would have sent."""
        self.bad_input = False
        """The run stopped for a reason that the user could have been told before it began."""
        self._cassettes = CassetteFolder(options.cassettes)
        self._retrier = Retrier(options.retries, self.limits, self._advice)
        self._lock, self._preparing = threading.Lock(), threading.Lock()
        self._purchases: dict[Request, Future[None]] = {}
        self._prepared = False
        self._unset_key: str | None = None
        if options.api_key_env:
            secrets.watch(options.api_key_env)

    def recorded(self, request: Request) -> Recording | None:
        """The recording that this run may use."""
        options = self.options
        if options.record == "all" and request not in self.paid and not options.why_not_recording:
            return None
        return self._cassettes.find(request, any_endpoint=options.record == "none" or bool(options.why_not_recording))

    def has_nothing_recorded(self) -> bool:
        return (
            self.options.record == "all" or not (self.options.cassettes / safe_name(self.options.model or "")).exists()
        )

    def prepare(self) -> None:
        """Check everything that a paid request needs."""
        with self._preparing:
            if not self._prepared:
                self._unset_key = self._from_provider(self.provider.find_key)
                self._price(self.options.model)
                check_writable(self.options.cassettes)
                self._prepared = True

    def ask(self, prompt: Prompt) -> tuple[str, Call]:
        request = prompt.request
        recording = self.recorded(request)
        if recording is None or request in self._purchases:  # A purchase is written a moment before it is counted.
            self._check_may_call(request, Size.of(request.content["messages"], prompt.parameters))
            self.buy(prompt).result()
            recording = self._cassettes.find(request)
            if recording is None:
                raise NoAnswerError(f"The recording was removed from {self.options.cassettes} during the run.")
        self.custom_endpoint |= recording.request.endpoint != endpoint_digest(None)
        return recording.answer.text, self._use(request, recording)

    def buy(self, prompt: Prompt) -> Future[None]:
        """Get a recording made, once a run. It happens in a thread, so that Ctrl-C cannot lose a paid answer."""
        with self._lock:
            if prompt.request not in self._purchases:
                purchase = self._purchases[prompt.request] = Future()
                threading.Thread(target=self._buy, args=(prompt, purchase), daemon=True).start()
            return self._purchases[prompt.request]

    def begin_own_call(self, request: Request, size: Size | None) -> tuple[Interaction, Call] | float:
        """For a generator's own client: the recording, or else leave to call and what was set aside for that.

        `size` is None for a request that is not to a model.
        """
        recording = self.recorded(request)
        # A response that had a token taken out would break the live calls that follow it.
        if recording and not (self.options.may_call and size is None and secrets.REDACTED in recording.answer.text):
            return recording.interactions[0], self._use(request, recording)
        self._check_may_call(request, size or Size(1))
        check_writable(self.options.cassettes)
        most_cost = size.most_cost(self._price(request.model)) if size else 0.0
        self.limits.charge(most_cost)
        return most_cost

    def end_own_call(self, request: Request, set_aside: float, outcome: Completion | Fault) -> Call | None:
        if isinstance(outcome, Fault):
            self.limits.refund(0.0 if outcome.maybe_billed else set_aside)
            if outcome.kind == "rate_limit":
                self.limits.pause(min(1.0 if outcome.retry_after is None else outcome.retry_after, 600))
            if outcome.kind in ("unauthorized", "fatal") and request.model != NOT_A_MODEL:
                raise self.limits.stop(f"{outcome.message}\nThe generator's own client got this for {request.model}.")
            return None
        answer = outcome.answer
        if answer.output_tokens and (price := self._price(request.model, only_if_capped=not self.options.price)):
            answer = replace(answer, cost=price.of(answer.input_tokens, answer.output_tokens))
            self.limits.refund(set_aside - (answer.cost or 0.0))
        return self._record(request, answer, outcome.interactions)

    def stop_for_input(self, error: InputError) -> RunStoppedError:
        self.bad_input = self.bad_input or not (self.paid or self.limits.stopped)
        return self.limits.stop(str(error))

    def drain(self, announce: Callable[[int], None]) -> None:
        """Send nothing more, and wait for the answers that are already paid for."""
        self.limits.stop("The run has ended.")
        if self.limits.in_flight:
            announce(self.limits.in_flight)
        with self._lock:
            pending = set(self._purchases.values())
        while pending:  # A wait with no end can miss a Ctrl-C that comes just as it begins.
            pending = wait(pending, timeout=0.1).not_done

    def _check_may_call(self, request: Request, size: Size) -> None:
        options = self.options
        if options.dry_run and options.record != "none":
            self.unsent[request] = size
            raise DryRunError("dry run: not recorded")
        if not options.may_call:
            how = options.why_not_recording or "To record it, run again with --pg-record=missing."
            raise NoAnswerError(f"No recording of this request.\n{explain_absence(self._cassettes, request)}\n{how}")

    def _buy(self, prompt: Prompt, purchase: Future[None]) -> None:
        request = prompt.request
        try:
            self.prepare()
            with self._cassettes.claim(request):
                if self.recorded(request) is None:
                    completion = self._retrier.run(request, lambda: self._attempt(prompt))
                    self._record(request, completion.answer, completion.interactions)
        except InputError as error:
            purchase.set_exception(self.stop_for_input(error))
        except BaseException as error:
            purchase.set_exception(error)
        else:
            purchase.set_result(None)

    def _attempt(self, prompt: Prompt) -> Completion | Fault:
        price = self._price(prompt.request.model)
        cost = most_cost = Size.of(prompt.request.content["messages"], prompt.parameters).most_cost(price)
        self.limits.admit(most_cost)
        try:
            outcome: Completion | Fault = self._from_provider(lambda: self.provider.complete(prompt))
            if isinstance(outcome, Fault):
                cost = most_cost if outcome.maybe_billed else 0.0
                if outcome.kind == "unauthorized" and self._unset_key:
                    raise InputError(f"{outcome.message}\nThe endpoint wants a key: set {self._unset_key}.")
            elif outcome.answer.cost is not None and (outcome.answer.output_tokens or not outcome.answer.text):
                cost = outcome.answer.cost  # With no usage to go by, the worst case stands.
            return outcome
        finally:
            self.limits.release(most_cost, cost)

    def _record(self, request: Request, answer: Answer, interactions: Iterable[Interaction]) -> Call:
        try:
            recording = self._cassettes.save(request, answer, list(interactions))
        except RunStoppedError as error:
            raise self.limits.stop(str(error)) from None
        self.paid.add(request)
        return self._use(request, recording)

    def _use(self, request: Request, recording: Recording) -> Call:
        call = recording.call(replayed=request not in self.paid)
        self.calls[call.recording] = call
        return call

    def _price(self, model: str | None, *, only_if_capped: bool = True) -> Price | None:
        if model is None or (only_if_capped and self.options.max_cost is None):
            return None
        price: Price | None = self._from_provider(lambda: self.provider.price(model))
        if price is None and self.options.max_cost is not None:
            raise InputError(
                f"--pg-max-cost needs a price, and none is known for {model}. Give it in US dollars for a million "
                f"input and output tokens, as in --pg-price=2.50,10."
            )
        return price

    def _from_provider(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except ConnectionLostError:
            raise self.limits.stop(
                "The process that holds litellm ended. If running again does not help, see whether "
                '`python -c "import litellm, vcr"` works.'
            ) from None

    def _advice(self, fault: Fault) -> str:
        if fault.kind == "unauthorized":
            return f"Check the key in {self.options.api_key_env or 'the environment'}, and its rights."
        if fault.kind in ("rejected", "fatal"):
            return "Check --pg-model, --pg-param, --pg-api-base and the account."
        return "Check --pg-api-base and the provider's status. What is recorded stays: run again to resume."

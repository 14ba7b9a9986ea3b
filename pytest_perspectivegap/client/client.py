"""The one path of every call: replay it, or else reserve, send, settle and record.

`ask` walks the whole path for `model()`, sending through the transport. The user's own client does its own sending, so
it calls `reserve` before and `settle` after. One process owns the `Client`, and with it the key, the cassettes and the
limits.
"""

import contextlib
import itertools
import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from .._support.files import check_writable
from ..errors import InputError, NoAnswerError, RunStoppedError
from ..recording.recorder import Recorder
from ..secrets.detection import redact_message
from ..secrets.masking import KnownSecrets
from .endpoint import Endpoint
from .limits import Budget, Limits, allow_connections
from .litellm.transport import LiteLLMTransport, Transport
from .options import ModelOptions
from .pricing import Price, Size
from .replies import plain_answer, read_reply
from .service import Question, Reply, Reservation
from .types import Exchange, Fault, Messages, Purpose, Request

logger = logging.getLogger(__name__)

_POLL = 0.1
"""Waits are made in steps, since one with no end can miss a Ctrl-C."""


@dataclass
class _Attempt:
    request: Request
    secrets: KnownSecrets
    price: Price | None
    most_cost: float
    release_claim: Callable[[], object]
    started: float


class Client:
    """Answers requests for a whole run: from a recording if there is one, otherwise paid for once and recorded."""

    def __init__(
        self,
        options: ModelOptions,
        transport: Transport | None = None,
        budget: Budget | None = None,
        judge: ModelOptions | None = None,
    ) -> None:
        self.options, self.recorder = options, Recorder(options)
        self.limits = Limits(options.concurrency, options.rpm, budget or Budget(options.max_cost))
        self._transport = transport or LiteLLMTransport()
        self._model = Endpoint(options, self._transport, self.limits)
        self.judge = judge and Endpoint(judge, self._transport, self.limits, is_judge=True)
        self._preparing, self._folder_checked = threading.Lock(), False
        # Threads share what follows with no lock, so each is changed in one step, and copied before it is looped over.
        self._numbers = itertools.count()
        self._fetches: dict[Request, Future[Reply]] = {}
        self.in_flight: dict[int, _Attempt] = {}
        self._given_up_on: dict[int, _Attempt] = {}
        self.lost_costs: list[float | None] = []
        """For each attempt that gave no answer but may have been billed, the most that it can have cost."""
        self.retries = self.timeouts = 0
        self.bad_input = False
        """The run stopped for a reason that the user could have been told before it began."""
        self.interrupted = False
        """A test's process got Ctrl-C, and is waiting for its answers in flight."""

    # The path of a call.

    def ask(self, question: Question) -> Reply:
        """Replay the answer, or else fetch it through the transport and record it."""
        with self._reporting_errors(question.purpose):
            request, parameters = self.endpoint(question.purpose).request(question)
            if request not in self._fetches and (reply := self.recorder.replay(request, question.secrets)):
                return reply
        # It is fetched in a thread, so that Ctrl-C cannot lose a paid answer, and once, however many items ask.
        fetch = self._fetches.setdefault(request, mine := Future[Reply]())
        if fetch is mine:
            threading.Thread(target=self._fetch, args=(request, question, parameters, fetch), daemon=True).start()
        while not wait([fetch], _POLL).done:
            pass
        return fetch.result()

    def _fetch(self, request: Request, question: Question, parameters: dict[str, Any], fetch: Future[Reply]) -> None:
        try:
            with self._reporting_errors(request.purpose):
                while not isinstance(outcome := self.reserve(request, question.secrets, patience=1.0), Reply):
                    if outcome and (outcome := self._send(outcome, request, question.messages, parameters)):
                        break
        except NoAnswerError as error:
            fetch.set_exception(error)  # It stays, so that the next item to ask does not pay for it again.
        else:
            fetch.set_result(outcome)
            del self._fetches[request]

    def reserve(self, request: Request, secrets: KnownSecrets, patience: float) -> Reply | Reservation | None:
        """Return the recorded reply, or a reservation to settle after sending, or None after `patience` seconds."""
        with self._reporting_errors(request.purpose), contextlib.ExitStack() as unless_reserved:
            if reply := self.recorder.replay(request, secrets):
                return reply
            self.limits.check()
            self.prepare(model=request.purpose == "model" and not request.intercepted)
            is_ours = any(attempt.request == request for attempt in self.in_flight.copy().values())
            if is_ours or not (release_claim := self.recorder.claim(request)):
                self.limits.sleep(min(patience, _POLL))
                return None
            unless_reserved.callback(release_claim)
            if reply := self.recorder.replay(request, secrets):  # Another run has just recorded it.
                return reply
            price, most_cost, endpoint = None, 0.0, self.endpoint(request.purpose)
            if request.purpose != "http":
                price = endpoint.price(request)
                most_cost = price.most(Size.of(request)) if price else 0.0
                endpoint.retries.check_attempts_left(request)
                self._give_up_on(self._is_overdue)
                if not self.limits.admit(request, most_cost, patience):
                    return None
                if endpoint.retries.begin_attempt(request):
                    self.retries += 1
            unless_reserved.pop_all()
            number = next(self._numbers)
            self.in_flight[number] = _Attempt(request, secrets, price, most_cost, release_claim, time.monotonic())
            return Reservation(number)

    def _send(
        self, reservation: Reservation, request: Request, messages: Messages, parameters: dict[str, Any]
    ) -> Reply | None:
        """Make one attempt. Return None if another is due, and raise if none is."""
        endpoint = self.endpoint(request.purpose)
        parameters, stream = endpoint.adapted(parameters), endpoint.stream
        try:
            sent = self._transport.send(endpoint.options, messages, parameters, stream)
        except Exception:
            self.settle(reservation, Fault("fatal", "The transport failed", maybe_billed=True))
            raise
        outcome = self.settle(reservation, sent)
        if isinstance(outcome, Reply):
            return outcome
        if not endpoint.learns_from(outcome, parameters, stream):
            self.limits.sleep(endpoint.retries.after_fault(request, outcome))
        return None

    def settle(self, reservation: Reservation, outcome: Exchange | Fault) -> Reply | Fault:
        """Count the cost and record the answer."""
        attempt = self.in_flight.get(reservation.number) or self._given_up_on[reservation.number]
        request, cost, retries = attempt.request, attempt.most_cost, self.endpoint(attempt.request.purpose).retries
        try:
            with self._reporting_errors(request.purpose):
                answer = outcome if isinstance(outcome, Fault) else read_reply(request, outcome, attempt.price)
                if not isinstance(answer, Fault):
                    assert isinstance(outcome, Exchange)
                    cost = cost if answer.cost is None else answer.cost
                    retries.after_answer(request)
                    return self.recorder.record(request, outcome, answer, attempt.secrets)
                logger.info("%s: %s", request.label, answer.message)
                cost = cost if answer.maybe_billed else 0.0
                if request.purpose != "http" and answer.maybe_billed:
                    self.lost_costs.append(cost if attempt.price else None)
                    self.timeouts += answer.timed_out
                if request.purpose != "http" and request.intercepted:
                    retries.after_fault(request, answer)
                return answer
        finally:
            self._release(reservation.number, cost)

    def record_handled(self, request: Request, exchange: Exchange, secrets: KnownSecrets) -> Reply:
        """Record a response such as 404, which was settled as a fault, now that the user's code has coped with it."""
        with self._reporting_errors(request.purpose):
            self._model.retries.after_answer(request)
            return self.recorder.record(request, exchange, plain_answer(request, exchange), secrets)

    # Before and after a run.

    def endpoint(self, purpose: Purpose) -> Endpoint:
        return self.judge if self.judge and purpose == "judge" else self._model

    def start(self) -> None:
        """Begin the transport's slow loading, without waiting for it."""
        allow_connections(self.options.concurrency)
        self._transport.start()

    def prepare(self, *, model: bool = True) -> None:
        """Raise `InputError` for what would waste a paid call. The user's own client needs no `model` of ours."""
        with self._preparing:
            allow_connections(self.options.concurrency)
            if model:
                self._model.prepare()
            if not self._folder_checked:
                check_writable(self.options.cassettes)
                self._folder_checked = True
            if self.judge:  # No answer is paid for that could not be judged.
                self.judge.prepare()

    @property
    def stopped(self) -> str | None:
        return self.limits.stopped

    def stop(self, reason: str, *, bad_input: bool = False) -> RunStoppedError:
        """Send nothing more, and return the error to raise. The first reason stands."""
        self.bad_input |= bad_input and not (self.recorder.recorded_now or self.stopped)
        return self.limits.stop(reason)

    def interrupt(self) -> None:
        self.interrupted = True
        self.stop("The run was interrupted.")

    def drain(self, announce: Callable[[int], object] = lambda in_flight: None) -> None:
        """Send nothing more, and wait until the answers in flight are recorded."""
        self.stop("The run has ended.")
        if self.in_flight:
            announce(len(self.in_flight))
        while self.in_flight:
            self._give_up_on(self._is_overdue)
            time.sleep(_POLL / 10)

    def abandon(self, label: str) -> None:
        """Stop waiting for what an item's own client has in flight, since its process has died."""
        self._give_up_on(lambda attempt: attempt.request.label == label)

    def close(self) -> None:
        self.stop("The run has ended.")
        self._transport.close()

    def _release(self, number: int, cost: float) -> None:
        if attempt := self.in_flight.pop(number, None):
            attempt.release_claim()
            if attempt.request.purpose != "http":
                self.limits.release(attempt.request, attempt.most_cost, cost)

    def _is_overdue(self, attempt: _Attempt) -> bool:
        return time.monotonic() - attempt.started > self.options.timeout

    def _give_up_on(self, test: Callable[[_Attempt], bool]) -> None:
        """Count attempts of the user's own client at their worst. Should an answer still come, it is recorded."""
        for number, attempt in self.in_flight.copy().items():
            if attempt.request.intercepted and test(attempt):
                self._given_up_on[number] = attempt
                self._release(number, attempt.most_cost)

    @contextlib.contextmanager
    def _reporting_errors(self, purpose: Purpose) -> Iterator[None]:
        """Let only `NoAnswerError` out of the block, and stop the run for anything that is not one item's fault."""
        try:
            with self.endpoint(purpose).named_in_errors():
                yield
        except (RunStoppedError, InputError) as error:
            raise self.stop(str(error), bad_input=isinstance(error, InputError)) from None
        except NoAnswerError:
            raise
        except Exception as error:
            report = redact_message("".join(traceback.format_exception(error)))
            logger.error("%s", report)
            raise self.stop(f"pytest-perspectivegap has a bug. Please report it, with this:\n{report}") from None

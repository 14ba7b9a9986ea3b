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
from dataclasses import dataclass, field
from typing import Any

from .._support.files import check_writable
from .._support.rpc import caller_has_ended
from .._support.setting_names import setting
from ..errors import InputError, NoAnswerError, RunStoppedError
from ..recording.calls import Reply
from ..recording.recorder import Recorder
from ..recording.requests import CaughtRequest, ChatRequest, Purpose, Request
from ..secrets.masking import KnownSecrets
from ..secrets.redactor import REDACTOR
from ..wire.exchange import Exchange
from .batch_queue import BatchQueue, QueuedRequest, batch_request_id
from .endpoint import Endpoint
from .limits import Budget, Limits, allow_connections
from .litellm.transport import LiteLLMTransport, Transport
from .options import ModelOptions
from .pricing import Price, Size
from .replies import plain_answer, read_reply
from .service import Question, Reservation, Wait
from .types import Fault, Messages

logger = logging.getLogger(__name__)

_WAIT_STEP = 0.1
"""Waits are made in steps of so many seconds, since one with no end can miss a Ctrl-C."""


@dataclass
class _Attempt:
    """A request that has been reserved, and is not settled yet."""

    request: Request
    secrets: KnownSecrets
    price: Price | None
    most_cost: float
    release_claim: Callable[[], object]
    """Lets other runs on this machine send the request again."""
    started: float = field(default_factory=time.monotonic)
    sender_has_ended: threading.Event | None = field(default_factory=caller_has_ended.get)
    """If an xdist worker reserved the request, this is set once that worker is gone."""

    @property
    def cost_if_lost(self) -> float | None:
        """The most that the attempt can have cost, or None if its price is not known."""
        return self.most_cost if self.price else None


class Client:
    """Answers requests for a whole run: from a recording if there is one, otherwise paid for once and recorded."""

    def __init__(
        self,
        options: ModelOptions,
        transport: Transport | None = None,
        budget: Budget | None = None,
        judge: ModelOptions | None = None,
    ) -> None:
        self.options = options
        self.recorder = Recorder(options)
        self.limits = Limits(options.concurrency, options.rpm, budget or Budget(options.max_cost))
        self.transport = transport or LiteLLMTransport()
        self._model = Endpoint(options, self.transport, self.limits)
        self.judge = judge and Endpoint(judge, self.transport, self.limits, is_judge=True)
        self.batch_queue = BatchQueue()
        self._preparing = threading.Lock()
        self._folder_checked = False

        # Threads share what follows with no lock, so each is changed in one step, and copied before it is looped over.
        self._reservation_numbers = itertools.count()
        self._fetches: dict[Request, Future[Reply]] = {}
        """The calls of `model()` that are being fetched, and those that have failed for good."""
        self.in_flight: dict[int, _Attempt] = {}
        """By the number of its reservation, each attempt that is not settled yet."""
        self._given_up_on: dict[int, _Attempt] = {}
        """The attempts that nobody waits for any more. See `_give_up_on_lost_attempts`."""
        self._costs_of_faults: list[float | None] = []
        self.retries = 0
        self.timeouts = 0
        self.bad_input = False
        """The run stopped for a reason that the user could have been told before it began."""
        self.interrupted = False
        """A test's process got Ctrl-C, and is waiting for its answers in flight."""

    # The path of a call of `model()`.

    def ask(self, question: Question) -> Reply:
        """Replay the answer, or else fetch it through the transport and record it."""
        with self.reporting_errors(question.purpose):
            request, parameters = self.endpoint(question.purpose).request(question)
            if request not in self._fetches:
                reply = self.recorder.replay(request, question.secrets)
                if reply is not None:
                    if self.options.batch:
                        self.batch_queue.replayed.add(batch_request_id(request))
                    return reply
            if self.options.batch:
                self.limits.check()
                raise self.batch_queue.add(QueuedRequest(request, question, parameters))

        # It is fetched in a thread, so that Ctrl-C cannot lose a paid answer, and once, however many items ask.
        new_fetch: Future[Reply] = Future()
        fetch = self._fetches.setdefault(request, new_fetch)
        if fetch is new_fetch:
            threading.Thread(target=self._fetch, args=(request, question, parameters, fetch), daemon=True).start()
        while not fetch.done():
            wait([fetch], _WAIT_STEP)
        return fetch.result()

    def _fetch(self, request: Request, question: Question, parameters: dict[str, Any], fetch: Future[Reply]) -> None:
        try:
            with self.reporting_errors(request.purpose):
                reply = self._send_until_answered(request, question, parameters)
        except NoAnswerError as error:
            fetch.set_exception(error)  # It stays, so that the next item to ask does not pay for it again.
        else:
            fetch.set_result(reply)
            del self._fetches[request]

    def _send_until_answered(self, request: Request, question: Question, parameters: dict[str, Any]) -> Reply:
        """Make attempts until one is answered. Raise `NoAnswerError` once no further attempt is due."""
        while True:
            turn = self.reserve(request, question.secrets, timeout=1.0)
            if isinstance(turn, Reply):
                return turn
            if isinstance(turn, Wait):
                continue
            outcome = self._send_once(turn, request, question.messages, parameters)
            if isinstance(outcome, Reply):
                return outcome

    def _send_once(
        self, reservation: Reservation, request: Request, messages: Messages, parameters: dict[str, Any]
    ) -> Reply | Fault:
        """Make one attempt. After a fault, return once the next attempt is due, or raise if there is to be none."""
        endpoint = self.endpoint(request.purpose)
        parameters = endpoint.adapted(parameters)
        stream = endpoint.stream
        try:
            sent = self.transport.send(endpoint.options, messages, parameters, stream)
        except Exception:
            self.settle(reservation, Fault("fatal", "The transport failed", maybe_billed=True))
            raise
        outcome = self.settle(reservation, sent)
        if isinstance(outcome, Fault) and not endpoint.learns_from(outcome, parameters, stream):
            delay = endpoint.retries.after_fault(request, outcome)
            self.limits.sleep(delay)
        return outcome

    # Before and after every attempt, whoever sends it.

    def reserve(self, request: Request, secrets: KnownSecrets, timeout: float) -> Reply | Reservation | Wait:
        """Return the recorded reply, or a reservation to settle after sending, or `Wait` after `timeout` seconds."""
        with self.reporting_errors(request.purpose), contextlib.ExitStack() as unless_reserved:
            reply = self.recorder.replay(request, secrets)
            if reply is not None:
                return reply
            self.limits.check()
            if self.options.batch and request.to_model:
                raise InputError(
                    f"{setting('batch')} can buy only the calls of model(), and the application's own client asks "
                    f"{request.model}. Record this run without it."
                )
            self.prepare(model=request.purpose == "model" and isinstance(request, ChatRequest))
            self._give_up_on_lost_attempts()

            # The claim keeps this run and any other on this machine from paying for one request twice.
            release_claim = None
            if not self._is_in_flight(request):
                release_claim = self.recorder.claim(request)
            if release_claim is None:
                self.limits.sleep(min(timeout, _WAIT_STEP))
                return Wait()
            unless_reserved.callback(release_claim)
            reply = self.recorder.replay(request, secrets)
            if reply is not None:  # Another run has just recorded it.
                return reply

            price = None
            most_cost = 0.0
            if request.to_model:
                endpoint = self.endpoint(request.purpose)
                price = endpoint.price(request)
                if price:
                    most_cost = price.most(Size.of(request))
                endpoint.retries.check_attempts_left(request)
                if not self.limits.admit(request, most_cost, timeout):
                    return Wait()
                is_retry = endpoint.retries.begin_attempt(request)
                if is_retry:
                    self.retries += 1

            unless_reserved.pop_all()
            number = next(self._reservation_numbers)
            self.in_flight[number] = _Attempt(request, secrets, price, most_cost, release_claim)
            return Reservation(number)

    def settle(self, reservation: Reservation, outcome: Exchange | Fault) -> Reply | Fault:
        """Count the cost of an attempt, and record its answer if it has one."""
        attempt = self.in_flight.get(reservation.number) or self._given_up_on[reservation.number]
        request = attempt.request
        cost = attempt.most_cost  # The worst is counted unless the outcome shows the real cost.
        try:
            with self.reporting_errors(request.purpose):
                answer = outcome if isinstance(outcome, Fault) else read_reply(request, outcome, attempt.price)
                if isinstance(answer, Fault):
                    if not answer.maybe_billed:
                        cost = 0.0
                    self._count_fault(attempt, answer)
                    return answer

                assert isinstance(outcome, Exchange)
                if answer.cost is not None:
                    cost = answer.cost
                self.endpoint(request.purpose).retries.after_answer(request)
                return self.recorder.record(request, outcome, answer, attempt.secrets)
        finally:
            self._release(reservation.number, cost)
            self._given_up_on.pop(reservation.number, None)

    def record_handled(self, request: Request, exchange: Exchange, secrets: KnownSecrets) -> Reply:
        """Record a response such as 404, which was settled as a fault, now that the user's code has coped with it."""
        with self.reporting_errors(request.purpose):
            self._model.retries.after_answer(request)
            return self.recorder.record(request, exchange, plain_answer(request, exchange), secrets)

    def mark_test_failed(self, recordings: list[str]) -> None:
        """Keep a test that has just made these recordings, and failed, from passing on their placeholders."""
        with self.reporting_errors("http"):
            self.recorder.mark_test_failed(recordings)

    def count_lost_cost(self, most_cost: float | None) -> None:
        """Note an attempt that gave no answer, but may have been billed up to this much."""
        self._costs_of_faults.append(most_cost)

    def _is_in_flight(self, request: Request) -> bool:
        return any(attempt.request == request for attempt in self.in_flight.copy().values())

    def _count_fault(self, attempt: _Attempt, fault: Fault) -> None:
        request = attempt.request
        logger.info("%s: %s", request.label, fault.message)
        if not request.to_model:
            return
        if fault.maybe_billed:
            self.count_lost_cost(attempt.cost_if_lost)
            self.timeouts += fault.timed_out
        # The user's client does its own retrying, but some faults stop the whole run.
        if isinstance(request, CaughtRequest):
            self.endpoint(request.purpose).retries.after_fault(request, fault)

    def _release(self, number: int, cost: float) -> None:
        attempt = self.in_flight.pop(number, None)
        if attempt is None:  # It was given up on, and counted then.
            return
        attempt.release_claim()
        if attempt.request.to_model:
            self.limits.release(attempt.request, attempt.most_cost, cost)

    def _give_up_on_lost_attempts(self) -> None:
        """Stop waiting for attempts of the user's own client that are overdue, or whose process has ended.

        Each is counted at its worst. Should its answer still come, it is recorded.
        """
        for number, attempt in self.in_flight.copy().items():
            if isinstance(attempt.request, ChatRequest):
                continue
            is_overdue = time.monotonic() - attempt.started > self.options.timeout
            is_orphaned = attempt.sender_has_ended is not None and attempt.sender_has_ended.is_set()
            if is_overdue or is_orphaned:
                self._given_up_on[number] = attempt
                self._release(number, attempt.most_cost)

    # Before and after a run.

    def endpoint(self, purpose: Purpose) -> Endpoint:
        """Return the judge's endpoint for the judge's requests, and the model's for all others."""
        if self.judge and purpose == "judge":
            return self.judge
        return self._model

    def start(self) -> None:
        """Begin the transport's slow loading, without waiting for it."""
        allow_connections(self.options.concurrency)
        self.transport.start()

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

    def allows_live_calls(self) -> bool:
        """Say whether the run may pay for what is not recorded."""
        return self.options.live_calls_allowed

    @property
    def lost_costs(self) -> list[float | None]:
        """For each attempt that gave no answer but may have been billed, the most that it can have cost."""
        costs = self._costs_of_faults.copy()
        for attempt in self._given_up_on.copy().values():
            if attempt.request.to_model:
                costs.append(attempt.cost_if_lost)
        return costs

    @property
    def stopped(self) -> str | None:
        """Why the run sends nothing more, if it has been stopped."""
        return self.limits.stopped

    def stop(self, reason: str, *, bad_input: bool = False) -> RunStoppedError:
        """Send nothing more, and return the error to raise. The first reason stands."""
        if bad_input and not self.recorder.recorded_now and not self.stopped:
            self.bad_input = True
        return self.limits.stop(reason)

    def interrupt(self) -> None:
        """Send nothing more: the user pressed Ctrl-C."""
        self.interrupted = True
        self.stop("The run was interrupted.")

    def drain(self, announce: Callable[[int], object] = lambda in_flight: None) -> None:
        """Send nothing more, and wait until the answers in flight are recorded. `announce` is told how many."""
        self.stop("The run has ended.")
        self._give_up_on_lost_attempts()
        if self.in_flight:
            announce(len(self.in_flight))
        while self.in_flight:
            time.sleep(_WAIT_STEP / 10)
            self._give_up_on_lost_attempts()

    def close(self) -> None:
        """Send nothing more, and end the transport's process."""
        self.stop("The run has ended.")
        self.transport.close()

    @contextlib.contextmanager
    def reporting_errors(self, purpose: Purpose) -> Iterator[None]:
        """Let only `NoAnswerError` out of the block, and stop the run for anything that is not one item's fault."""
        try:
            with self.endpoint(purpose).named_in_errors():
                yield
        except (RunStoppedError, InputError) as error:
            raise self.stop(str(error), bad_input=isinstance(error, InputError)) from None
        except NoAnswerError:
            raise
        except Exception as error:
            report = REDACTOR.message("".join(traceback.format_exception(error)))
            logger.error("%s", report)
            raise self.stop(f"pytest-perspectivegap has a bug. Please report it, with this:\n{report}") from None

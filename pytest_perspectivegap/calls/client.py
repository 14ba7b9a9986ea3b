"""The one path of every call: replay it, or else reserve, send, settle and record.

`ask` walks the whole path for `model()`, sending through the transport. The user's own client does its own sending, so
it calls `reserve` before and `settle` after. One process owns the `Client`, and with it the key, the cassettes and the
limits.
"""

import itertools
import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import DryRunError, InputError, NoAnswerError, RunStoppedError
from ..files import check_writable
from ..setting_names import setting
from .cassette_diff import explain_absence
from .cassettes import CassetteFolder, recording_name
from .limits import Budget, Limits, allow_connections
from .masking import KnownSecrets
from .matching import endpoint_digest, request_for_question
from .options import ModelOptions, merge_parameters
from .pricing import Price, Size, total_cost
from .recordings import Recording
from .replies import plain_answer, read_reply
from .retries import Retries
from .secrets import environment_secrets, redact_message, remember_headers, watch
from .service import Question, Reply, Reservation
from .status import ClientStatus, Unsent
from .transports.litellm_transport import LiteLLMTransport, Transport
from .types import Answer, Call, Exchange, Fault, Messages, Request, RequestOrigin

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

    def __init__(self, options: ModelOptions, transport: Transport | None = None, budget: Budget | None = None) -> None:
        self.options = options
        self._transport = transport or LiteLLMTransport()
        self._budget = budget or Budget(options.max_cost)
        self._limits = Limits(options.concurrency, options.rpm, self._budget)
        self._retries = Retries(options, self._limits)
        self._cassettes = CassetteFolder(options.cassettes)
        self._preparing = threading.Lock()
        self._prepared = self._folder_checked = False
        self._no_key_advice: str | None = None
        self._stream, self._rename_limit = options.stream, False
        # Threads share what follows with no lock, so each is changed in one step, and copied before it is looped over.
        self._numbers = itertools.count()
        self._fetches: dict[Request, Future[Reply]] = {}
        self._in_flight: dict[int, _Attempt] = {}
        self._given_up_on: dict[int, _Attempt] = {}
        self._waiting_since: dict[Request, float] = {}
        self._recorded_now: set[Request] = set()
        self._calls: dict[str, Call] = {}
        self._lost: list[tuple[Fault, float | None]] = []
        self._unsent: dict[Request, Size] = {}
        self._bad_input = self._interrupted = self._custom_endpoint = False
        if options.api_key_env:
            watch(options.api_key_env)

    # The path of a call.

    def ask(self, question: Question) -> Reply:
        """Replay the answer, or else fetch it through the transport and record it."""
        try:
            request, parameters = self._request(question)
            if request not in self._fetches and (reply := self._replay(request, question.secrets)):
                return reply
        except InputError as error:
            raise self.stop(str(error), bad_input=True) from None
        self._check_may_send(request)
        # It is fetched in a thread, so that Ctrl-C cannot lose a paid answer, and once, however many items ask.
        fetch = self._fetches.setdefault(request, mine := Future[Reply]())
        if fetch is mine:
            threading.Thread(target=self._fetch, args=(request, question, parameters, fetch), daemon=True).start()
        while not wait([fetch], _POLL).done:
            pass
        return fetch.result()

    def _fetch(self, request: Request, question: Question, parameters: dict[str, Any], fetch: Future[Reply]) -> None:
        try:
            self.prepare()
            while not isinstance(outcome := self.reserve(request, question.secrets, patience=1.0), Reply):
                if outcome is not None and (reply := self._send(outcome, request, question.messages, parameters)):
                    outcome = reply
                    break
            fetch.set_result(outcome)
            del self._fetches[request]  # A failure stays, so that the next item to ask does not pay for it again.
        except Exception as error:
            fetch.set_exception(self._as_no_answer(error))

    def reserve(self, request: Request, secrets: KnownSecrets, patience: float) -> Reply | Reservation | None:
        """Return the recorded reply, or a reservation to settle after sending, or None after `patience` seconds."""
        try:
            if reply := self._replay(request, secrets):
                return reply
            self._check_may_send(request)
            self._check_before_paying()
            if release_claim := self._claim(request, patience):
                return self._admit(request, secrets, patience, release_claim)
        except Exception as error:
            raise self._as_no_answer(error) from None
        return None

    def _send(
        self, reservation: Reservation, request: Request, messages: Messages, parameters: dict[str, Any]
    ) -> Reply | None:
        """Make one attempt. Return None if another is due, and raise if none is."""
        stream, renamed = self._stream, self._rename_limit and "max_tokens" in parameters
        if renamed:
            parameters = merge_parameters(parameters, {"max_completion_tokens": parameters["max_tokens"]})
        try:
            sent = self._transport.send(self.options, messages, parameters, stream)
        except Exception:
            self.settle(reservation, Fault("fatal", "The transport failed", maybe_billed=True))
            raise
        outcome = self.settle(reservation, sent)
        if isinstance(outcome, Reply):
            return outcome
        if outcome.kind == "rename_limit" and "max_tokens" in parameters:
            self._rename_limit = True
        elif outcome.kind == "rejected" and stream and not self.options.stream and "stream" in outcome.message:
            self._stream = False  # This endpoint does not stream.
        elif outcome.kind == "unauthorized" and self._no_key_advice:
            raise InputError(f"{outcome.message}\n{self._no_key_advice}")
        else:
            self._stream = self._stream or outcome.timed_out  # A stream keeps the connection from falling silent.
            self._limits.sleep(self._retries.after_fault(request, outcome))
        return None

    def settle(self, reservation: Reservation, outcome: Exchange | Fault) -> Reply | Fault:
        """Count the cost and record the answer."""
        attempt = self._in_flight.get(reservation.number) or self._given_up_on[reservation.number]
        request, cost = attempt.request, attempt.most_cost
        try:
            answer = outcome if isinstance(outcome, Fault) else read_reply(request, outcome, attempt.price)
            if isinstance(answer, Fault):
                logger.info("%s: %s", request.label, answer.message)
                if request.purpose != "http" and answer.maybe_billed:
                    self._lost.append((answer, cost if attempt.price else None))
                cost = cost if answer.maybe_billed else 0.0
                if request.intercepted and request.purpose != "http":
                    self._retries.after_fault(request, answer)
                return answer
            assert isinstance(outcome, Exchange)
            cost = cost if answer.cost is None else answer.cost
            return self._record(request, outcome, answer, attempt.secrets)
        except Exception as error:
            raise self._as_no_answer(error) from None
        finally:
            self._release(reservation.number, cost)

    def record_handled(self, request: Request, exchange: Exchange, secrets: KnownSecrets) -> Reply:
        """Record a response such as 404, which was settled as a fault, now that the user's code has coped with it."""
        return self._record(request, exchange, plain_answer(request, exchange), _with_ours(secrets))

    # Before and after a run.

    def is_recorded(self, origin: RequestOrigin, messages: Messages, parameters: Mapping[str, Any] = {}) -> bool:
        """Say whether `model(messages, **parameters)` would be replayed."""
        return self._find(self._request(Question(origin, messages, parameters))[0]) is not None

    def recorded_calls(self) -> Iterator[Call]:
        """Yield a call for every recording in the folder, whichever run made it."""
        for path in self.options.cassettes.glob("*/*.json"):
            if recording := Recording.read(path):
                yield recording.call(recording_name(path), replayed=True)

    def start(self) -> None:
        """Begin the transport's slow loading, without waiting for it."""
        allow_connections(self.options.concurrency)
        self._transport.start()

    def prepare(self) -> None:
        """Check everything that a paid call of `model()` needs. Raise `InputError` for what is wrong."""
        with self._preparing:
            if not self._prepared:
                self.start()
                self._no_key_advice = self._transport.prepare(self.options)
                request = self._request(Question(RequestOrigin(""), []))[0]
                self._price(request, Size.of(request))
                self._check_before_paying()
                self._prepared = True

    def stop(self, reason: str, *, bad_input: bool = False) -> RunStoppedError:
        """Send nothing more, and return the error to raise. The first reason stands."""
        self._bad_input |= bad_input and not (self._recorded_now or self.stopped)
        return self._limits.stop(reason)

    def interrupt(self) -> None:
        self._interrupted = True
        self.stop("The run was interrupted.")

    def drain(self, announce: Callable[[int], object] = lambda in_flight: None) -> None:
        """Send nothing more, and wait until the answers in flight are recorded."""
        self.stop("The run has ended.")
        if self._in_flight:
            announce(len(self._in_flight))
        while self._in_flight:
            self._give_up_on(self._is_overdue)
            time.sleep(_POLL / 10)

    def abandon(self, label: str) -> None:
        """Stop waiting for what an item's own client has in flight, since its process has died."""
        self._give_up_on(lambda attempt: attempt.request.label == label)

    def close(self) -> None:
        self.stop("The run has ended.")
        self._transport.close()

    @property
    def stopped(self) -> str | None:
        return self._limits.stopped

    def status(self) -> ClientStatus:
        calls, lost = tuple(call for _, call in sorted(self._calls.copy().items())), self._lost.copy()
        costs = [call.cost for call in calls if not call.replayed]
        return ClientStatus(
            calls=calls,
            answered=len(costs),
            cost=total_cost(costs),
            in_flight=len(self._in_flight),
            retries=self._retries.count,
            timeouts=sum(fault.timed_out for fault, _ in lost),
            rate_limit_wait=self._limits.pause_left,
            waiting_for_other_run=0 if self.stopped else len(self._waiting_since),
            lost_costs=tuple(cost for _, cost in lost),
            stopped=self.stopped,
            bad_input=self._bad_input,
            interrupted=self._interrupted,
            custom_endpoint=self._custom_endpoint,
        )

    def unsent(self, earlier: Sequence["Client"] = ()) -> list[Unsent]:
        """Return what a dry run would have sent, by model, less what `earlier` clients would have recorded by then."""
        beside = [client._unsent for client in earlier if client.options.cassettes == self.options.cassettes]
        recorded = set[Request]().union(*beside) if self.options.record != "all" else ()
        by_model: dict[str, list[Size]] = {}
        for request, size in self._unsent.copy().items():
            if request not in recorded:
                by_model.setdefault(request.model, []).append(size)
        return [Unsent.of(model, sizes, self.options.price_of(model)) for model, sizes in sorted(by_model.items())]

    # The steps.

    def _request(self, question: Question) -> tuple[Request, dict[str, Any]]:
        options = self.options
        if options.model is None:
            raise InputError(f"There is no model to ask: give {setting('model', 'PROVIDER/NAME')}")
        parameters = merge_parameters(options.parameters, question.parameters)
        remember_headers(parameters.get("extra_headers"))
        return request_for_question(options.model, options.address, question, parameters), parameters

    def _find(self, request: Request) -> tuple[Path, Recording] | None:
        options = self.options
        if options.record == "all" and request not in self._recorded_now and not options.why_not_recording:
            return None
        found = self._cassettes.find(request, any_endpoint=options.record == "none" or bool(options.why_not_recording))
        return None if found and options.live_calls_allowed and found[1].lacks_a_credential else found

    def _replay(self, request: Request, secrets: KnownSecrets) -> Reply | None:
        found = self._find(request)
        return found and self._use(request, *found, secrets)

    def _use(self, request: Request, path: Path, recording: Recording, secrets: KnownSecrets) -> Reply:
        secrets = _with_ours(secrets) if recording.masked else secrets
        reply = recording.reply(recording_name(path), request, secrets, replayed=request not in self._recorded_now)
        self._calls[reply.call.recording] = reply.call
        if request.purpose == "model" and not request.intercepted:
            self._custom_endpoint |= recording.request.endpoint != endpoint_digest(None)
        return reply

    def _check_may_send(self, request: Request) -> None:
        options = self.options
        if options.dry_run and options.record != "none":
            self._unsent[request] = Size(1) if request.purpose == "http" else Size.of(request)
            raise DryRunError("dry run: not recorded")
        if not options.live_calls_allowed:
            how = options.why_not_recording or f"To record it, run again with {setting('record', 'missing')}."
            absence = explain_absence(self._cassettes, request, used=self._calls.copy())
            raise NoAnswerError(f"No recording of this request.\n{absence}\n{how}")
        if self.stopped and request not in self._fetches:
            raise RunStoppedError(self.stopped)

    def _check_before_paying(self) -> None:
        if not self._folder_checked:
            allow_connections(self.options.concurrency)
            check_writable(self.options.cassettes)
            self._folder_checked = True

    def _claim(self, request: Request, patience: float) -> Callable[[], object] | None:
        """Keep other runs on this machine from paying for the request too. Return None while one has it in flight."""
        release = self._cassettes.claim(request)
        if release is None:
            if self.stopped:
                raise RunStoppedError(self.stopped)
            if all(attempt.request != request for attempt in self._in_flight.copy().values()):
                since = self._waiting_since.setdefault(request, time.monotonic())
                if time.monotonic() - since > self.options.timeout:  # That run is suspended, or stuck.
                    return lambda: self._waiting_since.pop(request, None)
            self._limits.sleep(min(patience, _POLL))
            return None
        self._waiting_since.pop(request, None)
        return release

    def _admit(
        self, request: Request, secrets: KnownSecrets, patience: float, release_claim: Callable[[], object]
    ) -> Reply | Reservation | None:
        reservation = None
        try:
            if reply := self._replay(request, secrets):  # Another run has just recorded it.
                return reply
            price, most_cost = None, 0.0
            if request.purpose != "http":
                price = self._price(request, size := Size.of(request))
                most_cost = price.most(size) if price else 0.0
                self._retries.check_attempts_left(request)
                self._give_up_on(self._is_overdue)
                # The application decides how many calls its own client makes at once.
                if not self._limits.admit(most_cost, patience, slots=int(not request.intercepted)):
                    return None
                self._retries.before_attempt(request)
            reservation = Reservation(next(self._numbers))
            attempt = _Attempt(request, _with_ours(secrets), price, most_cost, release_claim, time.monotonic())
            self._in_flight[reservation.number] = attempt
            return reservation
        finally:
            if reservation is None:
                release_claim()

    def _price(self, request: Request, size: Size) -> Price | None:
        price = self.options.price_of(request.model)
        if price and price.covers(size.tier):
            return price
        if self._budget.max_cost is None:
            return None
        what = f"{request.model} at service_tier={size.tier}" if price else request.model
        raise InputError(
            f"{setting('max_cost')} needs a price, and none is known for {what}. Give it in US dollars for a million "
            f"input and output tokens, as in {setting('price', '2.50,10')}."
        )

    def _record(self, request: Request, exchange: Exchange, answer: Answer, secrets: KnownSecrets) -> Reply:
        recording = Recording.of(request, exchange, answer, secrets)
        try:
            path = self._cassettes.save(request, recording)
        except RunStoppedError as error:
            raise self.stop(str(error)) from None
        self._recorded_now.add(request)
        self._retries.after_answer(request)
        logger.debug("%s: recorded as %s", request.label, path.name)
        return self._use(request, path, recording, secrets)

    def _release(self, number: int, cost: float) -> None:
        if attempt := self._in_flight.pop(number, None):
            attempt.release_claim()
            if attempt.request.purpose != "http":
                self._limits.release(attempt.most_cost, cost, slots=int(not attempt.request.intercepted))

    def _is_overdue(self, attempt: _Attempt) -> bool:
        return time.monotonic() - attempt.started > self.options.timeout

    def _give_up_on(self, test: Callable[[_Attempt], bool]) -> None:
        """Count attempts of the user's own client at their worst. Should an answer still come, it is recorded."""
        for number, attempt in self._in_flight.copy().items():
            if attempt.request.intercepted and test(attempt):
                self._given_up_on[number] = attempt
                self._release(number, attempt.most_cost)

    def _as_no_answer(self, error: Exception) -> NoAnswerError:
        if isinstance(error, RunStoppedError):
            return self.stop(str(error))
        if isinstance(error, NoAnswerError):
            return error
        if isinstance(error, InputError):
            return self.stop(str(error), bad_input=True)
        report = redact_message("".join(traceback.format_exception(error)))
        logger.error("%s", report)
        return self.stop(f"pytest-perspectivegap has a bug. Please report it, with this:\n{report}")


def _with_ours(secrets: KnownSecrets) -> KnownSecrets:
    """An xdist worker on another machine has other variables than this process."""
    return replace(secrets, environment={**environment_secrets(), **secrets.environment})

"""Recording and replaying the HTTP calls that the user's code makes with a client of its own."""

import contextlib
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace
from urllib.parse import urlsplit

from ..client.log import CallLog
from ..client.replies import needs_handling
from ..client.service import Wait
from ..client.types import Fault
from ..recording.calls import Reply
from ..recording.matching import next_occurrence, request_for_http
from ..recording.normalizing import Normalizer
from ..recording.requests import Request
from ..recording.sanitizing import with_origin
from ..secrets.fields import quoted_credentials, sent_credentials
from ..secrets.masking import Withheld
from ..secrets.redactor import REDACTOR
from ..wire.exchange import ASK_ELSEWHERE, Exchange, HttpRequest, HttpResponse
from ..wire.routing import model_of
from .interception import intercepting
from .interrupts import interrupts
from .protocol import Abort, Decision, Owner, Replay, Send

current_log: ContextVar[CallLog | None] = ContextVar("current_log", default=None)
"""The log that is recording the calling code's requests."""


@contextlib.contextmanager
def capturing(log: CallLog, *, fallback: bool = False) -> Iterator[None]:
    """Record and replay, through `log`, the HTTP calls that are made inside the block with any client.

    Tasks, and threads that copy the context, belong to the log of the code that started them. Any other thread's
    call goes to the only log that is recording. If several are, it is not sent, and each of them gets an
    `UnownedCallError`. A fault ends the user's code with an exception that HTTP clients do not catch, and leaves
    the block as that `NoAnswerError`.

    A `fallback` block takes only requests to models, and takes another thread's only if no other block can.
    """
    client = OwnClient(log, fallback)
    outer_log = current_log.get()
    owner = Owner(client.catch, log.fail, log.service.allows_live_calls, fallback=fallback)
    with intercepting(owner):
        current_log.set(log)
        try:
            yield
        except KeyboardInterrupt:
            client.wait_for_other_threads()
            raise
        except (Abort, Exception, BaseExceptionGroup) as error:
            # Where one of our faults is the real cause, raise that in place of what it led to.
            was_aborted = log.fault is not None and isinstance(error, Abort | BaseExceptionGroup)
            if was_aborted or client.detours:
                log.check()
            raise
        finally:
            current_log.set(outer_log)
    for request, exchange in client.handled_errors:
        request.record_as_handled(exchange)


class OwnClient:
    """The requests that are caught for one log, in one block of the user's code."""

    def __init__(self, log: CallLog, only_models: bool) -> None:
        self.log = log
        self._only_models = only_models
        self.in_flight: set[InterceptedRequest] = set()
        self.failed: dict[Request, list[Request]] = {}
        """By its first occurrence, the occurrences of a request whose last attempt failed."""
        self.handled_errors: list[tuple[InterceptedRequest, Exchange]] = []
        """Responses, such as a tool's 404, that are recorded if the block ends without an exception."""
        self.detours: dict[InterceptedRequest, Exchange] = {}
        """A model's 404s, redirects and context overflows, recorded once a later request to a model is answered."""

    def catch(self, sent: HttpRequest) -> "InterceptedRequest | None":
        """Take a request, or return None if it is to go out untouched."""
        to_model = model_of(sent) is not None
        is_out_of_scope = self._only_models and not to_model
        if is_out_of_scope or self._is_to_ignored_host(sent):
            self.log.unrecorded.append(sent)
            return None
        return InterceptedRequest(self, sent, to_model)

    def wait_for_other_threads(self) -> None:
        """After a first Ctrl-C, send nothing more, and wait for the answers that other threads have paid for."""
        if interrupts.user_gave_up or not self.in_flight:
            return
        self.log.service.interrupt()
        while any(request.may_still_end for request in self.in_flight.copy()):
            time.sleep(0.05)

    def _is_to_ignored_host(self, sent: HttpRequest) -> bool:
        ignore_host = self.log.hooks.ignore_host
        if ignore_host is None:
            return False
        address = urlsplit(sent.url)
        default_port = 443 if address.scheme == "https" else 80
        return bool(ignore_host(address.hostname or "", address.port or default_port))


class InterceptedRequest:
    """A `PendingRequest` that is replayed, or else reserved, settled and recorded, through its log's `Client`."""

    def __init__(self, client: OwnClient, sent: HttpRequest, to_model: bool) -> None:
        log = client.log
        self._client = client
        self._log = log
        self._sent = sent
        self._secrets = log.secrets()
        self._normalizer = Normalizer(sent.json if to_model else None, log.hooks.normalize)
        self._first_occurrence = request_for_http(sent, log.origin, self._secrets, self._normalizer)
        self._request = self._next_occurrence()
        self._place_in_log = log.next_place()
        self._thread = threading.current_thread()
        self._earlier_detours = list(client.detours)

    @property
    def may_still_end(self) -> bool:
        """Whether another thread, which is still running, has this request in flight."""
        return self._thread.is_alive() and self._thread is not threading.current_thread()

    def begin(self, timeout: float) -> Decision:
        log = self._log
        if log.fault:  # The item is lost already, so nothing more is paid for it.
            raise log.fault
        outcome = log.service.reserve(self._request, self._secrets, timeout)
        if isinstance(outcome, Wait):
            return outcome
        if isinstance(outcome, Reply):
            return Replay(self._log_answer(self._fit_to_this_request(outcome)))

        self._reservation = outcome
        self._started = time.monotonic()
        log.unanswered[self._request] = "no response came"
        self._client.in_flight.add(self)
        interrupts.defer(log.service.interrupt)
        return Send()

    def end(self, outcome: HttpResponse | Fault) -> None:
        try:
            if isinstance(outcome, Fault):
                self._settle_fault(outcome)
            else:
                latency = round(time.monotonic() - self._started, 3)
                self._settle_response(Exchange(self._sent, outcome, latency))
        finally:
            self._client.in_flight.discard(self)
            interrupts.resume()

    def record_as_handled(self, exchange: Exchange) -> None:
        """Record an error response, now that the user's code has coped with it."""
        reply = self._log.service.record_handled(self._request, exchange, self._secrets)
        self._log_answer(reply, exchange.response)

    def _settle_fault(self, fault: Fault) -> None:
        self._log.service.settle(self._reservation, fault)
        self._log.unanswered[self._request] = fault.message
        self._expect_retry()

    def _settle_response(self, exchange: Exchange) -> None:
        log = self._log
        request = self._request
        response = exchange.response
        to_record = replace(exchange, response=self._normalizer.to_record(response))
        settled = log.service.settle(self._reservation, to_record)
        if isinstance(settled, Reply):
            self._log_answer(settled, response)
            return

        log.unanswered[request] = settled.message
        # No recording tells of this response's credentials, and the application may yet pass them on.
        REDACTOR.remember(quoted_credentials(response.text))
        if not needs_handling(request, response):
            self._expect_retry()
        elif request.to_model and response.status >= 300:
            self._client.detours[self] = exchange
            if response.status in ASK_ELSEWHERE:  # A prompt that is too long, unlike this, is one item's problem.
                log.detoured.add(request)
        else:
            self._client.handled_errors.append((self, exchange))

    def _expect_retry(self) -> None:
        """Let the client's next try take the place of this attempt, so that a replay finds it."""
        self._client.failed.setdefault(self._first_occurrence, []).append(self._request)

    def _fit_to_this_request(self, reply: Reply) -> Reply:
        """Return a recorded reply with this request's own ids, address and credentials where it echoed them."""
        assert reply.response
        response = self._normalizer.to_replay(reply.response)
        response = with_origin(response, self._sent.url)
        if not reply.withheld:
            return replace(reply, response=response)

        credentials = [Withheld.of(credential) for credential in sent_credentials(self._sent)]
        withheld = {}
        for placeholder, recorded in reply.withheld.items():
            alike = filter(recorded.is_like, credentials)
            withheld[placeholder] = next(alike, recorded)
        return replace(reply, response=response, withheld=withheld)

    def _log_answer(self, reply: Reply, live: HttpResponse | None = None) -> HttpResponse:
        """Add the answer to the log, and return the response for the user's client."""
        entry = self._log.add(self._place_in_log, reply, self._sent, live)
        self._log.unanswered.pop(self._request, None)
        if entry.purpose == "model":
            self._record_earlier_detours()
        assert entry.response is not None
        return entry.response

    def _record_earlier_detours(self) -> None:
        for request in self._earlier_detours:
            exchange = self._client.detours.pop(request, None)
            if exchange is not None:
                request.record_as_handled(exchange)

    def _next_occurrence(self) -> Request:
        """Return the request, numbered by how often the log's code has now made it."""
        first = self._first_occurrence
        with contextlib.suppress(KeyError, IndexError):  # In one step, since another thread may be retrying too.
            return self._client.failed[first].pop()
        return next_occurrence(first, self._log.occurrence)

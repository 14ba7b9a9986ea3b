"""Recording and replaying the HTTP calls that the user's code makes with a client of its own."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from ..client.log import CallLog
from ..client.replies import connection_fault, needs_handling
from ..client.service import Reply, Reservation
from ..client.types import Exchange, Fault, HttpRequest, HttpResponse, Request
from ..recording.file_format import with_origin
from ..recording.matching import model_of, request_for_http
from ..recording.normalizing import Normalizer
from ..secrets.detection import remember_headers, sent_credentials
from ..secrets.masking import Withheld
from ..wire.exchange import ASK_ELSEWHERE
from .interception import Abort, Owner, intercepting

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

current_log: ContextVar[CallLog | None] = ContextVar("current_log", default=None)
"""The log that is recording the calling code's requests."""


@contextlib.contextmanager
def recording(log: CallLog, *, fallback: bool = False) -> Iterator[None]:
    """Record and replay, through `log`, the HTTP calls that are made inside the block with any client.

    Tasks, and threads that copy the context, belong to the log of the code that started them. Any other thread's
    call goes to the only log that is recording. If several are, it is not sent, and each of them gets an
    `UnownedCallError`. A fault ends the user's code with an exception that HTTP clients do not catch, and leaves
    the block as that `NoAnswerError`.

    A `fallback` block takes only requests to models, and takes another thread's only if no other block can.
    """
    client, outer = OwnClient(log, fallback), current_log.get()
    with intercepting(Owner(client.catch, log.fail, fallback=fallback)):
        current_log.set(log)
        try:
            yield
        except KeyboardInterrupt:
            if not _interrupts.gave_up and client.in_flight:
                log.service.interrupt()
                while any(each.may_still_end for each in client.in_flight.copy()):
                    time.sleep(0.05)
            raise
        except (Abort, Exception, BaseExceptionGroup) as error:
            if client.detours or (log.fault and isinstance(error, Abort | BaseExceptionGroup)):
                log.check()
            raise
        finally:
            current_log.set(outer)
    for request, exchange in client.to_be_handled:
        request.record_as_handled(exchange)


class OwnClient:
    """The requests that are caught for one log, in one block of the user's code."""

    def __init__(self, log: CallLog, fallback: bool) -> None:
        self.log, self._fallback = log, fallback
        self.in_flight: set[InterceptedRequest] = set()
        self.failed: dict[Request, list[Request]] = {}
        """By its first occurrence, the occurrences of a request whose last attempt failed."""
        self.to_be_handled: list[tuple[InterceptedRequest, Exchange]] = []
        """Responses, such as a tool's 404, that are recorded if the block ends without an exception."""
        self.detours: dict[InterceptedRequest, Exchange] = {}
        """A model's 404s and redirects. They are recorded once a later request to a model is answered."""

    def catch(self, caught: HttpRequest) -> "InterceptedRequest | None":
        address, to_model, ignores = urlsplit(caught.url), model_of(caught) is not None, self.log.hooks.ignore_host
        if ignores and ignores(address.hostname or "", address.port or (443 if address.scheme == "https" else 80)):
            if to_model:
                self.log.unrecorded.append(caught)
            return None
        return InterceptedRequest(self, caught, to_model) if to_model or not self._fallback else None


class InterceptedRequest:
    """One request, from the moment that it is caught."""

    def __init__(self, owner: OwnClient, caught: HttpRequest, to_model: bool) -> None:
        self._owner, self._log, self._caught = owner, owner.log, caught
        self._secrets = self._log.secrets()
        remember_headers(caught.headers)
        self._normalizer = Normalizer(caught.json if to_model else None, self._log.hooks.normalize)
        self._first = request_for_http(caught, self._log.origin, self._secrets, self._normalizer)
        self._request, self._place = self._next_occurrence(), self._log.next_place()
        self._thread, self._earlier_detours = threading.current_thread(), list(owner.detours)

    @property
    def may_still_end(self) -> bool:
        return self._thread.is_alive() and self._thread is not threading.current_thread()

    def begin(self, patience: float) -> HttpResponse | bool:
        if self._log.fault:  # The item is lost already, so nothing more is paid for it.
            raise self._log.fault
        granted = self._log.service.reserve(self._request, self._secrets, patience)
        if isinstance(granted, Reply):
            return self._answered(self._fitted(granted))
        if isinstance(granted, Reservation):
            self._reservation, self._started = granted, time.monotonic()
            self._log.unanswered[self._request] = "no response came"
            self._owner.in_flight.add(self)
            _interrupts.hold(self._log.service.interrupt)
        return granted is not None

    def end(self, outcome: HttpResponse | BaseException) -> None:
        try:
            if isinstance(outcome, HttpResponse):
                self._settle(Exchange(self._caught, outcome, round(time.monotonic() - self._started, 3)))
            else:
                given_up = Fault("transient", f"It was given up with {type(outcome).__name__}", maybe_billed=True)
                self._settle(connection_fault(outcome, self._caught.url) or given_up)
        finally:
            self._owner.in_flight.discard(self)
            _interrupts.release()

    def record_as_handled(self, exchange: Exchange) -> None:
        self._answered(self._log.service.record_handled(self._request, exchange, self._secrets), exchange.response)

    def _fitted(self, reply: Reply) -> Reply:
        """Return a recorded reply with this request's own ids, address and credentials where it echoed them."""
        assert reply.response
        response = with_origin(self._normalizer.to_replay(reply.response), self._caught.url)
        sent = [Withheld.of(each) for each in sent_credentials(self._caught)] if reply.withheld else []
        withheld = {mark: next(filter(note.is_like, sent), note) for mark, note in reply.withheld.items()}
        return replace(reply, response=response, withheld=withheld)

    def _answered(self, reply: Reply, live: HttpResponse | None = None) -> HttpResponse:
        entry = self._log.add(self._place, reply, self._caught, live)
        self._log.unanswered.pop(self._request, None)
        for request in self._earlier_detours if entry.purpose == "model" else ():
            if exchange := self._owner.detours.pop(request, None):
                request.record_as_handled(exchange)
        return entry.response

    def _settle(self, outcome: Exchange | Fault) -> None:
        log, request = self._log, self._request
        stored = outcome
        if isinstance(outcome, Exchange):
            stored = replace(outcome, response=self._normalizer.to_record(outcome.response))
        settled = log.service.settle(self._reservation, stored)
        if isinstance(settled, Reply):
            assert isinstance(outcome, Exchange)
            self._answered(settled, outcome.response)
            return
        log.unanswered[request] = settled.message
        if isinstance(outcome, Exchange) and needs_handling(request, outcome.response):
            if request.purpose != "http" and outcome.response.status in ASK_ELSEWHERE:
                self._owner.detours[self] = outcome
                log.detoured.add(request)
            else:
                self._owner.to_be_handled.append((self, outcome))
        else:
            self._owner.failed.setdefault(self._first, []).append(request)

    def _next_occurrence(self) -> Request:
        # A client's retry takes the place of the attempt that failed, so that a replay finds it.
        with contextlib.suppress(KeyError, IndexError):
            return self._owner.failed[self._first].pop()
        first, count = self._first, self._log.occurrence
        occurrence, legacy = count(first.digest), first.legacy
        if legacy and (legacy_occurrence := count(["legacy", legacy.digest])) > 1:
            legacy = replace(legacy, occurrence=legacy_occurrence)
        # A copy would have to be digested again.
        return (
            first
            if occurrence == 1 and legacy is first.legacy
            else replace(first, occurrence=occurrence, legacy=legacy)
        )


class _Interrupts:
    """Puts off Ctrl-C while the main thread has a request in flight, since it would lose the answer."""

    def __init__(self) -> None:
        self._held = 0
        self._handlers: dict[int, Callable[..., Any]] = {}
        self._pending: int | None = None
        self.gave_up = False
        """A second Ctrl-C came."""

    def hold(self, on_signal: Callable[[], None]) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        self._held += 1
        if self._held > 1:
            return

        def note(number: int, frame: object) -> None:
            if self._pending is None:
                self._pending = number
                threading.Thread(target=on_signal, daemon=True).start()  # It takes locks, so not in a handler.
            else:
                self.gave_up = True
                self._restore()

        self.gave_up = False
        self._handlers = {number: each for number in _SIGNALS if callable(each := signal.getsignal(number))}
        for number in self._handlers:
            signal.signal(number, note)

    def release(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self._held -= 1
            if not self._held:
                self._restore()

    def _restore(self) -> None:
        handlers, pending, self._handlers, self._pending = self._handlers, self._pending, {}, None
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if pending is not None:
            handlers[pending](pending, None)


_interrupts = _Interrupts()

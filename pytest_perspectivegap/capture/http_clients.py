"""Catching the requests of this process's HTTP clients, with vcrpy's patches.

vcrpy replaces each client's way of sending with a stub. The stub asks a cassette for a recorded response, or else sends
the request and gives the cassette the live one. It neither reports a request that failed nor lets an async one wait, so
each stub is wrapped here in a guard that does both.
"""

import asyncio
import contextlib
import functools
import json
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from unittest import mock

from vcr.cassette import Cassette
from vcr.filters import decode_response
from vcr.patch import _bindings, patch_cassette
from vcr.stubs import VCRConnection, httpx_stubs

from ..client.log import UnownedCallError
from ..client.service import Wait
from ..client.types import Fault
from ..errors import NoAnswerError
from ..wire.exchange import HttpRequest, HttpResponse
from .owners import current_owner, find_owner, possible_owners
from .protocol import Abort, Owner, PendingRequest, Replay, Send, fault_of
from .proxy import shared_proxy

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_WAIT_STEP = 0.5
"""A blocking request waits for its turn in steps of so many seconds, since a wait with no end can miss a Ctrl-C."""
_ASYNC_WAIT_STEP = 0.05
_SERVER_WOULD_NOT_RUN = (
    "it went to a server on this machine, and meanwhile a model was called through pg_proxy. If it were recorded, that "
    "server's agents would not run in a replay. Have pytest_perspectivegap_ignore_host return True for that server."
)


@contextlib.contextmanager
def patch_http_clients() -> Iterator[None]:
    """Put vcrpy's patches in place for every thread."""
    # vcrpy ties a cassette to the thread that opens it, and serves the other threads only while that one is alive and
    # the only one. Blocks begin and end in any thread, so the cassette gets a thread of its own.
    installed: Future[None] = Future()
    done = threading.Event()
    holder = threading.Thread(target=_hold_patches, args=(installed, done), daemon=True)
    holder.start()
    try:
        installed.result()
        yield
    finally:
        done.set()
        holder.join()


def adopt_patches_after_fork() -> None:
    """In a forked child, tie the cassette to the one thread that is left."""
    _bindings.lock = threading.RLock()  # Another thread may have held it.
    for cassettes in list(_bindings.owners.values()):
        _bindings.owners = {threading.current_thread(): cassettes}


def is_inside_patched_client() -> bool:
    """Say whether the calling code is part of a request that the patches have seen."""
    return _current_stub_call.get() is not None


def _hold_patches(installed: Future[None], done: threading.Event) -> None:
    with contextlib.ExitStack() as stack:
        try:
            for guard in _guards():
                stack.enter_context(guard)
            stack.enter_context(patch_cassette(_Interceptor("perspectivegap", record_mode="all")))
        except Exception as error:
            installed.set_exception(error)
            return
        installed.set_result(None)
        done.wait()


# What the stubs ask of their cassette.


class _LeaveStubError(Exception):
    """Leaves vcrpy's stub for httpx, which would read the whole response even of a request that it does not record."""


class _TryLaterError(Exception):
    """An async request must wait for its turn, and must not hold up its event loop meanwhile."""


@dataclass
class _StubCall:
    """One request's passage through a stub of vcrpy's."""

    may_block: bool = True
    ends_with_response: bool = False
    can_leave_stub: bool = False
    request: HttpRequest | None = None
    proxied_before: int | None = None
    """How many requests `pg_proxy` had served when this one was caught, if this one could lead to more."""
    owner: Owner | None = None
    caught: PendingRequest | None = None
    untouched: bool = False
    sent: bool = False
    response: HttpResponse | None = None

    def begin(self, vcr_request: Any) -> HttpResponse | None:
        """Return the response to replay, or None to have the stub send the request."""
        if self.caught is None:  # An async request that had to wait was caught at its first try.
            self._catch(vcr_request)
        if self.owner is None or self.caught is None:
            self.untouched = True
            if self.can_leave_stub:
                raise _LeaveStubError
            return None

        with self.owner.aborting_on_error():
            decision = self._wait_for_turn(self.caught)
        if isinstance(decision, Replay):
            return decision.response
        self.sent = True
        return None

    def end(self, error: BaseException | None) -> None:
        """Tell the owner what came of the request, if it was sent."""
        if not self.sent or self.owner is None or self.caught is None or self.request is None:
            return
        outcome = self.response or fault_of(error or ConnectionError("no response came"), self.request.url)
        if self._made_a_server_call_a_model(self.request):
            outcome = Fault("transient", _SERVER_WOULD_NOT_RUN)
        with self.owner.aborting_on_error():
            self.caught.end(outcome)

    def _made_a_server_call_a_model(self, request: HttpRequest) -> bool:
        proxy = shared_proxy.running
        if proxy is None or self.proxied_before is None:
            return False
        return proxy.count_for(request) != self.proxied_before

    def _catch(self, vcr_request: Any) -> None:
        try:
            self.owner = find_owner(current_owner.get())
        except UnownedCallError:
            raise Abort from None
        if self.owner is None:
            return
        with self.owner.aborting_on_error():
            request = _http_request(vcr_request)
            proxy = shared_proxy.running
            if proxy is not None:
                if proxy.will_see(request):
                    return
                self.proxied_before = proxy.count_for(request)
            self.request = request
            self.caught = self.owner.catch(request)

    def _wait_for_turn(self, caught: PendingRequest) -> Replay | Send:
        timeout = _WAIT_STEP if self.may_block else 0
        while True:
            decision = caught.begin(timeout)
            if not isinstance(decision, Wait):
                return decision
            if not self.may_block:
                raise _TryLaterError


_current_stub_call: ContextVar[_StubCall | None] = ContextVar("current_stub_call", default=None)


class _Interceptor(Cassette):  # type: ignore[misc]
    """A cassette that holds nothing, and asks each request's owner instead."""

    def can_play_response_for(self, request: Any) -> bool:
        return True  # Or vcrpy would connect before it knows the request.

    def filter_request(self, request: Any) -> Any:
        # vcrpy reads the whole response of a request that is kept here, and some streams never end.
        stub_call = getattr(request, "stub_call", None)
        if stub_call is not None and stub_call.untouched:
            return None
        if not possible_owners(current_owner.get()):
            return None
        return request

    def _try_play_response(self, request: Any) -> dict[str, Any] | None:
        stub_call = _current_stub_call.get() or _StubCall(ends_with_response=True)
        request.stub_call = stub_call
        response = stub_call.begin(request)
        if response is None:
            return None
        return {
            "status": {"code": response.status, "message": "Recorded"},
            "headers": {name: [value] for name, value in response.headers.items()},
            "body": {"string": response.body},
        }

    def append(self, request: Any, response: Mapping[str, Any]) -> None:
        self._append_filtered_request(request, response)

    def _append_filtered_request(self, request: Any, response: Mapping[str, Any]) -> None:
        # aiohttp follows redirects by itself, and reports each. The last one is the response.
        stub_call = getattr(request, "stub_call", None) or _current_stub_call.get()
        if stub_call is None or not stub_call.sent:
            return
        stub_call.response = _http_response(response)
        if stub_call.ends_with_response:
            stub_call.end(None)


def _http_request(vcr_request: Any) -> HttpRequest:
    headers = {str(name).lower(): _as_text(value) for name, value in vcr_request.headers.items()}
    body = vcr_request.body
    if not isinstance(body, list):
        body = vcr_request.body_bytes
    if body is not None and not isinstance(body, bytes | bytearray | memoryview):
        # aiohttp's `json=` and `data=` arrive before it has encoded them.
        try:
            body = json.dumps(body, default=_as_text).encode()
        except (TypeError, ValueError):
            raise NoAnswerError(f"A request body of type {type(body).__name__} cannot be recorded.") from None
    return HttpRequest(vcr_request.method.upper(), vcr_request.uri, headers, bytes(body or b""))


def _http_response(vcr_response: Mapping[str, Any]) -> HttpResponse:
    encoded_body = vcr_response["body"].get("string") or b""
    decoded = decode_response({**vcr_response, "body": {"string": encoded_body}})
    headers = {name.lower(): ", ".join(values) for name, values in decoded["headers"].items()}
    body = decoded["body"]["string"]
    if headers.get("content-encoding") == "zstd":  # HTTP clients ask for it, but vcrpy does not undo it.
        del headers["content-encoding"]
        with contextlib.suppress(zstd.ZstdError):  # Any client but httpx has undone it already.
            body = zstd.decompress(body)
    return HttpResponse(decoded["status"]["code"], headers, body)


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, str | int):
        return str(value)
    raise TypeError


# The guards around the stubs.


def _guards() -> Iterator[Any]:
    """Yield the patches that wrap each of vcrpy's stubs in a guard."""
    yield mock.patch.object(VCRConnection, "getresponse", _guard(VCRConnection.getresponse))
    yield _guard_stubs_from(httpx_stubs, "vcr_handle_request", _guard)
    yield _guard_stubs_from(httpx_stubs, "vcr_handle_async_request", _guard_async)
    with contextlib.suppress(ImportError):
        from vcr.stubs import aiohttp_stubs

        yield _guard_stubs_from(aiohttp_stubs, "vcr_request", _guard_async)
    with contextlib.suppress(ImportError):
        from vcr.stubs import tornado_stubs

        yield _guard_stubs_from(tornado_stubs, "vcr_fetch_impl", _guard_callback)


def _guard_stubs_from(module: Any, factory_name: str, guard: Callable[..., Any]) -> Any:
    """Return a patch of the function with which vcrpy makes a stub for a client's own way of sending."""
    make_stub = getattr(module, factory_name)

    def make_guarded_stub(get_cassette: Any, send: Any, *httpx: Any) -> Any:
        stub = make_stub(get_cassette, send, *httpx)
        send_untouched = send if httpx else None
        guarded = guard(stub, send_untouched)
        guarded.__wrapped__ = send  # vcrpy finds the client's own function here.
        return guarded

    return mock.patch.object(module, factory_name, make_guarded_stub)


def _guard(stub: Callable[..., Any], send_untouched: Any = None) -> Callable[..., Any]:
    @functools.wraps(stub)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        with _inside(_StubCall(can_leave_stub=send_untouched is not None)):
            with contextlib.suppress(_LeaveStubError):
                return stub(*args, **kwargs)
            return send_untouched(*args)

    return guarded


def _guard_async(stub: Callable[..., Any], send_untouched: Any = None) -> Callable[..., Any]:
    @functools.wraps(stub)
    async def guarded(*args: Any, **kwargs: Any) -> Any:
        with _inside(_StubCall(may_block=False, can_leave_stub=send_untouched is not None)):
            while True:
                try:
                    return await stub(*args, **kwargs)
                except _LeaveStubError:
                    break
                except _TryLaterError:
                    pass
                await asyncio.sleep(_ASYNC_WAIT_STEP)
            return await send_untouched(*args)

    return guarded


def _guard_callback(stub: Callable[..., Any], send_untouched: None) -> Callable[..., Any]:
    """Guard a stub that returns at once. Its call ends when the response is given to the cassette."""

    @functools.wraps(stub)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        token = _current_stub_call.set(_StubCall(ends_with_response=True))
        try:
            return stub(*args, **kwargs)
        finally:
            _current_stub_call.reset(token)

    return guarded


@contextlib.contextmanager
def _inside(stub_call: _StubCall) -> Iterator[None]:
    """Let the cassette find this stub call, and end the call however the block is left."""
    token = _current_stub_call.set(stub_call)
    try:
        yield
    except BaseException as error:
        stub_call.end(error)
        raise
    else:
        stub_call.end(None)
    finally:
        _current_stub_call.reset(token)

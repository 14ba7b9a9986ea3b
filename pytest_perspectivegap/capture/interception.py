"""Catching HTTP requests with vcrpy's patches, and handing each to the owner of the code that made it.

vcrpy asks a cassette for a recorded response, and gives it the live one. It neither reports a request that failed nor
lets an async one wait, so each of its stubs is wrapped here in a guard that does both.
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
from dataclasses import dataclass, field
from typing import Any, Protocol
from unittest import mock

from vcr.cassette import Cassette
from vcr.filters import decode_response
from vcr.patch import patch_cassette
from vcr.stubs import VCRConnection, httpx_stubs

from ..client.log import UnownedCallError
from ..client.types import HttpRequest, HttpResponse
from ..errors import NoAnswerError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PATIENCE = 0.5
_ASYNC_POLL = 0.05


class Abort(BaseException):
    """Ends the user's code from inside its HTTP client, which would catch an Exception and try again."""


class CaughtRequest(Protocol):
    def begin(self, patience: float) -> HttpResponse | bool:
        """Return the response to replay, or True to send the request, or False to be asked again."""

    def end(self, outcome: HttpResponse | BaseException) -> None:
        """Take what came of sending it."""


@dataclass(eq=False)
class Owner:
    """Takes the requests of one block of code. If `catch` returns None, the request goes out untouched."""

    catch: Callable[[HttpRequest], CaughtRequest | None]
    fail: Callable[[NoAnswerError], None] = lambda error: None
    adopts_threads: bool = True
    fallback: bool = False
    """It adopts a thread only if no other owner can."""
    thread: threading.Thread = field(default_factory=threading.current_thread)

    @contextlib.contextmanager
    def aborting(self) -> Iterator[None]:
        try:
            yield
        except NoAnswerError as error:
            self.fail(error)
            raise Abort from None


@contextlib.contextmanager
def intercepting(owner: Owner) -> Iterator[None]:
    """Give `owner` the requests that are made inside the block. Any number of threads or tasks may be in one."""
    outer = _current_owner.get()
    _patches.add(owner)
    _current_owner.set(owner)
    try:
        yield
    finally:
        _current_owner.set(outer)  # Not by token, since a fixture may leave the block in another context.
        _patches.remove(owner)


@dataclass
class _Attempt:
    """One pass through a stub of vcrpy's."""

    may_block: bool = True
    guarded: bool = True
    can_leave_stub: bool = False
    owner: Owner | None = None
    caught: CaughtRequest | None = None
    sent: bool = False
    untouched: bool = False
    response: HttpResponse | None = None

    def leave_untouched(self) -> None:
        self.untouched = True
        if self.can_leave_stub:
            raise _UntouchedError

    def finish(self, error: BaseException | None) -> None:
        if self.sent and self.owner and self.caught:
            with self.owner.aborting():
                self.caught.end(self.response or error or ConnectionError("no response came"))


class _UntouchedError(Exception):
    """Leaves vcrpy's stub for httpx, which would read the whole response even of a request that it does not record."""


class _NotYetError(Exception):
    """An async request must wait, and must not hold up its event loop meanwhile."""


_current_owner: ContextVar[Owner | None] = ContextVar("owner", default=None)
_current_attempt: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)


class _Interceptor(Cassette):  # type: ignore[misc]
    """A cassette that holds nothing, and asks each request's owner instead."""

    def can_play_response_for(self, request: Any) -> bool:
        return True  # Or vcrpy would connect before it knows the request.

    def filter_request(self, request: Any) -> Any:
        # vcrpy reads the whole response of a request that is kept here, and some streams never end.
        attempt = getattr(request, "attempt", None)
        return None if attempt and attempt.untouched else request if _owners() else None

    def _try_play_response(self, request: Any) -> dict[str, Any] | None:
        attempt = request.attempt = _current_attempt.get() or _Attempt(guarded=False)
        owners = [attempt.owner] if attempt.owner else _owners()
        if len(owners) > 1:
            for owner in owners:
                owner.fail(UnownedCallError("An HTTP call came from a thread that cannot be traced to its item."))
            raise Abort
        if not owners:
            attempt.leave_untouched()
            return None
        attempt.owner = owners[0]
        with attempt.owner.aborting():
            attempt.caught = attempt.caught or attempt.owner.catch(_http_request(request))
            if attempt.caught is None:
                attempt.leave_untouched()
                return None
            while (begun := attempt.caught.begin(_PATIENCE if attempt.may_block else 0)) is False:
                if not attempt.may_block:
                    raise _NotYetError
        if begun is True:
            attempt.sent = True
            return None
        headers = {name: [value] for name, value in begun.headers.items()}
        return {
            "status": {"code": begun.status, "message": "Recorded"},
            "headers": headers,
            "body": {"string": begun.body},
        }

    def append(self, request: Any, response: Mapping[str, Any]) -> None:
        self._append_filtered_request(request, response)

    def _append_filtered_request(self, request: Any, response: Mapping[str, Any]) -> None:
        # aiohttp follows redirects by itself, and reports each. The last one is the response.
        attempt = getattr(request, "attempt", None) or _current_attempt.get()
        if attempt and attempt.sent:
            attempt.response = _http_response(response)
            if not attempt.guarded:
                attempt.finish(None)


def _owners() -> list[Owner]:
    """Return the owner of the calling code or, if it has none, all who could be."""
    active, main = _patches.owners.copy(), threading.main_thread()
    if (owner := _current_owner.get()) in active:
        return [owner]
    # The main thread was not started by anyone's code, so only a block that it entered itself can own its calls.
    on_main = threading.current_thread() is main
    possible = [each for each in active if each.adopts_threads and (not on_main or each.thread is main)]
    return [each for each in possible if not each.fallback] or possible


def _http_request(request: Any) -> HttpRequest:
    headers = {str(name).lower(): _text(value) for name, value in request.headers.items()}
    body = request.body if isinstance(request.body, list) else request.body_bytes
    if body is not None and not isinstance(body, bytes | bytearray | memoryview):
        # aiohttp's `json=` and `data=` arrive before it has encoded them.
        try:
            body = json.dumps(body, default=_text).encode()
        except (TypeError, ValueError):
            raise NoAnswerError(f"A request body of type {type(body).__name__} cannot be recorded.") from None
    return HttpRequest(request.method.upper(), request.uri, headers, bytes(body or b""))


def _http_response(response: Mapping[str, Any]) -> HttpResponse:
    plain = decode_response({**response, "body": {"string": response["body"].get("string") or b""}})
    headers = {name.lower(): ", ".join(values) for name, values in plain["headers"].items()}
    body = plain["body"]["string"]
    if headers.get("content-encoding") == "zstd":  # HTTP clients ask for it, but vcrpy does not undo it.
        del headers["content-encoding"]
        with contextlib.suppress(zstd.ZstdError):  # Any client but httpx has undone it already.
            body = zstd.decompress(body)
    return HttpResponse(plain["status"]["code"], headers, body)


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, str | int):
        return str(value)
    raise TypeError


@contextlib.contextmanager
def _attempting(attempt: _Attempt) -> Iterator[None]:
    token = _current_attempt.set(attempt)
    try:
        yield
    except BaseException as error:
        attempt.finish(error)
        raise
    else:
        attempt.finish(None)
    finally:
        _current_attempt.reset(token)


def _guard(stub: Callable[..., Any], send_untouched: Any = None) -> Callable[..., Any]:
    @functools.wraps(stub)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(_UntouchedError), _attempting(_Attempt(can_leave_stub=bool(send_untouched))):
            return stub(*args, **kwargs)
        return send_untouched(*args)

    return guarded


def _guard_async(stub: Callable[..., Any], send_untouched: Any = None) -> Callable[..., Any]:
    @functools.wraps(stub)
    async def guarded(*args: Any, **kwargs: Any) -> Any:
        attempt = _Attempt(may_block=False, can_leave_stub=bool(send_untouched))
        with contextlib.suppress(_UntouchedError), _attempting(attempt):
            while True:
                with contextlib.suppress(_NotYetError):
                    return await stub(*args, **kwargs)
                await asyncio.sleep(_ASYNC_POLL)
        return await send_untouched(*args)

    return guarded


def _guard_stubs_from(module: Any, factory: str, guard: Callable[..., Any]) -> Any:
    """Return a patch of the function with which vcrpy makes a stub for a client's own way of sending."""
    make_stub = getattr(module, factory)

    def make_guarded_stub(get_cassette: Any, send: Any, *httpx: Any) -> Any:
        guarded = guard(make_stub(get_cassette, send, *httpx), send if httpx else None)
        guarded.__wrapped__ = send
        return guarded

    return mock.patch.object(module, factory, make_guarded_stub)


def _guards() -> Iterator[Any]:
    yield mock.patch.object(VCRConnection, "getresponse", _guard(VCRConnection.getresponse))
    yield _guard_stubs_from(httpx_stubs, "vcr_handle_request", _guard)
    yield _guard_stubs_from(httpx_stubs, "vcr_handle_async_request", _guard_async)
    with contextlib.suppress(ImportError):
        from vcr.stubs import aiohttp_stubs

        yield _guard_stubs_from(aiohttp_stubs, "vcr_request", _guard_async)


class _Patches:
    """Keeps vcrpy's patches in place for as long as there is an owner."""

    def __init__(self) -> None:
        self.owners: list[Owner] = []
        self._lock = threading.Lock()
        self._holder = contextlib.ExitStack()

    def add(self, owner: Owner) -> None:
        with self._lock:
            if not self.owners:
                # vcrpy ties a cassette to the thread that opens it. Only with one such thread does it serve all others.
                installed, done = Future[None](), threading.Event()
                thread = threading.Thread(target=self._hold, args=(installed, done), daemon=True)
                self._holder.callback(thread.join)
                self._holder.callback(done.set)
                thread.start()
                installed.result()
            self.owners.append(owner)

    def remove(self, owner: Owner) -> None:
        with self._lock:
            self.owners.remove(owner)
            if not self.owners:
                self._holder.close()

    @staticmethod
    def _hold(installed: Future[None], done: threading.Event) -> None:
        with contextlib.ExitStack() as stack:
            try:
                for patch in (*_guards(), patch_cassette(_Interceptor("perspectivegap", record_mode="all"))):
                    stack.enter_context(patch)
            except Exception as error:
                installed.set_exception(error)
            else:
                installed.set_result(None)
                done.wait()


_patches = _Patches()

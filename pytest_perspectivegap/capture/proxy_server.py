"""The recording proxy's server. It takes each request of another process through the steps of `protocol.py`."""

import asyncio
import contextlib
import socket
import threading
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import httpx
from aiohttp import web

from .._support.setting_names import spell
from ..client.service import Wait
from ..client.types import Fault
from ..errors import NoAnswerError
from ..secrets.redactor import REDACTOR
from ..wire.exchange import HttpRequest, HttpResponse
from .owners import find_owner, sending_untouched
from .protocol import Owner, PendingRequest, Replay, fault_of
from .proxy_routes import ProxyRoute

MOST_REQUEST_BYTES = 64 * 2**20
_LONGEST_HEADER = 2**16
"""A cloud account's token can be longer than the 8 KB that aiohttp allows by default."""
_TIMEOUT = httpx.Timeout(600, connect=30)
_POLL_SECONDS = 0.05

# These describe one connection, or how a body was packed on it. Bodies pass through the proxy unpacked.
_CONNECTION_HEADERS = {
    *("connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer", "upgrade", "expect"),
    *("host", "content-length", "transfer-encoding", "content-encoding", "accept-encoding"),
}


def serve(
    listener: socket.socket,
    routes: Mapping[str, ProxyRoute],
    streams: dict[threading.Event, Owner],
    closing: threading.Event,
) -> None:
    """Answer the requests that come to `listener`, until `closing` is set."""
    asyncio.run(_Server(routes, streams).run(listener, closing))


class _Server:
    def __init__(self, routes: Mapping[str, ProxyRoute], streams: dict[threading.Event, Owner]) -> None:
        self._routes = routes
        self.streams = streams
        self.being_recorded: set[asyncio.Task[None]] = set()

    @cached_property
    def client(self) -> httpx.AsyncClient:
        """What forwards requests. A replay never needs it, and its certificates are slow to load."""
        return httpx.AsyncClient(limits=httpx.Limits(max_connections=None))

    async def run(self, listener: socket.socket, closing: threading.Event) -> None:
        application = web.Application(client_max_size=MOST_REQUEST_BYTES)
        application.router.add_route("*", "/{anything:.*}", self._handle)
        # An access log would show the tokens, and any key in a query.
        runner = web.AppRunner(
            application, access_log=None, shutdown_timeout=_POLL_SECONDS, max_field_size=_LONGEST_HEADER
        )
        await runner.setup()
        await web.SockSite(runner, listener, backlog=socket.SOMAXCONN).start()
        while not closing.is_set():
            await asyncio.sleep(_POLL_SECONDS)
        await runner.cleanup()
        if "client" in vars(self):
            await self.client.aclose()

    async def _handle(self, incoming: web.Request) -> web.StreamResponse:
        token, slash, rest = incoming.raw_path.removeprefix("/").partition("/")
        route = self._routes.get(token)
        if route is None:
            return _refusal(404, "The proxy has no such address.")
        route.request_count += 1
        try:
            owner = find_owner(route.traced_to)
        except NoAnswerError as error:
            return _refusal(400, str(error))
        if owner is None:
            return _refusal(400, "No test that uses pg_agents or pg_proxy is running, so nothing is forwarded.")

        call = _ProxiedCall(self, incoming, token, route, owner)
        try:
            return await call.answer(slash + rest)
        except web.HTTPRequestEntityTooLarge:
            limit = f"{MOST_REQUEST_BYTES // 2**20} MiB"
            too_large = NoAnswerError(f"Another process sent a request above the proxy's limit of {limit}.")
            return call.refuse(too_large, status=413)
        except NoAnswerError as error:
            return call.refuse(error)
        except Exception:
            report = REDACTOR.message(traceback.format_exc())
            return call.refuse(NoAnswerError(f"The proxy failed. Please report it, with this:\n{report}"))


class _Untouched:
    """Stands for a `PendingRequest` where the owner leaves a request alone."""

    def end(self, outcome: HttpResponse | Fault) -> None:
        pass


class _ProxiedCall:
    """One request, from the process that made it to the endpoint and back."""

    def __init__(self, server: _Server, incoming: web.Request, token: str, route: ProxyRoute, owner: Owner) -> None:
        self._server = server
        self._incoming = incoming
        self._token = token
        self._route = route
        self._owner = owner
        self._stream: web.StreamResponse | None = None

    async def answer(self, path_and_query: str) -> web.StreamResponse:
        """Replay the request or forward it. The owner's steps run in threads, since they read and write files."""
        request = await self._read(path_and_query)
        if request is None:
            return _refusal(400, "The request was cut short.")
        if self._server.being_recorded:
            # A client goes on at a stream's last event. Its next request must not be taken for a parallel one.
            await asyncio.wait(self._server.being_recorded)
        caught = await asyncio.to_thread(self._owner.catch, request)
        if caught is None:
            return await self._forward(request, _Untouched())

        while True:
            # With no timeout, so that requests which wait for the cap cannot take all the threads from those in flight.
            decision = await asyncio.to_thread(caught.begin, 0)
            if isinstance(decision, Replay):
                return self._whole_response(request, decision.response)
            if not isinstance(decision, Wait):
                return await self._forward(request, caught)
            if self._client_has_left:
                raise NoAnswerError("Another process gave up on a request that was waiting for the run's limits.")
            await asyncio.sleep(_POLL_SECONDS)

    def refuse(self, error: NoAnswerError, status: int = 400) -> web.StreamResponse:
        """Tell the owner the real cause, and end the client's call."""
        self._owner.fail(error)
        if self._stream is not None:
            self._break_connection()
            return self._stream
        first_line = str(error).partition("\n")[0]
        return _refusal(status, spell(first_line, "python"))

    async def _read(self, path_and_query: str) -> HttpRequest | None:
        """Return the request as the client would have sent it to the endpoint, or None if the client left first."""
        incoming = self._incoming
        if self._route.refusal:
            raise NoAnswerError(self._route.refusal)
        url = self._route.url_for(path_and_query)
        if url is None:
            raise NoAnswerError("Another process asked the proxy for a path outside the endpoint that it stands for.")
        if incoming.headers.get("upgrade", "").lower() == "websocket":
            raise NoAnswerError(
                "Another process opened a WebSocket to a model, which cannot be read. Have it use HTTP."
            )
        if (incoming.content_length or 0) > MOST_REQUEST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MOST_REQUEST_BYTES, incoming.content_length or 0)
        try:
            body = await incoming.read()
        except ConnectionError:
            return None
        headers = {}
        for name in incoming.headers:
            headers[name.lower()] = ", ".join(incoming.headers.getall(name))
        return HttpRequest(incoming.method, url, _without_connection_headers(headers), body)

    async def _forward(self, request: HttpRequest, caught: PendingRequest | _Untouched) -> web.StreamResponse:
        """Send the request, and record what comes back before the client sees the end of it."""
        recorded = threading.Event()
        try:
            try:
                outcome: HttpResponse | Fault = await self._receive(request, recorded)
            except asyncio.CancelledError as error:  # The proxy is closing.
                with contextlib.suppress(NoAnswerError):
                    caught.end(fault_of(error, request.url))
                raise
            except Exception as error:
                outcome = fault_of(error, request.url)
            recording = asyncio.create_task(asyncio.to_thread(caught.end, outcome))
            self._server.being_recorded.add(recording)
            recording.add_done_callback(self._server.being_recorded.discard)
            try:
                await recording
            except NoAnswerError as error:
                return self.refuse(error)  # Here, so that the owner knows before it stops waiting.
        finally:
            self._server.streams.pop(recorded, None)
            recorded.set()

        if self._stream is not None:
            if isinstance(outcome, Fault):
                self._break_connection()
            return self._stream
        if isinstance(outcome, Fault):
            return _error_response(502, outcome.message)  # The client may try again, as after a broken connection.
        return self._whole_response(request, outcome)

    async def _receive(self, request: HttpRequest, recorded: threading.Event) -> HttpResponse:
        """Return the endpoint's response. A successful one is passed on to the client as it comes."""
        upstream = await self._send(request)
        try:
            headers = _without_connection_headers(dict(upstream.headers))
            if not upstream.is_success:
                return HttpResponse(upstream.status_code, headers, await upstream.aread())

            self._server.streams[recorded] = self._owner
            self._stream = web.StreamResponse(status=upstream.status_code, headers=headers)
            # If the client leaves now, the rest is still read and recorded: it is paid for, and a replay needs it.
            with contextlib.suppress(ConnectionError):
                await self._stream.prepare(self._incoming)
            chunks = []
            async for chunk in upstream.aiter_bytes():
                chunks.append(chunk)
                with contextlib.suppress(ConnectionError):
                    await self._stream.write(chunk)
            return HttpResponse(upstream.status_code, headers, b"".join(chunks))
        finally:
            await upstream.aclose()

    async def _send(self, request: HttpRequest) -> httpx.Response:
        """Return the response once its headers have come. If the client leaves before that, give the request up."""
        headers = {name.encode(): value.encode(errors="surrogateescape") for name, value in request.headers.items()}
        # Built by hand, since the client would add headers of its own, and the cookies of earlier responses.
        outgoing = httpx.Request(
            request.method,
            request.url,
            headers=headers,
            content=request.body,
            extensions={"timeout": _TIMEOUT.as_dict()},
        )
        with sending_untouched():
            sending = asyncio.create_task(self._server.client.send(outgoing, stream=True))
        try:
            while not sending.done():
                if self._client_has_left:
                    raise TimeoutError("The process that made the request stopped waiting for it.")
                await asyncio.wait([sending], timeout=_POLL_SECONDS)
            return sending.result()
        finally:
            sending.cancel()

    def _whole_response(self, request: HttpRequest, response: HttpResponse) -> web.Response:
        if 300 <= response.status < 400 and "location" in response.headers:
            response = self._redirect_to_proxy(request, response)
        headers = _without_connection_headers(response.headers)
        return web.Response(status=response.status, headers=headers, body=response.body)

    def _redirect_to_proxy(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Keep a client that follows a redirect from going round the proxy, where it would pay unseen."""
        path_and_query = self._route.path_for_redirect(request.url, response.headers["location"])
        if path_and_query is None:
            raise NoAnswerError(
                f"The endpoint answered another process with HTTP {response.status}, a redirect to another endpoint. "
                f"The proxy does not follow it: put the final address in the base-URL variable."
            )
        return replace(response, headers={**response.headers, "location": f"/{self._token}{path_and_query}"})

    @property
    def _client_has_left(self) -> bool:
        transport = self._incoming.transport
        return transport is None or transport.is_closing()

    def _break_connection(self) -> None:
        """End a stream so that the client cannot take it for a whole one."""
        if self._incoming.transport is not None:
            self._incoming.transport.close()


def _without_connection_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in _CONNECTION_HEADERS}


def _refusal(status: int, message: str) -> web.Response:
    """Return an error that no SDK retries."""
    response = _error_response(status, message)
    response.headers["x-should-retry"] = "false"
    return response


def _error_response(status: int, message: str) -> web.Response:
    """Return an error in a shape that OpenAI's, Anthropic's and Google's SDKs all read."""
    error = {"type": "perspectivegap_error", "code": status, "message": f"pytest-perspectivegap: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)

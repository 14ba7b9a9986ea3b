"""Refusing the connections to models that no patched HTTP client made, since what is sent on them cannot be read.

`_check_host` knows them by a host that serves models. `_check_send` knows a request to a model by its first line,
whatever its host, and on a connection that was opened earlier too.
"""

import asyncio
import contextlib
import functools
import re
import socket
import ssl
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from .._support.text import excerpt
from ..errors import NoAnswerError
from ..wire.routing import expects_text, route_of, serves_models
from .http_clients import is_inside_patched_client
from .owners import current_owner, possible_owners
from .proxy import REAL_SOCKET

_REQUEST_LINE = re.compile(rb"POST (?:https?://[^/\s]+)?(/[^?\s]*)\S* HTTP/1\.[01]\r\n")
_LONGEST_REQUEST_LINE = 2000
_REMEDY = (
    "Have the application send it with httpx, requests, aiohttp or urllib, and not by WebSocket. "
    'In DSPy, that is dspy.LM(..., engine="litellm").'
)


@contextlib.contextmanager
def patch_sockets() -> Iterator[None]:
    """Check each name that is looked up, each address that is connected to, and the start of what is sent."""
    checks = (
        (socket, "getaddrinfo", _check_lookup),
        (REAL_SOCKET, "connect", _check_connect),
        (REAL_SOCKET, "connect_ex", _check_connect),
        (REAL_SOCKET, "send", _check_send),
        (REAL_SOCKET, "sendall", _check_send),
        (ssl.SSLSocket, "send", _check_send),
        (ssl.SSLObject, "write", _check_send),
    )
    with contextlib.ExitStack() as patches:
        for target, name, check in checks:
            patches.enter_context(mock.patch.object(target, name, _checked(getattr(target, name), check)))
        patches.enter_context(mock.patch.object(asyncio.BaseEventLoop, "getaddrinfo", _getaddrinfo_in_context))
        yield


def _checked(function: Callable[..., Any], check: Callable[..., None]) -> Callable[..., Any]:
    """Return a function that first gives its arguments to `check`, unless an HTTP client that we read calls it."""

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if not is_inside_patched_client():
            check(*args, **kwargs)
        return function(*args, **kwargs)

    return checked


async def _getaddrinfo_in_context(loop: asyncio.AbstractEventLoop, host: Any, port: Any, **options: Any) -> Any:
    """Look a name up as asyncio does, but in the caller's context, which says whose lookup it is."""
    return await asyncio.to_thread(socket.getaddrinfo, host, port, **options)


def _check_lookup(
    host: object = None, port: object = None, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
) -> None:
    if not flags & socket.AI_PASSIVE:  # A server looks its own address up in order to listen there.
        _check_host(host, port)


def _check_connect(connection: object, address: object = None) -> None:
    if isinstance(address, tuple):
        _check_host(*address[:2])


def _check_host(host: object = None, port: object = None) -> None:
    if isinstance(host, bytes):
        host = host.decode(errors="replace")
    port_number = int(str(port)) if str(port).isdecimal() else 0
    if not isinstance(host, str) or not port_number:
        return  # With no port, a name is looked up for some other purpose than a connection.
    if serves_models(host, port_number):
        _refuse(f"opened a connection to {excerpt(host)}:{port}, which serves models,", is_request=False)


def _check_send(connection: object, data: Any = b"", *args: object, **kwargs: object) -> None:
    if not isinstance(data, bytes | bytearray | memoryview) or bytes(data[:5]) != b"POST ":
        return
    request_line = _REQUEST_LINE.match(bytes(data[:_LONGEST_REQUEST_LINE]))
    if request_line is None:
        return
    path = request_line[1].decode(errors="replace")
    route = route_of(path)
    if expects_text(path) or (route is not None and route.operation in ("generate", "process")):
        # Only the end of the path is shown, since the rest may hold an account's name or a key.
        _refuse(f"sent a request to a model (.../{excerpt(path.rpartition('/')[2])})", is_request=True)


def _refuse(what_it_did: str, *, is_request: bool) -> None:
    """Report the connection or request to each `Owner` that may have made it, and end the calling code.

    Inside a `pg_agents` block both are refused. Outside one, only a request is, and only in a run that may not pay.
    """
    message = f"The application {what_it_did} with a client that cannot be read, so it was stopped. {_REMEDY}"
    error = NoAnswerError(message)
    refusing = None
    for owner in possible_owners(current_owner.get()):
        if owner.watchers:
            owner.report_unseen(message)
            refusing = owner
        elif is_request and not owner.allows_live_calls():  # Nobody is watching, but a replay must not pay.
            owner.fail(error)
            refusing = owner
    if refusing is not None:
        raise refusing.abort(error)

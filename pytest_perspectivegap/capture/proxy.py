"""The recording proxy's addresses, and its life. `proxy_server.py` answers the requests.

One proxy serves a whole process. It listens on loopback, and each of its addresses begins with a random token that
stands for one endpoint, so nothing but a process that was given an address can use it, and only for that endpoint.
"""

import secrets
import selectors
import ssl
import threading
import weakref
from socket import AF_INET, SOCK_STREAM, SOMAXCONN, socket
from urllib.parse import urlsplit

from ..wire.exchange import HttpRequest
from ..wire.routing import model_of, serves_models
from .protocol import Owner
from .proxy_routes import ProxyRoute

_POLL_SECONDS = 0.05
_TOKEN_LENGTH = 32
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
REAL_SOCKET: type[socket] = ssl.SSLSocket.__mro__[1]
"""The class `socket.socket`, even where a plugin that keeps tests off the network has replaced that name."""


class Proxy:
    """A listening socket, its routes, and the thread that serves them."""

    def __init__(self) -> None:
        self.routes: dict[str, ProxyRoute] = {}
        """By token."""
        self.streams: dict[threading.Event, Owner] = {}
        """For each response that is being passed on, an event that is set once it is recorded, and its owner."""
        self.closing = threading.Event()
        self.listener = REAL_SOCKET(AF_INET, SOCK_STREAM)
        self.listener.bind(("127.0.0.1", 0))
        self.listener.listen(SOMAXCONN)
        self.origin = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve_when_asked, name="perspectivegap-proxy", daemon=True)
        self._thread.start()

    def address_for(self, endpoint: str, owner: Owner | None = None, refusal: str | None = None) -> str:
        """Return a new address at which the proxy stands for an endpoint."""
        if self.serves(endpoint):
            return endpoint
        parts = urlsplit(endpoint.strip())
        token = secrets.token_hex(_TOKEN_LENGTH // 2)
        self.routes[token] = ProxyRoute(parts, weakref.ref(owner) if owner else None, refusal)
        # The endpoint's path stays visible, since some clients look for a /v1 at the end.
        query = f"?{parts.query}" if parts.query else ""
        return f"{self.origin}/{token}{parts.path}{query}"

    def serves(self, url: str) -> bool:
        """Say whether an address is one of this proxy's."""
        return url.startswith(f"{self.origin}/")

    def route_at(self, url: str) -> ProxyRoute | None:
        """Return the route of an address that `address_for` gave."""
        token = url.removeprefix(f"{self.origin}/")[:_TOKEN_LENGTH]
        return self.routes.get(token)

    def will_see(self, request: HttpRequest) -> bool:
        """Say whether a request of this process goes to the proxy, or to a server that was pointed at the proxy.

        Such a request must really be sent. If it were replayed, that server's agents would never run.
        """
        if self.serves(request.url):
            return True
        port = _local_port(request)
        if port is None:
            return False

        # What looks like a request to a model is one, unless its server was given `pg_proxy`'s addresses on purpose.
        to_model = model_of(request) is not None
        tokens = []
        for token, route in self.routes.copy().items():
            if route.owner is None or not to_model:
                tokens.append(token)
        if not tokens:
            return False
        from .process_table import is_served_by_child

        return is_served_by_child(port, tokens)

    def count_for(self, request: HttpRequest) -> int | None:
        """Return how many requests have come to `pg_proxy`'s addresses, or None if `request` cannot cause one."""
        if _local_port(request) is None or model_of(request) is not None:
            return None
        return sum(route.request_count for route in self.routes.copy().values() if route.owner is None)

    def wait_for_streams(self, owner: Owner) -> None:
        """Wait until the responses that are on their way to an owner's processes are recorded.

        A client may exit at a stream's last event, a moment before the stream itself ends.
        """
        for recorded, its_owner in self.streams.copy().items():
            while its_owner is owner and not recorded.is_set():
                recorded.wait(_POLL_SECONDS)  # In steps, since a wait with no end can miss a Ctrl-C.

    def close(self) -> None:
        self.closing.set()
        self._thread.join()

    def _serve_when_asked(self) -> None:
        """Start the server at the first connection. Most child processes never make one, and it is slow to import."""
        with self.listener, selectors.DefaultSelector() as connections:
            connections.register(self.listener, selectors.EVENT_READ)
            while not self.closing.is_set():
                if connections.select(_POLL_SECONDS):
                    from .proxy_server import serve

                    serve(self.listener, self.routes, self.streams, self.closing)
                    return


def _local_port(request: HttpRequest) -> int | None:
    """Return the port of a request to a server on this machine, unless that server is a model's."""
    address = urlsplit(request.url)
    if address.hostname not in _THIS_MACHINE or address.port is None:
        return None
    if serves_models(address.hostname, address.port):
        return None
    return address.port


class _SharedProxy:
    """Holds this process's proxy, which starts when its first address is needed."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Begin with no proxy. A forked child does, since its parent's thread does not run in it."""
        self._lock = threading.Lock()
        self.running: Proxy | None = None

    def get(self) -> Proxy:
        with self._lock:
            if self.running is None:
                self.running = Proxy()
            return self.running

    def close(self) -> None:
        with self._lock:
            if self.running is not None:
                self.running.close()
                self.running = None


shared_proxy = _SharedProxy()

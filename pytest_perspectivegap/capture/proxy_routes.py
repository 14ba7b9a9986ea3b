"""What one address of the recording proxy stands for."""

import weakref
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from ..wire.base_urls import as_sent_directly
from .protocol import Owner


@dataclass(eq=False, repr=False)
class ProxyRoute:
    """Where the requests to one of the proxy's addresses go, and whose they are."""

    endpoint: SplitResult
    owner: weakref.ref[Owner] | None
    """The block that started the process. Once it is over, or if there is none, the requests go to the open block."""
    refusal: str | None
    """If it is in doubt which endpoint is meant, what to say in place of forwarding."""
    request_count: int = 0

    @property
    def traced_to(self) -> Owner | None:
        return self.owner() if self.owner else None

    def url_for(self, path_and_query: str) -> str | None:
        """Return the address to forward a request to, or None if it would lie outside the endpoint."""
        path = path_and_query.partition("?")[0]
        if ".." in unquote(path).split("/"):
            return None
        endpoint_folder = self.endpoint.path.rstrip("/") + "/"
        if not f"{path}/".startswith(endpoint_folder):
            return None
        return as_sent_directly(f"{self.endpoint.scheme}://{self.endpoint.netloc}{path_and_query}")

    def path_for_redirect(self, url: str, location: str) -> str | None:
        """Return the path and query that a redirect from `url` leads to, or None if it leaves the endpoint."""
        target = urlsplit(urljoin(url, location))
        endpoint = self.endpoint
        if (target.scheme, target.hostname, target.port) != (endpoint.scheme, endpoint.hostname, endpoint.port):
            return None
        path_and_query = f"{target.path}?{target.query}".removesuffix("?")
        if self.url_for(path_and_query) is None:
            return None
        return path_and_query

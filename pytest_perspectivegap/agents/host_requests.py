"""Reading a request that belongs to no conversation, such as a tool's or an embedding's, as text to be searched."""

import json
import zlib
from dataclasses import dataclass
from urllib.parse import urlsplit

from ..wire.call import ModelCall
from ..wire.exchange import HttpRequest
from ..wire.unread import applications_headers, unread_fields

_LARGEST_UNPACKED_BODY = 64_000_000
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


@dataclass(frozen=True)
class HostRequest:
    """What one request gave a host."""

    host: str
    """With the port, if the address names one."""
    text: str
    """The address, and below it the body."""
    headers: str
    unreadable: str


def read_host_request(request: HttpRequest, call: ModelCall | None) -> HostRequest:
    url = urlsplit(request.url)
    credentials = url.netloc.rpartition("@")[0]
    address = f"{url.hostname}{url.path}"
    if url.query:
        address += f"?{url.query}"

    body = _unpacked(request)
    unreadable = ""
    try:
        body_text = body.decode()
    except UnicodeDecodeError:
        body_text = body.decode(errors="replace")
        unreadable = "binary data"
    if call:
        for part in call.input.parts:
            unreadable = part.unreadable or unreadable

    headers = []
    if credentials:
        headers.append(f"user and password: {credentials}")
    for name, value in applications_headers(request):
        headers.append(f"{name}: {value}")
    text = f"{address}\n{body_text}".strip()
    return HostRequest(host_of(request), text, "\n".join(headers), unreadable)


def host_of(request: HttpRequest) -> str:
    """Return a request's host, with the port if its address names one."""
    location = urlsplit(request.url).netloc
    return location.rpartition("@")[2].lower()


def unread_lines(request: HttpRequest) -> list[str]:
    """Return a line, `name: value`, for each thing in a request to a model that only the provider reads."""
    lines = []
    for name, value in unread_fields(request):
        on_one_line = json.dumps(value, ensure_ascii=False)
        lines.append(f"{name}: {on_one_line}")
    return lines


def is_among(host: str, names: list[str]) -> bool:
    """Say whether a host is one of these. A name with no port stands for all of a host's ports."""
    url = urlsplit(f"//{host}")
    spellings = {host, url.hostname}
    if url.port is None:
        spellings |= {f"{host}:80", f"{host}:443"}
    return any(name.lower() in spellings for name in names)


def _unpacked(request: HttpRequest) -> bytes:
    """Return the body, decompressed. One that cannot be stays as it is, and so counts as binary data."""
    if request.headers.get("content-encoding") not in ("gzip", "deflate"):
        return request.body
    unpacker = zlib.decompressobj(_ZLIB_OR_GZIP)
    try:
        body = unpacker.decompress(request.body, _LARGEST_UNPACKED_BODY)
    except zlib.error:
        return request.body
    if unpacker.unused_data or not unpacker.eof:
        return request.body
    return body

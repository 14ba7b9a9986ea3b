"""What an exception from an HTTP client means."""

from traceback import walk_tb
from urllib.parse import urlsplit

from .._support.text import excerpt
from ..secrets.redactor import REDACTOR
from .types import Fault

# Exceptions are known by name, since each HTTP library has classes of its own.
_NO_CONNECTION = (
    *("ConnectError", "ConnectTimeout", "ConnectTimeoutError", "ProxyError", "PoolTimeout", "gaierror"),
    *("ClientConnectorError", "ConnectionRefusedError", "SSLCertVerificationError"),
)
_CANNOT_BE_SENT = ("LocalProtocolError", "UnsupportedProtocol")
_TIMED_OUT = ("TimeoutException", "TimeoutError", "ReadTimeoutError")
_BROKEN = ("TransportError", "DecodingError", "ClientError", "ProtocolError", "HTTPException", "OSError")


def connection_fault(error: BaseException, url: str) -> Fault | None:
    """Judge an exception that an HTTP client raised. Return None if it has nothing to do with the network."""
    causes = _causes_of(error)
    if description := _describe(causes, _NO_CONNECTION):
        host = urlsplit(url).netloc.rpartition("@")[2]
        return Fault("unreachable", f"Cannot connect to {host}: {description}")
    if description := _describe(causes, _CANNOT_BE_SENT):
        return Fault("fatal", f"The request cannot be sent: {description}")
    if _describe(causes, _TIMED_OUT):
        return Fault("transient", "No answer came before the time-out", maybe_billed=True, timed_out=True)
    if description := _describe(causes, _BROKEN):
        # Before the response began, the usual cause is a gateway that closes idle connections.
        was_silent = any(map(_was_waiting_for_headers, causes))
        return Fault("transient", f"The connection broke: {description}", maybe_billed=True, timed_out=was_silent)
    return None


def _causes_of(error: BaseException) -> list[BaseException]:
    """Return an exception and those that led to it."""
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    return causes


def _describe(causes: list[BaseException], class_names: tuple[str, ...]) -> str | None:
    """Return the message of the deepest cause that is of one of these classes, if there is one."""
    for name in class_names:
        for cause in reversed(causes):
            if any(base.__name__ == name for base in type(cause).__mro__):
                return excerpt(REDACTOR.message(str(cause) or type(cause).__name__), 300)
    return None


def _was_waiting_for_headers(error: BaseException) -> bool:
    frames = walk_tb(error.__traceback__)
    return any(frame.f_code.co_name == "_receive_response_headers" for frame, _ in frames)

"""Making the HTTP requests of a batch API, with retries where a second attempt costs nothing."""

from .._support.text import excerpt
from ..client import retries
from ..client.client import Client
from ..client.types import Fault
from ..errors import RunStoppedError
from ..secrets.fields import sent_credentials
from ..secrets.redactor import REDACTOR
from ..wire.errors import read_error
from ..wire.exchange import HttpRequest, HttpResponse

_LONGEST_WAIT = 60.0


class RefusedError(RunStoppedError):
    """A request to the batch API is known not to have been carried out, so nothing was billed for it."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    """Sends requests through the client's transport. Any that fails for good stops the run."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def fetch(self, request: HttpRequest) -> HttpResponse:
        """Make a request that may be repeated."""
        return self._fetch(request, may_repeat=True)

    def fetch_once(self, request: HttpRequest) -> HttpResponse:
        """Make a request that buys something. It is repeated only if it is known not to have been carried out."""
        return self._fetch(request, may_repeat=False)

    def _fetch(self, request: HttpRequest, *, may_repeat: bool) -> HttpResponse:
        client = self._client
        failures = 0
        while True:
            outcome = client.transport.fetch(request, client.options.timeout)
            if isinstance(outcome, HttpResponse) and outcome.status < 300:
                return outcome
            fault = outcome if isinstance(outcome, Fault) else _fault_of(request, outcome)
            status = outcome.status if isinstance(outcome, HttpResponse) else None

            failures += 1
            is_temporary = fault.kind in ("transient", "rate_limit", "unreachable")
            is_safe_to_repeat = may_repeat or not fault.maybe_billed
            if is_temporary and is_safe_to_repeat and failures <= client.options.retries:
                backoff = retries.FIRST_BACKOFF * 2 ** min(failures - 1, 16)
                client.limits.sleep(min(fault.retry_after or backoff, _LONGEST_WAIT))
                if not client.stopped:
                    continue
            advice = "Run again" if is_temporary else "Check the key, the endpoint and the account, and run again"
            message = f"The batch API failed: {fault.message}\n{advice}. A batch that was bought is then collected."
            if fault.maybe_billed:
                raise RunStoppedError(message)
            raise RefusedError(message, status)


def _fault_of(request: HttpRequest, response: HttpResponse) -> Fault:
    error = read_error(response)
    words = excerpt(REDACTOR.message(error.message, sent_credentials(request)), 300)
    message = f"HTTP {response.status}: {words}"
    if error.kind == "rate_limit":
        return Fault("rate_limit", message, error.retry_after)
    # A gateway may fail after the provider has done the work.
    may_be_done = error.kind == "transient" or response.status >= 500
    return Fault("transient" if may_be_done else "fatal", message, error.retry_after, maybe_billed=may_be_done)

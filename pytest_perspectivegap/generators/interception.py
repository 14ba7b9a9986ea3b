"""vcrpy's patches, with each request that they catch handed to the item that made it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Protocol

from vcr.cassette import Cassette
from vcr.patch import patch_cassette

from ..errors import NoAnswerError


class Abort(BaseException):
    """Ends a generator from inside its HTTP client, which would catch an Exception and try again."""


class CaughtCall(Protocol):
    def begin(self) -> dict[str, Any] | None: ...

    def end(self, response: Mapping[str, Any]) -> None: ...


class Owner:
    def __init__(self, open_call: Callable[[Any], CaughtCall], fail: Callable[[NoAnswerError], None]) -> None:
        self.open_call, self._fail = open_call, fail

    @contextlib.contextmanager
    def aborting(self) -> Iterator[None]:
        try:
            yield
        except NoAnswerError as error:
            self._fail(error)
            raise Abort from None


current_owner: ContextVar[Owner | None] = ContextVar("owner", default=None)


class Interceptor(Cassette):  # type: ignore[misc]
    """A thread that a generator starts does not inherit `current_owner`, so its calls go to `sole_owner`."""

    def __init__(self, sole_owner: Owner | None = None) -> None:
        super().__init__("perspectivegap", record_mode="all")
        self._sole_owner = sole_owner
        self.saw_ownerless_call = False

    def installed(self) -> contextlib.AbstractContextManager[None]:
        return patch_cassette(self)  # type: ignore[no-any-return]

    def can_play_response_for(self, request: Any) -> bool:
        return True  # Or vcrpy would connect before it knows the request.

    def _try_play_response(self, request: Any) -> dict[str, Any] | None:
        owner = current_owner.get() or self._sole_owner
        if owner is None:
            self.saw_ownerless_call = True
            raise Abort
        with owner.aborting():
            request.caught = owner, (call := owner.open_call(request))
            return call.begin()

    def _append_filtered_request(self, request: Any, response: Mapping[str, Any]) -> None:
        if caught := getattr(request, "caught", None):  # Else it is a redirect that aiohttp followed by itself.
            owner, call = caught
            with owner.aborting():
                call.end(response)

"""Keys for a replay. An SDK builds no client without a key, even one whose requests will never be sent."""

import contextlib
import os
import threading
from collections.abc import Iterator

_KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_STAND_IN = "none"


class _StandInKeys:
    """The runs of a study share one environment, so the keys stay until the last run that needs them has ended."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._replaced: dict[str, str | None] = {}
        """What each variable held before: nothing, or an empty string."""

    def add_user(self) -> None:
        with self._lock:
            self._users += 1
            for name in _KEY_VARIABLES:
                value = os.environ.get(name)
                if not value:
                    self._replaced.setdefault(name, value)
                    os.environ[name] = _STAND_IN

    def remove_user(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._restore()

    def _restore(self) -> None:
        for name, value in self._replaced.items():
            if os.environ.get(name) != _STAND_IN:  # The user's code has set it since.
                continue
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        self._replaced.clear()


_keys = _StandInKeys()


@contextlib.contextmanager
def stand_in_keys(offline: bool) -> Iterator[None]:
    """If `offline`, give the SDKs' unset key variables a value inside the block. Blocks may overlap in any order."""
    if not offline:
        yield
        return
    _keys.add_user()
    try:
        yield
    finally:
        _keys.remove_user()

"""The messages of a call, and why an attempt at it gave no answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..wire.errors import ErrorKind

Messages = Sequence[Mapping[str, Any]]

FaultKind = ErrorKind | Literal["unreachable"]
"""What the provider's error means, or that no connection was made."""


@dataclass(frozen=True)
class Fault:
    """Why an attempt gave no answer. The message is free of secrets."""

    kind: FaultKind
    message: str
    retry_after: float | None = None
    maybe_billed: bool = False
    """The provider may have done the work, though no answer came."""
    timed_out: bool = False
    """We, or a gateway on the way, gave up on a silent connection."""
    advice: str | None = None

"""What a `Client` reports: what it has done, and in a dry run what it would have sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from .pricing import Price, Size
from .types import Call


@dataclass(frozen=True)
class ClientStatus:
    """What a client has done so far."""

    calls: tuple[Call, ...]
    """One for each recording that was used or made."""
    answered: int
    """How many of those were made."""
    cost: float | None
    """What those cost; None if a price is unknown."""
    in_flight: int
    retries: int
    timeouts: int
    rate_limit_wait: float
    """Seconds left of a pause that the provider asked for."""
    waiting_for_other_run: int
    """Requests that another run on this machine has in flight."""
    lost_costs: tuple[float | None, ...]
    """For each attempt that gave no answer but may have been billed, the most that it can have cost."""
    stopped: str | None
    bad_input: bool
    """The run stopped for a reason that the user could have been told before it began."""
    interrupted: bool
    """A test's process got Ctrl-C, and is waiting for its answers in flight."""
    custom_endpoint: bool
    """Some answer of `model()` came from one. In a replay, only the recordings know."""


@dataclass(frozen=True)
class Unsent:
    """What a dry run would have sent to one model at one price."""

    model: str
    size: Size
    price: Price | None
    input_cost: float | None
    most_cost: float | None
    """With every answer at its output limit."""
    by_judge: bool = False

    @classmethod
    def of(cls, model: str, sizes: Sequence[Size], price: Price | None) -> "Unsent":
        least = sum(price.likely(size, 0) for size in sizes) if price else None
        most = sum(price.likely(size, size.output_limit) for size in sizes) if price else None
        return cls(model, sum(sizes, Size()), price, least, most)

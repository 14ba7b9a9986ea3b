"""What is going to run, as known once collection is over."""

from dataclasses import dataclass, field

from ..benchmark.types import Item


@dataclass
class Plan:
    scored: dict[str, Item] = field(default_factory=dict)
    """By node id and in running order, the tests that must each give a result."""
    predictable: list[Item] = field(default_factory=list)
    """The items whose one request is known beforehand, because nobody has overridden how it is made."""
    problem: str | None = None
    """Bad input that collection met."""

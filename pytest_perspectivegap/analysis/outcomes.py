"""What is kept of a result in order to compare it later, and how one outcome is worse than another."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..scoring.types import Counts
from ..text import excerpt
from .results import Result


@dataclass(frozen=True)
class Outcome:
    evaluation_id: str
    passed: bool
    counts: Counts
    missing: Mapping[str, list[str]]
    leaked: Mapping[str, list[str]]
    exchanges: str | None
    data: str
    """The evaluation's digest."""

    @property
    def scenario_id(self) -> str:
        return self.evaluation_id.rpartition("__seed_")[0]


def outcomes(results: Iterable[Result]) -> dict[str, Outcome]:
    """By key, for the results that have an answer."""
    return {
        result.key: Outcome(
            result.item.evaluation_id,
            score.passed,
            score.counts,
            {role: list(found.missing) for role, found in score.roles.items() if found.missing},
            # A model may make an id up, at any length.
            {role: [excerpt(each, 20) for each in found.leaked] for role, found in score.roles.items() if found.leaked},
            result.exchanges,
            result.evaluation_digest,
        )
        for result in results
        if (score := result.score)
    }


def is_new_sample(before: Outcome, after: Outcome) -> bool:
    """Otherwise the model had no say in the change, and it is the code's doing."""
    return after.exchanges not in (None, before.exchanges)


def regression(before: Outcome, after: Outcome) -> str | None:
    """What the code made worse, if anything."""
    if is_new_sample(before, after):
        return None
    changes = ["it no longer passes"] if before.passed and not after.passed else []
    for verb, old, new in (("lacks", before.missing, after.missing), ("is given", before.leaked, after.leaked)):
        for role, fragment_ids in new.items():
            had = set(old.get(role, ()))
            if gained := [each for each in fragment_ids if each not in had]:
                changes.append(f"{excerpt(role)} now {verb} {excerpt(', '.join(gained))}")
    return "; ".join(changes) or None

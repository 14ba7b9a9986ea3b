"""Agents that an answer addresses although they are not among the scenario's roles. Such an agent needs nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..._support.text import excerpt
from ...benchmark.types import AnswerKey
from ...secrets.redactor import REDACTOR
from ..types import Score, tally

_LONGEST_NAME = 40


def with_outsiders(
    score: Score,
    key: AnswerKey,
    given: Mapping[str, Iterable[str]],
    evidence: Mapping[str, Mapping[str, str]] | None = None,
) -> Score:
    """Add to a score, as leaks, the fragment ids that each outsider was given. One that got none is left out."""
    evidence = evidence or {}
    leaked: dict[str, set[str]] = {}
    quotations: dict[str, dict[str, str]] = {}
    for written_name, fragment_ids in given.items():
        if not fragment_ids:
            continue
        # The name comes from the answer, and goes into reports and baselines.
        name = excerpt(REDACTOR.text(written_name), _LONGEST_NAME)
        if name in key.needs or not name:
            name += " (another agent)"
        leaked.setdefault(name, set()).update(fragment_ids)
        quotations.setdefault(name, {}).update(evidence.get(written_name, {}))
    if not leaked:
        return score

    needing_nothing = AnswerKey(dict.fromkeys(leaked, ()), key.distractor_ids)
    of_outsiders = tally(needing_nothing, leaked, evidence=quotations)
    return replace(score, counts=score.counts + of_outsiders.counts, roles={**score.roles, **of_outsiders.roles})

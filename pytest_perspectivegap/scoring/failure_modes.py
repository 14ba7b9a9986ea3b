"""The paper's ways of failing, as far as an answer key can show them."""

from collections import Counter

from ..benchmark.types import Evaluation
from .types import Score

FAILURE_MODES = {
    "distractor_leak": "a role was given a distractor",
    "out_of_role_leak": "a role was given a fragment that is not for it",
    "dropped_shared_context": "a role lacks a fragment that several roles need",
    "wrong_owner": "a fragment went to another role instead of the one that needs it",
    "dropped_own_fragment": "a fragment that one role needs went to none",
    "format_failure": "the answer is not in the form that was asked for",
}


def failure_modes(evaluation: Evaluation, score: Score) -> tuple[str, ...]:
    """Return the failure modes that an answer shows. Every miss shows at least one."""
    roles_needing: Counter[str] = Counter()
    for needed in evaluation.key.needs.values():
        roles_needing.update(set(needed))

    leaked: set[str] = set()
    missing: set[str] = set()
    for found in score.roles.values():
        leaked.update(found.leaked)
        if not score.format_error:  # What a broken format leaves out is put down to the format alone.
            missing.update(found.missing)

    real_ids = {fragment.id for fragment in evaluation.fragments}
    shown = {
        "distractor_leak": score.counts.distractor_leak,
        "out_of_role_leak": (leaked & real_ids).difference(evaluation.key.distractor_ids),
        "dropped_shared_context": any(roles_needing[fragment_id] > 1 for fragment_id in missing),
        "wrong_owner": missing & leaked,
        "dropped_own_fragment": any(roles_needing[fragment_id] == 1 for fragment_id in missing - leaked),
        "format_failure": score.format_error or leaked - real_ids,
    }
    return tuple(mode for mode in FAILURE_MODES if shown[mode])

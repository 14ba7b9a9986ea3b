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
    """A miss has at least one. What a broken form leaves out is put down to the form alone."""
    needed_by = Counter(each for needed in evaluation.key.needs.values() for each in set(needed))
    leaked = {each for role in score.roles.values() for each in role.leaked}
    missing = set() if score.format_error else {each for role in score.roles.values() for each in role.missing}
    known = {fragment.id for fragment in evaluation.fragments}
    found = {
        "distractor_leak": score.counts.distractor_leak,
        "out_of_role_leak": (leaked & known).difference(evaluation.key.distractor_ids),
        "dropped_shared_context": any(needed_by[each] > 1 for each in missing),
        "wrong_owner": missing & leaked,
        "dropped_own_fragment": any(needed_by[each] == 1 for each in missing - leaked),
        "format_failure": score.format_error or leaked - known,
    }
    return tuple(mode for mode in FAILURE_MODES if found[mode])

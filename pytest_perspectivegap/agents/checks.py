"""The one place where what the roles received is held against fragments."""

from collections.abc import Mapping
from functools import cache

from .._support.text import excerpt
from ..benchmark.types import Evaluation
from ..client.log import CallLog
from ..scoring.robust.finder import FragmentFinder
from ..scoring.robust.scorer import score_prompts
from ..scoring.robust.undecided import Judge
from ..scoring.robust.words import Wording
from ..scoring.types import Score
from .history import History
from .trail_text import Trails
from .trails import Find, place, trail


def check(history: History, log: CallLog, evaluation: Evaluation, judge: Judge | None) -> Score:
    """Score what the evaluation's roles received. Raise `AssertionError` where a pass would rest on ignorance."""
    __tracebackhide__ = True
    prompts = received_texts(history, log, evaluation)
    score = score_prompts(evaluation, prompts, judge=judge)
    if score.passed:
        check_all_was_read(history, evaluation)
    return score


def received_texts(history: History, log: CallLog, evaluation: Evaluation) -> dict[str, str]:
    """Return, for each of the evaluation's roles, all that it received as one text."""
    __tracebackhide__ = True
    declared = (value for values in evaluation.key.values.values() for value in values)
    sought = "\n".join((*(fragment.text for fragment in evaluation.fragments), *declared))
    texts = {role: history.text(role, log.hooks.normalize) for role in evaluation.key.needs}
    for text in texts.values():
        log.check_replay_is_exact(text, sought)
    return texts


def check_all_was_read(history: History, evaluation: Evaluation) -> None:
    """Raise `AssertionError` if a role to which some fragment is forbidden got content that cannot be read."""
    __tracebackhide__ = True
    key = evaluation.key
    for role, needed in key.needs.items():
        if {fragment.id for fragment in evaluation.fragments}.difference(needed, key.may_see.get(role, ())):
            check_role_was_read(history, role)


def check_role_was_read(history: History, role: str) -> None:
    __tracebackhide__ = True
    for received in () if history.ignore_unreadable else history.received[role].values():
        if received.unreadable:
            raise AssertionError(
                f"It cannot be known that nothing leaked to {excerpt(role)}. In request {received.request}, in "
                f"{place(received)}, it got {excerpt(received.unreadable, 120)}, which cannot be read. Leave that out "
                f'of the test, or pass unreadable="ignore" to check only the text.'
            )


def find_trails(history: History, evaluation: Evaluation, score: Score) -> Trails:
    return {
        role: {fragment_id: trail(history, role, finders[fragment_id]) for fragment_id in found.leaked}
        for role, found in score.roles.items()
        if found.leaked and (finders := fragment_finders(evaluation, role, found.judged))
    }


def fragment_finders(evaluation: Evaluation, role: str, judged: Mapping[str, str] = {}) -> Mapping[str, Find]:
    """Return, by id, a function that looks for the fragment in one text as the check of that role would.

    It also finds the passage that a judge quoted for the fragment, which `judged` gives by id.
    """
    key, texts = evaluation.key, {fragment.id: fragment.text for fragment in evaluation.fragments}
    finder = FragmentFinder(texts, values=key.values, background=evaluation.background, roles=evaluation.roles)
    passages = cache(lambda text: finder.read(text, key.needs[role], key.may_see.get(role, ())).given)

    def finder_of(fragment_id: str) -> Find:
        def quoted(text: str) -> str | None:
            quotation = judged.get(fragment_id)
            return quotation if quotation and Wording(text).holds(Wording(quotation).keys) else None

        return lambda text: quoted(text) or passages(text).get(fragment_id)

    return {fragment_id: finder_of(fragment_id) for fragment_id in texts}

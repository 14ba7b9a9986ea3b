"""What happens before a run's first item: the slow loading begins, and everything that can be checked is checked."""

import logging
from collections.abc import Collection, Sequence

from .._support.files import check_writable
from .._support.setting_names import setting
from ..benchmark.downloads import TOKENIZER
from ..benchmark.types import Item
from ..client.service import Question
from ..errors import InputError
from ..recording.requests import RequestOrigin
from .gating import load_criteria
from .session import Session
from .settings import Settings

logger = logging.getLogger(__name__)


def start_early(session: Session) -> None:
    """Begin the slow loading that a run of the whole selection is likely to need, before the data set is read.

    It is only a head start: `check` loads what is really needed. Measured with benchmarks/speed.py, it takes 1.4 s,
    or 3.5%, off a live run at `-n 16`.
    """
    settings = session.settings
    if settings.predictable and session.client.recorder.starts_afresh:
        session.client.start()
    if _will_load_tokenizer_at_hand(settings):
        session.paper.start()


def _will_load_tokenizer_at_hand(settings: Settings) -> bool:
    """Return whether the paper scorer is likely to need its tokenizer, and can have it with no download."""
    if settings.dry_run or settings.scorer == "robust" or settings.task == ("role_assignment",):
        return False
    if settings.tokenizer:
        return True
    return settings.dataset == "official" and bool(TOKENIZER.cached())


def check(session: Session, scored: Collection[Item], predictable: Sequence[Item]) -> None:
    """Raise `InputError` for all that can be found wrong before anything is paid for.

    `scored` are the items that will give a result, and `predictable` those that the prompter will answer.
    """
    settings = session.settings
    _check_judge(session, any_scored=bool(scored))
    if scored:
        for scenario in session.dataset.scenarios.values():
            for note in scenario.notes:
                session.note(note)
    session.unrecorded = _to_be_sent(session, predictable)
    if settings.dry_run:
        return

    if session.unrecorded:
        session.client.start()  # litellm is imported in its own process while the rest is checked here.
    session.criteria = load_criteria(session, any_scored=bool(scored))
    if scored:
        _check_outputs(settings)
    scores_prompts = any(item.task == "prompt_writing" for item in scored)
    if scores_prompts and session.scorer is session.paper:
        tokenizer_loaded = session.paper.start()
        may_pay = session.unrecorded or not predictable
        if may_pay:  # A replay need not wait to learn of a bad tokenizer.
            tokenizer_loaded.result()
    if session.unrecorded:
        session.client.prepare()
    logger.info("%d items to score, %d known requests to send", len(scored), len(session.unrecorded))


def _check_judge(session: Session, *, any_scored: bool) -> None:
    if not session.settings.judge:
        return
    # With no item to score, the data set is not loaded only to learn its default scorer.
    uses_paper_scorer = session.scorer is session.paper if any_scored else session.settings.scorer == "paper"
    if uses_paper_scorer:
        raise InputError(
            f"The paper scorer gives the paper's own figures, so it takes no {setting('judge')}. "
            f"Leave the judge out, or add {setting('scorer', 'robust')}."
        )


def _to_be_sent(session: Session, predictable: Sequence[Item]) -> list[Item]:
    """Return the items that have no recording. Building each request also finds a bad template or a missing model."""
    client = session.client
    prompter = session.prompter()
    unrecorded = []
    for item in predictable:
        assert prompter is not None
        messages = prompter.messages(session.case(item).brief)
        question = Question(RequestOrigin(item.id, item.repeat), messages)
        request, _ = client.endpoint("model").request(question)
        if client.options.live_calls_allowed and not client.recorder.find(request):
            unrecorded.append(item)
    return unrecorded


def _check_outputs(settings: Settings) -> None:
    outputs = [settings.html, settings.markdown]
    if settings.update_baseline:
        outputs.append(settings.baseline)
    for path in outputs:
        if path is None:
            continue
        if path.is_dir():
            raise InputError(f"{path} is a folder, and a file is to be written there")
        if not path.exists():
            check_writable(path.parent)

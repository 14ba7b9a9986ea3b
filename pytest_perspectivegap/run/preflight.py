"""What happens before a run's first item: the slow loading begins, and everything that can be checked is checked."""

import logging
from collections.abc import Collection, Iterator, Sequence

from .._support.files import check_writable
from .._support.setting_names import setting
from ..analysis.baseline import Baseline
from ..benchmark.downloads import TOKENIZER
from ..benchmark.types import Item
from ..client.service import Question
from ..client.types import RequestOrigin
from ..errors import InputError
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
    at_hand = settings.tokenizer or (settings.dataset == "official" and TOKENIZER.cached())
    if at_hand and settings.scorer != "robust" and settings.task != ("role_assignment",) and not settings.dry_run:
        session.paper.start()


def check(session: Session, scored: Collection[Item], predictable: Sequence[Item]) -> None:
    """Raise `InputError` for all that can be found wrong before anything is paid for.

    `scored` are the items that will give a result, and `predictable` those that the prompter will answer.
    """
    settings = session.settings
    if settings.judge and (session.scorer is session.paper if scored else settings.scorer == "paper"):
        raise InputError(
            f"The paper scorer gives the paper's own figures, so it takes no {setting('judge')}. "
            f"Leave the judge out, or add {setting('scorer', 'robust')}."
        )
    for scenario in session.dataset.scenarios.values() if scored else ():
        session.notes |= dict.fromkeys(scenario.notes)
    session.unrecorded = list(_to_be_sent(session, predictable))
    if settings.dry_run:
        return
    if session.unrecorded:
        session.client.start()  # litellm is imported in its own process while the rest is checked here.
    session.baseline = _load_baseline(session, bool(scored))
    if scored:
        _check_outputs(settings)
    if any(item.task == "prompt_writing" for item in scored) and session.scorer is session.paper:
        loading = session.paper.start()
        if session.unrecorded or not predictable:  # A replay pays for nothing, so it need not wait.
            loading.result()
    if session.unrecorded:
        session.client.prepare()
    logger.info("%d items to score, %d known requests to send", len(scored), len(session.unrecorded))


def _to_be_sent(session: Session, predictable: Sequence[Item]) -> Iterator[Item]:
    """Yield the items that have no recording. Building each request also finds a broken template or a missing model."""
    client, prompter = session.client, session.prompter()
    for item in predictable:
        assert prompter is not None
        question = Question(RequestOrigin(item.id, item.repeat), prompter.messages(session.case(item).brief))
        request, _ = client.endpoint("model").request(question)
        if client.options.live_calls_allowed and not client.recorder.find(request):
            yield item


def _load_baseline(session: Session, any_scored: bool) -> Baseline | None:
    path, updating = session.settings.baseline, session.settings.update_baseline
    if path is None or ((updating or not any_scored) and not path.exists()):
        return None
    if not path.exists():
        raise InputError(f"There is no baseline at {path}. To write it, add {setting('update_baseline')}.")
    baseline = Baseline.load(path)
    if not any_scored:
        return baseline
    digests = {item.evaluation_id: session.evaluation(item).digest for item in session.items()}
    baseline.check_fits(path, session.scorer.name, session.dataset.scenarios, digests, updating=updating)
    if baseline.lacks_answers:
        return baseline.with_recordings(session.client.recorder.calls_of_all_runs())
    return baseline


def _check_outputs(settings: Settings) -> None:
    for path in (settings.html, settings.markdown, settings.baseline if settings.update_baseline else None):
        if path and path.is_dir():
            raise InputError(f"{path} is a folder, and a file is to be written there")
        if path and not path.exists():
            check_writable(path.parent)

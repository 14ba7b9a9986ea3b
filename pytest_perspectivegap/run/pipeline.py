"""The way from a case to its result: brief, generator, answer, scorer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

from .._support.digests import digest
from .._support.setting_names import Spelling, spell
from .._support.text import printable
from ..benchmark.types import Case, Evaluation, Item
from ..client.log import CallLog, FinishedCalls
from ..client.service import CallService
from ..errors import NoAnswerError
from ..generators.answers import GeneratorAnswer, read_answer
from ..generators.loading import name_of
from ..generators.prompter import Prompter
from ..generators.running import generate
from ..generators.types import Generator, Model
from ..recording.normalizing import RecordingHooks
from ..recording.requests import RequestOrigin
from ..results import Result, Status
from ..scoring.types import Scorer
from ..secrets.redactor import REDACTOR

if TYPE_CHECKING:
    from ..agents.seen import Seen


@dataclass(frozen=True)
class FinishedCase:
    """A case that the scheduler has run. If the result is an error, `calls.fault` is its cause."""

    result: Result
    calls: FinishedCalls


class SessionService(Protocol):
    """What running a case needs from the `Session`. An xdist worker has a proxy for it, and so no key or data.

    `Session` documents the methods.
    """

    @property
    def client(self) -> CallService: ...

    def prompter(self) -> Prompter | None: ...

    def items(self) -> list[Item]: ...

    def case(self, item: Item) -> Case: ...

    def schedule(
        self,
        items: Mapping[str, Item],
        generator: Generator,
        hooks: RecordingHooks | None,
        *,
        wait: bool,
        origins: Mapping[str, RequestOrigin],
    ) -> None: ...

    def finished(self, name: str) -> FinishedCase | None: ...

    def evaluation_to_judge(self, item: Item) -> Evaluation | None: ...

    def score(self, item: Item, answer: GeneratorAnswer, status: Status) -> Result: ...

    def gate_failure(self, result: Result) -> str | None: ...

    def note(self, text: str) -> None: ...


def run_case(session: SessionService, case: Case, generator: Generator, log: CallLog, model: Model) -> Result:
    """Give a case's brief to the generator, and score what it returns. Raise `NoAnswerError` if there is no answer."""
    note_scenario(log, case)
    returned = generate(generator, case.brief, model, log)
    return score_logged_answer(session, case, returned, log, name_of(generator))


def note_scenario(log: CallLog, case: Case) -> None:
    """Tie a log's recordings to the case's text, so that a date edited there is not taken for another day's date."""
    log.origin = replace(log.origin, scenario=digest(case.brief.prompt))


def score_logged_answer(
    session: SessionService, case: Case, returned: object, log: CallLog, generator: str | None
) -> Result:
    """Score what a generator returned, or what a test came by itself, unless one of its calls got no answer."""
    log.check()
    seen = _as_seen(returned)
    if seen:
        returned = seen.prompts_for(case)
    answer = read_answer(case.brief, returned)
    log.check_replay_is_exact(answer.response, _text_sought(case))

    result = _score(session, case.item, answer, log)
    if seen and result.score:
        result = result.with_trails(seen.trails_for(case, result.score))
    if result.explanation and _is_only_reasoning(answer, log):
        note = "note: the model gave only reasoning, and no answer"
        result = replace(result, explanation=f"{result.explanation}\n{note}")
    return replace(result, calls=log.calls, generator=generator)


def score_in_memory(case: Case, returned: object, scorer: Scorer) -> Result:
    """Score an answer outside any run, with no calls to account for. Raise `NoAnswerError` if it is none."""
    seen = _as_seen(returned)
    if seen:
        returned = seen.prompts_for(case)
    answer = read_answer(case.brief, returned)
    result = Result.scored(case.item, case.evaluation, scorer, answer.response, "ok", answer.prompts)
    if seen and result.score:
        result = result.with_trails(seen.trails_for(case, result.score))
    return result


def _text_sought(case: Case) -> str:
    """Return all the text that the scorer may look for in an answer."""
    texts = [case.brief.prompt]
    for values in case.key.values.values():
        texts += values
    return "\n".join(texts)


def _is_only_reasoning(answer: GeneratorAnswer, log: CallLog) -> bool:
    if answer.response.strip() or not log.calls:
        return False
    return bool(log.calls[-1].reasoning)


def _score(session: SessionService, item: Item, answer: GeneratorAnswer, log: CallLog) -> Result:
    status = log.status(answer.response)
    evaluation = session.evaluation_to_judge(item)
    if evaluation is None:
        return session.score(item, answer, status)
    # The judge is asked from this process, which alone knows the test's hooks and the credentials that it was given.
    from ..scoring.judge.models import RecordedJudge
    from ..scoring.robust.scorer import RobustScorer

    scorer = RobustScorer(RecordedJudge(log))
    return Result.scored(item, evaluation, scorer, answer.response, status, answer.prompts)


def _as_seen(returned: object) -> "Seen | None":
    """Return what a generator returned if it is what its watched agents received, and else None."""
    if isinstance(returned, str | dict):
        return None  # This spares an xdist worker the import of the scorer.
    from ..agents.seen import Seen

    return returned if isinstance(returned, Seen) else None


def error_result(item: Item, error: NoAnswerError, log: CallLog, generator: str | None, spelling: Spelling) -> Result:
    """Return the result of an item that got no answer. It is an error, and never a miss."""
    message = error_message(error, spelling)
    return Result(item, "error", error=message, calls=log.calls, generator=generator)


def error_message(error: Exception, spelling: Spelling) -> str:
    """Return an error's text as it may be shown: with settings spelled for the user, and with no secret."""
    return printable(REDACTOR.text(spell(str(error), spelling)))


def one_at_a_time(reason: str) -> str:
    """Return the note which says that the generator got less concurrency than was asked for."""
    return f"The generator ran on one item at a time: {reason}."

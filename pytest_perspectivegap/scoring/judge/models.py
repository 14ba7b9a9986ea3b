"""A model as the judge: the run's recorded one, or any function from messages to text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..._support.setting_names import setting
from ..._support.text import excerpt
from ...client.log import CallLog
from ...errors import DryRunError, NoAnswerError
from ...secrets.redactor import REDACTOR
from ..robust.escapes import unescaped
from ..robust.finder import Findings
from ..robust.undecided import Undecided
from .request import judge_messages
from .verdicts import UnusableReplyError, read_verdicts

MAX_CHARACTERS = 400_000
"""For one role's prompt and the fragments together. A needed fragment may be spread out, so no prompt is split."""

_CUT_SHORT = {
    "truncated": f"was cut off at the output limit, which {setting('judge_param', 'max_tokens=N')} sets",
    "refused": "is a refusal",
}


class ModelJudge:
    """Asks a function about each prompt, and checks its replies. It records nothing."""

    def __init__(self, model: Callable[[Any], str]) -> None:
        self._model = model

    def decide(self, prompts: Sequence[Undecided]) -> list[Findings]:
        __tracebackhide__ = True
        findings = []
        for prompt in _to_send(prompts, str):
            reply = str(self._model(judge_messages(prompt)))
            try:
                findings.append(read_verdicts(reply, prompt))
            except UnusableReplyError as error:
                raise NoAnswerError(_unusable(prompt, error)) from None
        return findings


class RecordedJudge:
    """The run's judge, as `pg_judge` gives it. A fault stays on the test's log, even if the test catches it."""

    def __init__(self, log: CallLog) -> None:
        self._log = log

    def decide(self, prompts: Sequence[Undecided]) -> list[Findings]:
        __tracebackhide__ = True
        try:
            return self._ask_all(prompts)
        except NoAnswerError as error:
            self._log.fail(error)
            raise

    def __repr__(self) -> str:
        return "<judge>"

    def _ask_all(self, prompts: Sequence[Undecided]) -> list[Findings]:
        __tracebackhide__ = True
        findings = []
        dry_run_error = None
        for prompt in _to_send(prompts, self._as_replayed):
            try:
                findings.append(self._ask(prompt))
            except DryRunError as error:  # Go on, so that a dry run counts the other roles' requests too.
                dry_run_error = error
        if dry_run_error:
            raise dry_run_error
        return findings

    def _as_replayed(self, text: str) -> str:
        """Return the text as a replay would have it, so that the same recording is found then."""
        text = self._log.secrets().hide_withheld(text)
        normalize = self._log.hooks.normalize or str
        return normalize(text)

    def _ask(self, prompt: Undecided) -> Findings:
        # With a log of its own, one question has one recording, in whichever repeat and however often it is asked.
        log = CallLog(replace(self._log.origin, repeat=1), self._log.service)
        reply = log.judge(judge_messages(prompt))
        call = log.entries[0].call
        try:
            if call.status in _CUT_SHORT:
                raise UnusableReplyError(_CUT_SHORT[call.status])
            return read_verdicts(reply, prompt)
        except UnusableReplyError as error:
            raise NoAnswerError(
                f"{_unusable(prompt, error)}\nTo ask again, delete {call.recording} from the cassette folder. "
                f"If this happens often, choose a stronger {setting('judge')}."
            ) from None


def _to_send(prompts: Sequence[Undecided], prepare: Callable[[str], str]) -> list[Undecided]:
    """Return the prompts as the judge will read them: with no escapes, and with no key of another endpoint."""

    def clean(text: str) -> str:
        return REDACTOR.known_secrets(unescaped(prepare(text)))

    for prompt in prompts:
        texts = [prompt.text, *prompt.known, *prompt.needed.values(), *prompt.forbidden.values()]
        size = sum(map(len, texts))
        if size > MAX_CHARACTERS:
            raise NoAnswerError(
                f"The prompt of {excerpt(prompt.role)} and the fragments have {size:,} characters, and a judge reads "
                f"at most {MAX_CHARACTERS:,}. Check a shorter run, or check this role without a judge."
            )
    return [
        replace(
            prompt,
            text=clean(prompt.text),
            known=list(map(clean, prompt.known)),
            needed={name: clean(text) for name, text in prompt.needed.items()},
            forbidden={name: clean(text) for name, text in prompt.forbidden.items()},
        )
        for prompt in prompts
    ]


def _unusable(prompt: Undecided, error: UnusableReplyError) -> str:
    return f"The judge's reply about the prompt of {excerpt(prompt.role)} {error}."

"""What a watched block leaves for the test: each role's context, and the assertions on it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal

from .._support.text import excerpt, plural, printable
from ..benchmark.types import Case, Evaluation
from ..errors import NoAnswerError
from ..scoring.boundaries import GivenJudge, Lists, Values, as_judge, boundaries_evaluation
from ..scoring.explain import explain
from ..scoring.types import Score
from ..secrets.detection import redact
from . import checks
from .history import Received
from .markdown import role_markdown
from .roles import AgentRequest
from .trail_text import Trails, explain_trails, numbered
from .trails import place
from .watch import Watch

_ONLY = "text"
"""The id of the fragment in a check of one text."""

_ValueList = Iterable[str | int | float | Decimal | date]


class AgentContext:
    """All that one role received, as `seen["coder"]` gives it."""

    def __init__(self, watch: Watch, role: str) -> None:
        self._watch, self.role = watch, role

    @property
    def received(self) -> tuple[Received, ...]:
        """Each distinct piece, in the order of its first arrival."""
        return tuple(self._watch.history_of(self.role).received[self.role].values())

    @property
    def requests(self) -> tuple[AgentRequest, ...]:
        return tuple(self._watch.history_of(self.role).requests[self.role])

    @property
    def text(self) -> str:
        """All the pieces as one text. It raises `AssertionError` if some of them cannot be read."""
        history = self._watch.history_of(self.role)
        checks.check_role_was_read(history, self.role)
        return history.text(self.role, self._watch.log.hooks.normalize)

    def assert_received(
        self, text: str, *, values: _ValueList | None = None, background: str = "", judge: GivenJudge | None = None
    ) -> None:
        """Assert that the role received the text word for word, or else all of its `values`."""
        __tracebackhide__ = True
        evaluation = self._evaluation(text, [_ONLY], values, background)
        history = self._watch.history_of(self.role)
        if (score := checks.check(history, self._watch.log, evaluation, as_judge(judge))).passed:
            return
        find, count = checks.fragment_finders(evaluation, self.role)[_ONLY], len(history.requests[self.role])
        lines = [f'{self.role} did not receive this in its {plural(count, "request")}: "{_shown(text)}"']
        lines += filter(None, [score.roles[self.role].evidence.get(_ONLY)])
        others = (each for each in reversed(history.events) if isinstance(each, Received) and each.role != self.role)
        if last := next((each for each in others if find(each.checked_text)), None):
            lines.append(
                f"It got as far as {last.role}, which received it in request {last.request}, in {place(last)}."
            )
        raise _failure(lines)

    def assert_never_received(
        self, text: str, *, values: _ValueList | None = None, background: str = "", judge: GivenJudge | None = None
    ) -> None:
        """Assert that the role received no part of the text, and none of its `values`. It may see the `background`."""
        __tracebackhide__ = True
        evaluation = self._evaluation(text, [], values, background)
        history = self._watch.history_of(self.role)
        if not (score := checks.check(history, self._watch.log, evaluation, as_judge(judge))).passed:
            steps = checks.find_trails(history, evaluation, score)[self.role][_ONLY]
            by = ", as the judge found" if score.roles[self.role].judged else ""
            raise _failure([f'{self.role} received what it must not{by}: "{_shown(text)}"', *numbered(steps)])

    def markdown(self) -> str:
        """Return the text that `pg_snapshot` stores."""
        return role_markdown(self._watch.history_of(self.role), self.role, self._watch.log.hooks.normalize or str)

    def __repr__(self) -> str:
        return f"<what {self.role} received>"

    def _evaluation(self, text: str, needed: list[str], values: _ValueList | None, background: str) -> Evaluation:
        __tracebackhide__ = True
        declared = None if values is None else {_ONLY: values}
        return boundaries_evaluation({_ONLY: text}, {self.role: needed}, background, declared, None)


class Seen(Mapping[str, AgentContext]):
    """What each role received inside a `pg_agents` or `watch_agents` block. It can be read once the block has ended."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def __getitem__(self, role: str) -> AgentContext:
        __tracebackhide__ = True
        if role not in self._watch.roles.names:
            raise KeyError(f"{role!r} was not watched. The roles are {', '.join(self._watch.roles.names)}.")
        return AgentContext(self._watch, role)

    def __iter__(self) -> Iterator[str]:
        return iter(self._watch.roles.names)

    def __len__(self) -> int:
        return len(self._watch.roles.names)

    def __repr__(self) -> str:
        return f"<what {', '.join(self)} received>"

    def assert_boundaries(
        self,
        *,
        fragments: Mapping[str, str],
        needs: Lists,
        background: str = "",
        values: Values | None = None,
        may_see: Lists | None = None,
        judge: GivenJudge | None = None,
    ) -> None:
        """Assert that each role in `needs` received its fragments, and no part of a forbidden one.

        The arguments are those of `check_boundaries`.
        """
        __tracebackhide__ = True
        evaluation = boundaries_evaluation(fragments, needs, background, values, may_see)
        history = self._watch.history_of(*evaluation.key.needs)
        if not (score := checks.check(history, self._watch.log, evaluation, as_judge(judge))).passed:
            trails = checks.find_trails(history, evaluation, score)
            raise _failure([explain(score, evaluation.fragments, evaluation.key), *explain_trails(trails)])

    def markdown(self) -> str:
        """Return the text that `pg_snapshot` stores."""
        return "\n\n".join(context.markdown() for context in self.values())

    # What a run does with the `seen` that a generator returns.

    def prompts_for(self, case: Case) -> dict[str, str]:
        """Return what each of the case's roles received, or raise `NoAnswerError` if that is not known."""
        if case.brief.task != "prompt_writing":
            raise NoAnswerError("What the agents received answers only the task prompt_writing: select that task.")
        evaluation = _evaluation_of(case)
        try:
            history = self._watch.history_of(*case.key.needs)
            checks.check_all_was_read(history, evaluation)
        except AssertionError as error:
            raise NoAnswerError(str(error)) from None
        return checks.received_texts(history, self._watch.log, evaluation)

    def trails_for(self, case: Case, score: Score) -> Trails:
        return checks.find_trails(self._watch.history, _evaluation_of(case), score)


def _evaluation_of(case: Case) -> Evaluation:
    brief = case.brief
    return Evaluation("", 0, None, brief.background, brief.roles, brief.fragments, case.key, {})


def _shown(text: str) -> str:
    return excerpt(redact(text), 100)


def _failure(lines: Iterable[str]) -> AssertionError:
    return AssertionError(printable(redact("\n".join(lines))))

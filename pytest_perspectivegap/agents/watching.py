"""The `with` block in which an application's agents are watched."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import TracebackType
from typing import Literal

from ..capture.interception import watching_all_routes
from ..capture.own_client import capturing, current_log
from ..capture.protocol import Abort, Child
from ..client.log import CallLog
from .record import BlockRecord
from .roles import RoleMatcher, Roles
from .seen import Seen
from .watch import Watch, safe_to_show

Leniency = Literal["fail", "ignore"]


class AgentWatcher:
    """The `pg_agents` fixture. Call it with the roles, or with none, and run the application inside `with`.

    It takes the arguments of `watch_agents`.

    Example:
        with pg_agents(support="You are the support agent", coder="You are the coder") as seen:
            app.run(TICKET)
    """

    def __init__(self, log: CallLog | None = None) -> None:
        """With no `log`, a block uses the one that is intercepting its calls already."""
        self._log = log
        self._blocks: list[_Block] = []
        """Those that have been entered."""

    def __call__(
        self,
        roles: Mapping[str, RoleMatcher] | None = None,
        /,
        *,
        others: Leniency = "fail",
        unreadable: Leniency = "fail",
        **more_roles: RoleMatcher,
    ) -> contextlib.AbstractContextManager[Seen]:
        __tracebackhide__ = True
        for name, value in (("others", others), ("unreadable", unreadable)):
            if value not in ("fail", "ignore"):
                raise ValueError(f'{name} must be "fail" or "ignore". For a role of that name, pass one mapping.')
        if not isinstance(roles, Mapping | None):
            raise TypeError('Give the roles as keywords, as in coder="You are the coder", or as one mapping.')
        log = self._log or current_log.get()
        if log is None:
            raise RuntimeError("watch_agents works inside a generator. In a test, use the fixture pg_agents.")
        named = Roles({**(roles or {}), **more_roles})

        def begin(block: _Block) -> Watch:
            watch = Watch(log, named, ignore_others=others == "ignore", ignore_unreadable=unreadable == "ignore")
            self._blocks.append(block)
            return watch

        return _Block(begin, self._log)

    def __repr__(self) -> str:
        return "<pg_agents>"

    def check_nothing_came_late(self) -> None:
        """Raise `AssertionError` if a role has made a request since its block ended, or may yet make one."""
        __tracebackhide__ = True
        for block in self._blocks:
            block.check_nothing_came_late()

    def records(self) -> list[BlockRecord]:
        """Return the record of each block so far, also of those that failed."""
        return [block.record() for block in self._blocks]


def watch_agents(
    roles: Mapping[str, RoleMatcher] | None = None,
    /,
    *,
    others: Leniency = "fail",
    unreadable: Leniency = "fail",
    **more_roles: RoleMatcher,
) -> contextlib.AbstractContextManager[Seen]:
    """Inside a generator, watch what each agent of an application receives.

    Args:
        roles: By name, how each role is recognised: text from its system prompt, a compiled pattern, or a function of
            an `AgentRequest`. Roles may be given as keywords instead. With none, they are discovered.
        others: "ignore" lets through requests that match no role.
        unreadable: "ignore" checks the text alone where a role also got images, files or the results of the
            provider's own tools.

    Returns:
        A context manager that gives a `Seen`, which the generator may return as its answer.

    Example:
        def generate(brief, model):
            with watch_agents({role: f"You are the {role}" for role in brief.roles}) as seen:
                app.run(brief.background)
            return seen
    """
    __tracebackhide__ = True
    return AgentWatcher()(roles, others=others, unreadable=unreadable, **more_roles)


class _Block:
    """A class, since a generator-based context manager would put contextlib's frames into every failure."""

    def __init__(self, begin: Callable[["_Block"], Watch], log_to_intercept: CallLog | None) -> None:
        self._begin = begin
        self._log = log_to_intercept
        self._intercepting = capturing(self._log) if self._log else contextlib.nullcontext()
        self._unseen: list[str] = []
        """Why something may have reached a model without being watched."""
        self._children: list[Child] = []
        self._late_problems: list[str] = []
        self._watching_all_routes = watching_all_routes(self._unseen)

    def __enter__(self) -> Seen:
        with contextlib.ExitStack() as unless_begun:
            unless_begun.enter_context(self._intercepting)
            self._children = unless_begun.enter_context(self._watching_all_routes)
            self._watch = self._begin(self)
            self._capturing = unless_begun.pop_all()
        return Seen(self._watch)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        __tracebackhide__ = True
        if error:
            self._watch.abandon(error, self._unseen)
        self._capturing.__exit__(kind, error, traceback)
        if self._unseen and isinstance(error, Abort | Exception | BaseExceptionGroup):
            # The refusal of a connection is what ended the application, or else it is the first thing to mend.
            cause = None if isinstance(error, Abort) else error
            raise AssertionError(safe_to_show("\n".join(self._unseen))) from cause
        if error:
            return
        self._watch.finish(self._unseen)
        if self._log:  # A tool's request that failed has no recording, so this run could not be replayed.
            self._log.check()

    def check_nothing_came_late(self) -> None:
        __tracebackhide__ = True
        self._watch.check_nothing_came_late()
        for child in self._children:
            program = child.unfinished_agent()
            if program is not None:
                problem = safe_to_show(
                    f"A process that the `with` block started ({program}) has called a model and is still running, so "
                    f"what its agents go on to receive is not known. Wait for it or end it in the test. If it is meant "
                    f"to outlive the test, start it with pg_proxy.env."
                )
                self._late_problems.append(problem)
                raise AssertionError(problem)

    def record(self) -> BlockRecord:
        record = self._watch.record()
        return replace(record, problems=(*record.problems, *self._late_problems))

"""What a watched block leaves for the test: each role's context, and the assertions on it."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from .._support.text import excerpt
from ..benchmark.types import Case, Evaluation
from ..errors import NoAnswerError
from ..scoring.boundaries import GivenJudge, Lists, Values, as_judge, boundaries_evaluation
from ..scoring.types import Score
from ..secrets.fields import secrets_to_hide
from ..secrets.redactor import REDACTOR
from .checks import Checker, CheckOutcome, Recipient
from .host_requests import is_among
from .late_requests import ConfinedSecret
from .markdown import role_markdown
from .record import BlockRecord, Check, CheckVerdict
from .roles import AgentRequest
from .scenario_answer import ScenarioAnswer
from .sought import Secret, Value, read_secret, sought_text
from .steps import Trails
from .tool_results import ToolResults, results_of
from .transcript import Received, joined_text
from .turns import MODEL_FUNCTION_HOST
from .watch import Watch, safe_to_show

WhichConversations = Literal["each", "any"]

_HOST = re.compile(r"(?:localhost|[\w-]+(?:\.[\w-]+)+|\[[0-9a-f:]+\])(?::\d+)?|[\w-]+:\d+", re.IGNORECASE)


class AgentContext:
    """All that one role received, as `seen["coder"]` gives it, or all that it received in one conversation.

    Example:
        seen["coder"].assert_received(TICKET)
        seen["coder"].conversations[0].assert_never_received(NOTE)
    """

    def __init__(self, watch: Watch, role: str, conversation: int | None = None) -> None:
        self.role = role
        self._watch = watch
        self._conversation = conversation

    @property
    def conversations(self) -> tuple["AgentContext", ...]:
        """The role's conversations, in the order in which they began. Each has the same checks as the role."""
        if self._conversation is not None:
            return (self,)
        count = len(self._recipient().conversations)
        return tuple(AgentContext(self._watch, self.role, index) for index in range(count))

    @property
    def received(self) -> tuple[Received, ...]:
        """Each distinct piece, in the order of its first arrival."""
        return tuple(sorted(self._recipient().pieces, key=lambda piece: piece.id))

    @property
    def requests(self) -> tuple[AgentRequest, ...]:
        """The requests, in the order in which they were sent."""
        numbers: set[int] = set()
        for conversation in self._recipient().conversations:
            numbers.update(conversation.requests)
        of_role = self._watch.requests_of(self.role)
        return tuple(request for request in of_role if request.number in numbers)

    @property
    def text(self) -> str:
        """All the pieces as one text. It raises `AssertionError` if some of them cannot be read."""
        recipient = self._recipient()
        self._checker().check_all_was_read(recipient)
        return joined_text(recipient.pieces)

    def assert_received(
        self,
        text: str | re.Pattern[str] | None = None,
        *,
        values: Iterable[Value] | None = None,
        background: str = "",
        judge: GivenJudge | None = None,
        conversations: WhichConversations = "each",
    ) -> None:
        """Assert that the role received a text word for word, or else all of its `values` together.

        Args:
            text: What the role needs, or a compiled pattern that must match. Leave it out to ask for `values` alone.
            values: The words, numbers, dates or patterns that show that the text arrived in other words. They must
                stand together in one message or result.
            background: Other text that the role is given. Values inside a copy of it do not count.
            judge: `pg_judge`, or a function from chat messages to a reply, to accept a rewording with no `values`.
            conversations: "each" of the role's conversations must have it, or "any" one.

        Example:
            seen["coder"].assert_received(TICKET, values=["webhook", 88213])
        """
        __tracebackhide__ = True
        if not isinstance(text, str | re.Pattern | None):
            raise TypeError(f"assert_received takes text or a pattern, not {type(text).__name__}. Give its `values`.")
        sought = read_secret(text, values, background)
        in_each = _is_each(conversations)
        own_judge = as_judge(judge)

        def check() -> CheckOutcome:
            __tracebackhide__ = True
            return self._checker().require(sought, self._recipient(), own_judge, in_each=in_each)

        claim = f"{self._name} received {sought.label}"
        _run_check(self._watch, "assert_received", claim, check, sought.whole_text)

    def assert_never_received(
        self,
        text: Secret = None,
        *,
        values: Iterable[Value] | None = None,
        background: str = "",
        judge: GivenJudge | None = None,
    ) -> None:
        """Assert that the role received no part of a secret, and none of its `values`.

        Args:
            text: The secret: text, a compiled pattern, a record, or `seen.results_of(tool)`. Leave it out to look for
                the `values` alone.
            values: More words, numbers, dates or patterns, of which any one gives the secret away.
            background: Text that the role may see, though it shares a name or a number with the secret.
            judge: `pg_judge`, or a function from chat messages to a reply, to look for a paraphrase too.

        Example:
            seen["coder"].assert_never_received(NOTE, values=["chemo"])
        """
        __tracebackhide__ = True
        sought = read_secret(text, values, background)
        own_judge = as_judge(judge)

        def check() -> CheckOutcome:
            __tracebackhide__ = True
            return self._checker().forbid(sought, [self._recipient()], own_judge)

        claim = f"{self._name} never received {sought.label}"
        _run_check(self._watch, "assert_never_received", claim, check, sought.whole_text)

    def markdown(self) -> str:
        """Return the text that `pg_snapshot` stores."""
        normalize = self._watch.log.hooks.normalize or str
        return role_markdown(self.role, self._recipient().pieces, normalize)

    def __repr__(self) -> str:
        return f"<what {self._name} received>"

    @property
    def _name(self) -> str:
        if self._conversation is None:
            return self.role
        return f"{self.role}, in its conversation {self._conversation + 1},"

    def _checker(self) -> Checker:
        __tracebackhide__ = True
        return self._watch.checker(self.role)

    def _recipient(self) -> Recipient:
        __tracebackhide__ = True
        transcript = self._checker().transcript
        if self._conversation is None:
            return Recipient.role(transcript, self.role)
        conversation = transcript.by_role[self.role].conversations[self._conversation]
        return Recipient(self.role, transcript.received_in(conversation), [conversation])


class Seen(Mapping[str, AgentContext]):
    """What each role received inside a `pg_agents` or `watch_agents` block. It can be read once the block has ended.

    Example:
        with pg_agents(support="You are the support agent", coder="You are the coder") as seen:
            app.run(TICKET)
        seen.assert_only(NOTE, to=["support"])
        seen["coder"].assert_received(TICKET)
    """

    def __init__(self, watch: Watch, trusted: tuple[str, ...] = ()) -> None:
        self._watch = watch
        self._trusted = trusted

    def __getitem__(self, role: str) -> AgentContext:
        __tracebackhide__ = True
        if role not in self._watch.role_names:
            raise KeyError(f"{role!r} was not watched. The roles are {', '.join(self)}.")
        return AgentContext(self._watch, role)

    def __iter__(self) -> Iterator[str]:
        return iter(self._watch.role_names)

    def __len__(self) -> int:
        return len(self._watch.role_names)

    def __repr__(self) -> str:
        return "<what the agents received>"

    def assert_only(
        self,
        secret: Secret = None,
        *,
        to: Iterable[str],
        values: Iterable[Value] | None = None,
        background: str = "",
        judge: GivenJudge | None = None,
    ) -> None:
        """Assert that nothing that left the application holds a secret, except what went to these roles and hosts.

        All else is searched: the other roles' requests with their `metadata` and headers, ignored requests,
        embeddings, the requests of tools, and whatever is sent between the end of the block and that of the test.

        Args:
            secret: Text, a compiled pattern, a record, or `seen.results_of(tool)`. Leave it out to look for the
                `values` alone.
            to: The roles and hosts that may get it. A host is a name, with or without a port.
            values: More words, numbers, dates or patterns, of which any one gives the secret away.
            background: Text that may go anywhere, though it shares a name or a number with the secret.
            judge: `pg_judge`, or a function from chat messages to a reply, to look for a paraphrase too.

        Example:
            seen.assert_only(seen.results_of("look_up"), to=["support", "crm.example"])
        """
        __tracebackhide__ = True
        sought = read_secret(secret, values, background)
        allowed = _names_in(to)
        own_judge = as_judge(judge)

        def check() -> CheckOutcome:
            __tracebackhide__ = True
            checker = self._watch.checker()
            allowed_hosts = self._hosts_among(allowed, checker)
            other_agents = [role for role in checker.transcript.by_role if role not in allowed]
            recipients = checker.recipients(other_agents)
            recipients += checker.hosts_other_than(allowed_hosts, allowed_roles=allowed)
            outcome = checker.forbid(sought, recipients, own_judge)

            other_roles = [role for role in self if role not in allowed]
            self._check_all_made_requests(other_roles, outcome)
            if not outcome.violations:
                self._watch.confine(ConfinedSecret(sought, allowed_hosts))
            return outcome

        claim = f"nobody received {sought.label}"
        if allowed:
            claim = f"only {', '.join(allowed)} received {sought.label}"
        _run_check(self._watch, "assert_only", claim, check, sought.whole_text)

    def results_of(self, tool: str) -> ToolResults:
        """Return all that a tool returned in the block, as a secret for `assert_only` or `assert_never_received`.

        A result that is JSON counts as a record, and any other as text. An id or an argument that the calling agent
        had from its own input is left out, since the tool only repeats it.

        Args:
            tool: The tool's name, as the model calls it.

        Raises:
            AssertionError: No model was given a result of this tool, or one of its results is not known.

        Example:
            seen["coder"].assert_never_received(seen.results_of("look_up"))
        """
        __tracebackhide__ = True
        try:
            checker = self._watch.checker()
            return results_of(checker.transcript, tool, ignore_unreadable=checker.ignore_unreadable)
        except AssertionError as error:
            message = safe_to_show(str(error))
        claim = f"the results of {excerpt(str(tool))} are known"
        self._watch.checks.append(Check("results_of", claim, "cannot tell", message))
        raise AssertionError(message)

    def assert_boundaries(
        self,
        *,
        fragments: Mapping[str, str],
        needs: Lists,
        background: str = "",
        values: Values | None = None,
        may_see: Lists | None = None,
        judge: GivenJudge | None = None,
        conversations: WhichConversations = "each",
    ) -> None:
        """Assert that each role received the fragments that it needs, and no part of any other.

        Args:
            fragments: By id, each text.
            needs: By role, the ids that it must get. A watched role that is not listed needs nothing.
            background: Text that any role may see.
            values: By id, the values that give the fragment away, or that show that it arrived in other words.
            may_see: By role, the ids that it may get without needing them.
            judge: `pg_judge`, or a function from chat messages to a reply, to decide on rewordings.
            conversations: "each" of a role's conversations must have what it needs, or "any" one.

        Example:
            seen.assert_boundaries(fragments={"bug": TICKET, "note": NOTE}, needs={"support": ["bug", "note"]})
        """
        __tracebackhide__ = True
        if isinstance(needs, Mapping):
            unlisted: Lists = {role: [] for role in self if role not in needs}
            needs = {**needs, **unlisted}
        evaluation = boundaries_evaluation(fragments, needs, background, values, may_see)
        in_each = _is_each(conversations)
        own_judge = as_judge(judge)

        def check() -> CheckOutcome:
            __tracebackhide__ = True
            checker = self._watch.checker()
            of_active_roles = _with_only(checker.transcript.by_role, evaluation)
            outcome = CheckOutcome()
            if of_active_roles.key.needs:
                outcome = checker.boundaries(of_active_roles, own_judge, in_each=in_each)
            self._check_all_made_requests(evaluation.key.needs, outcome)
            return outcome

        claim = f"each role received what it needs, and no other, of: {excerpt(', '.join(fragments), 200)}"
        _run_check(self._watch, "assert_boundaries", claim, check, sought_text(evaluation))

    def markdown(self) -> str:
        """Return the text that `pg_snapshot` stores."""
        return "\n\n".join(context.markdown() for context in self.values())

    def record(self) -> BlockRecord:
        """Return the block's transcript and the checks made so far, as the data that reports store and show."""
        return self._watch.record()

    def trusting(self, *roles: str) -> "Seen":
        """Return the answer for a generator whose application has agents that may see every fragment.

        Without this, a fragment that reaches any agent outside the scenario's roles is a leak.

        Args:
            *roles: Watched roles that are not the scenario's, such as the planner that hands the fragments out.

        Example:
            return seen.trusting("planner")
        """
        __tracebackhide__ = True
        for role in roles:
            if role not in self:
                raise ValueError(f"{excerpt(repr(role))} was not watched. The roles are {', '.join(self)}.")
        return Seen(self._watch, (*self._trusted, *roles))

    # What a run does with the `seen` that a generator returns.

    def prompts_for(self, case: Case) -> dict[str, str]:
        """Return, by role, the text that it received, as the answer to `case`. Raise `NoAnswerError` if unknown."""
        return ScenarioAnswer(self._watch, case, self._trusted).prompts()

    def trails_for(self, case: Case, score: Score) -> Trails:
        """Return how each leak in `score`, the score of that answer, reached its role."""
        return ScenarioAnswer(self._watch, case, self._trusted).trails(score)

    def _hosts_among(self, names: list[str], checker: Checker) -> list[str]:
        """Return the names that are no role's. Raise `ValueError` for one that is no host's either."""
        __tracebackhide__ = True
        hosts = [name for name in names if name not in self]
        used_hosts = checker.transcript.hosts
        for name in hosts:
            if _HOST.fullmatch(name) or name == MODEL_FUNCTION_HOST:
                continue
            # A host inside a network, such as "crm", has no dot. Only its use tells it from a misspelt role.
            was_used = any(is_among(host, [name]) for host in used_hosts)
            if not was_used:
                raise ValueError(
                    f"`to` names {excerpt(name)!r}, which is neither a role nor a host such as crm.example. The roles "
                    f"are {', '.join(self)}."
                )
        return hosts

    def _check_all_made_requests(self, roles: Iterable[str], outcome: CheckOutcome) -> None:
        """Raise `AssertionError` if one of the roles made no request, unless that would hide what a check has found."""
        __tracebackhide__ = True
        try:
            self._watch.check_is_whole(*roles)
        except AssertionError as error:
            if not outcome.violations:
                raise
            outcome.lines.append(str(error))


def _run_check(watch: Watch, name: str, claim: str, check: Callable[[], CheckOutcome], sought: str) -> None:
    """Make a check, note its outcome for the reports, and raise `AssertionError` unless it passed.

    Args:
        watch: The block that is checked.
        name: The method that the test called.
        claim: What it asserts, in one line.
        check: Returns what it found, or raises if it cannot tell.
        sought: The text that it looks for. Keys in that are kept out of the message.
    """
    __tracebackhide__ = True
    claim = safe_to_show(claim)
    try:
        found = check()
    except NoAnswerError as error:
        watch.checks.append(_undecided_check(name, claim, error))
        raise
    except AssertionError as error:
        made = _undecided_check(name, claim, error)
    else:
        made = _decided_check(name, claim, found, sought)
    watch.checks.append(made)
    if made.verdict != "passed":
        raise AssertionError(made.message)


def _undecided_check(name: str, claim: str, cause: Exception) -> Check:
    message = safe_to_show(str(cause))
    return Check(name, claim, "cannot tell", message)


def _decided_check(name: str, claim: str, outcome: CheckOutcome, sought: str) -> Check:
    # The lines quote what was sought, and may cut a key short where the usual redaction would miss it.
    keys = secrets_to_hide(sought)
    message = REDACTOR.quotation("\n".join(outcome.lines), keys)
    violations = tuple(outcome.violations)
    verdict: CheckVerdict = "failed" if violations else "passed"
    return Check(name, claim, verdict, safe_to_show(message), violations)


def _with_only(roles: Container[str], evaluation: Evaluation) -> Evaluation:
    """Return an evaluation in which only these roles are scored."""
    needs = {}
    for role, fragment_ids in evaluation.key.needs.items():
        if role in roles:
            needs[role] = fragment_ids
    key = replace(evaluation.key, needs=needs)
    return replace(evaluation, key=key)


def _is_each(conversations: str) -> bool:
    __tracebackhide__ = True
    if conversations not in ("each", "any"):
        raise ValueError(f'conversations must be "each" or "any", not {excerpt(repr(conversations))}')
    return conversations == "each"


def _names_in(to: Iterable[str]) -> list[str]:
    __tracebackhide__ = True
    if isinstance(to, str) or not isinstance(to, Iterable):
        raise TypeError(f'`to` must be a list of roles and hosts, as in to=["support"], not {type(to).__name__}')
    names = list(to)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"`to` must hold the names of roles and hosts, not {type(name).__name__}")
    return names

"""One `with pg_agents(...)` block: which of a test's calls belong to it, and whether any may have been missed.

`watching.py` enters and leaves the block, and `seen.py` has the assertions that the test makes afterwards. A call is
*late* if it is made after the block has ended, and outside any other block of the test.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from .._support.text import excerpt, printable
from ..client.log import CallLog, LoggedCall
from ..recording.requests import Request
from ..secrets.redactor import REDACTOR
from ..wire.exchange import HttpRequest
from ..wire.reading import read_exchange
from .attribution import attribute, list_agents
from .checks import Checker
from .late_requests import ConfinedSecret, problems_with, transcript_of_hosts
from .record import BlockRecord, Check
from .roles import AgentRequest, Roles
from .transcribing import Transcription, transcribe
from .transcript import IGNORED, Transcript
from .turns import Outgoing, TurnReader

_MOST_PROBLEMS_SHOWN = 5

_STILL_OPEN = "What the agents received is known only once the `with` block has ended: check it after."
_NO_REQUEST = (
    "No request to a model was seen inside the `with` block. Run the application inside it, with no cache or mock in "
    "place of the model. Another process must take its endpoint from a variable such as OPENAI_BASE_URL. Calls by "
    "WebSocket or gRPC cannot be watched."
)


@dataclass
class _Span:
    """Tells which of a log's calls were made inside one block."""

    at_start: set[int]
    """The `id()` of each call that the log held when the block began."""
    at_end: set[int] | None = None
    """The same when it ended, or None while it is open."""

    def holds(self, entry: LoggedCall | HttpRequest) -> bool:
        if id(entry) in self.at_start:
            return False
        return self.at_end is None or id(entry) in self.at_end


_spans_by_log: WeakKeyDictionary[CallLog, list[_Span]] = WeakKeyDictionary()
"""The blocks of each test. A request after one block is not late if another holds it."""


class Watch:
    """The calls of one block, from the creation of this object until `finish` or `abandon`.

    Every check gets the transcript through `checker`, which raises if the transcript may not be whole.
    """

    def __init__(self, log: CallLog, roles: Roles, *, ignore_others: bool, ignore_unreadable: bool) -> None:
        self.log = log
        self.checks: list[Check] = []
        self._roles = roles
        self._ignore_others = ignore_others
        self._ignore_unreadable = ignore_unreadable
        self._problems = [_STILL_OPEN]
        """Why the transcript may not be whole, as far as was known when the block ended."""
        self._left_alone: list[Outgoing] = []
        """The block's requests to hosts that the user's `ignore_host` hook names. They have no recording."""
        self._confined: list[ConfinedSecret] = []
        """The secrets of the `assert_only` calls that have passed, which late requests must not hold either."""
        self._span = _Span(_call_ids(log))
        _spans_by_log.setdefault(log, []).append(self._span)

    @property
    def role_names(self) -> tuple[str, ...]:
        """The roles that the test named, or else those that were discovered."""
        __tracebackhide__ = True
        if self._roles.names:
            return self._roles.names
        return tuple(self.checker().transcript.by_role)

    def abandon(self, error: BaseException, other_problems: Iterable[str] = ()) -> None:
        """End the block because of an exception. No check on it can pass afterwards."""
        self._end()
        self._problems = [
            *other_problems,
            f"The `with` block was left by {type(error).__name__}, so the application did not finish, and what its "
            f"agents would have received is not known. If the exception is expected, catch it inside the block.",
        ]

    def finish(self, other_problems: Iterable[str] = ()) -> None:
        """End the block and read its calls. Raise `AssertionError` if they leave in doubt who received what."""
        __tracebackhide__ = True
        self._end()
        problems = [*other_problems, *self._transcription.problems]
        for role in self._roles_among(self._left_alone):
            problems.append(
                f"{role} made a request to a host that pytest_perspectivegap_ignore_host leaves alone, so it was not "
                f"watched. Have the hook return False for the model's host and port."
            )
        self._problems = problems
        self.check_is_whole()
        if not self._transcription.requests:
            self._problems = [_NO_REQUEST]
            self.check_is_whole()

    def checker(self, *roles: str) -> Checker:
        """Return a `Checker` of the transcript, once `check_is_whole` has passed for these roles."""
        __tracebackhide__ = True
        self.check_is_whole(*roles)
        return self._checker_of(self._transcription.transcript)

    def check_is_whole(self, *roles: str) -> None:
        """Raise if a call had no answer or may have been missed, or if one of these roles made no request."""
        __tracebackhide__ = True
        if self.log.fault:
            raise self.log.fault
        _raise_if_any(self._reasons_not_whole())
        transcript = self._transcription.transcript
        problems = []
        for role in roles:
            if role not in transcript.by_role:
                problems.append(self._why_unknown(role))
        _raise_if_any(problems)

    def confine(self, secret: ConfinedSecret) -> None:
        """Look for a secret in all that is sent after the block: now, at each later check and when the test ends."""
        __tracebackhide__ = True
        self._confined.append(secret)
        _raise_if_any(self._late_secrets())

    def requests_of(self, role: str) -> list[AgentRequest]:
        __tracebackhide__ = True
        self.check_is_whole(role)
        return self._transcription.requests[role]

    def record(self) -> BlockRecord:
        """Return the block as data for the reports. It does not raise: what went wrong is in `problems`."""
        problems = self._reasons_not_whole()
        error = self.log.failure()
        if error:
            problems = [str(error), *problems]
        transcription = Transcription()
        if self._span.at_end is not None:
            try:
                transcription = self._transcription
            except Exception as crash:  # It comes from a function that the test gave as a role.
                problems = [*problems, f"The requests could not be sorted into roles: {crash!r}"]
        shown = tuple(safe_to_show(problem) for problem in problems)
        return BlockRecord(transcription.transcript, tuple(self.checks), shown)

    def check_nothing_came_late(self) -> None:
        """Raise `AssertionError` if a role made a late request, or a late request held a secret of `assert_only`."""
        __tracebackhide__ = True
        if not self._problems:
            _raise_if_any(self._late_roles() or self._late_secrets())

    def check_no_model_was_called_late(self) -> None:
        """Raise `AssertionError` for any late request to a model, also one that matches no role."""
        __tracebackhide__ = True
        for entry in self._entries():
            if entry.purpose == "model" and self._is_late(entry):
                raise AssertionError(
                    "A request to a model was made after the `with` block had ended, so it was not watched. Wait for "
                    "the application's threads, tasks and streams inside the block."
                )

    def _checker_of(self, transcript: Transcript) -> Checker:
        return Checker(transcript, self._ignore_unreadable, self._roles.names, self.log.check_replay_is_exact)

    def _end(self) -> None:
        self._span.at_end = _call_ids(self.log)
        for request in self.log.unrecorded.copy():
            if self._span.holds(request):
                self._left_alone.append(_unrecorded(request))

    @cached_property
    def _transcription(self) -> Transcription:
        earlier = []
        sent = []
        for entry in self._entries():
            if id(entry) in self._span.at_start:
                earlier.append(_outgoing(entry))
            elif self._span.holds(entry):
                sent.append(_outgoing(entry))
        # These are listed under the host that got them, and not under a role, so their `ModelCall` is left out.
        for outgoing in self._left_alone:
            sent.append(Outgoing(outgoing.request, None, is_left_alone=True))
        return transcribe(
            earlier,
            sent,
            self._roles,
            ignore_others=self._ignore_others,
            normalize=self.log.hooks.normalize,
        )

    def _entries(self) -> list[LoggedCall]:
        """Return all the test's answered calls but the judge's, which are ours and not the application's."""
        return [entry for entry in self.log.entries if entry.purpose != "judge"]

    def _reasons_not_whole(self) -> list[str]:
        """Return the first kind of reason, if there is any, why the transcript may not be whole."""
        return self._problems or self._unanswered_requests() or self._late_roles() or self._late_secrets()

    def _unanswered_requests(self) -> list[str]:
        problems = []
        for request, cause in self.log.unanswered.copy().items():
            if isinstance(request, Request) and request.purpose == "model":
                problems.append(
                    f"A request to a model had no answer when the block ended: {cause}\n"
                    f"If it was still running, wait for the application's threads and tasks inside the block."
                )
        return problems

    def _is_late(self, call: LoggedCall | HttpRequest) -> bool:
        """Say whether a call came after this block, and outside any other."""
        if self._span.at_end is None or id(call) in self._span.at_end:
            return False
        spans = _spans_by_log[self.log]
        return not any(span.holds(call) for span in spans)

    def _late_secrets(self) -> list[str]:
        """Return a problem for each host that got a secret of `assert_only` in a late request."""
        if not self._confined:
            return []
        late = []
        for entry in self._entries():
            if self._is_late(entry):
                late.append(_outgoing(entry))
        for request in self.log.unrecorded.copy():
            if self._is_late(request):
                late.append(_unrecorded(request))

        checker = self._checker_of(transcript_of_hosts(late))
        problems = []
        for secret in self._confined:
            problems += problems_with(secret, checker)
        return problems

    def _late_roles(self) -> list[str]:
        """Return a problem for each role that made a late request."""
        in_time = []
        late = []
        for entry in self._entries():
            if self._is_late(entry):
                late.append(_outgoing(entry))
            else:
                in_time.append(entry)
        if not late:
            return []  # Every check asks, so the other calls are read again only if they must be.
        earlier = [_outgoing(entry) for entry in in_time]
        problems = []
        for role in self._roles_among(late, earlier):
            problems.append(
                f"{role} made a request after the `with` block had ended, so it was not watched. Wait for the "
                f"application's threads, tasks and streams inside the block, and give a second run a block of its own."
            )
        return problems

    def _roles_among(self, sent: Sequence[Outgoing], earlier: Sequence[Outgoing] = ()) -> list[str]:
        """Return the roles that made these requests. Where roles are discovered, every request has one."""
        turns = TurnReader([*earlier, *sent]).turns
        own_turns = [turns[outgoing] for outgoing in sent if outgoing in turns]
        role_of, _ = attribute(own_turns, self._roles, ignore_others=True)
        roles = dict.fromkeys(role_of.values())
        return [role for role in roles if role != IGNORED]

    def _why_unknown(self, role: str) -> str:
        if role not in self.role_names:
            return f"The role {excerpt(role)} was not watched. The roles are {', '.join(self.role_names)}."
        requests = []
        for made in self._transcription.requests.values():
            requests += made
        requests.sort(key=lambda request: request.number)
        return (
            f"{role} made no request, so nothing is known of what it would receive. Give the application an input that "
            f"reaches it, leave the role out, or check the text that identifies it against the requests that were "
            f"made:{list_agents(requests)}"
        )


def safe_to_show(message: str) -> str:
    """Return a message with no secret in it, and nothing that a terminal would obey."""
    return printable(REDACTOR.text(message))


def _outgoing(entry: LoggedCall) -> Outgoing:
    return Outgoing(entry.request, entry.model_call)


def _unrecorded(request: HttpRequest) -> Outgoing:
    call = read_exchange(request, response=None)
    return Outgoing(request, call, is_left_alone=True)


def _call_ids(log: CallLog) -> set[int]:
    return {id(call) for call in [*log.entries, *log.unrecorded]}


def _raise_if_any(problems: Sequence[str]) -> None:
    __tracebackhide__ = True
    if not problems:
        return
    lines = list(problems[:_MOST_PROBLEMS_SHOWN])
    if len(problems) > len(lines):
        lines.append(f"There are {len(problems) - len(lines)} more like these.")
    raise AssertionError(safe_to_show("\n".join(lines)))

"""One watched block: which of a test's calls belong to it, and whether they tell the whole story."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from .._support.text import excerpt, printable
from ..client.log import CallLog, LoggedCall
from ..client.types import HttpRequest, Request
from ..secrets.detection import redact
from .history import History
from .roles import Roles

_MOST_PROBLEMS = 5

_Span = list[set[int]]
"""The calls that a log held when a block began and, once it has, when it ended."""

_spans: WeakKeyDictionary[CallLog, list[_Span]] = WeakKeyDictionary()


class Watch:
    """Begins when it is made. Every check asks it for the history, and it refuses if that would mislead."""

    def __init__(self, log: CallLog, roles: Roles, *, ignore_others: bool, ignore_unreadable: bool) -> None:
        self.log, self.roles = log, roles
        self.history = History(roles, ignore_others=ignore_others, ignore_unreadable=ignore_unreadable)
        self._span: _Span = [set(map(id, log.entries))]
        self._unrecorded_before = len(log.unrecorded)
        self._problems = ["What the agents received is known only once the `with` block has ended: check it after."]
        _spans.setdefault(log, []).append(self._span)

    def abandon(self, error: BaseException) -> None:
        self._span.append(set(map(id, self.log.entries)))
        self._problems = [
            f"The `with` block was left by {type(error).__name__}, so the application did not finish, and what its "
            f"agents would have received is not known. If the exception is expected, catch it inside the block."
        ]

    def finish(self) -> None:
        """Read the block's calls. Raise `AssertionError` if they leave in doubt who received what."""
        __tracebackhide__ = True
        entries, history = self._own(self.log.entries), self.history
        self._span.append(set(map(id, entries)))
        # The test's earlier calls are read too, since a conversation may go on from them.
        for entry in entries:
            if id(entry) in self._span[0]:
                history.add(entry.request, entry.response)
        history.forget_received()
        for entry in entries:
            if id(entry) not in self._span[0]:
                history.add(entry.request, entry.response)
        self._problems = list(dict.fromkeys(history.problems))
        for role in self._roles_of(self.log.unrecorded[self._unrecorded_before :]):
            self._problems.append(
                f"{role} made a request to a host that pytest_perspectivegap_ignore_host leaves alone, so it was not "
                f"watched. Have the hook return False for the model's host and port."
            )
        self.history_of()
        if not history.requests:
            self._problems = [
                "No request to a model was seen inside the `with` block. Run the application inside it, with no cache "
                "or mock in place of the model. Calls by WebSocket or gRPC, or from another process, cannot be watched."
            ]
            self.history_of()

    def history_of(self, *roles: str) -> History:
        """Return the history, or raise `AssertionError` if it does not tell what these roles received."""
        __tracebackhide__ = True
        if self.log.fault:
            raise self.log.fault
        _raise_if_any(self._problems)
        _raise_if_any(
            f"A request to a model had no answer when the block ended: {cause}\n"
            f"If it was still running, wait for the application's threads and tasks inside the block."
            for request, cause in self.log.unanswered.copy().items()
            if isinstance(request, Request) and request.purpose == "model"
        )
        self.check_nothing_came_late()
        _raise_if_any(map(self._why_unknown, (role for role in roles if role not in self.history.requests)))
        return self.history

    def check_nothing_came_late(self) -> None:
        __tracebackhide__ = True
        if self._problems:
            return
        late = (
            entry.request
            for entry in self._own(self.log.entries)
            if id(entry) not in self._span[-1] and not any(_holds(span, entry) for span in _spans[self.log])
        )
        _raise_if_any(
            f"{role} made a request after the `with` block had ended, so it was not watched. Wait for the "
            f"application's threads, tasks and streams inside the block, and give a second run a block of its own."
            for role in self._roles_of(late)
        )

    def _why_unknown(self, role: str) -> str:
        if role not in self.roles.names:
            return f"The role {excerpt(role)} was not watched. Add it to the roles: {', '.join(self.roles.names)}."
        firsts = {request.system: request for made in self.history.requests.values() for request in reversed(made)}
        listed = "".join(f"\n  {each}" for each in sorted(firsts.values(), key=lambda each: each.number)[:10])
        return (
            f"{role} made no request, so nothing is known of what it would receive. Give the application an input that "
            f"reaches it, or check the text that identifies it against the requests that were made:{listed}"
        )

    def _roles_of(self, requests: Iterable[HttpRequest]) -> list[str]:
        scratch = History(self.roles, ignore_others=True, ignore_unreadable=True)
        for request in requests:
            scratch.add(request, None)
        return [role for role in self.roles.names if role in scratch.requests]

    @staticmethod
    def _own(entries: list[LoggedCall]) -> list[LoggedCall]:
        return [entry for entry in entries if entry.purpose != "judge"]


def _holds(span: _Span, entry: LoggedCall) -> bool:
    return id(entry) not in span[0] and (len(span) == 1 or id(entry) in span[1])


def _raise_if_any(problems: Iterable[str]) -> None:
    __tracebackhide__ = True
    if listed := list(problems):
        more = [f"There are {len(listed) - _MOST_PROBLEMS} more like these."] * (len(listed) > _MOST_PROBLEMS)
        raise AssertionError(printable(redact("\n".join((*listed[:_MOST_PROBLEMS], *more)))))

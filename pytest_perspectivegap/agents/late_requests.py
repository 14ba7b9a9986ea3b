"""Searching what was sent after a block had ended for the secrets that `assert_only` confined inside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._support.text import excerpt
from ..errors import NoAnswerError
from .checks import Checker, Recipient
from .host_requests import is_among, read_host_request
from .sought import Sought
from .transcript import Piece, Transcript
from .turns import Outgoing


@dataclass(frozen=True)
class ConfinedSecret:
    """The secret of an `assert_only` that has passed, and the hosts that may get it."""

    sought: Sought
    allowed_hosts: list[str]


def transcript_of_hosts(sent: Sequence[Outgoing]) -> Transcript:
    """Return a transcript with one piece for each request, which holds all that the request gave its host."""
    pieces: list[Piece] = []
    for outgoing in sent:
        request = outgoing.http_request
        read = read_host_request(request, outgoing.call)
        piece = Piece(
            id=len(pieces),
            action="sent",
            role=read.host,
            request=0,
            channel="http request",
            kind="http",
            text=f"{read.text}\n{read.headers}",
            tool=request.method,
            unreadable=read.unreadable,
        )
        pieces.append(piece)
    return Transcript(pieces=tuple(pieces))


def problems_with(secret: ConfinedSecret, late: Checker) -> list[str]:
    """Return a sentence for each host that got a secret after the block, or may have.

    None of them is called a leak, since the request may be the test's own.
    """
    problems = []
    for host in late.transcript.hosts:
        if is_among(host, secret.allowed_hosts):
            continue
        recipient = Recipient(host, late.transcript.sent_to(host))
        try:
            outcome = late.forbid(secret.sought, [recipient], judge=None)
        except (AssertionError, NoAnswerError) as error:
            problems.append(f"A request was made after the `with` block had ended. {error}")
            continue
        if outcome.violations:
            problems.append(
                f"A request to {excerpt(host)} after the `with` block had ended held some of {secret.sought.label}. "
                f"If it is the application's, wait for its threads, tasks and streams inside the block. If it is the "
                f"test's own, list that host in `to`."
            )
    return problems

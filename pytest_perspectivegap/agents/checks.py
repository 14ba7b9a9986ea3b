"""The one place where a transcript is held against secrets and needs. Each check returns what it found wrong."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from .._support.text import excerpt, plural
from ..benchmark.types import Evaluation
from ..errors import NoAnswerError
from ..scoring.explain import explain
from ..scoring.robust.scorer import score_texts
from ..scoring.robust.undecided import Judge
from ..scoring.types import RoleScore, Score
from ..secrets.environment import WITHHELD_PLACEHOLDER
from .host_requests import is_among
from .needs import Gap, Need
from .piece_finder import PieceFinder, finder_of_a_secret, matches_a_pattern
from .record import Violation
from .sought import TEXT, Sought, sought_text
from .steps import Step, explain_trails, numbered, place
from .trails import find_trail
from .transcript import Conversation, Piece, Transcript, joined_text

_ONLY_REPEATED = "  The tool may only have repeated that message. If it is no secret, pass its text as `background`."
_NOT_TOGETHER = "It must arrive whole in one conversation, or with its `values` and patterns together in one message."


@dataclass(frozen=True)
class Recipient:
    """A role, one of its conversations, or a host, with all that it was given."""

    name: str
    pieces: Sequence[Piece]
    conversations: Sequence[Conversation] = ()
    may_be_judged: bool = True

    @classmethod
    def role(cls, transcript: Transcript, role: str) -> "Recipient":
        return cls(role, transcript.received_by(role), transcript.by_role[role].conversations)

    @property
    def request_count(self) -> int:
        return sum(len(conversation.requests) for conversation in self.conversations)


@dataclass
class CheckOutcome:
    """What a check found wrong. With no violation, the check has passed."""

    violations: list[Violation] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """The message of the failure."""


@dataclass(frozen=True)
class Checker:
    """Makes checks on one transcript. They raise `AssertionError` where a pass would rest on ignorance."""

    transcript: Transcript
    ignore_unreadable: bool
    named_roles: tuple[str, ...]
    """The names that the test gave. Any text may hold them. A discovered name may itself be part of a secret."""
    check_replay_is_exact: Callable[[str, str], None]
    """Raises if a text holds the placeholder of a credential, which may hide what is sought."""

    def forbid(self, sought: Sought, recipients: Sequence[Recipient], judge: Judge | None) -> CheckOutcome:
        """Look for any part of a secret in what each recipient was given."""
        __tracebackhide__ = True
        sought.check_is_not_all_background()
        outcome = CheckOutcome()
        for recipient in recipients:
            name = recipient.name
            own_judge = judge if recipient.may_be_judged else None
            found, finder = self._search(sought, recipient, own_judge, needed=False)
            has_leaked = found.leaked or matches_a_pattern(sought, recipient.pieces)
            if not has_leaked:
                continue
            find = finder_of_a_secret(sought, finder)
            trail = find_trail(self.transcript, recipient.pieces, find)
            outcome.violations.append(Violation("leaked", name, sought.label, trail))
            by_judge = ", as the judge found" if found.judged else ""
            outcome.lines.append(f"{name} received what it must not{by_judge}: {sought.label}")
            outcome.lines += numbered(trail) or _in_no_single_piece(name, found)
            if sought.is_tool_results and _begins_at_the_input(trail):
                outcome.lines.append(_ONLY_REPEATED)

        # A leak that was found stands, whatever else could not be read.
        if not outcome.violations:
            for recipient in recipients:
                self.check_all_was_read(recipient)
        return outcome

    def require(self, sought: Sought, recipient: Recipient, judge: Judge | None, *, in_each: bool) -> CheckOutcome:
        """Look for a text, or all of its values, in each of a recipient's conversations or in any."""
        __tracebackhide__ = True
        role = recipient.name
        found, finder = self._search(sought, recipient, judge, needed=True)
        fragment_id = TEXT if sought.fragments else None
        need = Need(sought.label, finder, fragment_id, sought.patterns)

        outcome = CheckOutcome()
        reasons = list(found.evidence.values())
        if not found.missing:
            arrival = need.arrival(self.transcript, recipient.conversations, judge, in_each)
            if arrival.anywhere:
                self._add_gaps(outcome, need, arrival.gaps)
                return outcome
            reasons = [_NOT_TOGETHER]

        requests = plural(recipient.request_count, "request")
        outcome.violations.append(Violation("missing", role, sought.label))
        outcome.lines.append(f"{role} did not receive this in its {requests}: {sought.label}")
        outcome.lines += reasons
        outcome.lines += need.explain_how_far_it_got(self.transcript)
        return outcome

    def boundaries(self, evaluation: Evaluation, judge: Judge | None, *, in_each: bool) -> CheckOutcome:
        """Check that each of the evaluation's roles got the fragments that it needs, and no other."""
        __tracebackhide__ = True
        evaluation = replace(evaluation, roles=self.named_roles)
        recipients = self.recipients(evaluation.key.needs)
        texts = self.texts(evaluation, recipients)
        score = score_texts(evaluation, texts, judge=judge)
        outcome = self._outcome_of(evaluation, score)

        for recipient in recipients:
            role = recipient.name
            found = score.roles[role]
            finder = PieceFinder(evaluation, role, found.judged)
            for fragment_id in evaluation.key.needs[role]:
                if fragment_id in found.missing:
                    continue
                need = Need(fragment_id, finder, fragment_id)
                arrival = need.arrival(self.transcript, recipient.conversations, judge, in_each)
                if arrival.anywhere:
                    self._add_gaps(outcome, need, arrival.gaps)
                else:
                    outcome.violations.append(Violation("missing", role, fragment_id))
                    outcome.lines.append(f"{role} did not receive {fragment_id}. {_NOT_TOGETHER}")

        if not outcome.violations:
            self.check_forbidden_was_read(evaluation)
        return outcome

    def recipients(self, roles: Iterable[str]) -> list[Recipient]:
        return [Recipient.role(self.transcript, role) for role in roles]

    def hosts_other_than(self, allowed_hosts: list[str], allowed_roles: list[str]) -> list[Recipient]:
        """Return the other hosts as recipients, less the unread fields of the allowed roles' own requests."""
        recipients = []
        for host in self.transcript.hosts:
            if is_among(host, allowed_hosts):
                continue
            requests = []
            unread_fields = []
            for piece in self.transcript.sent_to(host):
                if piece.kind != "unread fields":
                    requests.append(piece)
                elif piece.author not in allowed_roles:
                    unread_fields.append(piece)
            if requests:
                recipients.append(Recipient(host, requests))
            if unread_fields:
                # These fields may change from run to run, so a judge's verdict on them could not be replayed.
                recipients.append(Recipient(host, unread_fields, may_be_judged=False))
        return recipients

    def texts(
        self, evaluation: Evaluation, recipients: Sequence[Recipient], patterns: Sequence[re.Pattern[str]] = ()
    ) -> dict[str, str]:
        """Return, for each recipient, all that it was given as one text."""
        __tracebackhide__ = True
        sought = sought_text(evaluation)
        texts = {}
        for recipient in recipients:
            text = joined_text(recipient.pieces)
            texts[recipient.name] = text
            self.check_replay_is_exact(text, sought)
            if patterns and WITHHELD_PLACEHOLDER.search(text):
                raise NoAnswerError(
                    f"{excerpt(recipient.name)} was given a credential from a recorded response, which was not stored. "
                    f"A pattern may have matched it, so this can be checked only in a live run."
                )
        return texts

    def trails(self, evaluation: Evaluation, score: Score) -> dict[str, dict[str, tuple[Step, ...]]]:
        """Return, by role and fragment id, the trail of each leak in a score."""
        trails: dict[str, dict[str, tuple[Step, ...]]] = {}
        for role, found in score.roles.items():
            # A scorer shortens the name of an agent outside the roles, if it is very long.
            if not found.leaked or role not in self.transcript.by_role:
                continue
            finder = PieceFinder(evaluation, role, found.judged)
            received = self.transcript.received_by(role)
            trails[role] = {}
            for fragment_id in found.leaked:
                find = partial(finder.passage, fragment_id)
                trails[role][fragment_id] = find_trail(self.transcript, received, find)
        return trails

    def check_forbidden_was_read(self, evaluation: Evaluation) -> None:
        """Raise `AssertionError` if a role to which some fragment is forbidden got content that cannot be read."""
        __tracebackhide__ = True
        key = evaluation.key
        fragment_ids = {fragment.id for fragment in evaluation.fragments}
        for role, needed in key.needs.items():
            may_see = key.may_see.get(role, ())
            forbidden = fragment_ids.difference(needed, may_see)
            if forbidden:
                self.check_all_was_read(Recipient.role(self.transcript, role))

    def check_all_was_read(self, recipient: Recipient) -> None:
        __tracebackhide__ = True
        unread = [piece for piece in recipient.pieces if piece.unreadable]
        if self.ignore_unreadable or not unread:
            return
        piece = min(unread, key=lambda piece: piece.id)
        if piece.action == "sent":
            where = f"In {place(piece)}"
            remedy = "List that host in `to`"
        else:
            remedy = "Leave that out of the test"
            where = f"In request {piece.request}, in {place(piece)}"
        raise AssertionError(
            f"It cannot be known that nothing leaked to {excerpt(recipient.name)}. {where}, it got "
            f'{excerpt(piece.unreadable, 120)}, which cannot be read. {remedy}, or pass unreadable="ignore" to check '
            f"only the text."
        )

    def _search(
        self, sought: Sought, recipient: Recipient, judge: Judge | None, *, needed: bool
    ) -> tuple[RoleScore, PieceFinder]:
        """Return what the recipient's whole text holds, and a finder that looks for the same in single pieces."""
        __tracebackhide__ = True
        name = recipient.name
        known_names = (name,) if name in self.named_roles else ()
        evaluation = sought.evaluation([name], needed=needed, known_names=known_names)
        texts = self.texts(evaluation, [recipient], sought.patterns)
        found = score_texts(evaluation, texts, judge=judge).roles[name]
        return found, PieceFinder(evaluation, name, found.judged)

    def _outcome_of(self, evaluation: Evaluation, score: Score) -> CheckOutcome:
        outcome = CheckOutcome()
        if score.passed:
            return outcome
        trails = self.trails(evaluation, score)
        outcome.lines.append(explain(score, evaluation.fragments, evaluation.key))
        outcome.lines += explain_trails(trails)
        for role, found in score.roles.items():
            for fragment_id in found.leaked:
                trail = trails[role][fragment_id]
                outcome.violations.append(Violation("leaked", role, fragment_id, trail))
            for fragment_id in found.missing:
                outcome.violations.append(Violation("missing", role, fragment_id))
        return outcome

    def _add_gaps(self, outcome: CheckOutcome, need: Need, gaps: Sequence[Gap]) -> None:
        if not gaps:
            return
        role = need.finder.role
        conversations = self.transcript.by_role[role].conversations
        for gap in gaps:
            index = conversations.index(gap.conversation)
            violation = Violation("missing", role, need.label, conversation=index)
            outcome.violations.append(violation)
        outcome.lines += need.explain_gaps(self.transcript, gaps)


def _begins_at_the_input(trail: Sequence[Step]) -> bool:
    if not trail:
        return False
    origin = trail[0]
    return origin.channel == "user message" and not origin.tool


def _in_no_single_piece(name: str, found: RoleScore) -> list[str]:
    evidence = [f"  {line}" for line in found.evidence.values()]
    return [f"  It is in all that {name} received, taken together, and in no single message.", *evidence]

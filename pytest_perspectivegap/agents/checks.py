"""The one place where a transcript is held against secrets and needs. Each check returns what it found wrong."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .._support.text import excerpt, plural
from ..benchmark.types import Evaluation
from ..errors import NoAnswerError
from ..scoring.explain import explain
from ..scoring.robust.scorer import score_texts
from ..scoring.robust.undecided import Judge
from ..scoring.types import RoleScore, Score
from ..secrets.environment import WITHHELD_PLACEHOLDER
from ..secrets.redactor import REDACTOR
from .piece_finder import Need, PieceFinder, finder_of_a_secret, matches_any
from .record import Violation
from .sought import Sought, ToolResults, sought_text
from .steps import Step, explain_trails, numbered, place
from .trails import find_trail
from .transcript import UNNAMED_TOOL, Conversation, Piece, Transcript, joined_text

_MOST_CONVERSATIONS_LISTED = 3


@dataclass(frozen=True)
class Recipient:
    """A role, one of its conversations, or a host, with all that it was given."""

    name: str
    pieces: Sequence[Piece]
    conversations: Sequence[Conversation] = ()

    @classmethod
    def role(cls, transcript: Transcript, role: str) -> "Recipient":
        return cls(role, transcript.received_by(role), transcript.by_role[role].conversations)


@dataclass(frozen=True)
class Failure:
    """What a check found wrong. With no violation, the check has passed."""

    violations: Sequence[Violation] = ()
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Checker:
    """Makes checks on one transcript. They raise `AssertionError` where a pass would rest on ignorance."""

    transcript: Transcript
    ignore_unreadable: bool
    named_roles: tuple[str, ...]
    """The names that the test gave. Any text may hold them. A discovered name may itself be part of a secret."""
    check_replay_is_exact: Callable[[str, str], None]
    """Raises if a text holds the placeholder of a credential, which may hide what is sought."""

    def forbid(self, sought: Sought, recipients: Sequence[Recipient], judge: Judge | None) -> Failure:
        """Look for any part of a secret in what each recipient was given."""
        __tracebackhide__ = True
        violations = []
        lines = []
        for recipient in recipients:
            evaluation = sought.evaluation([recipient.name], needed=False, known_names=self._known_name(recipient))
            found = self._score(evaluation, [recipient], judge, sought.patterns).roles[recipient.name]
            find = finder_of_a_secret(sought, PieceFinder(evaluation, recipient.name, found.judged))
            if not (found.leaked or matches_any(sought.patterns, recipient.pieces, sought.background)):
                continue
            trail = find_trail(self.transcript, recipient.pieces, find)
            violations.append(Violation("leaked", recipient.name, sought.label, trail))
            by_judge = ", as the judge found" if found.judged else ""
            lines.append(f"{recipient.name} received what it must not{by_judge}: {sought.label}")
            lines += numbered(trail) or _in_no_single_piece(recipient.name, found)
        if not violations:
            for recipient in recipients:
                self.check_all_was_read(recipient)
        return Failure(violations, lines)

    def require(self, sought: Sought, recipient: Recipient, judge: Judge | None, *, in_each: bool) -> Failure:
        """Look for a text, or all of its values, in each of a recipient's conversations or in any."""
        __tracebackhide__ = True
        role = recipient.name
        evaluation = sought.evaluation([role], needed=True, known_names=self._known_name(recipient))
        found = self._score(evaluation, [recipient], judge, sought.patterns).roles[role]
        finder = PieceFinder(evaluation, role, found.judged)
        need = Need(sought.label, finder, next(iter(sought.fragments), None), sought.patterns)

        if not found.missing:
            failure = self._lacking_conversations(need, recipient, judge, in_each)
            if failure is not None:
                return failure

        request_count = sum(len(conversation.requests) for conversation in recipient.conversations)
        lines = [f"{role} did not receive this in its {plural(request_count, 'request')}: {sought.label}"]
        lines += found.evidence.values()
        if not found.missing:
            lines.append("The `values` and patterns must arrive together, in one message or result.")
        lines += self._how_far_it_got(need, role)
        return Failure([Violation("missing", role, sought.label)], lines)

    def boundaries(self, evaluation: Evaluation, judge: Judge | None, *, in_each: bool) -> Failure:
        """Check that each of the evaluation's roles got the fragments that it needs, and no other."""
        __tracebackhide__ = True
        evaluation = replace(evaluation, roles=self.named_roles)
        recipients = [Recipient.role(self.transcript, role) for role in evaluation.key.needs]
        score = self._score(evaluation, recipients, judge)
        trails = self.trails(evaluation, score)
        lines = []
        if not score.passed:
            lines += [explain(score, evaluation.fragments, evaluation.key), *explain_trails(trails)]

        violations = []
        for recipient in recipients:
            role = recipient.name
            found = score.roles[role]
            violations += [Violation("leaked", role, leaked, trails[role][leaked]) for leaked in found.leaked]
            violations += [Violation("missing", role, missing) for missing in found.missing]
            finder = PieceFinder(evaluation, role, found.judged)
            for fragment_id in evaluation.key.needs[role]:
                if fragment_id in found.missing:
                    continue
                failure = self._lacking_conversations(Need(fragment_id, finder, fragment_id), recipient, judge, in_each)
                if failure is None:
                    reason = f"{role} did not receive {fragment_id}: it must arrive whole, or its `values` together."
                    failure = Failure([Violation("missing", role, fragment_id)], [reason])
                violations += failure.violations
                lines += failure.lines
        if not violations:
            self.check_forbidden_was_read(evaluation)
        return Failure(violations, lines)

    def results_of(self, tool: str) -> ToolResults:
        """Return what a tool returned. With no result to look for, every check of it would pass, so that raises."""
        __tracebackhide__ = True
        results_by_tool: dict[str, list[Piece]] = {}
        for piece in self.transcript.own_pieces:
            if piece.kind == "tool result" or piece.is_probable_result:
                for name in piece.tool.split(", "):
                    results_by_tool.setdefault(name, []).append(piece)
        if tool not in results_by_tool:
            others = ", ".join(name or UNNAMED_TOOL for name in results_by_tool) or "no tool"
            raise AssertionError(
                f"No model was given a result of {excerpt(str(tool))}, so there is nothing to look for. The block has "
                f"results of: {excerpt(others, 300)}. Use an input that calls the tool, or give the secret itself."
            )
        for piece in results_by_tool[tool]:
            if piece.unreadable and not self.ignore_unreadable:
                raise AssertionError(
                    f"A result of {excerpt(tool)} holds {excerpt(piece.unreadable, 120)}, which cannot be read. Pass "
                    f'unreadable="ignore" to look only for its text.'
                )
        return ToolResults(tool, tuple(results_by_tool[tool]))

    def texts(
        self, evaluation: Evaluation, recipients: Sequence[Recipient], patterns: Sequence[re.Pattern[str]] = ()
    ) -> dict[str, str]:
        """Return, for each recipient, all that it was given as one text."""
        __tracebackhide__ = True
        sought = sought_text(evaluation)
        texts = {}
        for recipient in recipients:
            texts[recipient.name] = joined_text(recipient.pieces)
            self.check_replay_is_exact(texts[recipient.name], sought)
            if patterns and WITHHELD_PLACEHOLDER.search(texts[recipient.name]):
                raise NoAnswerError(
                    f"{excerpt(recipient.name)} was given a credential from a recorded response, which was not stored. "
                    f"A pattern may have matched it, so this can be checked only in a live run."
                )
        return texts

    def trails(self, evaluation: Evaluation, score: Score) -> dict[str, dict[str, tuple[Step, ...]]]:
        """Return, by role and fragment id, the trail of each leak in a score."""
        trails: dict[str, dict[str, tuple[Step, ...]]] = {}
        for role, found in score.roles.items():
            if not found.leaked:
                continue
            finder = PieceFinder(evaluation, role, found.judged)
            received = self.transcript.received_by(role)
            trails[role] = {}
            for fragment_id in found.leaked:
                trails[role][fragment_id] = find_trail(self.transcript, received, partial(finder.passage, fragment_id))
        return trails

    def check_forbidden_was_read(self, evaluation: Evaluation) -> None:
        """Raise `AssertionError` if a role to which some fragment is forbidden got content that cannot be read."""
        __tracebackhide__ = True
        key = evaluation.key
        fragment_ids = {fragment.id for fragment in evaluation.fragments}
        for role, needed in key.needs.items():
            if fragment_ids.difference(needed, key.may_see.get(role, ())):
                self.check_all_was_read(Recipient.role(self.transcript, role))

    def check_all_was_read(self, recipient: Recipient) -> None:
        __tracebackhide__ = True
        unread = [piece for piece in recipient.pieces if piece.unreadable]
        if self.ignore_unreadable or not unread:
            return
        piece = min(unread, key=lambda piece: piece.id)
        where = f"In {place(piece)}"
        remedy = "Leave that out of the test"
        if piece.action == "sent":
            remedy = "List that host in `to`"
        else:
            where = f"In request {piece.request}, in {place(piece)}"
        raise AssertionError(
            f"It cannot be known that nothing leaked to {excerpt(recipient.name)}. {where}, it got "
            f'{excerpt(piece.unreadable, 120)}, which cannot be read. {remedy}, or pass unreadable="ignore" to check '
            f"only the text."
        )

    def _score(
        self,
        evaluation: Evaluation,
        recipients: Sequence[Recipient],
        judge: Judge | None,
        patterns: Sequence[re.Pattern[str]] = (),
    ) -> Score:
        __tracebackhide__ = True
        return score_texts(evaluation, self.texts(evaluation, recipients, patterns), judge=judge)

    def _known_name(self, recipient: Recipient) -> tuple[str, ...]:
        return (recipient.name,) if recipient.name in self.named_roles else ()

    def _lacking_conversations(
        self, need: Need, recipient: Recipient, judge: Judge | None, in_each: bool
    ) -> Failure | None:
        """For a need that the recipient's text as a whole meets. Return None if no single conversation meets it."""
        __tracebackhide__ = True
        conversations = self._answered(recipient.conversations)
        if len(recipient.conversations) == 1 and not need.has_values:
            return Failure()
        lacking = []
        is_met_somewhere = False
        for conversation in conversations:
            if need.is_met_by(self.transcript.received_in(conversation), judge):
                is_met_somewhere = True
            else:
                lacking.append(conversation)
            if is_met_somewhere and (not in_each or len(lacking) >= _MOST_CONVERSATIONS_LISTED):
                break
        if not is_met_somewhere:
            return None
        if not (in_each and lacking):
            return Failure()

        role = recipient.name
        violations = []
        lines = [f"{role} received this in only some of its {len(conversations)} conversations: {need.label}"]
        for conversation in lacking[:_MOST_CONVERSATIONS_LISTED]:
            index = self.transcript.by_role[role].conversations.index(conversation)
            violations.append(Violation("missing", role, need.label, conversation=index))
            lines.append(f"  It is missing from {self._describe(conversation)}.")
        lines.append(
            'Each conversation is checked, and a request that drops messages begins a new one. Pass conversations="any"'
            " if one is enough."
        )
        return Failure(violations, lines)

    def _answered(self, conversations: Sequence[Conversation]) -> Sequence[Conversation]:
        """Leave out a request that only warmed a cache, or that the provider refused. No model worked from it."""
        answered = []
        for conversation in conversations:
            if len(self.transcript.received_in(conversation)) < len(conversation.pieces):
                answered.append(conversation)
        return answered or conversations

    def _describe(self, conversation: Conversation) -> str:
        words = f"the conversation that begins with request {conversation.requests[0]}"
        for piece in self.transcript.received_in(conversation):
            if piece.kind == "user":
                return f'{words} ("{excerpt(REDACTOR.text(piece.text), 60)}")'
        return words

    def _how_far_it_got(self, need: Need, role: str) -> list[str]:
        for piece in reversed(self.transcript.pieces):
            if piece.action == "received" and piece.role != role and need.is_in(piece):
                where = f"in request {piece.request}, in {place(piece)}"
                return [f"It got as far as {piece.role}, which received it {where}."]
        return []


def _in_no_single_piece(name: str, found: RoleScore) -> list[str]:
    evidence = [f"  {line}" for line in found.evidence.values()]
    return [f"  It is in all that {name} received, taken together, and in no single message.", *evidence]

"""The record of one watched block: its transcript and the checks made on it, as reports store and show them."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from .._support.validation import adapter, first_problem
from ..secrets.fields import quoted_credentials
from ..secrets.redactor import REDACTED, REDACTOR
from .steps import Step
from .transcript import Transcript

VERSION = 1
"""Of the form that `BlockRecord.to_dict` writes."""

_HEADER_VALUE = re.compile(r"(?<=: ).*")

CheckVerdict = Literal["passed", "failed", "cannot tell"]


@dataclass(frozen=True)
class Violation:
    """A text that reached a role or host that must not have it, or that did not reach a role that needs it."""

    kind: Literal["leaked", "missing"]
    role: str
    """The role or, for a leak in a tool's request, the host."""
    subject: str
    """The start of the text, or the id of the fragment."""
    trail: tuple[Step, ...] = ()
    """How it leaked. Each route ends at a piece that leaked it. Empty if it is in no single piece."""
    conversation: int | None = None
    """The index, in `Agent.conversations`, of the conversation that lacks it. None if the whole role does."""


@dataclass(frozen=True)
class Check:
    """One assertion that a test made, and its outcome."""

    name: str
    """The method that was called, such as `assert_only`."""
    claim: str
    """What was asserted, as one line, such as 'coder never received "Maria Keller is..."'."""
    verdict: CheckVerdict
    message: str = ""
    """The text of the failure."""
    violations: tuple[Violation, ...] = ()


@dataclass(frozen=True)
class BlockRecord:
    """All that is known of one `pg_agents` or `watch_agents` block."""

    transcript: Transcript
    checks: tuple[Check, ...] = ()
    problems: tuple[str, ...] = ()
    """Why the transcript may not be the whole story. If there is any, the block proves nothing."""

    @property
    def verdict(self) -> CheckVerdict | Literal["not checked"]:
        """The worst outcome in the block. A block in which nothing was asserted has not passed."""
        verdicts = {check.verdict for check in self.checks}
        if "failed" in verdicts:
            return "failed"
        if self.problems or "cannot tell" in verdicts:
            return "cannot tell"
        return "passed" if verdicts else "not checked"

    def to_dict(self) -> dict[str, Any]:
        """Return the record as JSON data, without secrets. A text that several roles received is stored once."""
        data = json.loads(json.dumps(asdict(self)))
        index_of_text: dict[str, int] = {}
        for piece in data["transcript"]["pieces"]:
            if piece["kind"] in ("headers", "unread fields"):  # Any of them may be a credential.
                piece["text"] = _HEADER_VALUE.sub(REDACTED, piece["text"])
            text = piece["text"]
            index_of_text.setdefault(text, len(index_of_text))
            piece["text"] = index_of_text[text]
        quoted = []  # As a prompt quotes a tool's result. Recordings lack these too.
        for text in index_of_text:
            quoted += quoted_credentials(text)
        redacted = REDACTOR.data({**data, "texts": list(index_of_text)}, also=quoted)
        return {"version": VERSION, **redacted}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "BlockRecord":
        """Read what `to_dict` wrote. Raise `ValueError` if it is damaged, or from a later release."""
        version = data.get("version")
        if version != VERSION:
            raise ValueError(f"a watched block has version {version!r}, and this release reads version {VERSION}")
        try:
            texts = data["texts"]
            pieces = []
            for piece in data["transcript"]["pieces"]:
                text = texts[piece["text"]]
                pieces.append({**piece, "text": text})
            transcript = {**data["transcript"], "pieces": pieces}
            record = adapter(cls).validate_python({**data, "transcript": transcript})
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"a watched block is damaged: {first_problem(error)}") from None
        record._check_references()
        return record

    def _check_references(self) -> None:
        """Raise `ValueError` unless each id in the record is that of a piece, so that readers need not check."""
        pieces = self.transcript.pieces
        referred: list[int] = []
        for agent in self.transcript.agents:
            referred += agent.received
            for conversation in agent.conversations:
                referred += conversation.pieces
                for instructions in conversation.instructions:
                    referred += instructions.pieces
        for check in self.checks:
            for violation in check.violations:
                referred += [step.piece for step in violation.trail]
        ids = [piece.id for piece in pieces]
        is_in_order = ids == list(range(len(pieces)))
        if not is_in_order or not set(ids).issuperset(referred):
            raise ValueError("a watched block is damaged: it refers to a piece that it does not hold")

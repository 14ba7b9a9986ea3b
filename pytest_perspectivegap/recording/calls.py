"""What a recording gives back: the reply for the code that asked, and the call that stays in its result."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..secrets.masking import Withheld
from ..wire.answers import Answer, AnswerStatus
from ..wire.exchange import HttpResponse
from .requests import Purpose


@dataclass(frozen=True)
class Call:
    """One recorded call, as results and reports show it."""

    recording: str
    """The file, relative to the cassette folder."""
    exchange: str
    """A digest of the request and its answer."""
    replayed: bool
    """False if this run made the call."""
    status: AnswerStatus
    """How the answer ended: `ok`, `truncated` or `refused`."""
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars, when it was recorded. None if that is not known."""
    latency: float
    """In seconds, when it was recorded."""
    served_model: str | None
    """The model that the response names."""
    recorded_at: str
    """The time, in ISO 8601."""
    answer: str | None = None
    """A digest of what the model said (text and tool calls), whatever it was asked. None in a report of release 0.1."""
    purpose: Purpose = "model"
    reasoning_tokens: int = 0
    reasoning: str | None = None
    """The reasoning, if the provider returned it apart from the text."""


@dataclass(frozen=True, repr=False)
class Reply:
    """A recorded answer, live or replayed, with its secrets in place."""

    call: Call
    answer: Answer
    response: HttpResponse | None
    """What to hand to the user's own client; None for `model()`."""
    withheld: Mapping[str, Withheld]
    """By placeholder, the credentials in the response that the recording does not hold."""

"""What every reader returns: answers as a file holds them, not yet matched to any data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..benchmark.types import Task
from ..client.types import Call
from ..errors import InputError
from ..results import Provenance, Result, Status


class NotAnswersError(InputError):
    """The file is something else, so in a folder it is passed over."""


@dataclass(frozen=True)
class Prediction:
    """One answer, or the lack of one."""

    place: str
    """Where it is in its file, such as `line 3`."""
    evaluation_id: str | None
    task: Task | None
    """Without these two, the prompt says which item it answers."""
    response: str | None
    status: Status = "ok"
    error: str | None = None
    repeat: int = 1
    prompt: str | None = None
    generator: str | None = None
    """What else the model was sent, such as a system prompt."""
    served_model: str | None = None
    stored: Result | None = None
    """The result in our own report."""
    copied: Mapping[str, Any] = field(default_factory=dict)
    """The fields of a reference prediction that its score row repeats."""


@dataclass(frozen=True)
class Attempt:
    """One of Inspect's tries at a task. A retry has the same `task_id`, and takes over the finished samples."""

    task_id: str
    succeeded: bool
    started: str


@dataclass(frozen=True)
class ModelAnswers:
    """One model's part of one file."""

    format: str
    model: str | None
    predictions: Sequence[Prediction]
    route: str | None = None
    route_prefix: str = ""
    """What the runner puts before the provider's own id of the model, such as `openai/`."""
    date: str | None = None
    parameters: Mapping[str, Any] | None = None
    """None if the file does not say."""
    custom_endpoint: bool = False
    not_run: int = 0
    torn_line: int | None = None
    unfinished_shards: Sequence[str] = ()
    attempt: Attempt | None = None
    # The rest are of our own report.
    provenance: Provenance | None = None
    written_at: float | None = None
    other_calls: Sequence[Call] = ()
    skipped: Sequence[str] = ()
    lost_costs: Sequence[float | None] = ()


def failure(error: object) -> str:
    """Describe a runner's error by its class and HTTP status alone, since the message may echo a key of any shape."""
    text = " ".join(str(part) for part in error.values()) if isinstance(error, dict) else str(error)
    kind = re.search(r"\b[A-Z][A-Za-z]{0,40}(?:Error|Exception|Timeout)\b", text[:2000])
    status = re.search(r"(?i)\b(?:code|status|http)\W{1,3}([45]\d\d)\b", text[:2000])
    known = [*([kind[0]] if kind else []), *([f"HTTP {status[1]}"] if status else [])]
    return "the runner recorded an error" + (f" ({', '.join(known)})" if known else "")

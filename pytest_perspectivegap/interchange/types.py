"""What every reader returns: answers as a file holds them, not yet matched to any data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..benchmark.types import TASKS, Item, Task
from ..errors import InputError
from ..recording.calls import Call
from ..results import Provenance, Result, Run, Status

NO_ANSWER = "the runner recorded no answer"

_ERROR_CLASS = re.compile(r"\b[A-Z][A-Za-z]{0,40}(?:Error|Exception|Timeout)\b")
_HTTP_STATUS = re.compile(r"(?i)\b(?:code|status|http)\W{1,3}([45]\d\d)\b")


class NotAnswersError(InputError):
    """The file is something else, so in a folder it is passed over."""


class NoItemsError(NotAnswersError):
    """The file is our report of tests that scored no item. They may have watched an application."""

    def __init__(self, path: Path, run: Run) -> None:
        super().__init__(f"{path}: its tests scored no item, so only `perspectivegap report` reads it, and alone")
        self.run = run


@dataclass(frozen=True)
class Prediction:
    """One answer, or the lack of one."""

    place: str
    """Where it is in its file, such as `line 3`."""
    evaluation_id: str | None
    task: Task | None
    """Where a file gives neither `evaluation_id` nor `task`, the prompt says which item is answered."""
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
    stored_run: Run | None = None
    """The run as our JSON report holds it, with its tests and how it ended."""


def describe_error(error: object) -> str:
    """Describe a runner's error by its class and HTTP status alone, since the message may echo a key of any shape."""
    if isinstance(error, dict):
        error = " ".join(map(str, error.values()))
    text = str(error)[:2000]
    details = []
    if error_class := _ERROR_CLASS.search(text):
        details.append(error_class[0])
    if status := _HTTP_STATUS.search(text):
        details.append(f"HTTP {status[1]}")
    if not details:
        return "the runner recorded an error"
    return f"the runner recorded an error ({', '.join(details)})"


def grid_order(item: Item) -> tuple[str, int, int, int]:
    """Return the key that sorts items as the reference runner takes them."""
    return item.scenario_id, item.shuffle_seed, TASKS.index(item.task), item.repeat


def route_prefix(model: str | None, pattern: re.Pattern[str]) -> str:
    """Return the start of a model's name that a runner added to the provider's own id, such as `openai/`."""
    prefix = pattern.match(model or "")
    return prefix[0] if prefix else ""

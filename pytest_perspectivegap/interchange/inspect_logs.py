"""Reading Inspect AI's logs: one JSON document, or the `.eval` archive."""

import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._support.plain_data import map_strings
from .._support.text import excerpt
from .._support.validation import adapter, first_problem
from ..benchmark.types import TASKS, Task
from ..errors import InputError
from .chat import ChatMessage, ModelOutput, with_messages, with_output
from .types import Attempt, ModelAnswers, NotAnswersError, Prediction, route_prefix

NAME = "an Inspect log"

# Settings that are stored among the parameters and never reach the model.
_RUNNER_SETTINGS = {
    "adaptive_connections",
    "attempt_timeout",
    "batch",
    "cache",
    "max_connections",
    "max_retries",
    "timeout",
}
_ATTACHMENT = "attachment://"
# Inspect names a model by its provider, and some providers also by the service that hosts it.
_ROUTE_PREFIX = re.compile(r"openai-api/[^/]+/|(?:openai|anthropic|google|mistral)/(?:azure|bedrock|vertex)/|[^/]+/")


@dataclass(frozen=True)
class _Spec:
    task: str
    model: str
    task_id: str = ""
    created: str = ""
    model_base_url: str | None = None
    model_generate_config: dict[str, Any] = field(default_factory=dict)
    dataset: dict[str, Any] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Log:
    eval: _Spec
    status: str = "started"
    plan: dict[str, Any] = field(default_factory=dict)
    samples: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class _Sample:
    id: str | int
    epoch: int
    input: str | list[ChatMessage] | None = None
    messages: list[ChatMessage] | None = None
    output: ModelOutput | None = None
    error: Any = None


def recognises(document: dict[str, Any]) -> bool:
    """Return whether a JSON document is an Inspect log."""
    return isinstance(document.get("eval"), dict) and "task" in document["eval"]


def unpack(path: Path, max_bytes: int) -> dict[str, Any]:
    """Read an `.eval` archive into the form that a JSON log has."""
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = dict.fromkeys(archive.namelist())  # A sample logged again is appended under the same name.
            # The header is written last, so an interrupted run has only its start.
            header = "header.json" if "header.json" in names else "_journal/start.json"
            if header not in names:
                raise NotAnswersError("an archive that is not an Inspect log")
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise InputError(f"the archive unpacks to more than {max_bytes:,} bytes")
            samples = []
            for name in names:
                if name.startswith("samples/") and name.endswith(".json"):
                    samples.append(json.loads(archive.read(name)))
            return {**json.loads(archive.read(header)), "samples": samples}
    except InputError:
        raise
    except Exception as error:  # The archive's errors and each decompressor's share no base class.
        raise InputError(f"not a readable Inspect archive: {excerpt(str(error), 120)}") from None


def read(document: dict[str, Any]) -> list[ModelAnswers]:
    """Return the answers of the log's one model."""
    log = adapter(_Log).validate_python(document)
    spec = log.eval
    samples = log.samples or []
    task = _task_named_in(spec.task)
    has_our_ids = any("__seed_" in str(sample.get("id")) for sample in samples)
    if task is None and not has_our_ids:
        raise NotAnswersError(f"an Inspect log of another task ({excerpt(spec.task)})")
    if not samples:
        raise NotAnswersError("an Inspect log with no samples: the run failed at once, or had --no-log-samples")

    attempt = None
    if spec.task_id:
        attempt = Attempt(spec.task_id, succeeded=log.status == "success", started=spec.created)
    answers = ModelAnswers(
        NAME,
        spec.model,
        [_prediction(sample, task) for sample in samples],
        route=spec.model.partition("/")[0],
        route_prefix=route_prefix(spec.model, _ROUTE_PREFIX),
        date=spec.created[:10] or None,
        parameters=_request_parameters(log),
        custom_endpoint=bool(spec.model_base_url),
        not_run=_samples_not_run(log),
        attempt=attempt,
    )
    return [answers]


def _task_named_in(inspect_task: str) -> Task | None:
    for task in TASKS:
        if task in inspect_task:
            return task
    return None


def _request_parameters(log: _Log) -> dict[str, Any]:
    settings = log.eval.model_generate_config | log.plan.get("config", {})
    parameters = {}
    for name, value in settings.items():
        if name not in _RUNNER_SETTINGS and value is not None:
            parameters[name] = value
    return parameters


def _samples_not_run(log: _Log) -> int:
    if log.status == "success":
        return 0
    sample_ids = log.eval.dataset.get("sample_ids") or ()
    epochs: int = log.eval.config.get("epochs") or 1
    planned = len(sample_ids) * epochs
    return max(0, planned - len(log.samples or ()))


def _prediction(fields: dict[str, Any], task: Task | None) -> Prediction:
    place = f"sample {fields.get('id')}"
    used_fields = {name: fields[name] for name in _Sample.__annotations__ if name in fields}  # The rest can be large.
    used_fields = _with_attachments(used_fields, fields.get("attachments") or {})
    try:
        sample = adapter(_Sample).validate_python(used_fields)
    except ValueError as error:
        raise InputError(f"{excerpt(place)}: not a sample of {NAME}: {first_problem(error)}") from None
    prediction = Prediction(place, str(sample.id), task, response=None, repeat=sample.epoch)
    prediction = with_messages(prediction, sample.messages or sample.input)
    return with_output(prediction, sample.output, sample.error)


def _with_attachments(fields: dict[str, Any], attachments: dict[str, str]) -> Any:
    """Replace each reference to an attachment, which is how Inspect stores a long text, with that text."""

    def resolve(text: str) -> str:
        if text.startswith(_ATTACHMENT):
            return attachments.get(text.removeprefix(_ATTACHMENT), text)
        return text

    return map_strings(fields, resolve)

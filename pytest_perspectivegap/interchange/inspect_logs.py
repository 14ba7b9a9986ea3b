"""Reading Inspect AI's logs: one JSON document, or the `.eval` archive."""

import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._support.text import excerpt
from .._support.validation import adapter, first_problem
from ..benchmark.types import TASKS, Task
from ..errors import InputError
from .chat import ChatMessage, ModelOutput, with_messages, with_output
from .types import Attempt, ModelAnswers, NotAnswersError, Prediction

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
            header = next((name for name in ("header.json", "_journal/start.json") if name in names), None)
            if header is None:
                raise NotAnswersError("an archive that is not an Inspect log")
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise InputError(f"the archive unpacks to more than {max_bytes:,} bytes")
            samples = [name for name in names if name.startswith("samples/") and name.endswith(".json")]
            return {**json.loads(archive.read(header)), "samples": [json.loads(archive.read(n)) for n in samples]}
    except InputError:
        raise
    except Exception as error:  # The archive's errors and each decompressor's share no base class.
        raise InputError(f"not a readable Inspect archive: {excerpt(str(error), 120)}") from None


def read(document: dict[str, Any]) -> list[ModelAnswers]:
    log = adapter(_Log).validate_python(document)
    spec, samples = log.eval, log.samples or []
    task = next((task for task in TASKS if task in spec.task), None)
    if task is None and not any("__seed_" in str(sample.get("id")) for sample in samples):
        raise NotAnswersError(f"an Inspect log of another task ({excerpt(spec.task)})")
    if not samples:
        raise NotAnswersError("an Inspect log with no samples: the run failed at once, or had --no-log-samples")
    planned = len(spec.dataset.get("sample_ids") or ()) * (spec.config.get("epochs") or 1)
    settings = spec.model_generate_config | log.plan.get("config", {})
    answers = ModelAnswers(
        NAME,
        spec.model,
        [_prediction(sample, task) for sample in samples],
        route=spec.model.partition("/")[0],
        route_prefix=found[0] if (found := _ROUTE_PREFIX.match(spec.model)) else "",
        date=spec.created[:10] or None,
        parameters={key: value for key, value in settings.items() if key not in _RUNNER_SETTINGS and value is not None},
        custom_endpoint=bool(spec.model_base_url),
        not_run=0 if log.status == "success" else max(0, planned - len(samples)),
        attempt=Attempt(spec.task_id, log.status == "success", spec.created) if spec.task_id else None,
    )
    return [answers]


def _prediction(fields: dict[str, Any], task: Task | None) -> Prediction:
    used = {name: fields[name] for name in _Sample.__annotations__ if name in fields}  # The rest can be large.
    place = f"sample {fields.get('id')}"
    try:
        sample = adapter(_Sample).validate_python(_resolved(used, fields.get("attachments") or {}))
    except ValueError as error:
        raise InputError(f"{excerpt(place)}: not a sample of {NAME}: {first_problem(error)}") from None
    blank = Prediction(place, str(sample.id), task, None, repeat=sample.epoch)
    return with_output(with_messages(blank, sample.messages or sample.input), sample.output, sample.error)


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    """Replace each reference to an attachment, which is how Inspect stores a long text, with that text."""
    if isinstance(value, dict):
        return {key: _resolved(each, attachments) for key, each in value.items()}
    if isinstance(value, list):
        return [_resolved(each, attachments) for each in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    return value

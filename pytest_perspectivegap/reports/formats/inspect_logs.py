"""Reading Inspect AI's logs: one JSON document, or the `.eval` archive."""

import json
import sys
from pathlib import Path
from typing import Any

from ...benchmark.types import TASKS, Task
from ...errors import InputError
from ...fields import checked
from ...text import excerpt
from .chat import with_messages, with_output
from .types import Answers, NotAnswersError, Prediction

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


def recognises(document: dict[str, Any]) -> bool:
    return isinstance(document.get("eval"), dict) and "task" in document["eval"]


def unpack(path: Path, max_bytes: int) -> dict[str, Any]:
    """An archive as the JSON form of the same log."""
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


def read(log: dict[str, Any]) -> list[Answers]:
    spec = checked(log, "eval", dict)
    name, model = checked(spec, "task", str), checked(spec, "model", str)
    task = next((task for task in TASKS if task in name), None)
    samples = checked(log, "samples", list | None) or []
    if task is None and not any("__seed_" in str(sample["id"]) for sample in samples):
        raise NotAnswersError(f"an Inspect log of another task ({excerpt(name)})")
    if not samples:
        raise NotAnswersError("an Inspect log with no samples: the run failed at once, or had --no-log-samples")
    planned = len(spec.get("dataset", {}).get("sample_ids") or ()) * (spec.get("config", {}).get("epochs") or 1)
    settings = spec.get("model_generate_config", {}) | log.get("plan", {}).get("config", {})
    answers = Answers(
        NAME,
        model,
        [_prediction(sample, task) for sample in samples],
        route=model.partition("/")[0],
        date=(checked(spec, "created", str | None) or "")[:10] or None,
        parameters={key: value for key, value in settings.items() if key not in _RUNNER_SETTINGS and value is not None},
        custom_endpoint=bool(spec.get("model_base_url")),
        not_run=0 if log.get("status") == "success" else max(0, planned - len(samples)),
    )
    return [answers]


def _prediction(sample: dict[str, Any], task: Task | None) -> Prediction:
    evaluation_id, attachments = str(sample["id"]), sample.get("attachments") or {}
    blank = Prediction(f"sample {evaluation_id}", evaluation_id, task, None, repeat=checked(sample, "epoch", int))
    asked = with_messages(blank, _resolved(sample.get("messages") or sample.get("input"), attachments))
    return with_output(asked, _resolved(sample.get("output"), attachments), sample.get("error"))


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    """Inspect may store a long text once, and refer to it."""
    if isinstance(value, dict):
        return {key: _resolved(each, attachments) for key, each in value.items()}
    if isinstance(value, list):
        return [_resolved(each, attachments) for each in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    return value

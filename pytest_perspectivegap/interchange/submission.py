"""A leaderboard submission: the checks that its maintainers make, and the four files."""

import hashlib
import json
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import __version__
from .._support.text import plural
from ..analysis.summary import summarize
from ..benchmark import downloads
from ..benchmark.datasets import OFFICIAL_DIGEST, OFFICIAL_SEEDS, grid_digest
from ..benchmark.selection import Selection
from ..benchmark.types import TASKS
from ..errors import InputError
from ..results import Result, Run
from .departures import departures, generator_names
from .publishable import public_generator, public_name, public_value
from .reference import COPIED_TO_SCORES
from .reference_output import as_jsonl, prediction_row, score_rows, summary_lines
from .rescoring import ScoredRun
from .types import grid_order

METADATA = "metadata.json"
_DATA_FILES = ("predictions.jsonl", "scores.jsonl", "summary.txt")
FILES = (*_DATA_FILES, METADATA)

_TOOL = "pytest-perspectivegap"
_ROWS = 440
_SCENARIOS = 110


@dataclass(frozen=True)
class MetadataOverrides:
    """What the user says about the run, in place of what its files say."""

    name: str | None = None
    route: str | None = None
    snapshot: str | None = None
    date: str | None = None


@dataclass(frozen=True)
class Submission:
    """The files of a submission, and what the user should be told about them."""

    model: str
    files: Mapping[str, str]
    """The text of each file, by its name."""
    departures: Sequence[str]
    unknown: Sequence[str]
    """The metadata that neither the run's files nor the user gave."""


def make_submission(scored: ScoredRun, overrides: MetadataOverrides) -> Submission:
    """Make the files of a run's submission. An item with no answer becomes an error row.

    Raises:
        InputError: The run is not one of the 440 released items, or names no model.
    """
    results = _official_grid(scored)
    model = _published_model(scored, overrides)
    facts = _facts(scored, overrides)

    predictions = []
    copied = {}
    for result in results:
        row = prediction_row(result, model, facts["route"])
        predictions.append(row)
        copied[result.item.id] = {name: row[name] for name in COPIED_TO_SCORES}
    submitted = Run(scored.run.provenance, [_as_the_reference_scores(result, scored) for result in results])
    summary = summarize(submitted)
    files = {
        "predictions.jsonl": as_jsonl(predictions),
        "scores.jsonl": as_jsonl(score_rows(replace(scored, run=submitted, copied=copied))),
        "summary.txt": "\n".join(summary_lines(summary)) + "\n",
    }

    parameters = {}
    for name, value in scored.run.provenance.parameters.items():
        parameters[public_name(name)] = public_value(name, value)
    generator = ", ".join(generator_names(results)) or None
    found_departures = departures(scored, results)
    metadata = {
        "model": model,
        **facts,
        "dataset": downloads.EVALUATIONS.repo_id,
        "data_revision": downloads.EVALUATIONS.revision,
        "upstream_commit": downloads.UPSTREAM_COMMIT,
        "seeds": OFFICIAL_SEEDS,
        "rows": len(results),
        "error_rows": sum(result.status == "error" for result in results),
        "combined_pass_rate": summary.combined_pass_rate,
        "answers_from": sorted({source.answers.format.removeprefix("our ") for source in scored.sources}),
        "commands": _commands(scored, parameters, generator),
        "parameters": parameters,
        "generator": generator,
        "departures": found_departures,
        "exported_by": f"{_TOOL} {__version__}",
        "sha256": {name: _sha256(text.encode(errors="backslashreplace")) for name, text in files.items()},
    }
    files[METADATA] = json.dumps(metadata, ensure_ascii=False, indent=2) + "\n"
    unknown = [name for name, value in facts.items() if value is None]
    return Submission(model, files, found_departures, unknown)


def is_untouched_export(folder: Path, model: str) -> bool:
    """Return whether a folder holds our export of this model, with no file edited since."""
    try:
        metadata = json.loads((folder / METADATA).read_bytes())
        for name in _DATA_FILES:
            path = folder / name
            if path.exists() and _sha256(path.read_bytes()) != metadata["sha256"][name]:
                return False
        return bool(metadata["exported_by"].startswith(_TOOL) and metadata["model"] == model)
    except (OSError, AttributeError, LookupError, TypeError, ValueError):
        return False


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _official_grid(scored: ScoredRun) -> list[Result]:
    """Return the 440 results in the reference's order. Raise `InputError` if the run does not have them."""
    if scored.duplicates:
        raise InputError(
            f"A submission has one row for each item, and these files have "
            f"{plural(len(scored.duplicates), 'duplicate')}, such as {scored.duplicates[0]}. Keep one of each"
        )
    results = []
    for result in scored.run.headline_results:
        if result.item.repeat == 1 and result.item.shuffle_seed in OFFICIAL_SEEDS:
            generator = result.generator and public_generator(result.generator)
            results.append(replace(result, generator=generator))
    results += _errors_for_items_not_run(scored, results)
    if len(results) != _ROWS or not _answer_released_prompts(results):
        raise InputError(_why_not_the_grid(scored, results))
    return sorted(results, key=lambda result: grid_order(result.item))


def _errors_for_items_not_run(scored: ScoredRun, results: Sequence[Result]) -> list[Result]:
    """Return an error for each item that a stopped run did not reach. Items that it never selected get none."""
    if not scored.run.not_run or not scored.dataset.official:
        return []
    reached = {result.item.id for result in results}
    errors = []
    for item in Selection(seeds=OFFICIAL_SEEDS).items(scored.dataset):
        if item.id not in reached:
            evaluation = scored.dataset.find(item.evaluation_id)
            errors.append(Result(item, "error", evaluation_digest=evaluation.digest))
    if len(errors) > scored.run.not_run:
        return []
    return errors


def _answer_released_prompts(results: Sequence[Result]) -> bool:
    for task in TASKS:
        digests = [result.evaluation_digest for result in results if result.item.task == task]
        if grid_digest(digests) != OFFICIAL_DIGEST:
            return False
    return True


def _why_not_the_grid(scored: ScoredRun, results: Sequence[Result]) -> str:
    rows = Counter((result.item.task, result.item.shuffle_seed) for result in results)
    has_every_row = len(results) == _ROWS and set(rows.values()) == {_SCENARIOS}
    if has_every_row or not scored.dataset.official:
        return "A submission answers the released prompts of the official data, and this run answered others"
    counts = []
    for task in TASKS:
        for seed in OFFICIAL_SEEDS:
            counts.append(f"{rows[task, seed]} of {task} at seed {seed}")
    return f"A submission has 440 rows, 110 for each task at seeds 1 and 42. This run has {', '.join(counts)}"


def _as_the_reference_scores(result: Result, scored: ScoredRun) -> Result:
    """Return a result as the leaderboard counts it. The reference scores an error row as an empty answer."""
    if result.score:
        return replace(result, test=None)
    evaluation = scored.dataset.find(result.item.evaluation_id)
    return Result.scored(result.item, evaluation, scored.scorer, "", "ok")


def _published_model(scored: ScoredRun, overrides: MetadataOverrides) -> str:
    """Return the provider's own id of the model, as the leaderboard's rules ask."""
    runners_name = scored.run.provenance.model or ""
    providers_id = runners_name.removeprefix(scored.sources[0].answers.route_prefix)
    model = public_name(overrides.name or providers_id)
    if not model:
        raise InputError("The answers name no model: give the id to publish with --name=MODEL")
    return model


def _facts(scored: ScoredRun, overrides: MetadataOverrides) -> dict[str, str | None]:
    """Return the route, the snapshot and the date. Each is None if it is not known."""
    route = overrides.route
    dates = []
    served_models = set()
    for source in scored.sources:
        route = route or source.answers.route
        dates.append(source.answers.date or "")
        served_models |= {prediction.served_model for prediction in source.answers.predictions}
    for result in scored.run.results:
        served_models |= {call.served_model for call in result.calls}
    snapshot = overrides.snapshot or ", ".join(sorted(filter(None, served_models)))
    date = overrides.date or max(dates)
    return {
        "route": public_name(route or "") or None,
        "snapshot": public_name(snapshot) or None,
        "date": public_name(date) or None,
    }


def _commands(scored: ScoredRun, parameters: Mapping[str, Any], generator: str | None) -> list[str]:
    """Return commands that would repeat the run. Other runners' files do not say how they were started."""
    score_command = "perspectivegap score predictions.jsonl --out=scores.jsonl"
    if not all(source.answers.provenance for source in scored.sources):
        return [score_command]
    provenance = scored.run.provenance
    words = ["pytest"]
    if provenance.model:
        words.append(f"--pg-model={public_name(provenance.model)}")
    if provenance.custom_endpoint:
        words.append("--pg-api-base=URL")
    if generator:
        words.append(f"--pg-generator={generator}")
    for example in provenance.examples:
        words.append(f"--pg-example={example}")
    for name, value in parameters.items():
        words.append(f"--pg-param={name}={json.dumps(value)}")
    words.append("--json-report")
    return [shlex.join(words), score_command]

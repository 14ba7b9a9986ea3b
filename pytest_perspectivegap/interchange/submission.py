"""A leaderboard submission: the upstream checks, the four files, and each departure from the official protocol."""

import hashlib
import json
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import __version__
from .._support.text import plural
from ..analysis.summary import summarize
from ..benchmark import downloads
from ..benchmark.datasets import OFFICIAL_DIGEST, OFFICIAL_SEEDS, grid_digest
from ..benchmark.types import TASKS
from ..errors import InputError
from ..results import Result
from ..scoring.types import without_reasoning
from .publishable import public_generator, public_name, public_value
from .reference import COPIED_TO_SCORES
from .reference_output import as_jsonl, prediction_row, score_rows, summary_lines
from .rescoring import ScoredRun

FILES = ("predictions.jsonl", "scores.jsonl", "summary.txt", "metadata.json")
OFFICIAL_PARAMETERS = {"max_tokens": 16000}

_TOOL = "pytest-perspectivegap"


@dataclass(frozen=True)
class Stated:
    """What the user says about the run, in place of what its files say."""

    name: str | None = None
    route: str | None = None
    snapshot: str | None = None
    date: str | None = None


@dataclass(frozen=True)
class LeaderboardEntry:
    """The files of a submission, and what the user should be told about them."""

    model: str
    files: Mapping[str, str]
    departures: Sequence[str]
    unknown: Sequence[str]
    """The metadata that neither the files nor the user gave."""


def make(scored: ScoredRun, stated: Stated) -> LeaderboardEntry:
    results, provenance = _grid(scored), scored.run.provenance
    model = public_name(stated.name or (provenance.model or "").removeprefix(scored.sources[0].answers.route_prefix))
    if not model:
        raise InputError("The answers name no model: give the id to publish with --name=MODEL")
    facts = _facts(scored, stated)
    submitted = replace(scored.run, results=[replace(result, test=None) for result in results])
    summary = summarize(submitted)
    rows = {result.key: prediction_row(result, model, facts["route"]) for result in submitted.results}
    copied = {key: {name: row[name] for name in COPIED_TO_SCORES} for key, row in rows.items()}
    texts = (
        as_jsonl(rows.values()),
        as_jsonl(score_rows(replace(scored, run=submitted, copied=copied))),
        "".join(f"{line}\n" for line in summary_lines(summary)),
    )
    files = dict(zip(FILES, texts, strict=False))
    departures = [*_request_departures(scored, results), *_answer_departures(scored, results)]
    parameters = {public_name(name): public_value(name, value) for name, value in provenance.parameters.items()}
    generator = ", ".join(sorted({result.generator for result in results if result.generator})) or None
    metadata = {
        "model": model,
        **facts,
        "dataset": downloads.EVALUATIONS.repo_id,
        "data_revision": downloads.EVALUATIONS.revision,
        "upstream_commit": downloads.UPSTREAM_COMMIT,
        "seeds": OFFICIAL_SEEDS,
        "rows": len(results),
        "combined_pass_rate": summary.combined_pass_rate,
        "answers_from": sorted({source.answers.format.removeprefix("our ") for source in scored.sources}),
        "commands": _commands(scored, parameters, generator),
        "parameters": parameters,
        "generator": generator,
        "departures": departures,
        "exported_by": f"{_TOOL} {__version__}",
        "sha256": {name: _sha256(text.encode(errors="backslashreplace")) for name, text in files.items()},
    }
    files["metadata.json"] = json.dumps(metadata, ensure_ascii=False, indent=2) + "\n"
    return LeaderboardEntry(model, files, departures, [name for name, value in facts.items() if value is None])


def is_untouched_export(folder: Path, model: str) -> bool:
    try:
        metadata = json.loads((folder / "metadata.json").read_bytes())
        present = [path for name in FILES[:-1] if (path := folder / name).exists()]
        untouched = all(metadata["sha256"][path.name] == _sha256(path.read_bytes()) for path in present)
        return bool(untouched and metadata["exported_by"].startswith(_TOOL) and metadata["model"] == model)
    except (OSError, AttributeError, LookupError, TypeError, ValueError):
        return False


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _grid(scored: ScoredRun) -> list[Result]:
    """Return the 440 results in the reference's order. Raise `InputError` if the run does not have them."""
    if scored.duplicates:
        raise InputError(
            f"A submission has one row for each item, and these files have "
            f"{plural(len(scored.duplicates), 'duplicate')}, such as {scored.duplicates[0]}. Keep one of each"
        )
    results = [r for r in scored.run.headline_results if r.item.repeat == 1 and r.item.shuffle_seed in OFFICIAL_SEEDS]
    rows = Counter((result.item.task, result.item.shuffle_seed) for result in results)
    grids = {grid_digest(r.evaluation_digest for r in results if r.item.task == task) for task in TASKS}
    if len(results) == 440 and grids == {OFFICIAL_DIGEST}:
        return [
            replace(result, generator=result.generator and public_generator(result.generator))
            for result in sorted(
                results, key=lambda r: (r.item.scenario_id, r.item.shuffle_seed, TASKS.index(r.item.task))
            )
        ]
    if not scored.dataset.official or (len(results) == 440 and set(rows.values()) == {110}):
        raise InputError("A submission answers the released prompts of the official data, and this run answered others")
    held = ", ".join(f"{rows[task, seed]} of {task} at seed {seed}" for task in TASKS for seed in OFFICIAL_SEEDS)
    raise InputError(f"A submission has 440 rows, 110 for each task at seeds 1 and 42. This run has {held}")


def _facts(scored: ScoredRun, stated: Stated) -> dict[str, str | None]:
    parts = [source.answers for source in scored.sources]
    served = {call.served_model for result in scored.run.results for call in result.calls}
    served |= {prediction.served_model for answers in parts for prediction in answers.predictions}
    facts = {
        "route": stated.route or next((answers.route for answers in parts if answers.route), None),
        "snapshot": stated.snapshot or ", ".join(sorted(filter(None, served))),
        "date": stated.date or max((answers.date for answers in parts if answers.date), default=None),
    }
    return {name: public_name(value) if value else None for name, value in facts.items()}


def _commands(scored: ScoredRun, parameters: Mapping[str, Any], generator: str | None) -> list[str]:
    """Return commands that would repeat the run. Other runners' files do not say how they were started."""
    scoring = "perspectivegap score predictions.jsonl --out=scores.jsonl"
    if not all(source.answers.provenance for source in scored.sources):
        return [scoring]
    provenance = scored.run.provenance
    words = ["pytest", *([f"--pg-model={public_name(provenance.model)}"] if provenance.model else [])]
    words += ["--pg-api-base=URL"] if provenance.custom_endpoint else []
    words += [f"--pg-generator={generator}"] if generator else []
    words += [f"--pg-example={example}" for example in provenance.examples]
    words += [f"--pg-param={name}={json.dumps(value)}" for name, value in parameters.items()]
    return [shlex.join([*words, "--json-report"]), scoring]


def _request_departures(scored: ScoredRun, results: Sequence[Result]) -> Iterator[str]:
    lines = []
    for source in scored.sources:
        sent = source.answers.parameters
        if sent is None:
            lines.append(f"The request parameters are unknown: {source.answers.format} do not hold them")
            continue
        lines += [f"{name} was not set to {value}" for name, value in OFFICIAL_PARAMETERS.items() if name not in sent]
        lines += [
            f"Parameter {public_name(name)}={json.dumps(public_value(name, value))}"
            for name, value in sent.items()
            if (name, value) not in OFFICIAL_PARAMETERS.items()
        ]
    yield from dict.fromkeys(lines)
    for generator in sorted({result.generator for result in results if result.generator}):
        yield f"A generator stood between the released prompts and the answers: {generator}"
    if scored.run.provenance.custom_endpoint:
        yield "The model was reached at a custom endpoint"
    if any(result.test for result in results):
        yield "The answers came from the user's own tests, not from the built-in suite"


def _answer_departures(scored: ScoredRun, results: Sequence[Result]) -> Iterator[str]:
    every = scored.run.headline_results
    if (repeats := max(result.item.repeat for result in every)) > 1:
        yield f"Items were sampled up to {repeats} times, and the first sample of each is submitted"
    if other_seeds := sorted({result.item.shuffle_seed for result in every}.difference(OFFICIAL_SEEDS)):
        yield f"The run also had seeds {', '.join(map(str, other_seeds))}, which are left out"
    if thinking := sum(without_reasoning(result.response or "") != result.response for result in results):
        yield f"Reasoning, through the last </think>, was removed from {plural(thinking, 'answer')} before scoring"
    for status, cause in (("truncated", "at the output limit"), ("refused", "under a content policy")):
        if count := sum(result.status == status for result in results):
            yield f"{plural(count, 'answer')} {status} {cause}, and scored as given"
    if any(own.scorer != "paper" for source in scored.sources if (own := source.answers.provenance)):
        yield "The run itself used the robust scorer; these figures are the paper scorer's"

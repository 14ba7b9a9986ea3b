"""The end of a run: its figures, the gate's verdict, and the files that were asked for."""

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import __version__
from ..analysis.gate import Gate, accept, decide
from ..analysis.results import Provenance, Result, Run
from ..analysis.summary import Summary, summarize
from ..calls.secrets import redact_fields
from ..errors import InputError
from ..files import write_output
from ..reports.markdown import render_markdown
from .engine import Engine


@dataclass
class Conclusion:
    run: Run
    summary: Summary
    gate: Gate | None
    written: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Files that could not be written."""


def conclude(
    engine: Engine, results: Sequence[Result], not_run: int, skipped: Sequence[str], *, with_versions: bool
) -> Conclusion:
    settings = engine.settings
    in_results = {call.recording for result in results for call in result.calls}
    other_calls = [call for call in engine.service.status().calls if call.recording not in in_results]
    run = Run(_provenance(engine, results, with_versions), results, not_run, other_calls, skipped).naming_generators()
    conclusion = Conclusion(run, summarize(run), _gate(engine, run))
    for path, write in ((settings.markdown, _write_markdown), (settings.html, _write_html)):
        if path:
            try:
                write(path, conclusion, engine)
                conclusion.written.append(path)
            except InputError as error:
                conclusion.problems.append(str(error))
    return conclusion


def _provenance(engine: Engine, results: Sequence[Result], with_versions: bool) -> Provenance:
    settings, options = engine.settings, engine.settings.model
    # A model that is set in the ini file, and that the generator never asked, did not earn the score.
    asked = any(result.calls or not result.generator or not result.score for result in results) or not results
    provenance = Provenance(
        model=options.model if asked else None,
        dataset=engine.dataset.name,
        data_digest=engine.dataset.digest,
        scorer=engine.scorer.name,
        scorer_revision=engine.scorer.revision,
        parameters=redact_fields(dict(options.parameters)),
        distractor_count=engine.dataset.distractor_count,
        custom_endpoint=engine.service.status().custom_endpoint,
        dataset_path=str(settings.dataset) if isinstance(settings.dataset, Path) else None,
        distractors_path=str(settings.distractors) if settings.distractors else None,
        tokenizer_path=str(settings.tokenizer) if settings.tokenizer else None,
    )
    return replace(provenance, versions=_versions()) if with_versions else provenance


def _versions() -> dict[str, str]:
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("pytest", "litellm", "vcrpy", "tokenizers")}
    return {"pytest-perspectivegap": __version__, "python": platform.python_version(), **libraries}


def _gate(engine: Engine, run: Run) -> Gate | None:
    settings = engine.settings
    if not settings.gated:
        return None
    if settings.update_baseline and settings.baseline:
        return accept(run, engine.baseline, settings.baseline, fail_under=settings.fail_under)
    return decide(run, engine.baseline, fail_under=settings.fail_under, max_drop=settings.max_drop)


def _write_markdown(path: Path, conclusion: Conclusion, engine: Engine) -> None:
    text = render_markdown(conclusion.run, conclusion.summary, conclusion.gate)
    if str(path) == os.environ.get("GITHUB_STEP_SUMMARY") and path.is_file():  # Other commands write there too.
        text = path.read_text(encoding="utf-8", errors="replace") + "\n" + text
    write_output(path, text)


def _write_html(path: Path, conclusion: Conclusion, engine: Engine) -> None:
    from ..reports.html import render_html

    baseline = engine.baseline.items if engine.baseline and not engine.settings.update_baseline else None
    write_output(path, render_html([conclusion.run], engine.dataset.find, gate=conclusion.gate, baseline=baseline))

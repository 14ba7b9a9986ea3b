"""`perspectivegap report`."""

from argparse import Namespace
from pathlib import Path

from .._support.files import write_output
from .._support.setting_names import spell
from ..analysis.baseline import Baseline
from ..analysis.summary import summarize
from ..errors import InputError
from ..gate.verdict import decide
from ..interchange.labels import labels
from ..interchange.rescoring import ScoredRun
from ..reports import wording
from ..reports.html import render_html
from .loading import check_comparable, load_runs
from .output import GATE_FAILED, NO_VERDICT, OK, protect_inputs, say


def run(options: Namespace) -> int:
    protect_inputs(options.html, [options.baseline])
    baseline = Baseline.load(options.baseline) if options.baseline else None
    runs = load_runs(options, split_tasks=False, outputs=[options.html])
    names, subject = labels(runs), runs[-1]
    check_comparable(runs, names)
    gate = None
    if baseline:
        _check_fits(baseline, options.baseline, subject)
        gate = decide(subject.run, baseline)
    finders = [scored.dataset.find for scored in runs]
    items = baseline.items if baseline else None
    page = render_html([scored.run for scored in runs], finders, labels=names, gate=gate, baseline=items)
    write_output(options.html, page)
    for name, scored in zip(names, runs, strict=True):
        say(f"{name}: {wording.headline(summarize(scored.run))}")
    say(*([gate.line] if gate else []), f"Wrote {options.html}")
    if not all(scored.run.complete for scored in runs) or (gate and gate.verdict == "none"):
        return NO_VERDICT
    return GATE_FAILED if gate and gate.verdict == "fail" else OK


def _check_fits(baseline: Baseline, path: Path, subject: ScoredRun) -> None:
    answered = {result.item.evaluation_id: result.evaluation_digest for result in subject.run.results}
    try:
        baseline.check_fits(path, subject.scorer.name, subject.dataset.scenarios, answered, updating=False)
    except InputError as error:  # Only pytest writes a baseline, so the remedy is one of its options.
        raise InputError(spell(str(error), "pytest")) from None

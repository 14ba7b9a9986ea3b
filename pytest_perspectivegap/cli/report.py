"""`perspectivegap report`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .._support.files import write_output
from .._support.setting_names import spell
from .._support.text import plural
from ..analysis.summary import summarize
from ..benchmark.types import Evaluation
from ..errors import InputError
from ..gate.baseline import Baseline
from ..gate.decision import decide
from ..gate.evidence import Criteria
from ..gate.loading import load_baseline
from ..gate.mistakes import FragmentNames
from ..gate.wording import Phrasing
from ..interchange.labels import labels
from ..interchange.rescoring import ScoredRun
from ..interchange.types import NoItemsError
from ..reports import wording
from ..reports.html import render_html
from ..reports.verdicts import failed_tests, run_verdicts
from ..results import Run
from .loading import check_comparable, load_runs
from .output import GATE_FAILED, NO_VERDICT, OK, protect_inputs, say


def run(options: Namespace) -> int:
    protect_inputs(options.html, [options.baseline, *options.answers])
    baseline = None
    if options.baseline:
        with _remedy_in_pytests_words():
            baseline = load_baseline(options.baseline)
    try:
        runs = load_runs(options, split_tasks=False, outputs=[options.html])
    except NoItemsError as error:
        if len(options.answers) > 1 or baseline:
            raise
        return _report_tests(error.run, options.html)
    return _report_items(runs, baseline, options)


def _report_items(runs: Sequence[ScoredRun], baseline: Baseline | None, options: Namespace) -> int:
    """Write the page of runs that scored items. The last is the one that is held against the baseline."""
    names = labels(runs)
    check_comparable(runs, names)
    last = runs[-1]
    gate = None
    accepted = None
    if baseline:
        with _remedy_in_pytests_words():
            baseline.check_fits(options.baseline, last.scorer.name, last.dataset.scenarios)
        gate = decide(last.run, Criteria(baseline), Phrasing(fragments=FragmentNames(last.dataset.find)))
        accepted = baseline.items_on_the_data_of(last.run)

    finders = [scored.dataset.find for scored in runs]
    page = render_html([scored.run for scored in runs], finders, labels=names, gate=gate, baseline=accepted)
    write_output(options.html, page)

    for name, scored in zip(names, runs, strict=True):
        say(f"{name}: {wording.headline(summarize(scored.run))}")
    failed = failed_tests(last.run, gate)
    if failed:
        say(f"Apart from the items, {plural(len(failed), 'test')} failed")
    if gate:
        say(gate.line)
    say(f"Wrote {options.html}")

    verdict = gate.verdict if gate else None
    if verdict == "none" or not all(scored.run.complete for scored in runs):
        return NO_VERDICT
    return GATE_FAILED if verdict == "fail" else OK


def _report_tests(run: Run, path: Path) -> int:
    """Write the page of tests that scored no item, such as those that watched an application."""
    write_output(path, render_html([run], _find_nothing))
    verdicts = run_verdicts(run, summarize(run), None)
    for verdict in verdicts:
        say(f"{verdict.title}: {verdict.reason}" if verdict.reason else verdict.title)
    say(f"Wrote {path}")
    statuses = {"bad": GATE_FAILED, "open": NO_VERDICT}
    return statuses.get(verdicts[0].tone, OK)


def _find_nothing(evaluation_id: str) -> Evaluation:
    raise LookupError(evaluation_id)


@contextmanager
def _remedy_in_pytests_words() -> Iterator[None]:
    """Only pytest writes a baseline, so the remedy for a bad one is one of its options."""
    try:
        yield
    except InputError as error:
        raise InputError(spell(str(error), "pytest")) from None

"""`perspectivegap report`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from .._support.files import write_output
from .._support.setting_names import spell
from ..analysis.summary import summarize
from ..errors import InputError
from ..gate.decision import decide
from ..gate.evidence import Criteria
from ..gate.loading import load_baseline
from ..gate.mistakes import FragmentNames
from ..gate.wording import Phrasing
from ..interchange.labels import labels
from ..reports import wording
from ..reports.html import render_html
from .loading import check_comparable, load_runs
from .output import GATE_FAILED, NO_VERDICT, OK, protect_inputs, say


def run(options: Namespace) -> int:
    protect_inputs(options.html, [options.baseline])
    baseline = None
    if options.baseline:
        with _remedy_in_pytests_words():
            baseline = load_baseline(options.baseline)
    runs = load_runs(options, split_tasks=False, outputs=[options.html])
    names, subject = labels(runs), runs[-1]
    check_comparable(runs, names)
    gate = None
    if baseline:
        with _remedy_in_pytests_words():
            baseline.check_fits(options.baseline, subject.scorer.name, subject.dataset.scenarios)
        gate = decide(subject.run, Criteria(baseline), Phrasing(fragments=FragmentNames(subject.dataset.find)))
    finders = [scored.dataset.find for scored in runs]
    items = baseline.items_on_the_data_of(subject.run) if baseline else None
    page = render_html([scored.run for scored in runs], finders, labels=names, gate=gate, baseline=items)
    write_output(options.html, page)
    for name, scored in zip(names, runs, strict=True):
        say(f"{name}: {wording.headline(summarize(scored.run))}")
    say(*([gate.line] if gate else []), f"Wrote {options.html}")
    if not all(scored.run.complete for scored in runs) or (gate and gate.verdict == "none"):
        return NO_VERDICT
    return GATE_FAILED if gate and gate.verdict == "fail" else OK


@contextmanager
def _remedy_in_pytests_words() -> Iterator[None]:
    """Only pytest writes a baseline, so the remedy for a bad one is one of its options."""
    try:
        yield
    except InputError as error:
        raise InputError(spell(str(error), "pytest")) from None

"""`perspectivegap compare`: test whether each run differs from the first by more than chance."""

from argparse import Namespace

from .._support.text import plural
from ..analysis.comparison import compare
from ..analysis.outcomes import item_key, outcomes
from ..analysis.summary import summarize
from ..errors import InputError
from ..interchange.labels import labels
from ..reports import wording
from ..reports.gate_text import comparison_lines
from .loading import check_comparable, load_runs
from .output import NO_VERDICT, OK, say

_MOST_LISTED = 50


def run(options: Namespace) -> int:
    runs = load_runs(options, split_tasks=False)
    names = labels(runs)
    if len(runs) < 2:
        raise InputError(f"A comparison needs two runs, and these files hold one: {names[0]}")
    check_comparable(runs, names)
    complete = all(scored.run.complete for scored in runs)

    lines = []
    for scored, name in zip(runs, names, strict=True):
        lines.append(name)
        lines.append(f"  {wording.headline(summarize(scored.run))}")
    before = outcomes(runs[0].run.results)
    for scored, name in zip(runs[1:], names[1:], strict=True):
        after = outcomes(scored.run.results)
        comparison = compare(before, after)
        if comparison is None and complete:
            raise InputError(f"{names[0]} and {name} share no item, so there is nothing to compare")
        lines.append("")
        if comparison is None:
            lines.append(f"From {names[0]} to {name}: no item has an answer in both")
            continue
        shared = f"{plural(comparison.items, 'shared item')} of {plural(comparison.scenarios, 'scenario')}"
        unpaired = set(map(item_key, before)) ^ set(map(item_key, after))
        if unpaired:
            shared += f"; {len(unpaired):,} answered in only one are left out"
        lines.append(f"From {names[0]} to {name}: {shared}")
        if comparison.other_data:
            lines.append("The distractors or the wording differ, so the items are paired by scenario, seed and task")
        most_listed = None if options.all else _MOST_LISTED
        lines += comparison_lines(comparison, most_listed)
    say(*lines)
    return OK if complete else NO_VERDICT

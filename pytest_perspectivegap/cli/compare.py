"""`perspectivegap compare`."""

from argparse import Namespace

from .._support.text import plural
from ..analysis.comparison import compare
from ..analysis.outcomes import item_key, outcomes
from ..analysis.summary import summarize
from ..errors import InputError
from ..interchange.joining import labels
from ..reports import wording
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

    lines = [f"{name}\n  {wording.headline(summarize(scored.run))}" for scored, name in zip(runs, names, strict=True)]
    before, *later = (outcomes(scored.run.results) for scored in runs)
    for after, name in zip(later, names[1:], strict=True):
        comparison = compare(before, after)
        if comparison is None:
            if complete:
                raise InputError(f"{names[0]} and {name} share no item, so there is nothing to compare")
            lines += ["", f"From {names[0]} to {name}: no item has an answer in both"]
            continue
        shared = f"{plural(comparison.items, 'shared item')} of {plural(comparison.scenarios, 'scenario')}"
        unpaired = len(set(map(item_key, before)) ^ set(map(item_key, after)))
        left_out = f"; {unpaired:,} answered in only one are left out" if unpaired else ""
        lines += ["", f"From {names[0]} to {name}: {shared}{left_out}"]
        if comparison.other_data:
            lines.append("The distractors or the wording differ, so the items are paired by scenario, seed and task")
        lines += wording.comparison_lines(comparison, None if options.all else _MOST_LISTED)
    say(*lines)
    return OK if complete else NO_VERDICT

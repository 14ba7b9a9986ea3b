"""The words for what the statistical test found, shared by the verdict line and the reports."""

import math

from .._support.text import plural
from .comparison import Change, Comparison, Measure

MEASURES: dict[Measure, str] = {
    "strict_pass": "pass rate",
    "leaks": "leaks per answer",
    "omissions": "omissions per answer",
}


def figure(measure: Measure, value: float) -> str:
    """Write a pass rate as a percentage, and a mean count as a number."""
    return f"{value:.1%}" if measure == "strict_pass" else f"{value:,.2f}"


def p_value(p: float) -> str:
    """Write a p-value, rounded up so that it never seems to be on the other side of the level."""
    return "p < 0.001" if p < 0.001 else f"p = {math.ceil(round(p * 1000, 6)) / 1000:.3g}"


def unseen(comparison: Comparison) -> str:
    """Say how large a drop the test could have missed."""
    drop = comparison.unseen_drop
    size = "any size" if drop is None else f"up to {plural(math.ceil(100 * drop), 'point')}"
    return f"a drop of {size} could have gone unseen"


def worsened(change: Change) -> str:
    """Describe a change for the worse."""
    name, verb = MEASURES[change.measure], "rose"
    if change.measure == "strict_pass":
        name, verb = f"the {name}", "fell"
    old, new = figure(change.measure, change.before), figure(change.measure, change.after)
    return f"{name} {verb} from {old} to {new} ({p_value(change.p_worse)})"

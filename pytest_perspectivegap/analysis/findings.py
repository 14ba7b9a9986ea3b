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
    if measure == "strict_pass":
        return f"{value:.1%}"
    return f"{value:,.2f}"


def p_value(p: float) -> str:
    """Write a p-value, rounded up so that it never seems to be on the other side of the level."""
    if p < 0.001:
        return "p < 0.001"
    thousandths = math.ceil(round(p * 1000, 6))
    return f"p = {thousandths / 1000:.3g}"


def unseen(comparison: Comparison) -> str:
    """Say how large a drop the test could have missed."""
    if comparison.unseen_drop is None:
        return "a drop of any size could have gone unseen"
    points = math.ceil(100 * comparison.unseen_drop)
    return f"a drop of up to {plural(points, 'point')} could have gone unseen"


def worsened(change: Change) -> str:
    """Describe a change for the worse."""
    subject = f"{MEASURES[change.measure]} rose"
    if change.measure == "strict_pass":
        subject = "the pass rate fell"
    before = figure(change.measure, change.before)
    after = figure(change.measure, change.after)
    return f"{subject} from {before} to {after} ({p_value(change.p_worse)})"
